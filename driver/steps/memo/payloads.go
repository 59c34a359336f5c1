package memo

// The records of format 1 that docs/cache-format.md leaves out. Each item has the kind, its key and its payload.
//
//   - "file digest": the path and stamp of a file of 256 KiB or more. The file's digest.
//   - stamps: a set of facts. 16 bytes for each fact: the stamp with which it last held, or zeros.
//   - history: a compiler and its arguments, less full paths. JSON: for each step, "cpu" in nanoseconds and "memory" in bytes.
//   - "outlook", "uses of __LINE__": a call, a step's output and the source's path; for a shared "outlook", no path. JSON that steers
//     probes and "explain", and decides no result.
//   - "probe": a fingerprint's key, and the input stored with its PTX. The digest of the probe's PTX, or zeros.
//   - pins: a step of cudafe++, cicc or the host compiler, and its input without line numbers. The files that its diagnostics named, each
//     after a newline. Their line numbers are part of the key of the step's entry.
//   - "last module id": the working directory, the preprocessor's arguments and the outputs. The module id of the last build, or "exposed"
//     if a linker sees it. It is never uploaded.
//   - "origin of a header": the digest of a precompiled header. JSON: what it was made of.
//   - "module file": the digest of one of clang's. JSON: its sources and imports.
//   - "kit": the programs of a remote step. The paths at which they look, between NULs. It is never uploaded.
//   - "paths": a step's code, less the paths in it. Those paths, between NULs.
//   - "undated header": the digest of a precompiled header that clang made with "-fno-pch-timestamp". None.
//
// Two steps store something other than the file that their tool wrote. For cudafe++'s text, the entry has a JSON summary: the digests
// "Exact" and "Loose" (with and without line numbers), and what else the host step's keys need. For cicc's stub, it has a copy with
// ordinals in place of line numbers. A step that can serve elsewhere has its place as one more output. Preprocessed text is stored only
// with a fingerprint, and fatbinary's outputs only if they took 0.1 s.

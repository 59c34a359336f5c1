package action

import (
	"bytes"
	"os"
	"slices"

	"github.com/warpcc/warpcc/driver/internal/roots"
	"github.com/warpcc/warpcc/driver/internal/tools"
	"github.com/warpcc/warpcc/driver/plan"
)

// The result of a call or a step serves in any working directory, unless an option records
// that directory or an output names it. Relative paths need no care: their facts are
// checked from wherever the next call is made.

// directoryOptions start the options with which a tool may write its working directory
// where it cannot be searched for: compressed, split into parts, as a checksum, or on the way to another file.
var directoryOptions = []string{
	"-g", "--gdwarf", "--gstabs", "--gen-debug", "--generate-line-info", "-lineinfo", "--debug", "--device-debug", "-debug-info-kind",
	"-flto", "-lto", "-olto", "-dlto", "--emit-optix-ir",
	"-fprofile", "-ftest-coverage", "-fcoverage-mapping", "-coverage", "-frecord", "-split-dwarf", "-fmemory-profile",
	"-fdiagnostics-absolute-paths", "-fdiagnostics-format=sarif", "-fuse-cuid=none",
}

// RecordsDirectory reports whether a step has one of those options.
func RecordsDirectory(s *plan.Step) bool {
	return slices.ContainsFunc(wordsOf(s), func(word string) bool {
		return word != "-g0" && tools.HasAnyPrefix(word, directoryOptions)
	})
}

func wordsOf(s *plan.Step) []string { return slices.Concat(s.Args, slices.Concat(s.Expansion...)) }

// Names reports whether text or one of some files may spell out the full path of a folder.
func Names(folder string, text []byte, files []string) bool {
	here := roots.New([]string{folder})
	found, err := here.Leaks(bytes.NewReader(text))
	for _, path := range files {
		if err == nil && found == nil {
			found, err = here.FileLeaks(path)
		}
	}
	return err != nil || found != nil || !here.InUse()
}

// keyedByDirectory reports whether the working directory belongs in the step's key. Preprocessed text is too long to search.
func (t *Tool) keyedByDirectory() bool {
	return t.SeesDirectory && (t.released || t.Kind == plan.Preprocess || RecordsDirectory(t.Step))
}

// withoutDirectory returns words less those by which clang's driver always hands on the working directory.
func withoutDirectory(words []string) []string {
	cwd, _ := os.Getwd()
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return word == "-fdebug-compilation-dir="+cwd || word == "-fcoverage-compilation-dir="+cwd
	})
}

package toolchain

import (
	"bytes"
	"debug/elf"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// A binary's bytes decide what it does only if it is the tool itself. Open MPI's
// mpicxx is a binary too, and runs whatever variables and files tell it to. So a
// binary must show a mark: text that the tool needs for its own work, and that
// no program which merely starts it has. It must be text that is printed or handed to
// a library: a string that is only copied or compared may have been compiled into instructions.

// toolMarks gives the mark of the tools that are known by the start of their name.
var toolMarks = []struct{ name, mark string }{
	{"cudafe++", "gen_module_id_file"},
	{"cicc", "gen_module_id_file"},
	{"ptxas", "Ptx optimizing assembler"},
	{"fatbinary", "embedded-fatbin"},
	{"nvlink", "register-link-binaries"},
	{"cc1", "GGC heuristics"},
	{"lld", "LLD_VERSION"},
	{"ld.lld", "LLD_VERSION"},
	{"llvm-mc", "llvm machine code playground"},
	{"llvm-offload-binary", "A utility for bundling"},
	{"clang-offload-packager", "A utility for bundling"},
	{"clang-offload-bundler", "unbundle"},
	{"clang-linker-wrapper", "linker-path"},
	{"clang-scan-deps", "Error while scanning dependencies"},
}

// A Driver is the usual name of a compiler, whatever its file is called.
type Driver string

// The drivers.
const (
	GCC   Driver = "gcc"
	Clang Driver = "clang"
	NVCC  Driver = "nvcc"
)

var driverMarks = map[string]Driver{"spec failure": GCC, "unknown integrated tool": Clang, "Filter Dependencies": NVCC}

// binutilsMarks are those of the other programs that may have any name: the GNU assembler and objcopy.
var binutilsMarks = []string{gnuAssembler, "--extract-dwo"}

const gnuAssembler = "GNU assembler"

// IsGNUAssembler reports whether the tool is that program itself.
func (t *Tool) IsGNUAssembler() bool {
	binary, err := elf.Open(t.Path)
	if err != nil {
		return false
	}
	defer binary.Close()
	return !t.Opaque && markIn(binary, []string{gnuAssembler}) != ""
}

// DriverOf returns the compiler that the file at path is, or "" for a wrapper and any other program.
func DriverOf(path string) Driver {
	binary, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer binary.Close()
	if RunsWarpcc(path) { // which holds every mark
		return ""
	}
	return driverMarks[markIn(binary, slices.Collect(maps.Keys(driverMarks)))]
}

// isToolItself reports whether the binary at path shows the mark of a tool.
func isToolItself(path string, binary *elf.File) bool {
	marks := append(slices.Collect(maps.Keys(driverMarks)), binutilsMarks...)
	for _, tool := range toolMarks {
		if strings.HasPrefix(filepath.Base(path), tool.name) {
			marks = []string{tool.mark}
		}
	}
	return markIn(binary, marks) != ""
}

// markIn returns one of marks that is among a binary's constants, or "".
func markIn(binary *elf.File, marks []string) string {
	constants := binary.Section(".rodata")
	if constants == nil {
		return ""
	}
	const overlap = 64 // longer than any mark
	window := make([]byte, 128<<10)
	for at := int64(0); ; at += int64(len(window) - overlap) {
		n, err := io.NewSectionReader(constants, at, int64(len(window))).Read(window)
		if i := slices.IndexFunc(marks, func(mark string) bool { return bytes.Contains(window[:n], []byte(mark)) }); i >= 0 {
			return marks[i]
		}
		if err != nil || n < len(window) {
			return ""
		}
	}
}

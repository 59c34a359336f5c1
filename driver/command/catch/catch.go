// Package catch makes each compiler that a build starts hand its command to warpcc, however the build names it.
//
// The build keeps its real compilers, and nothing poses as one. glibc's loader runs a small library
// inside each new program, and in a compiler that library executes warpcc in its place. Its source is in
// the folder library, and says what it takes for a compiler.
package catch

import (
	"debug/elf"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// What the library and warpcc agree on. A shell or an image may keep these for longer than a release.
const (
	// Flag starts the arguments of a caught call. The program's path follows, and then all of its argv.
	Flag = "--caught"
	// LoaderVariable lists the libraries that the loader runs.
	LoaderVariable = "LD_AUDIT"
	// WarpccVariable names the program that the library executes.
	WarpccVariable = "WARPCC_CATCH"
	// WrapperVariable names a program that was caught and is no compiler, so that it is not caught again.
	WrapperVariable = "WARPCC_WRAPPER"

	libraryName = "warpcc-catch.so"
)

// Without returns a value of [LoaderVariable] less the library.
func Without(list string) string {
	isOurs := func(entry string) bool { return filepath.Base(entry) == libraryName }
	return strings.Join(slices.DeleteFunc(filepath.SplitList(list), isOurs), ":")
}

// With returns a value of [LoaderVariable] that ends with the library.
func With(list, library string) string {
	return strings.TrimPrefix(Without(list)+":"+library, ":")
}

// Obstacle returns why the loader will not run the library in a program. A script has none of its own.
func Obstacle(program string) error {
	binary, err := elf.Open(program)
	if err != nil {
		return nil
	}
	defer binary.Close()
	i := slices.IndexFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if i < 0 {
		return errors.New("it is a static program")
	}
	loader, err := io.ReadAll(binary.Progs[i].Open())
	if err == nil && !strings.HasPrefix(filepath.Base(string(loader)), "ld-linux") {
		err = errors.New("its loader, " + strings.TrimRight(string(loader), "\x00") + ", is not glibc's")
	}
	return err
}

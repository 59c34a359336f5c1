package order

import (
	"debug/elf"
	"io"
	"strings"
)

// A Loader is the one that a program asks for.
type Loader struct {
	Path   string
	Offset int64 // of that path in the program
}

// LoaderOf returns nil for a static program, and for any other file. That includes a library which can also be run, as libc can.
func LoaderOf(program string) *Loader {
	f, err := elf.Open(program)
	if err != nil {
		return nil
	}
	defer f.Close()
	if names, _ := f.DynString(elf.DT_SONAME); len(names) > 0 {
		return nil
	}
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_INTERP {
			text, _ := io.ReadAll(segment.Open()) // what is cut short names no file
			path, _, _ := strings.Cut(string(text), "\x00")
			return &Loader{path, int64(segment.Off)}
		}
	}
	return nil
}

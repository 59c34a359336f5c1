// Package known is the table of the compilers that warpcc can cache.
package known

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/compiler/clang"
	"github.com/warpcc/warpcc/driver/compiler/gcc"
	"github.com/warpcc/warpcc/driver/compiler/nvcc"
	"github.com/warpcc/warpcc/flags"
)

// all has a row for each. The first of a style is that style's back end.
var all = []*compiler.Compiler{&nvcc.Compiler, &clang.Compiler, &gcc.Compiler}

func find(matches func(*compiler.Compiler) bool) *compiler.Compiler {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

// Named returns the compiler of that name, or nil.
func Named(name string) *compiler.Compiler {
	return find(func(f *compiler.Compiler) bool { return f.Name == name })
}

// OfStyle returns the GPU compiler that takes a style.
func OfStyle(style flags.Style) *compiler.Compiler {
	return find(func(f *compiler.Compiler) bool { return f.Style == style })
}

// OfProgram returns the compiler that a program is by its name, which may start with a target and end in a version, or nil.
func OfProgram(path string) *compiler.Compiler {
	name := strings.TrimSuffix(strings.TrimRight(filepath.Base(path), "0123456789."), "-")
	name = name[strings.LastIndexByte(name, '-')+1:]
	return find(func(f *compiler.Compiler) bool { return slices.Contains(f.Programs, name) })
}

// Package compilers is the table of the compilers that warpcc can cache.
package compilers

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/internal/clang"
	"github.com/warpcc/warpcc/driver/internal/frontend"
	"github.com/warpcc/warpcc/driver/internal/gcc"
	"github.com/warpcc/warpcc/driver/internal/nvcc"
	"github.com/warpcc/warpcc/flags"
)

// all has a row for each. The first of a style is that style's back end.
var all = []*frontend.FrontEnd{&nvcc.FrontEnd, &clang.FrontEnd, &gcc.FrontEnd}

func find(matches func(*frontend.FrontEnd) bool) *frontend.FrontEnd {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

// Named returns the front end of that name, or nil.
func Named(name string) *frontend.FrontEnd {
	return find(func(f *frontend.FrontEnd) bool { return f.Name == name })
}

// OfStyle returns the front end of the GPU compiler that takes a style.
func OfStyle(style flags.Style) *frontend.FrontEnd {
	return find(func(f *frontend.FrontEnd) bool { return f.Style == style })
}

// OfProgram returns the front end for a program by its name, which may start with a target and end in a version, or nil.
func OfProgram(path string) *frontend.FrontEnd {
	name := strings.TrimSuffix(strings.TrimRight(filepath.Base(path), "0123456789."), "-")
	name = name[strings.LastIndexByte(name, '-')+1:]
	return find(func(f *frontend.FrontEnd) bool { return slices.Contains(f.Programs, name) })
}

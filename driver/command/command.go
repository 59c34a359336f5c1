// Package command describes what a call of warpcc comes to: a real program with its
// arguments, once the way of calling and the settings have had their say. Its methods start no process.
package command

import (
	"slices"

	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// A Command is a real program with its arguments.
type Command struct {
	Path string
	Name string // what it is told that it is called, if not Path
	Args []string
	Env  process.Env // that goes with them
	// Compiler names the row of package known for the program. With none, there is nothing to cache or count.
	Compiler string
	// Plain says that it compiles C, C++ or assembler with gcc or clang, and no GPU code.
	Plain bool
	// Prefix is the command, such as "distcc gcc", that takes Args in the compiler's place. Only a plain one has any.
	Prefix []string
	// Scans says that Prefix is clang-scan-deps, which prints the modules of the source and writes only its depfile.
	Scans bool
	// ModuleFile is where a plain one writes the interface of a C++ module.
	ModuleFile string
	// Unknown says that the program is no compiler, and so may be a wrapper of one.
	Unknown bool
	Own     Work
	// Toolkit says where to look for CUDA and ROCm, and LinkerWrapper is the setting.
	Toolkit       toolchain.Hints
	LinkerWrapper string

	Style    flags.Style
	Inv      *flags.Invocation
	Unparsed error // why there is no Inv
}

// Work is what a command needs that its real compiler cannot do. Such a command
// has no compiler to fall back on.
type Work int

// The kinds of work.
const (
	None         Work = iota
	DeviceLink        // it is nvcc's -dlink, for objects that clang made
	CompleteLink      // it is a host link of objects that lack their device link
)

// AsItIs returns the run of the real program that leaves all to it.
func (c Command) AsItIs() process.Command {
	if c.Prefix != nil {
		return process.Command{Path: c.Prefix[0], Args: slices.Concat(c.Prefix[1:], c.Args), Env: c.Env}
	}
	return process.Command{Path: c.Path, Name: c.Name, Args: c.Args, Env: c.Env}
}

// Values returns the values of the options with these names.
func (c Command) Values(names ...string) []string {
	var values []string
	for _, arg := range c.Inv.Args {
		if slices.Contains(names, arg.Name) {
			values = append(values, arg.Values...)
		}
	}
	return values
}

// Sources returns the inputs that are compiled.
func (c Command) Sources() []string {
	var paths []string
	for _, input := range c.Inv.Inputs {
		if input.Language.IsSource() {
			paths = append(paths, input.Path)
		}
	}
	return paths
}

// ForcedHeaders returns those that the command includes by itself.
func (c Command) ForcedHeaders() []string { return c.Values("pre-include", "include", "imacros") }

// Links reports whether the call ends in the host linker or archiver, which always runs.
func (c Command) Links() bool {
	return c.Inv.Phase == flags.Link || c.Inv.Phase == flags.Library
}

// ConcernsGPU reports whether a clang-style command has device code to compile or link.
func (c Command) ConcernsGPU() bool {
	if c.Inv == nil {
		return false
	}
	return c.Inv.Has("hip-link") || slices.ContainsFunc(c.Inv.Inputs, func(input flags.Input) bool {
		return input.Language.IsGPU() || toolchain.IsHipcc(c.Path) && input.Language == flags.CXX
	})
}

package resolve

import (
	"path/filepath"
	"slices"

	"github.com/warpcc/warpcc/driver/internal/command"
	"github.com/warpcc/warpcc/driver/internal/compilers"
	"github.com/warpcc/warpcc/driver/internal/gcc"
	"github.com/warpcc/warpcc/driver/internal/tools"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/flags"
)

// unnamed resolves cmd, whose program has no compiler's name. Given a compile, it
// is a renamed compiler if it shows the mark of one, and may otherwise be a wrapper.
func unnamed(s *settings.Settings, call Call, cmd command.Command) (command.Command, error) {
	// A compiler cache behind this one is left to its own work.
	if isInside() || !looksLikeCompile(call.Args) || slices.ContainsFunc(call.Args, gcc.IsTrial) || tools.IsWrapper(cmd.Path) {
		return cmd, nil
	}
	if driver := tools.DriverOf(cmd.Path); driver != "" {
		return Command(s, Call{Role: Launcher, Program: cmd.Path, Args: call.Args, driver: string(driver)})
	}
	cmd.Unknown = true
	return cmd, nil
}

var (
	compileOptions   = []string{"-c", "-dc", "-S", "-E", "-M", "-MM", "-ptx", "-cubin", "-fatbin", "--compile", "--device-c", "--ptx", "--cubin", "--fatbin"}
	gpuExtensions    = []string{".cu", ".hip"}
	sourceExtensions = []string{".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".s", ".S", ".ptx", ".h", ".hpp", ".hxx"}
)

// looksLikeCompile reports whether the arguments of a program of no known grammar are worth asking it about.
func looksLikeCompile(args []string) bool {
	names := func(extensions []string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(extensions, filepath.Ext(arg)) })
	}
	if slices.Contains(args, "-dlink") || slices.Contains(args, "-o") && names(gpuExtensions) {
		return true
	}
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(compileOptions, arg) }) && (names(gpuExtensions) || names(sourceExtensions))
}

// Behind resolves a command that a wrapper gave to a real compiler. No setting changes it.
func Behind(s *settings.Settings, driver tools.Driver, path string, args []string) command.Command {
	style, takesGPU := StyleOfProgram(string(driver))
	if !takesGPU {
		style = flags.Clang
	}
	cmd := parsed(command.Command{Path: path, Args: args, Toolkit: Hints(s), Style: style})
	switch {
	case style == flags.NVCC, takesGPU && cmd.ConcernsGPU():
		cmd.Compiler = compilers.OfStyle(style).Name
	case s.CacheHost && gcc.Takes(cmd):
		cmd.Plain, cmd.Compiler = true, gcc.FrontEnd.Name
	}
	return cmd
}

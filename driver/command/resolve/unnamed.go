package resolve

import (
	"path/filepath"
	"slices"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// unnamed resolves cmd, whose program has no compiler's name. Given a compile, it
// is a renamed compiler if it shows the mark of one. Any other may be a wrapper.
func unnamed(s *settings.Settings, call Call, cmd command.Command) (command.Command, error) {
	if !IsInside(call.Env) && looksLikeCompile(call.Args) && !slices.ContainsFunc(call.Args, journal.IsConfigureCheck) {
		if driver := toolchain.DriverOf(cmd.Path); driver != "" {
			return Command(s, Call{Role: Launcher, Program: cmd.Path, Args: call.Args, Env: call.Env, driver: string(driver)})
		}
	}
	cmd.Unknown = true
	return cmd, nil
}

var (
	compileOptions   = []string{"-c", "-dc", "-S", "-E", "-M", "-MM", "-ptx", "-cubin", "-fatbin", "--compile", "--device-c", "--ptx", "--cubin", "--fatbin"}
	gpuExtensions    = []string{".cu", ".hip"}
	sourceExtensions = []string{".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".s", ".S", ".ptx", ".h", ".hpp", ".hxx"}
)

// looksLikeCompile reports whether the arguments of a program of no known grammar are worth reading it for.
func looksLikeCompile(args []string) bool {
	names := func(extensions []string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(extensions, filepath.Ext(arg)) })
	}
	if slices.Contains(args, "-dlink") || slices.Contains(args, "-o") && names(gpuExtensions) {
		return true
	}
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(compileOptions, arg) }) && (names(gpuExtensions) || names(sourceExtensions))
}

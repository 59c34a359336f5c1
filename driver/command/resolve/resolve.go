// Package resolve works out the real command behind a call of warpcc: which program
// is meant, and what the settings change in its arguments and its environment.
//
// It runs on every hit, so it starts no process unless a setting needs one.
// A compiler cache, warpcc included, is never taken for a compiler.
package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler/gcc"
	"github.com/warpcc/warpcc/driver/compiler/known"
	"github.com/warpcc/warpcc/driver/compiler/nvcc"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/flags/features"
)

// Role is what warpcc stands in for.
type Role int

// The roles.
const (
	Launcher Role = iota // in front of Call.Program
	Shim                 // a link named Call.Program
	Compiler             // the CUDA compiler itself
	CC                   // the C compiler
	CXX                  // the C++ compiler
)

// A Call is a command line for a compiler.
type Call struct {
	Role    Role
	Program string
	Args    []string
	Env     process.Env
	// Name is what a Program that was caught as it started had been told that it is called.
	Name string

	driver string // the usual name of a Program that was renamed
}

// StyleOfProgram reports whether a program is a GPU compiler by its name, and which grammar it takes.
func StyleOfProgram(path string) (flags.Style, bool) {
	if c := known.OfProgram(path); c != nil && c != &gcc.Compiler {
		return c.Style, true
	}
	return 0, false
}

// Hints returns the settings that say where the toolchains are.
func Hints(s *settings.Settings, env process.Env) toolchain.Hints {
	return toolchain.Hints{Compiler: s.Compiler, CUDAPath: s.CUDAPath, ROCmPath: s.ROCmPath, Env: env}
}

// Command finds the real compiler for a call, and its command line.
func Command(s *settings.Settings, call Call) (command.Command, error) {
	if cmd, ok := behindFarm(s, call); ok {
		return withPrefix(cmd, []string{call.Program}, call.Args[0])
	}
	if cmd, ok := behindScanner(s, call); ok {
		return cmd, nil
	}
	cmd, err := direct(s, call)
	if err != nil || len(s.Prefix) == 0 || !takesPrefix(cmd) {
		return cmd, err
	}
	return withPrefix(cmd, s.Prefix, call.Program)
}

// direct is Command with no regard to a prefix.
func direct(s *settings.Settings, call Call) (command.Command, error) {
	cmd := command.Command{Args: call.Args, Env: call.Env, Toolkit: Hints(s, call.Env), LinkerWrapper: s.LinkerWrapper}
	var err error
	switch call.Role {
	case Launcher, Shim:
		var isCompiler bool
		name := cmp.Or(call.driver, call.Program)
		cmd.Style, isCompiler = StyleOfProgram(name)
		isHost := !isCompiler && s.CacheHost && known.OfProgram(name) != nil && !strings.HasPrefix(filepath.Base(name), "warpcc-")
		if cmd.Path, err = namedProgram(s, call, isCompiler || isHost); err == nil && known.OfProgram(name) == nil {
			return unnamed(s, call, cmd)
		} else if err != nil || !isCompiler && !isHost {
			return cmd, err
		}
		if isHost {
			cmd.Style = flags.Clang
		}
		if cmd = parsed(cmd); isHost || cmd.Style == flags.Clang && !cmd.ConcernsGPU() && !linksChangedObjects(s, call.Role, cmd) {
			return asPlain(s, cmd), nil
		}
		if call.Env.Get(settledVariable) != "" {
			cmd.Compiler = known.OfStyle(cmd.Style).Name
			return cmd, nil
		}
	case Compiler:
		cmd.Style = styleOfArguments(s, call.Args)
		cmd = parsed(cmd)
	case CC, CXX:
		cmd.Style = flags.Clang
		if cmd = parsed(cmd); !cmd.ConcernsGPU() {
			return forHost(s, call.Role, cmd)
		}
	}
	return normalize(s, call.Role, cmd)
}

// parsed returns cmd with its arguments read. For nvcc those include the words of its variables.
func parsed(cmd command.Command) command.Command {
	args := cmd.Args
	if cmd.Style == flags.NVCC {
		args = nvcc.WithVariables(cmd.Env, args)
	}
	cmd.Inv = nil
	cmd.Unparsed = process.Recover(func() (err error) {
		cmd.Inv, err = flags.Parse(cmd.Style, args)
		return err
	})
	return cmd
}

// AsGiven returns the real program that takes a call's own arguments, with no regard to settings that change them.
func AsGiven(s *settings.Settings, call Call) (string, error) {
	switch call.Role {
	case Launcher, Shim:
		if path, err := call.Env.LookPath(call.Program); err == nil && call.Role == Launcher {
			return path, nil
		}
		return namedProgram(s, call, true)
	case Compiler:
		return findCompiler(Hints(s, call.Env), styleOfArguments(s, call.Args))
	}
	if parsed(command.Command{Args: call.Args, Style: flags.Clang}).ConcernsGPU() {
		return "", errors.New("the host compiler cannot take a GPU source")
	}
	return toolchain.FindHost(call.Env, s.HostCompiler, call.Role == CXX)
}

// WarnUnchanged tells the user that the object may not be the one that the settings ask for.
func WarnUnchanged(cause error) {
	fmt.Fprintf(os.Stderr, "warpcc: the compiler gets this command as it is, without any change that the settings ask for: %v\n", cause)
}

// namedProgram returns the program that a launcher names or a link stands for.
func namedProgram(s *settings.Settings, call Call, isCompiler bool) (string, error) {
	name := filepath.Base(call.Program)
	if call.Role == Launcher && !isCompiler {
		return call.Env.LookPath(call.Program)
	}
	if call.Role == Launcher && name != call.Program && !toolchain.IsCompilerCache(call.Program) {
		return call.Program, nil
	}
	// A toolkit overlay names its real compiler in the settings beside the link.
	configured := s.Compiler != "" && filepath.Base(s.Compiler) == name && !toolchain.IsCompilerCache(s.Compiler)
	if configured && call.Role == Shim && strings.HasPrefix(s.Source("compiler"), filepath.Join(filepath.Dir(call.Program), "warpcc.toml")) {
		return s.Compiler, nil
	}
	path, err := toolchain.Behind(call.Env, call.Program)
	switch {
	case err != nil && configured:
		return s.Compiler, nil
	case err != nil && name == "nvcc":
		return findCompiler(Hints(s, call.Env), flags.NVCC)
	}
	return path, err
}

// styleOfArguments is the grammar of a call that names no compiler.
func styleOfArguments(s *settings.Settings, args []string) flags.Style {
	if style, signed := flags.StyleOf(args); signed {
		return style
	}
	return defaultStyle(s)
}

// defaultStyle is the back end for a call that shows no sign of either style.
func defaultStyle(s *settings.Settings) flags.Style {
	if style, ok := StyleOfProgram(cmp.Or(s.Backend, features.Backend(s.Features), s.Compiler)); ok {
		return style
	}
	return flags.NVCC
}

// findCompiler returns the real compiler of a style.
func findCompiler(hints toolchain.Hints, style flags.Style) (string, error) {
	if style == flags.Clang {
		return toolchain.FindClang(hints)
	}
	toolkit, err := toolchain.FindToolkit(hints)
	return toolkit.NVCC, err
}

// Backend returns the real compiler that takes a call with no sign of either style.
func Backend(s *settings.Settings, env process.Env) (string, error) {
	return findCompiler(Hints(s, env), defaultStyle(s))
}

// unnamed resolves cmd, whose program has no compiler's name. Given a compile, it
// is a renamed compiler if it shows the mark of one. Any other may be a wrapper.
func unnamed(s *settings.Settings, call Call, cmd command.Command) (command.Command, error) {
	if !IsInside(call.Env) && looksLikeCompile(call.Args) && !slices.ContainsFunc(call.Args, journal.IsConfigureCheck) {
		if driver := toolchain.DriverOf(cmd.Path); driver != "" {
			return direct(s, Call{Role: Launcher, Program: cmd.Path, Args: call.Args, Env: call.Env, driver: string(driver)})
		}
	}
	cmd.Unknown = true
	return cmd, nil
}

var (
	compileOptions   = []string{"-c", "-dc", "-S", "-E", "-M", "-MM", "-ptx", "-cubin", "-fatbin", "--compile", "--device-c", "--ptx", "--cubin", "--fatbin"}
	gpuExtensions    = []string{".cu", ".hip"}
	sourceExtensions = []string{".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".cppm", ".s", ".S", ".ptx", ".h", ".hpp", ".hxx"}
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

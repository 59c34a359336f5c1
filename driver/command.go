package driver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/internal/guard"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/flags/features"
)

// A command is a real program with its arguments: what a call comes to once the
// role and the settings have had their say.
type command struct {
	path string
	args []string
	// foreign says that there is nothing here for warpcc to cache or count.
	foreign bool
	own     work
	toolkit toolchain.Hints // where to look for CUDA and ROCm

	style    flags.Style
	inv      *flags.Invocation
	unparsed error // why there is no inv
}

// exec replaces this process by the command.
func (c *command) exec() (status int, err error) { return c.execIn(os.Environ()) }

func (c *command) execIn(environ []string) (status int, err error) {
	err = unix.Exec(c.path, append([]string{c.path}, c.args...), environ)
	if errors.Is(err, unix.ENOEXEC) { // a script with no #! line, which a shell or make would run
		err = unix.Exec("/bin/sh", append([]string{"sh", c.path}, c.args...), environ)
	}
	return 127, fmt.Errorf("cannot run %s: %w", c.path, err)
}

// StyleOfProgram reports whether a program is a GPU compiler by its name, which
// may start with a target and end in a version, and which grammar it takes.
func StyleOfProgram(path string) (flags.Style, bool) {
	name := strings.TrimRight(filepath.Base(path), "0123456789.")
	name = strings.TrimSuffix(name, "-")
	switch name[strings.LastIndexByte(name, '-')+1:] {
	case "nvcc":
		return flags.NVCC, true
	case "clang", "clang++", "amdclang", "amdclang++", "hipcc":
		return flags.Clang, true
	}
	return 0, false
}

// Hints returns the settings that say where the toolchains are.
func Hints(s *settings.Settings) toolchain.Hints {
	return toolchain.Hints{Compiler: s.Compiler, CUDAPath: s.CUDAPath, ROCmPath: s.ROCmPath}
}

// resolve finds the real compiler for a call, and its command line.
func resolve(s *settings.Settings, call Call) (*command, error) {
	cmd := &command{args: call.Args, toolkit: Hints(s)}
	var err error
	switch call.Role {
	case Launcher, Shim:
		var isCompiler bool
		cmd.style, isCompiler = StyleOfProgram(call.Program)
		if cmd.path, err = namedProgram(s, call, isCompiler); err != nil || !isCompiler {
			cmd.foreign = true
			return cmd, err
		}
		cmd.parse()
		cmd.foreign = cmd.style == flags.Clang && !cmd.concernsGPU() && !cmd.linksChangedObjects(s, call.Role)
	case Compiler:
		cmd.style = styleOfArguments(s, call.Args)
		cmd.parse()
	case CC, CXX:
		cmd.style = flags.Clang
		if cmd.parse(); !cmd.concernsGPU() {
			return forHost(s, call.Role, cmd)
		}
	}
	if cmd.foreign {
		return cmd, nil
	}
	return normalize(s, call.Role, cmd)
}

// namedProgram returns the program that a launcher names or a link stands for.
func namedProgram(s *settings.Settings, call Call, isCompiler bool) (string, error) {
	name := filepath.Base(call.Program)
	if call.Role == Launcher && !isCompiler {
		return exec.LookPath(call.Program)
	}
	if call.Role == Launcher && name != call.Program && !toolchain.IsWrapper(call.Program) {
		return call.Program, nil
	}
	// A toolkit overlay names its real compiler in the settings beside the link.
	configured := s.Compiler != "" && filepath.Base(s.Compiler) == name && !toolchain.IsWrapper(s.Compiler)
	if configured && call.Role == Shim && strings.HasPrefix(s.Source("compiler"), filepath.Join(filepath.Dir(call.Program), "warpcc.toml")) {
		return s.Compiler, nil
	}
	path, err := toolchain.Next(name)
	switch {
	case err != nil && configured:
		return s.Compiler, nil
	case err != nil && name == "nvcc":
		return findCompiler(s, flags.NVCC)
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
func findCompiler(s *settings.Settings, style flags.Style) (string, error) {
	if style == flags.Clang {
		return toolchain.FindClang(Hints(s))
	}
	toolkit, err := toolchain.FindToolkit(Hints(s))
	return toolkit.NVCC, err
}

// The variables whose words nvcc puts around its arguments.
const (
	prependVariable = "NVCC_PREPEND_FLAGS"
	appendVariable  = "NVCC_APPEND_FLAGS"
)

func (c *command) parse() {
	args := c.args
	if c.style == flags.NVCC {
		args = slices.Concat(flags.SplitVariable(os.Getenv(prependVariable)), args, flags.SplitVariable(os.Getenv(appendVariable)))
	}
	c.inv = nil
	c.unparsed = guard.Call(func() (err error) {
		c.inv, err = flags.Parse(c.style, args)
		return err
	})
}

// concernsGPU reports whether a clang-style command has device code to compile or link.
func (c *command) concernsGPU() bool {
	if c.inv == nil {
		return false
	}
	isHipcc := strings.HasPrefix(filepath.Base(c.path), "hipcc") // which takes C++ files for HIP
	return c.inv.Has("hip-link") || slices.ContainsFunc(c.inv.Inputs, func(input flags.Input) bool {
		return input.Language.IsGPU() || isHipcc && input.Language == flags.CXX
	})
}

// Backend returns the real compiler that takes a call with no sign of either style.
func Backend(s *settings.Settings) (string, error) { return findCompiler(s, defaultStyle(s)) }

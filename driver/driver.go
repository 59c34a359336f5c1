// Package driver takes one call of a compiler from end to end.
//
// A call ends in one of three ways. Its result is known, and is restored with no
// process started. Or the compiler's own plan is carried out step by step, and
// the result stored. Or, on any doubt or fault, the real compiler gets the command
// as it was.
//
// The stages are internal packages, and docs/architecture.md shows them. This one
// joins them, and holds the names that programs outside the module may use.
package driver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/command/catch"
	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/driver/toolchain/wrapper"
)

// Serve is the first call of a program that uses Run, which starts that program again
// under other names. In such a process it does not return.
func Serve() {
	warm.Main()
	wrapper.Main()
}

// Run carries out a call and returns its exit status. executable is warpcc's path
// as it was called. Run does not return if the real compiler takes over this
// process, nor if a signal ends it.
func Run(executable string, call resolve.Call) (status int, err error) {
	start, s := time.Now(), new(settings.Settings)
	depth, tooDeep, err := resolve.Depth()
	if err = cmp.Or(err, setEnvironment(depth)); err != nil {
		return 1, err
	}
	environ := os.Environ()
	defer func() {
		if cause := recover(); cause != nil {
			status, err = rescue(s, call, environ, fmt.Errorf("panic: %v", cause))
		}
	}()
	if call.Name != "" && (!knowsItsPlace(call) || toolchain.IsCompilerCache(call.Program)) {
		return process.Become(asGiven(call, call.Program), handedBack(environ, call.Program))
	}
	if s, err = settings.Load(executable); err != nil {
		return 2, err
	}
	s.Disable = s.Disable || tooDeep
	loaded := os.Getenv(catch.LoaderVariable)
	cmd, err := commandOf(s, call)
	if err != nil {
		return 1, err
	}
	if nvcc := resolve.NVCCAbove(cmd); nvcc != "" && !s.Disable {
		NoteUnreached(s, cmd, nvcc, start)
	}
	if !cmd.Unknown {
		if environ = os.Environ(); cmd.Compiler == "" || s.Disable && cmd.Own == command.None {
			return process.Become(cmd.AsItIs(), environ)
		}
		if err := setEnvironment(resolve.Inside); err != nil {
			return 1, err
		}
		if status, err = compile(s, cmd, start); !errors.Is(err, ErrWrapper) {
			return status, err
		}
		if !cmd.Plain {
			environ = append(environ, resolve.Settled)
		}
	}
	return runWrapper(s, executable, cmd, loaded, environ, start)
}

// commandOf resolves a call, and gives this process the environment of its command. All later stages
// can then take the environment for the one that the tools will see, none of which is caught again.
func commandOf(s *settings.Settings, call resolve.Call) (command.Command, error) {
	if err := setEnvironment(uncaught(os.Getenv(catch.LoaderVariable))); err != nil {
		return command.Command{}, err
	}
	cmd, err := resolve.Command(s, call)
	if err != nil {
		return cmd, err
	}
	if cmd.Path == call.Program {
		cmd.Name = call.Name
	}
	return cmd, setEnvironment(cmd.Env...)
}

func asGiven(c resolve.Call, path string) process.Command {
	return process.Command{Path: path, Name: c.Name, Args: c.Args}
}

func setEnvironment(changes ...string) error {
	for _, change := range changes {
		if name, value, sets := strings.Cut(change, "="); !sets {
			_ = os.Unsetenv(name) // never fails on Linux
		} else if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("a feature sets %q: %w", name, err)
		}
	}
	return nil
}

// rescue ends a call that panicked before its command was worked out. The real
// compiler gets it as it was given, with the environment that it came in.
func rescue(s *settings.Settings, call resolve.Call, environ []string, fault error) (status int, err error) {
	var path string
	err = process.Recover(func() (err error) {
		path, err = resolve.AsGiven(s, call)
		return err
	})
	if err != nil {
		return 1, fmt.Errorf("%w; call the real compiler without warpcc, since %w", fault, err)
	}
	resolve.WarnUnchanged(fault)
	return process.Become(asGiven(call, path), handedBack(environ, path))
}

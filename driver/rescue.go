package driver

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/warpcc/warpcc/driver/internal/guard"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// rescue ends a call that panicked before its command was worked out. The real
// compiler gets it as it was given, with the environment that it came in.
func rescue(s *settings.Settings, call Call, environ []string, fault error) (status int, err error) {
	cmd := &command{args: call.Args, style: flags.Clang}
	err = guard.Call(func() (err error) {
		cmd.path, err = cmd.programAsGiven(s, call)
		return err
	})
	if err != nil {
		return 1, fmt.Errorf("%w; call the real compiler without warpcc, since %w", fault, err)
	}
	warnUnchanged(fault)
	return cmd.execIn(environ)
}

// programAsGiven returns the real program that takes a call's own arguments.
func (c *command) programAsGiven(s *settings.Settings, call Call) (string, error) {
	switch call.Role {
	case Launcher, Shim:
		if path, err := exec.LookPath(call.Program); err == nil && call.Role == Launcher {
			return path, nil
		}
		return namedProgram(s, call, true)
	case Compiler:
		return findCompiler(s, styleOfArguments(s, call.Args))
	}
	if c.parse(); c.concernsGPU() {
		return "", errors.New("the host compiler cannot take a GPU source")
	}
	return toolchain.FindHost(s.HostCompiler, call.Role == CXX)
}

// warnUnchanged tells the user that the object may not be the one that the settings ask for.
func warnUnchanged(cause error) {
	fmt.Fprintf(os.Stderr, "warpcc: the compiler gets this command as it is, without any change that the settings ask for: %v\n", cause)
}

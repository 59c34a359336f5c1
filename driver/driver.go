// Package driver takes one call of a compiler from end to end.
//
// [Run] works out the real command. carryOut, in compile.go, has the loop that looks its result up, asks the compiler
// for a plan, and builds. finish.go acts on the outcome: on any doubt or fault, the real compiler gets
// the command as it was. docs/architecture.md shows the packages of each stage.
package driver

import (
	"fmt"
	"time"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/command/catch"
	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/compiler/clang"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/remote/worker"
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
	worker.Main()
	clang.Main()
}

// Run carries out a call and returns its exit status. executable is warpcc's path
// as it was called. Run does not return if the real compiler takes over this
// process, nor if a signal ends it.
func Run(executable string, given resolve.Call) (status int, err error) {
	start, s := time.Now(), new(settings.Settings)
	depth, tooDeep, err := resolve.Depth(given.Env)
	if err != nil {
		return 1, err
	}
	given.Env = given.Env.With(depth)
	defer func() {
		if cause := recover(); cause != nil {
			status, err = rescue(s, given, fmt.Errorf("panic: %v", cause))
		}
	}()
	if given.Name != "" && (!knowsItsPlace(given) || toolchain.IsCompilerCache(given.Program)) {
		return handBack(asGiven(given, given.Program))
	}
	if s, err = settings.Load(executable); err != nil {
		return 2, err
	}
	s.Disable = s.Disable || tooDeep
	cmd, err := commandOf(s, given)
	if err != nil {
		return 1, err
	}
	if nvcc := resolve.NVCCAbove(cmd); nvcc != "" && !s.Disable {
		noteUnreached(s, cmd, nvcc, start)
	}
	switch {
	case cmd.Unknown:
		cmd.Env = given.Env
	case cmd.Compiler == "", s.Disable && cmd.Own == command.None:
		return process.Become(cmd.AsItIs())
	default:
		c := newCall(s, cmd, start)
		if o := c.carryOut(); o.end != wrapped {
			return c.finish(o)
		}
		if !cmd.Plain {
			cmd.Env = cmd.Env.With(resolve.Settled)
		}
	}
	return runWrapper(s, executable, cmd, given.Env.Get(catch.LoaderVariable), start)
}

// commandOf resolves a call. None of the tools that its command starts is caught again.
func commandOf(s *settings.Settings, given resolve.Call) (command.Command, error) {
	given.Env = uncaught(given.Env)
	cmd, err := resolve.Command(s, given)
	if cmd.Toolkit.Env = cmd.Env; cmd.Path == given.Program {
		cmd.Name = given.Name
	}
	return cmd, err
}

func asGiven(given resolve.Call, path string) process.Command {
	return process.Command{Path: path, Name: given.Name, Args: given.Args, Env: given.Env}
}

// rescue ends a call that panicked before its command was worked out. The real
// compiler gets it as it was given, with the environment that it came in.
func rescue(s *settings.Settings, given resolve.Call, fault error) (status int, err error) {
	var path string
	err = process.Recover(func() (err error) {
		path, err = resolve.AsGiven(s, given)
		return err
	})
	if err != nil {
		return 1, fmt.Errorf("%w; call the real compiler without warpcc, since %w", fault, err)
	}
	resolve.WarnUnchanged(fault)
	return handBack(asGiven(given, path))
}

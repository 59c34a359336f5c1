package driver

import (
	"context"
	"errors"
	"os/exec"
	"syscall"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/slots"
	"github.com/warpcc/warpcc/driver/steps"
)

// finish returns the exit status of a call. It does not return if the real compiler takes over this process, nor after a signal.
func (c *call) finish(o outcome) (status int, err error) {
	stopped, isStopped := errors.AsType[process.SignalError](o.cause)
	switch cmd := c.Cmd; {
	case isStopped:
		return process.Die(stopped.Signal), nil
	case o.end == restored, o.end == built:
		return 0, nil
	case o.end == rejected && o.status != 0:
		c.show(o.Stdout, o.Stderr)
		return o.status, nil
	case o.end == rejected:
		return 1, o.cause
	case cmd.Own == command.None && o.stepsFailed:
		return c.rerun()
	case cmd.Own == command.None, cmd.Own == command.CompleteLink && !cmd.SurelyNeedsDeviceLink():
		return process.Become(cmd.AsItIs())
	}
	// No compiler can do this work, so what its tools have said is all that the user gets.
	if failure, ok := errors.AsType[*steps.ToolError](o.cause); ok {
		c.show(failure.Stdout, failure.Stderr)
	}
	return 1, o.cause
}

// rerun gives the real compiler a command whose steps have failed. The cause may have
// been a lack of memory, so the compiler takes a job slot, and runs one tool at a time.
func (c *call) rerun() (status int, err error) {
	ctx, stop := process.Interruptible()
	var release func()
	err = process.Recover(func() (err error) { // the fault may have been the pool's own
		release, err = c.slots.Acquire(ctx, slots.Request{})
		return err
	})
	if err == nil {
		args, env := c.Serial(c.Cmd.Args)
		_, err = process.Run(ctx, process.Command{Path: c.Cmd.Path, Name: c.Cmd.Name, Args: args, Env: c.Cmd.Env.With(env...), Attached: true})
		release()
	}
	stop()
	if stopped, ok := errors.AsType[process.SignalError](context.Cause(ctx)); ok {
		return process.Die(stopped.Signal), nil
	}
	exit, ok := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return 0, nil
	case !ok:
		return process.Become(c.Cmd.AsItIs())
	case !exit.Exited():
		return 128 + int(exit.Sys().(syscall.WaitStatus).Signal()), nil
	}
	return exit.ExitCode(), nil
}

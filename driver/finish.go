package driver

import (
	"errors"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/steps"
)

// finish returns the exit status of a call. It does not return if the real compiler takes over this process, nor after a signal.
func (c *call) finish(o outcome) (status int, err error) {
	stopped, isStopped := errors.AsType[process.SignalError](o.cause)
	switch cmd := c.Cmd; {
	case isStopped:
		return process.Die(stopped.Signal), nil
	case o.end == restored, o.end == built, o.end == ranWhole:
		return o.status, nil
	case o.end == rejected && o.status != 0:
		c.show(o.Stdout, o.Stderr)
		return o.status, nil
	case o.end == rejected:
		return 1, o.cause
	case cmd.Own == command.None, cmd.Own == command.CompleteLink && !cmd.SurelyNeedsDeviceLink():
		return process.Become(cmd.AsItIs())
	}
	// No compiler can do this work, so what its tools have said is all that the user gets.
	if failure, ok := errors.AsType[*steps.ToolError](o.cause); ok {
		c.show(failure.Stdout, failure.Stderr)
	}
	return 1, o.cause
}

package driver

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/slots"
	"github.com/warpcc/warpcc/driver/steps"
)

// fail ends a call that warpcc did not complete.
func fail(t task, pool *slots.Pool, cause error) (status int, err error) {
	if refused, ok := errors.AsType[RefusalError](cause); ok {
		return 1, refused
	}
	rejected, isRejection := errors.AsType[rejection](cause)
	switch cmd := t.cmd; {
	case isRejection:
		show(t.roots, rejected.Stdout, rejected.Stderr)
		return rejected.status, nil
	case cmd.Own == command.None && errors.As(cause, &stepsError{}):
		return rerun(t, pool)
	case cmd.Own == command.None, cmd.Own == command.CompleteLink && !cmd.SurelyNeedsDeviceLink():
		return process.Become(cmd.AsItIs(), os.Environ())
	}
	// No compiler can do this work, so what a dry run has said is all that the user gets.
	if failure, ok := errors.AsType[*steps.ToolError](cause); ok {
		show(t.roots, failure.Stdout, failure.Stderr)
	}
	return 1, cause
}

// A rejection is a failure that stands for the compiler's own.
type rejection struct {
	*steps.ToolError
	status int
}

func (r rejection) Error() string { return "the compiler found an error (" + r.ToolError.Error() + ")" }
func (r rejection) Unwrap() error { return r.ToolError }

// judge returns a rejection if the error of a plan's steps is all that the compiler would
// have said, and leaves the files that it would have left. Else it returns the error.
func (t task) judge(p planned, out steps.Outcome, cause error) error {
	failure, stepFailed := errors.AsType[*steps.ToolError](cause)
	exit, ended := errors.AsType[*exec.ExitError](cause)
	if !stepFailed || !ended || !exit.Exited() {
		return cause
	}
	// A file that is not found may have been lost by warpcc's own spelling of its base directory.
	ownDoing := t.roots.InUse() && bytes.Contains(failure.Own, []byte("fatal error")) || lacksResources(failure.Own)
	// A wrapper that does more has run as under the bare compiler, and must not do it twice.
	wrapped := slices.ContainsFunc(p.Steps, func(s *plan.Step) bool { return s.Wrapped && s.Kind == plan.Host && failure.Kind == string(s.Kind) })
	if t.cmd.Own == command.None && (ownDoing || !wrapped && (t.front.Final == nil || !t.front.Final(t.cmd, failure))) {
		return cause
	}
	// The steps before have written their outputs. One that fails may still write a depfile.
	left := slices.DeleteFunc(slices.Clone(p.Products), func(product plan.Product) bool {
		_, err := os.Stat(product.From)
		return err != nil || !slices.Contains(out.Made, product.From) && (!t.isDepfile(product.To) || !slices.Contains(failure.Outputs, product.From))
	})
	if t.front.Leaves != nil {
		left = t.front.Leaves(p.Plan, out.Made, failure)
	}
	for _, product := range left {
		if product.From == "" {
			_ = os.Remove(product.To) // it need not be there
			continue
		}
		one := t
		one.targets = []string{product.To}
		if err := one.publishFiles([]string{product.From}); err != nil {
			return cause
		}
	}
	return rejection{failure, exit.ExitCode()}
}

// lacksResources reports whether a tool ran out of something that the bare compiler,
// with fewer files and processes at once, may have enough of.
func lacksResources(said []byte) bool {
	said = bytes.ToLower(said)
	return slices.ContainsFunc([]syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.ENOMEM, syscall.ENFILE, syscall.EAGAIN}, func(e syscall.Errno) bool {
		return bytes.Contains(said, []byte(e.Error()))
	})
}

// stepsError marks an error of the steps.
type stepsError struct{ error }

func (e stepsError) Unwrap() error { return e.error }

// rerun gives the real compiler a command whose steps have failed. The cause may have
// been a lack of memory, so the compiler takes a job slot, and runs one tool at a time.
func rerun(t task, pool *slots.Pool) (status int, err error) {
	ctx, stop := process.Interruptible()
	var release func()
	err = process.Recover(func() (err error) { // the fault may have been the pool's own
		release, err = pool.Acquire(ctx, slots.Request{})
		return err
	})
	if err == nil {
		args, env := t.serial(t.cmd.Args)
		_, err = process.Run(ctx, process.Command{Path: t.cmd.Path, Name: t.cmd.Name, Args: args, Env: env, Attached: true})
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
		return process.Become(t.cmd.AsItIs(), os.Environ())
	case !exit.Exited():
		return 128 + int(exit.Sys().(syscall.WaitStatus).Signal()), nil
	}
	return exit.ExitCode(), nil
}

func (t task) serial(words []string) (kept, env []string) {
	if t.front.Serial == nil {
		return words, nil
	}
	return t.front.Serial(t.cmd, words)
}

package driver

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// compiles are the reasons for passing through under which the real compiler may need much memory.
var compiles = []string{"phase", "keep", "side-files", "hidden-inputs", "reports", "several-steps", "arguments", "unrecognized-plan", journal.CompileFailed, "fault"}

// mayRunWhole reports whether a call that passes through is a compile that can wait for memory, and be started again:
// one that reads no stream, writes none but its messages, and runs no program of the user's.
func (c *call) mayRunWhole(cause error) bool {
	words := c.Cmd.Args
	if inv := c.Cmd.Inv; inv != nil && inv.Phase == flags.Preprocess {
		return false
	} else if inv != nil {
		words = inv.Words()
	}
	return c.Cmd.Own == command.None && !errors.As(cause, &process.SignalError{}) && slices.Contains(compiles, journal.ReasonOf(cause)) &&
		!slices.ContainsFunc(words, func(word string) bool {
			return word == "-run" || word == "--run" || word == "-wrapper" || namesStream(word)
		})
}

// namesStream reports whether a word, or a value in it, is a pipe, a device or a descriptor.
func namesStream(word string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(word, func(r rune) bool { return r == '=' || r == ',' }), func(path string) bool {
		path = strings.TrimPrefix(strings.TrimPrefix(path, "-o"), "-MF")
		info, err := os.Stat(path)
		isDescriptor := flags.HasAnyPrefix(path, []string{"/dev/std", "/dev/fd/", "/proc/self/fd/"})
		return path == "-" || isDescriptor || err == nil && !info.IsDir() && !info.Mode().IsRegular() && path != os.DevNull
	})
}

// runWhole gives the command to the real compiler as one step, which gives way like any other.
func (c *call) runWhole(o outcome) outcome {
	whole := c.Cmd.AsItIs()
	if whole.Terminal = true; o.stepsFailed { // the cause may have been a lack of memory
		args, env := c.Serial(whole.Args)
		whole.Args, whole.Env = args, whole.Env.With(env...)
	}
	c.awaitTurn()
	ctx, stop := process.Interruptible()
	defer stop()
	history := cache.NewHasher("history of the compiler").String("command", c.Move.ForKey(strings.Join(append([]string{whole.Path}, whole.Args...), facts.Separator))).Key()
	program, err := toolchain.Identify(whole.Env, whole.Path)
	step := steps.Func(steps.Node{Kind: "compiler", Once: err != nil || program.Opaque}, func(ctx context.Context, j *steps.Job) (steps.Result, error) {
		return j.InSlot(ctx, func(ctx context.Context) (process.Result, error) { return process.Run(ctx, whole) })
	})
	run, err := steps.Run(ctx, []steps.Action{step}, steps.Config{Memo: c.memo, Slots: c.limits().slots, History: history})
	for _, step := range run.Steps {
		step.Aside = true
		c.event.Steps = append(c.event.Steps, step)
	}
	switch exit, ended := errors.AsType[*exec.ExitError](err); {
	case ctx.Err() != nil:
		return passThrough(context.Cause(ctx))
	case ended:
		o.status = process.Status(exit)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay) && !errors.Is(err, os.ErrDeadlineExceeded): // it may have left a server behind
		return o
	}
	c.show(run.Stdout, run.Stderr)
	o.end = ranWhole
	return o
}

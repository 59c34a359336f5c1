package compiler

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
)

// Graph returns the plan as it runs: the compiler's own, rewritten for the shortcuts that the task may take.
func (t Task) Graph(p Planned) *plan.Plan {
	graph, take := p.Clone(), t.Take
	if !p.hosts.LeaveAssembler(t.Cmd.Env, p.Plan) {
		take &^= EmbedLast
	}
	for _, rewrite := range t.Compiler.Rewrites {
		if take.Has(rewrite.Needs) {
			rewrite.Apply(t.Cmd, graph)
		}
	}
	return graph
}

// A Run is what the steps of a graph have come to.
type Run struct {
	steps.Outcome
	// Causes say why steps ran, and what has switched a shortcut off.
	Causes []string
	// Seen holds the names of files that code has asked for.
	Seen []string
	// Moved holds the paths, if any, by which alone its code differs from one that was compiled before.
	Moved *journal.Paths
	// Refuted is a shortcut that has not held. The outputs are then of no use.
	Refuted Shortcuts
}

// Run hands the graph of a plan to the scheduler.
func (t Task) Run(ctx context.Context, p Planned, config steps.Config, runners []runner.Runner) (r Run, err error) {
	if !config.Memo.ReadOnly || t.Cmd.Own == command.None {
		config.Folder = plan.Scratch // else nothing is reused, and no real compiler could do better
	}
	common := &action.Common{
		Plan: t.Graph(p), Memo: config.Memo, World: config.World, Runners: runners, Variables: t.Compiler.Variables, Call: config.History, Native: p.native,
		Tracker: headers.NewTracker(config.World, config.Epoch, headers.Folders(p.Plan)),
	}
	r.Outcome, err = steps.Run(ctx, t.Compiler.Actions(t.Cmd, common, t.Take), config)
	r.Stderr, r.Causes = append([]byte(p.Notices), r.Stderr...), common.Causes()
	r.Seen, r.Moved = common.Seen(), common.Moved.Load()
	if failure, ok := errors.AsType[*steps.ToolError](err); ok {
		failure.Stderr = r.Stderr
	} else if refuted, ok := errors.AsType[RefutedError](err); ok {
		r.Refuted = refuted.Shortcuts & t.Take
	}
	return r, err
}

// A Rejection is a failure of a step that is all that the compiler would have said.
type Rejection struct {
	Status int
	// Left are the outputs that the compiler would have written by then, and with no From those that it would have removed.
	Left []plan.Product
}

// Judge returns the rejection that the error of a run stands for. With none, only the compiler itself can tell.
func (t Task) Judge(p Planned, r Run, cause error) *Rejection {
	failure, stepFailed := errors.AsType[*steps.ToolError](cause)
	exit, ended := errors.AsType[*exec.ExitError](cause)
	if !stepFailed || !ended || !exit.Exited() {
		return nil
	}
	// A file that is not found may have been lost by warpcc's own spelling of a root, and an old compiler has no prefix maps.
	ownDoing := t.Move.AreGiven() && t.Move.InUse() && bytes.Contains(failure.Own, []byte("fatal error")) ||
		t.Move.Moves() && bytes.Contains(failure.Own, []byte("-fmacro-prefix-map")) || lacksResources(failure.Own)
	// A wrapper that does more has run as under the bare compiler, and must not do it twice.
	wrapped := slices.ContainsFunc(p.Steps, func(s *plan.Step) bool { return s.Wrapped && s.Kind == plan.Host && failure.Kind == string(s.Kind) })
	switch {
	case t.Cmd.Own == command.None && (ownDoing || !wrapped && !t.Compiler.Final(t.Cmd, failure)):
		return nil
	case t.Compiler.Leaves != nil:
		return &Rejection{exit.ExitCode(), t.Compiler.Leaves(p.Plan, r.Made, failure)}
	}
	// The steps before have written their outputs. One that fails may still write a depfile.
	return &Rejection{exit.ExitCode(), slices.DeleteFunc(slices.Clone(p.Products), func(product plan.Product) bool {
		_, err := os.Stat(product.From)
		isOwnDepfile := slices.Contains(t.Cmd.Depfiles(), product.To) && slices.Contains(failure.Outputs, product.From)
		return err != nil || !slices.Contains(r.Made, product.From) && !isOwnDepfile
	})}
}

// lacksResources reports whether a tool ran out of something that the bare compiler,
// with fewer files and processes at once, may have enough of.
func lacksResources(said []byte) bool {
	said = bytes.ToLower(said)
	return slices.ContainsFunc([]syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.ENOMEM, syscall.ENFILE, syscall.EAGAIN}, func(e syscall.Errno) bool {
		return bytes.Contains(said, []byte(e.Error()))
	})
}

// Serial takes the compiler's own parallelism out of some of the command's words. env does so for its variables.
func (t Task) Serial(words []string) (kept, env []string) {
	if t.Compiler.Serial == nil {
		return words, nil
	}
	return t.Compiler.Serial(t.Cmd, words)
}

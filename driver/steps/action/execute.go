package action

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/steps"
)

// Execute runs s, which is the step or a variant of it, wherever a runner takes it.
func (t *Tool) Execute(ctx context.Context, j *steps.Job, s *plan.Step) (steps.Result, error) {
	if prefix := t.Common.Plan.Prefix; prefix != nil {
		// distcc and icecc write their own messages where this variable says, so that no hit repeats them.
		env := t.Common.World.Env.With("UNCACHED_ERR_FD=3")
		return runPrefixed(ctx, j, t, process.Command{Path: prefix[0], Args: slices.Concat(prefix[1:], s.Args), Env: env, Terminal: true, Extra: os.Stderr})
	}
	work := runner.Work{Command: t.Program.Command(slices.Concat(s.Args, s.Listing), scratch.Private), Inputs: s.Inputs, Outputs: s.Outputs, Past: j.Past().CPU}
	work.Terminal, work.Portable = true, t.portable(s, work.Env)
	if len(t.Common.Runners) > 0 && t.Declare != nil {
		t.Declare(&work)
	}
	here := func(ctx context.Context) (steps.Result, error) {
		return runHere(ctx, j, t, cmp.Or[runner.Runner](t.Common.runner(work, runner.Here), runner.Local{}), work)
	}
	if by := t.Common.runner(work, runner.Elsewhere); by != nil {
		return race(ctx, j, t, by, work, here)
	}
	return here(ctx)
}

// Add starts s, a helper or a variant of the step, beside the graph under a kind of its own.
func (t *Tool) Add(ctx context.Context, j *steps.Job, kind string, s *plan.Step) *steps.Added {
	return j.Add(ctx, kind, func(ctx context.Context, j *steps.Job) (steps.Result, error) { return t.Execute(ctx, j, s) })
}

func runHere(ctx context.Context, j *steps.Job, t *Tool, by runner.Runner, work runner.Work) (steps.Result, error) {
	var saved time.Duration
	run := func(ctx context.Context) (process.Result, error) {
		r, err := by.Run(ctx, work)
		if saved = r.Saved; r.NotResumed != "" {
			t.Common.Blame(t.String()+" was not resumed:", r.NotResumed)
		}
		return r.Result, err
	}
	r, err := j.InSlot(ctx, func(ctx context.Context) (process.Result, error) { return inPlace(ctx, t, run) })
	if saved > 0 { // the result is worth what it costs from the start
		r.Outcome, r.Saved, r.CPU = journal.Resumed, saved, r.CPU+saved
	}
	if t.Kind == plan.Link { // it writes nothing into the scratch folder
		return r, err
	}
	return r, cmp.Or(scratch.CheckRoom(), err)
}

// runPrefixed takes no job slot, since a farm's client keeps to limits of its own.
func runPrefixed(ctx context.Context, j *steps.Job, t *Tool, command process.Command) (steps.Result, error) {
	return j.Elsewhere(ctx, func(ctx context.Context) (process.Result, error) {
		return inPlace(ctx, t, func(ctx context.Context) (process.Result, error) { return process.Run(ctx, command) })
	})
}

// Resumable declares that a tool reads text, the preprocessed form of source, in order.
func Resumable(t *Tool, source, text string) *runner.Resumable {
	world := t.Common.World // the call's key is that of other checkouts too
	id := cache.NewHasher("warm").Digest("call", cache.Digest(t.Common.Call)).String("directory", world.Env.Dir).String("output", t.Outputs[0]).Key()
	if source = world.Roots.Actual(source); !filepath.IsAbs(source) {
		source = world.Env.Abs(source)
	}
	return &runner.Resumable{ID: id, Source: source, Label: t.String(), Text: text}
}

// Ask runs a helper beside the graph, here, under a kind of its own.
func (t *Tool) Ask(ctx context.Context, j *steps.Job, kind string, helper *plan.Step) (steps.Result, error) {
	return j.Add(ctx, kind, func(ctx context.Context, j *steps.Job) (steps.Result, error) {
		return j.InSlot(ctx, func(ctx context.Context) (process.Result, error) { return inEnglish(ctx, t, helper) })
	}).Wait()
}

// inEnglish runs a helper whose words are for warpcc alone.
func inEnglish(ctx context.Context, t *Tool, helper *plan.Step) (process.Result, error) {
	command := t.Program.Command(helper.Args, scratch.Private)
	command.Env = command.Env.With("LC_ALL=C")
	return process.Run(ctx, command)
}

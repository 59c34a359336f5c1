package action

import (
	"cmp"
	"context"
	"errors"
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
	"github.com/warpcc/warpcc/driver/toolchain"
)

// Execute runs s, which is the step or a variant of it, on this machine.
func (t *Tool) Execute(ctx context.Context, j *steps.Job, s *plan.Step) (steps.Result, error) {
	return t.ExecuteAnywhere(ctx, j, s, nil)
}

// ExecuteAnywhere offers s to each runner in turn. needs, unless it is nil, lists all that the tool reads besides its inputs.
func (t *Tool) ExecuteAnywhere(ctx context.Context, j *steps.Job, s *plan.Step, needs *runner.Hermetic) (steps.Result, error) {
	work := runner.Work{Command: t.Program.Command(slices.Concat(s.Args, s.Listing), scratch.Private), Inputs: s.Inputs, Outputs: s.Outputs, Past: j.Past().CPU}
	work.Terminal = true
	if len(t.Common.Runners) > 0 {
		if work.Hermetic = hermetic(t, needs); t.Declare != nil {
			t.Declare(&work)
		}
	}
	for _, by := range t.Common.Runners {
		if place := by.Place(work); place != runner.Nowhere {
			if r, err := runBy(ctx, j, t, by, place, work); !errors.Is(err, runner.ErrDeclined) {
				return r, err
			}
		}
	}
	return runBy(ctx, j, t, runner.Local{}, runner.Here, work)
}

// Add starts s, a helper or a variant of the step, beside the graph under a kind of its own.
func (t *Tool) Add(ctx context.Context, j *steps.Job, kind string, s *plan.Step) *steps.Added {
	return j.Add(ctx, kind, func(ctx context.Context, j *steps.Job) (steps.Result, error) { return t.Execute(ctx, j, s) })
}

func runBy(ctx context.Context, j *steps.Job, t *Tool, by runner.Runner, place runner.Place, work runner.Work) (steps.Result, error) {
	var saved time.Duration
	run := func(ctx context.Context) (process.Result, error) {
		r, err := by.Run(ctx, work)
		if saved = r.Saved; r.NotResumed != "" {
			t.Common.Blame(t.String()+" was not resumed:", r.NotResumed)
		}
		return r.Result, err
	}
	if place == runner.Elsewhere {
		r, err := j.Unlimited(ctx, run)
		r.Outcome, r.CPU, r.Memory = journal.Executed, r.Took, j.Past().Memory
		return r, err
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

// hermetic completes what a tool needs. It returns nil if the tool has libraries, or names a file of the user's or its working directory.
func hermetic(t *Tool, needs *runner.Hermetic) *runner.Hermetic {
	if needs == nil || t.Effects.RecordsDirectory() || len(t.Keys.NamedFiles()) > 0 || t.Program.Opaque || len(t.Program.Parts) > 1 {
		return nil
	}
	needs.Name = string(t.Kind)
	for _, variable := range t.Common.World.Variables(toolchain.Inherited...) {
		needs.Vars = append(needs.Vars, variable.Name+t.Common.World.Roots.Actual(variable.Value))
	}
	return needs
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

// inEnglish runs a helper whose words are for warpcc alone.
func inEnglish(ctx context.Context, t *Tool, helper *plan.Step) (process.Result, error) {
	command := t.Program.Command(helper.Args, scratch.Private)
	command.Env = command.Env.With("LC_ALL=C")
	return process.Run(ctx, command)
}

// Package action makes the steps of a plan into actions for the scheduler.
//
// A [Tool] is the plain action: one run of one program, under [Keys] that hold that program, its
// arguments and the content of its inputs. A [Source] also learns which headers the program read,
// and a [Compile] preprocesses first. A compiler uses these as they are, or embeds one to add a shortcut.
package action

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// A Tool is the action of one step.
type Tool struct {
	*plan.Step
	Common *Common
	Keys   *Keys
	// Effects are those of the step's options.
	Effects flags.Effects
	// Kept says that the outputs are worth storing.
	Kept bool
	// Placed are the outputs that the program writes under their final names.
	Placed []plan.Product
	// Optional are the outputs that the program may leave unwritten.
	Optional []string
	// Declare adds what else runners may know of each run. Optional.
	Declare func(*runner.Work)
	// Needs adds what the step reads beyond its arguments, for a run elsewhere. Its error keeps the step here. Optional.
	Needs func(*runner.Portable) error
	// Program is set by Prepare.
	Program *toolchain.Tool

	stray error // tells of a file that an unlisted option made it write
}

// New returns the plain action of a step that has a tool.
func New(c *Common, s *plan.Step) *Tool {
	t := &Tool{Step: s, Common: c, Effects: s.Effects(), Kept: s.Kind != plan.Link, Placed: placedBy(s, c.Plan.Products)}
	t.Keys = Keys{
		step: s, common: c, effects: t.Effects, placed: t.Placed, SeesDirectory: s.Source != "",
		preprocessed: s.Kind == plan.Cudafe || s.Kind == plan.Cicc || s.Kind == plan.Ptxas,
	}.anew()
	return t
}

// Of returns the plain action of any step that reads only what its arguments name.
func Of(c *Common, s *plan.Step) steps.Action {
	node := steps.Node{Inputs: s.Inputs, Outputs: s.Outputs}
	switch s.Kind {
	case plan.Write:
		return steps.Func(node, func(context.Context, *steps.Job) (steps.Result, error) {
			return steps.Result{}, os.WriteFile(s.Outputs[0], []byte(s.Text), 0o700)
		})
	case plan.Print:
		return steps.Func(node, func(context.Context, *steps.Job) (r steps.Result, _ error) {
			for _, path := range s.Inputs {
				text, err := os.ReadFile(path)
				if err != nil {
					return r, err
				}
				r.Stdout = append(r.Stdout, text...)
			}
			return r, nil
		})
	}
	return New(c, s)
}

// guess returns the usual cost of a kind of step, for a first build.
func guess(kind plan.Kind) time.Duration {
	switch kind {
	case plan.Cicc, plan.Cc1:
		return 3 * time.Second
	case plan.Cudafe, plan.Host:
		return 2 * time.Second
	case plan.Ptxas, plan.Nvlink, plan.Lld:
		return time.Second
	case plan.Preprocess:
		return 300 * time.Millisecond
	default:
		return 10 * time.Millisecond
	}
}

// Node implements [steps.Action].
func (t *Tool) Node() steps.Node {
	return steps.Node{Kind: string(t.Kind), Arch: t.Arch, Inputs: t.Inputs, Outputs: t.Outputs, Guess: guess(t.Kind), Once: t.Wrapped}
}

// Prepare finds the program. Hashing it for the first time takes long, and only a key must wait for that.
func (t *Tool) Prepare(context.Context, *steps.Job) (err error) {
	if t.Program, err = t.Common.program(t.Tool); err == nil && t.Kept {
		_, err = t.Keys.identify()
	}
	return err
}

// Lookup keys the step by the content of all its inputs.
func (t *Tool) Lookup(_ context.Context, j *steps.Job) (steps.Findings, error) {
	if !t.Kept {
		return steps.Findings{}, nil
	}
	key, err := t.Keys.Of("step", t.Inputs, j.Digest)
	return t.Keys.Under(key), err
}

// Run runs the step as it is.
func (t *Tool) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	return t.Execute(ctx, j, t.Step)
}

// Discover is for a program that reads nothing but what its arguments name.
func (t *Tool) Discover(_ context.Context, _ *steps.Job, r steps.Result) steps.Findings {
	return t.Findings(r, nil, nil)
}

// Findings adds what every result depends on to that which was found for this one.
func (t *Tool) Findings(r steps.Result, found facts.Set, doubt error) steps.Findings {
	if t.Kind == plan.Link {
		return steps.Findings{}
	}
	world, printed, outputs := t.Common.World, slices.Concat(r.Stdout, r.Stderr), t.Outputs
	if t.Keys.SeesDirectory && !t.Keys.holdDirectory() && world.NamesDirectory(printed, outputs...) {
		found = append(found, world.Observe(facts.Call, facts.Directory))
	}
	if t.Kind == plan.Preprocess { // its text matters only through the steps that read it
		outputs = nil
	}
	if world.Roots.AreGiven() && world.Roots.Leaks(printed, outputs...) {
		found = append(found, world.Tied()...)
	}
	id, errIdentity := t.Keys.identify()
	operands, errOperands := unlistedOperands(world, t.Effects)
	return steps.Findings{
		Declared: id.declared, Discovered: slices.Concat(found, t.Dress(r), operands),
		Doubt: cmp.Or(errIdentity, id.doubt, doubt, errOperands, t.stray),
	}
}

// Dress states what decides the look of a result's messages, if it has any.
func (t *Tool) Dress(r steps.Result) (set facts.Set) {
	if !r.Printed() {
		return nil
	}
	// NVIDIA's tools and LLVM's speak English everywhere.
	isGNU := func(words []string) bool { return flags.IsGCCProper(words[0]) || flags.IsAssembler(words[0]) }
	if t.Kind == plan.Assemble || t.Wrapped || slices.ContainsFunc(t.Expansion, isGNU) {
		set = append(set, t.Common.World.Observe(facts.Call, facts.Locale))
	}
	return append(set, t.Common.World.Observe(facts.Call, facts.Display))
}

// Private returns a path for a file that belongs with another but is no step's output.
func Private(path, suffix string) string {
	return scratch.Private + "/" + filepath.Base(path) + suffix
}

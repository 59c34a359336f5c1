package nvcc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/linkwrap/embed"
)

// The fatbin is embedded last: see package embed for how. The host step is in host.go, and the
// other two actions of that shortcut are here. Where its guard refuses, the last gives way to nvcc's own host step.

// assemblerOf returns the step of p that finishes the work of s, or nil.
func assemblerOf(p *plan.Plan, s *plan.Step) *plan.Step {
	if i := slices.IndexFunc(p.Steps, func(t *plan.Step) bool { return t.Kind == plan.Assemble && slices.Contains(t.Inputs, s.Outputs[0]) }); i >= 0 {
		return p.Steps[i]
	}
	return nil
}

// useRealText puts the fatbin's own C text in the place of the placeholder.
func useRealText(assemble *plan.Step) error {
	data, err := os.ReadFile(assemble.Named[plan.FatbinText])
	if err != nil {
		return err
	}
	return os.WriteFile(assemble.Named[plan.Placeholder], data, 0o600)
}

func refusal(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", steps.ErrRefused, err)
}

// A template makes the placeholder.
type template struct {
	*action.Tool
	assemble *plan.Step
}

func newTemplate(common *action.Common, s *plan.Step) template {
	t := template{action.New(common, s), assemblerOf(common.Plan, s)}
	t.Kept = false
	return t
}

func (t template) Node() steps.Node {
	node := t.Tool.Node()
	node.Plainer = steps.Func(steps.Node{Inputs: []string{t.assemble.Named[plan.FatbinText]}, Outputs: t.Outputs}, func(context.Context, *steps.Job) (steps.Result, error) {
		return steps.Result{}, useRealText(t.assemble)
	})
	return node
}

func (t template) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	r, err := t.Tool.Run(ctx, j)
	if err == nil {
		err = embed.Placeholder(t.Outputs[0])
	}
	return r, refusal(err)
}

// An assembler makes the object of that assembly and the real fatbin.
type assembler struct {
	*action.Source
	plain wholeHost
}

func newAssembler(common *action.Common, s *plan.Step, from *cudafe) assembler {
	a := assembler{action.NewSource(common, s), wholeHost{action.NewSource(common, s.Helper(plan.Fallback)), from, s}}
	a.Kept = false
	return a
}

func (a assembler) Node() steps.Node {
	node := a.Source.Node()
	node.Plainer = a.plain
	return node
}

func (a assembler) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	if err := embed.Check(a.Step); err != nil {
		return steps.Result{}, refusal(err)
	}
	r, err := a.Source.Run(ctx, j)
	if r.Printed() {
		err = refusal(errors.New("the assembler has a message, whose line may be that of an earlier source"))
	}
	return r, err
}

// A wholeHost is nvcc's own host step, in the place of an Assemble step that is refused.
type wholeHost struct {
	*action.Source
	cudafe  *cudafe
	refused *plan.Step
}

func (h wholeHost) Node() steps.Node {
	node := h.Source.Node()
	node.Inputs, node.Supersedes = h.cudafe.summarized(node.Inputs), []string{h.refused.Named[plan.Assembly]}
	return node
}

func (h wholeHost) Lookup(_ context.Context, j *steps.Job) (steps.Findings, error) {
	// A summary names the input that it was made from, so with the present one and the id it stands for the text.
	inputs := append(h.cudafe.summarized(h.Inputs), h.cudafe.preprocess.Outputs[0], h.cudafe.Value(idFile))
	inputs[slices.Index(inputs, h.refused.Named[plan.Placeholder])] = h.refused.Named[plan.FatbinText]
	key, err := h.Keys.Of("step", inputs, j.Digest)
	return h.Keys.Under(key), err
}

func (h wholeHost) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	err := h.cudafe.writeText(ctx, j)
	if err == nil {
		err = useRealText(h.refused)
	}
	if err != nil {
		return steps.Result{}, err
	}
	return h.Source.Run(ctx, j)
}

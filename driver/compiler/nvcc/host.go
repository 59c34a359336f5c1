package nvcc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/linkwrap/embed"
)

// The fatbin is embedded last: see package embed for how. The three actions of that
// shortcut are here. Where its guard refuses, the last gives way to nvcc's own host step.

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

func newHost(common *action.Common, s *plan.Step, from *cudafe) steps.Action {
	source := action.NewSource(common, s)
	switch {
	case from == nil:
		return source
	case assemblerOf(common.Plan, s) == nil:
		return wholeHost{source, from, nil}
	case abilitiesOf(common.Plan).warm && !source.Effects.May(flags.IncludeOrder):
		source.Declare = func(w *runner.Work) {
			w.Resumable = action.Resumable(source.Tool, from.Value(sourcePath), s.Source)
			w.Compile = &runner.Compile{Key: source.Keys.Hasher("header").Key(), Input: s.Source, Output: s.Outputs[0], Files: s.Inputs, Lean: w.Args}
		}
	}
	return &host{Source: source, cudafe: from}
}

// A host compiles what cudafe++ wrote to assembly, with the placeholder for its fatbin.
// Its keys leave out the device code that cudafe++ switched off.
type host struct {
	*action.Source
	cudafe *cudafe

	exact, loose []steps.Record // each with one key, or none where that does not apply
	messageKey   messageKey
}

func (h *host) Node() steps.Node {
	node := h.Source.Node()
	node.Inputs = h.cudafe.summarized(node.Inputs)
	return node
}

// Lookup tries three keys. The first is for a result without diagnostics, wherever its
// code stands. The second holds every line number. The third is for a source whose lines
// have only moved, outside the files that the diagnostics name.
func (h *host) Lookup(ctx context.Context, j *steps.Job) (steps.Findings, error) {
	s, isExact, err := h.cudafe.readSummary()
	if err != nil {
		return steps.Findings{}, err
	}
	exact, loose := h.Keys.Hasher("host").Digest("input", s.Exact), h.Keys.Hasher("host without lines").Digest("input", s.Loose)
	for _, path := range h.Inputs[1:] {
		included, err := preprocessed.Read(path, preprocessed.DropSwitchedOff)
		if err != nil {
			return steps.Findings{}, err
		}
		exact.Digest("input", included.Detail)
		loose.Digest("input", included.Code)
		s.UsesLines = s.UsesLines || included.Obstacle != ""
	}
	if isExact {
		h.exact = []steps.Record{{Key: exact.Key()}}
	}
	found := h.Keys.Under()
	if found.Doubt != nil {
		return found, nil
	}
	if found.Records = h.exact; s.UsesLines || h.Effects.May(flags.Lines) {
		return found, nil
	}
	h.loose = []steps.Record{{Key: loose.Key()}}
	found.Records = slices.Concat(h.loose, h.exact)
	if h.messageKey, err = h.cudafe.messageKey(ctx, j); err != nil {
		return found, err
	}
	h.messageKey.note = loose.Digest("source", cache.Digest(h.messageKey.note)).Key()
	if files, ok := h.messageKey.noted(ctx); ok {
		found.Records = append(found.Records, steps.Record{Key: h.messageKey.key(cache.NewHasher("host with diagnostics"), files)})
	}
	return found, nil
}

func (h *host) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	if err := h.cudafe.writeText(ctx, j); err != nil {
		return steps.Result{}, err
	}
	return h.Source.Run(ctx, j)
}

func (h *host) Discover(ctx context.Context, j *steps.Job, r steps.Result) steps.Findings {
	found := h.Source.Discover(ctx, j, r)
	switch {
	case h.loose == nil:
		found.Records = append([]steps.Record{}, h.exact...)
	case r.Printed():
		found.Records = append(slices.Clip(h.exact), steps.Record{Key: h.messageKey.key(cache.NewHasher("host with diagnostics"), h.messageKey.noteFiles(r))})
	default:
		found.Records = h.loose
	}
	return found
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

// A wholeHost is nvcc's own host step, which compiles the fatbin as C text.
type wholeHost struct {
	*action.Source
	cudafe *cudafe
	// refused is the Assemble step in whose place it runs, if any.
	refused *plan.Step
}

func (h wholeHost) Node() steps.Node {
	node := h.Source.Node()
	if node.Inputs = h.cudafe.summarized(node.Inputs); h.refused != nil {
		node.Supersedes = []string{h.refused.Named[plan.Assembly]}
	}
	return node
}

func (h wholeHost) Lookup(_ context.Context, j *steps.Job) (steps.Findings, error) {
	// A summary names the input that it was made from, so with the present one it stands for the text.
	inputs := append(h.cudafe.summarized(h.Inputs), h.cudafe.preprocess.Outputs[0])
	if h.refused != nil {
		inputs[slices.Index(inputs, h.refused.Named[plan.Placeholder])] = h.refused.Named[plan.FatbinText]
	}
	key, err := h.Keys.Of("step", inputs, j.Digest)
	return h.Keys.Under(key), err
}

func (h wholeHost) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	err := h.cudafe.writeText(ctx, j)
	if err == nil && h.refused != nil {
		err = useRealText(h.refused)
	}
	if err != nil {
		return steps.Result{}, err
	}
	return h.Source.Run(ctx, j)
}

// Package action makes the steps of a plan into actions for the scheduler.
//
// A [Tool] is the plain action: one run of one program, keyed by that program, its
// arguments and the content of its inputs. A front end uses it as it is, or embeds
// it to add a shortcut or to say what else its program reads.
package action

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// A Site is what the actions of one plan have in common.
type Site struct {
	Memo     *memo.Memo
	World    *facts.Observer
	Roots    *roots.Roots
	Tracker  *headers.Tracker
	Executor *wire.Client // nil without one
	Warm     *warm.Config // nil unless the setting is on
	Call     cache.Key    // the same for every build of this command

	Env         []string  // that the compiler adds for its steps
	Variables   facts.Set // that any tool may read
	OptionFiles []string
	Products    []plan.Product
	// Wrappers holds what each wrapper among the tools has been seen to come to.
	Wrappers map[string]facts.Fact

	programs   shared[*toolchain.Tool]
	paths      shared[dryrun.SearchPath]
	assemblers shared[bool] // whether each is GNU's
	forgone    sync.Map
}

// Forgo notes, for explain, what keeps the call from a shortcut. With no cause it does nothing.
func (s *Site) Forgo(shortcut, cause string) {
	if cause != "" {
		s.forgone.LoadOrStore(shortcut, cause)
	}
}

// Forgone returns a line for each shortcut that did not apply.
func (s *Site) Forgone() (lines []string) {
	for shortcut, cause := range s.forgone.Range {
		lines = append(lines, fmt.Sprintf("%s, because of %s", shortcut, cause))
	}
	slices.Sort(lines)
	return lines
}

// A Tool is the action of one step.
type Tool struct {
	*plan.Step
	Site *Site
	// Effects are those of the step's options.
	Effects flags.Effects
	// Kept says that the outputs are worth storing.
	Kept bool
	// SeesDirectory says that the working directory can reach the outputs.
	SeesDirectory bool
	// Revision names a narrower kind of record than the step's, where a fault reached only that.
	Revision string
	// Placed are the outputs that the program writes under their final names.
	Placed []plan.Product
	// Optional are the outputs that the program may leave unwritten.
	Optional []string
	// Start stands in for process.Run, where the step can be warmed.
	Start func(context.Context, process.Command) (warm.Result, error)

	preprocessed bool // its input is, so it looks for no header
	released     bool // it is keyed as by the first release

	stray error // tells of a file that an unlisted option made it write

	program  *toolchain.Tool
	identify func() (identity, error)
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

// New returns the plain action of a step.
func New(site *Site, s *plan.Step) *Tool {
	t := &Tool{Step: s, Site: site, Effects: s.Effects(), Kept: s.Kind != plan.Link, SeesDirectory: s.Source != ""}
	t.Placed = placedBy(s, site.Products)
	t.preprocessed = s.Kind == plan.Cudafe || s.Kind == plan.Cicc || s.Kind == plan.Ptxas
	t.identify = sync.OnceValues(t.identity)
	return t
}

// AsReleased returns the step with the keys under which the first release stored it, which hold more than they need.
func (t *Tool) AsReleased() *Tool {
	old := *t
	old.released, old.preprocessed = true, false
	old.identify = sync.OnceValues(old.identity)
	return &old
}

// Write returns the action that writes the text of a step.
func Write(s *plan.Step) steps.Action {
	return steps.Func(steps.Node{Inputs: s.Inputs, Outputs: s.Outputs}, func(context.Context, *steps.Job) (steps.Result, error) {
		return steps.Result{}, os.WriteFile(s.Outputs[0], []byte(s.Text), 0o700)
	})
}

// Print returns the action that puts intermediate files on standard output.
func Print(paths ...string) steps.Action {
	return steps.Func(steps.Node{Inputs: paths}, func(context.Context, *steps.Job) (r steps.Result, _ error) {
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				return r, err
			}
			r.Stdout = append(r.Stdout, text...)
		}
		return r, nil
	})
}

// Node implements [steps.Action].
func (t *Tool) Node() steps.Node {
	return steps.Node{Kind: string(t.Kind), Arch: t.Arch, Inputs: t.Inputs, Outputs: t.Outputs, Guess: guess(t.Kind)}
}

// Prepare finds the program. Hashing it for the first time takes long, and only a key must wait for that.
func (t *Tool) Prepare(context.Context, *steps.Job) (err error) {
	if t.program, err = t.Site.program(t.Tool); err == nil && t.Kept {
		_, err = t.identify()
	}
	return err
}

// Program returns what Prepare has found.
func (t *Tool) Program() *toolchain.Tool { return t.program }

// Lookup keys the step by the content of all its inputs.
func (t *Tool) Lookup(_ context.Context, j *steps.Job) (steps.Findings, error) {
	if !t.Kept {
		return steps.Findings{}, nil
	}
	key, err := t.Key(j, "step", t.Inputs)
	return t.Under(key), err
}

// Run runs the step as it is.
func (t *Tool) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	return t.Execute(ctx, j, t.Step)
}

// Discover is for a program that reads nothing but what its arguments name.
func (t *Tool) Discover(_ context.Context, _ *steps.Job, r steps.Result) steps.Findings {
	return t.Findings(r, nil, nil)
}

// Execute runs s, which is the step or a variant of it, on this machine.
func (t *Tool) Execute(ctx context.Context, j *steps.Job, s *plan.Step) (steps.Result, error) {
	var saved time.Duration
	run := func() (process.Result, error) {
		command := t.program.Command(s.Args, t.Site.Env, scratch.Private, true)
		if t.Start == nil {
			return process.Run(ctx, command)
		}
		r, err := t.Start(ctx, command)
		saved = r.Saved
		return r.Result, err
	}
	if s.Kind == plan.Link {
		return j.Unlimited(ctx, run) // a linker may be a compiler cache that wants slots itself
	}
	r, err := j.InSlot(ctx, func() (process.Result, error) { return t.inPlace(run) })
	if saved > 0 { // the result is worth what it costs from the start
		r.Outcome, r.Saved, r.CPU = journal.Resumed, saved, r.CPU+saved
	}
	return r, cmp.Or(scratch.CheckRoom(), err)
}

// WarmStep describes a run of the step, whose preprocessed input is text, to package warm.
func (t *Tool) WarmStep(c process.Command, source, text string) warm.Step {
	cwd, _ := os.Getwd() // under base directories, the call's key is that of other checkouts too
	id := cache.NewHasher("warm").Digest("call", cache.Digest(t.Site.Call)).String("directory", cwd).String("output", t.Outputs[0]).Key()
	if source = t.Site.Roots.Actual(source); !filepath.IsAbs(source) {
		source = filepath.Join(cwd, source)
	}
	return warm.Step{Command: c, ID: id, Source: source, Label: t.String(), Text: text}
}

// Add starts s, a variant of the step, beside the graph under a kind of its own.
func (t *Tool) Add(ctx context.Context, j *steps.Job, kind string, s *plan.Step) *steps.Added {
	return j.Add(ctx, kind, func(ctx context.Context, j *steps.Job) (steps.Result, error) { return t.Execute(ctx, j, s) })
}

// Findings adds what every result depends on to that which was found for this one.
func (t *Tool) Findings(r steps.Result, found facts.Set, doubt error) steps.Findings {
	if t.Kind == plan.Link {
		return steps.Findings{}
	}
	if r.Printed() {
		found = append(found, t.Site.World.Observe(facts.Call, facts.Display))
	}
	printed := slices.Concat(r.Stdout, r.Stderr)
	if t.SeesDirectory && !t.keyedByDirectory() && Names(".", printed, t.Outputs) {
		found = append(found, t.Site.World.Observe(facts.Call, facts.Directory))
	}
	// A result that spells out the place of a base directory holds only there.
	aliases, err := t.Site.Roots.Leaks(bytes.NewReader(printed))
	for _, output := range t.Outputs {
		// Preprocessed text matters only through the steps that read it.
		if err == nil && t.Kind != plan.Preprocess {
			var more []string
			more, err = t.Site.Roots.FileLeaks(output)
			aliases = append(aliases, more...)
		}
	}
	for _, alias := range aliases {
		found = append(found, t.Site.World.Observe(facts.Root, alias))
	}
	id, errIdentity := t.identify()
	operands, errOperands := t.unlistedOperands()
	return steps.Findings{Declared: id.declared, Discovered: append(found, operands...), Doubt: cmp.Or(errIdentity, id.doubt, doubt, err, errOperands, t.stray)}
}

// Private returns a path for a file that belongs with another but is no step's output.
func Private(path, suffix string) string {
	return scratch.Private + "/" + filepath.Base(path) + suffix
}

func (s *Site) program(name string) (*toolchain.Tool, error) {
	return s.programs.get(name, func() (*toolchain.Tool, error) { return toolchain.Identify(name, s.Env) })
}

// shared holds answers that several steps need, and works out each once.
type shared[T any] struct{ answers sync.Map }

func (s *shared[T]) get(question string, answer func() (T, error)) (T, error) {
	once, _ := s.answers.LoadOrStore(question, sync.OnceValues(answer))
	return once.(func() (T, error))()
}

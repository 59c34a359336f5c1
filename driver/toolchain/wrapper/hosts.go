package wrapper

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// Hosts holds the commands that each wrapper among the tools of a plan gave to a real compiler.
// One that may do more than that has none.
type Hosts map[string][]hostCall

type hostCall struct {
	Call
	// change is the wrapper's doing: the variables that tools read, the compiler, and the arguments that differ.
	change string
}

// callOf puts a question, which names files, to a wrapper.
func callOf(ctx context.Context, question process.Command, files ...string) (hostCall, error) {
	call, err := Ask(ctx, question, files...)
	return hostCall{call, changeOf(question, call)}, err
}

// add notes a call of the wrapper of that name.
func (w Hosts) add(name string, call hostCall) error {
	if pairs := matching(call.Env.Vars, toolchain.SideFileVariables); len(pairs) > 0 {
		return journal.Bypass("side-files", name+" sets "+pairs[0])
	}
	w[name] = append(w[name], call)
	return nil
}

// Ask returns the answer of a wrapper that has been examined.
func (w Hosts) Ask(ctx context.Context, name string, question process.Command) (string, error) {
	call, err := callOf(ctx, question, plan.ProbeObject)
	if err != nil {
		return "", journal.Bypass("wrapper", doesMore(name, err))
	}
	return call.Answer, w.add(name, call)
}

func doesMore(name string, what error) string {
	return name + " may do more than start the compiler: " + what.Error()
}

// Examine asks each wrapper of a host compiler about its very steps. If it may do more for any of them
// than start the compiler, they all run as the bare compiler would run them.
func (w Hosts) Examine(ctx context.Context, env process.Env, p *plan.Plan) error {
	byTool := map[string][]*plan.Step{}
	for _, s := range p.Steps {
		if (s.Kind == plan.Host || s.Kind == plan.Preprocess) && s.Expansion == nil {
			byTool[s.Tool] = append(byTool[s.Tool], s)
		}
	}
	for name, steps := range byTool {
		tool, err := toolchain.Identify(env, name, p.Env...)
		if err != nil || !tool.Opaque {
			continue
		}
		calls, err := askAbout(ctx, tool, p, steps)
		if w[name] = nil; err != nil {
			p.Basis.Doubt = doesMore(name, err)
			runAsTheyAre(p, steps)
			continue
		}
		for _, call := range calls {
			if err := w.add(name, call); err != nil {
				return err
			}
		}
	}
	return nil
}

// askAbout returns a wrapper's calls for some steps. It must do the same for every form in which a step may run.
func askAbout(ctx context.Context, tool *toolchain.Tool, p *plan.Plan, steps []*plan.Step) ([]hostCall, error) {
	var forms []*plan.Step
	for _, s := range steps {
		more, err := formsOf(p, s)
		if err != nil {
			return nil, err
		}
		forms = append(forms, more...)
	}
	calls, errs := make([]hostCall, len(forms)), make([]error, len(forms))
	var asking sync.WaitGroup
	for i, s := range forms {
		asking.Go(func() {
			errs[i] = process.Recover(func() (err error) {
				calls[i], err = callOf(ctx, tool.Command(append(s.Args, dryRun), ""), s.Source, s.Value("-o"))
				return err
			})
		})
	}
	asking.Wait()
	for i := 1; i < len(forms); i++ {
		if errs[i] == nil && forms[i].Has("-S") && calls[i].change != calls[i-1].change {
			errs[i] = errors.New("its options depend on the output")
		}
	}
	return calls, cmp.Or(errs...)
}

// formsOf returns a step as the bare compiler would run it, and a compile also as warpcc may: with -S, into the scratch folder.
func formsOf(p *plan.Plan, s *plan.Step) ([]*plan.Step, error) {
	bare := s.Clone()
	if i := slices.Index(s.Args, s.Source); i >= 0 && plan.InScratch(s.Source) { // which is not written yet, and clang looks for it
		bare.Args[i] = scratch.Private + "/" + filepath.Base(s.Source)
		if err := os.WriteFile(bare.Args[i], nil, 0o600); err != nil {
			return nil, err
		}
	}
	if !s.Has("-c") {
		return []*plan.Step{bare}, nil
	}
	apart := bare.Clone()
	apart.Args[slices.Index(apart.Args, "-c")] = "-S"
	writeInPlace(p, bare)
	return []*plan.Step{bare, apart}, nil
}

// writeInPlace makes a host step name its object as the user did.
func writeInPlace(p *plan.Plan, s *plan.Step) {
	if i := slices.IndexFunc(p.Products, func(product plan.Product) bool { return product.From == s.Value("-o") }); i >= 0 {
		s.Set("-o", p.Products[i].To)
	}
}

// runAsTheyAre makes the steps of a wrapper run as under the bare compiler: always, in turn, and with the object's own name.
func runAsTheyAre(p *plan.Plan, steps []*plan.Step) {
	for i, s := range steps {
		if s.Wrapped = true; s.Kind == plan.Host {
			writeInPlace(p, s)
		} else if i > 0 {
			s.Inputs = append(s.Inputs, steps[i-1].Outputs[0])
		}
	}
}

func changeOf(question process.Command, call Call) string {
	var words []string
	for _, pair := range matching(slices.Concat(question.Env.Vars, call.Env.Vars), append(slices.Clip(toolchain.Inherited), "LD_LIBRARY_PATH=")) {
		name, _, _ := strings.Cut(pair, "=")
		before, wasSet := question.Env.Lookup(name)
		if after, isSet := call.Env.Lookup(name); !isSet {
			words = append(words, "unset "+name)
		} else if !wasSet || after != before {
			words = append(words, name+"="+after)
		}
	}
	added := slices.DeleteFunc(slices.Clone(call.Args), func(arg string) bool { return slices.Contains(question.Args, arg) })
	words = slices.Concat(slices.Compact(words), []string{call.Path}, added)
	for _, arg := range question.Args {
		if !slices.Contains(call.Args, arg) {
			words = append(words, "without "+arg)
		}
	}
	return strings.Join(words, facts.Separator)
}

func matching(env, prefixes []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(env)), func(pair string) bool { return !flags.HasAnyPrefix(pair, prefixes) })
}

// behind returns the compiler that a wrapper runs, if that is all it does.
func (w Hosts) behind(name string) (Call, bool) {
	if len(w[name]) == 0 {
		return Call{}, false
	}
	return w[name][len(w[name])-1].Call, true
}

// Locate makes each step name the programs that its wrapper's PATH leads to.
func (w Hosts) Locate(p *plan.Plan) {
	for _, s := range p.Steps {
		if call, ok := w.behind(s.Tool); ok && s.Expansion != nil {
			programs := []string{call.Path}
			for _, name := range s.Programs {
				programs = append(programs, toolchain.Find(call.Env, name))
			}
			s.Programs = programs
		}
	}
}

// LeaveAssembler reports whether running the assembler apart gives what each wrapper would: it
// does nothing but start the compiler, and does not change which assembler that is.
func (w Hosts) LeaveAssembler(env process.Env, p *plan.Plan) bool {
	env = env.With(p.Env...)
	for name, calls := range w {
		// The assembler's arguments are those of the last question, which lacks the step's macros.
		differs := func(call hostCall) bool {
			return !slices.Contains(call.Args, "-E") && call.change != calls[len(calls)-1].change
		}
		if call, ok := w.behind(name); !ok || slices.ContainsFunc(calls, differs) || toolchain.Find(call.Env, "as") != toolchain.Find(env, "as") || call.Env.Get("LD_LIBRARY_PATH") != env.Get("LD_LIBRARY_PATH") {
			return false
		}
	}
	return true
}

// Answers returns what each wrapper comes to.
func (w Hosts) Answers() map[string]string {
	answers := map[string]string{}
	for name, calls := range w {
		var changes []string
		for _, call := range calls {
			changes = append(changes, call.change)
		}
		if changes != nil {
			answers[name] = strings.Join(slices.Compact(changes), facts.Separator)
		}
	}
	return answers
}

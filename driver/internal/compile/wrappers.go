package compile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/internal/reason"
	"github.com/warpcc/warpcc/driver/internal/scratch"
	"github.com/warpcc/warpcc/driver/internal/tools"
	"github.com/warpcc/warpcc/driver/internal/wrapper"
	"github.com/warpcc/warpcc/driver/plan"
)

// hostWrappers holds the commands that each wrapper among the tools gave to a real compiler.
// One that has done more than that, whatever it was asked, has none.
type hostWrappers map[string][]hostCall

type hostCall struct {
	wrapper.Call
	change change
}

// A change is a wrapper's doing: the variables that tools read, the compiler, and the arguments that differ.
// Open MPI's is another for -E than for -c.
type change struct {
	preprocesses bool
	words        string
}

// A busyError is that of a wrapper that was not seen to do nothing but start the compiler.
type busyError struct{ error }

func (b busyError) Unwrap() error { return b.error }

// ask puts a question, which names files, to the wrapper of that name.
func (w hostWrappers) ask(ctx context.Context, name string, question process.Command, files ...string) (string, error) {
	call, err := wrapper.Ask(ctx, question, files...)
	if err != nil {
		w[name] = nil
		return "", busyError{reason.Bypass("wrapper", name+" may do more than start the compiler: "+err.Error())}
	}
	if pairs := matching(call.Env, sideFileVariables); len(pairs) > 0 {
		return "", reason.Bypass("side-files", name+" sets "+pairs[0])
	}
	w[name] = append(w[name], hostCall{call, changeOf(question, call)})
	return call.Answer, nil
}

// examine asks each wrapper of a host compiler about its very steps. If it may do more for any of them
// than start the compiler, they all run as the bare compiler would run them.
func (w hostWrappers) examine(ctx context.Context, p *plan.Plan) error {
	hostSteps := slices.DeleteFunc(slices.Clone(p.Steps), func(s *plan.Step) bool {
		return s.Kind != plan.Host && s.Kind != plan.Preprocess || s.Expansion != nil
	})
	isPlain := map[string]bool{} // a tool that is no wrapper is not identified twice
	for _, s := range hostSteps {
		if calls, asked := w[s.Tool]; isPlain[s.Tool] || asked && calls == nil {
			continue
		}
		if tool, err := tools.Identify(s.Tool, p.Env); err != nil || !tool.Opaque {
			isPlain[s.Tool] = true
		} else if err := w.askAbout(ctx, tool, s, p.Env); errors.As(err, &busyError{}) {
			p.Basis.Doubt = err.Error()
		} else if err != nil {
			return err
		}
	}
	for _, s := range hostSteps {
		calls, asked := w[s.Tool]
		s.Wrapped = asked && calls == nil
		if i := slices.IndexFunc(p.Products, func(product plan.Product) bool { return product.From == s.Value("-o") }); i >= 0 && s.Wrapped && s.Kind == plan.Host {
			s.Set("-o", p.Products[i].To) // it may write more files beside the object
		}
	}
	return nil
}

// askAbout asks about a step, and about the -S by which its assembler may be run apart.
func (w hostWrappers) askAbout(ctx context.Context, tool *tools.Tool, s *plan.Step, env []string) error {
	s = s.Clone()
	if i := slices.Index(s.Args, s.Source); i >= 0 && plan.InScratch(s.Source) { // which is not written yet, and clang looks for it
		s.Args[i] = scratch.Private + "/" + filepath.Base(s.Source)
		if err := os.WriteFile(s.Args[i], nil, 0o600); err != nil {
			return err
		}
	}
	about := func() error {
		_, err := w.ask(ctx, s.Tool, tool.Command(append(slices.Clip(s.Args), "-###"), env, "", false), s.Source, s.Value("-o"))
		return err
	}
	i := slices.Index(s.Args, "-c")
	if err := about(); err != nil || i < 0 {
		return err
	}
	s.Args[i] = "-S"
	return about()
}

func changeOf(question process.Command, call wrapper.Call) change {
	var words []string
	given := slices.Concat(os.Environ(), question.Env)
	for _, pair := range matching(slices.Concat(given, call.Env), append(slices.Clip(toolVariables), "LD_LIBRARY_PATH=")) {
		name, _, _ := strings.Cut(pair, "=")
		before, wasSet := tools.Lookup(given, name)
		if after, isSet := tools.Lookup(call.Env, name); !isSet {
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
	return change{slices.Contains(question.Args, "-E"), strings.Join(words, facts.Separator)}
}

func matching(env, prefixes []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(env)), func(pair string) bool { return !tools.HasAnyPrefix(pair, prefixes) })
}

// behind returns the compiler that a wrapper runs, if that is all it does.
func (w hostWrappers) behind(name string) (wrapper.Call, bool) {
	if len(w[name]) == 0 {
		return wrapper.Call{}, false
	}
	return w[name][len(w[name])-1].Call, true
}

// locate makes each step name the programs that its wrapper's PATH leads to.
func (w hostWrappers) locate(p *plan.Plan) {
	for _, s := range p.Steps {
		if call, ok := w.behind(s.Tool); ok && s.Expansion != nil {
			programs := []string{call.Path}
			for _, name := range s.Programs {
				programs = append(programs, tools.Find(name, call.Env))
			}
			s.Programs = programs
		}
	}
}

// leaveAssembler reports whether running the assembler apart gives what each wrapper would: it
// does the same for -S as for -c, and does not change which assembler that is.
func (w hostWrappers) leaveAssembler(p *plan.Plan) bool {
	env := slices.Concat(os.Environ(), p.Env)
	libraries := func(env []string) string { value, _ := tools.Lookup(env, "LD_LIBRARY_PATH"); return value }
	for name := range w {
		compiles := slices.DeleteFunc(w.changes(name), func(c change) bool { return c.preprocesses })
		if call, ok := w.behind(name); !ok || len(compiles) > 1 || tools.Find("as", call.Env) != tools.Find("as", env) || libraries(call.Env) != libraries(env) {
			return false
		}
	}
	return true
}

// changes returns the different things that a wrapper has done, in the order in which it first did.
func (w hostWrappers) changes(name string) (all []change) {
	for _, call := range w[name] {
		if !slices.Contains(all, call.change) {
			all = append(all, call.change)
		}
	}
	return all
}

// answers states what each wrapper comes to.
func (w hostWrappers) answers(t task) map[string]facts.Fact {
	answers := map[string]facts.Fact{}
	for name := range w {
		var words []string
		for _, c := range w.changes(name) {
			words = append(words, c.words)
		}
		if words != nil {
			answers[name] = callFact(t, "the command behind "+name, slices.Compact(words))
		}
	}
	return answers
}

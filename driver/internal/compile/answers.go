package compile

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/ask"
	"github.com/warpcc/warpcc/driver/internal/command"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/journal"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/internal/reason"
	"github.com/warpcc/warpcc/driver/internal/steps"
	"github.com/warpcc/warpcc/driver/internal/tools"
	"github.com/warpcc/warpcc/driver/internal/wrapper"
	"github.com/warpcc/warpcc/driver/plan"
)

// Some plans depend on what no file or variable shows: which GPUs are at hand, and what
// a wrapper in the host compiler's place comes to. Their results are stored under a
// second key, which adds the answers to the request and is looked up after asking.

// hostWrappers holds the commands that each wrapper among the tools gave to a real
// compiler. A wrapper that showed none has one with no Path.
type hostWrappers map[string][]hostCall

type hostCall struct {
	wrapper.Call
	// change is the wrapper's doing: the variables that tools read, the compiler, and more arguments.
	change string
}

// ask puts a question to the wrapper of that name.
func (w hostWrappers) ask(ctx context.Context, name string, question process.Command) (string, error) {
	answer, err := wrapper.Ask(ctx, question, func(wrapper.Call) (nothing wrapper.Outcome, _ error) { return nothing, nil })
	if err != nil {
		return "", &steps.ToolError{Result: process.Result{Stderr: []byte(answer.Text)}, Cause: err}
	}
	var call wrapper.Call
	if len(answer.Calls) == 1 {
		call = answer.Calls[0]
	}
	if pairs := matching(call.Env, sideFileVariables); len(pairs) > 0 {
		return "", reason.Bypass("side-files", name+" sets "+pairs[0])
	}
	w[name] = append(w[name], hostCall{call, changeOf(question, call)})
	return answer.Text, nil
}

func changeOf(question process.Command, call wrapper.Call) string {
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
	return strings.Join(slices.Concat(slices.Compact(words), []string{call.Path}, added), facts.Separator)
}

func matching(env, prefixes []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(env)), func(pair string) bool { return !tools.HasAnyPrefix(pair, prefixes) })
}

// behind returns the compiler that a wrapper runs, if it showed one each time.
func (w hostWrappers) behind(name string) (wrapper.Call, bool) {
	if len(w[name]) == 0 || slices.ContainsFunc(w[name], func(call hostCall) bool { return call.Path == "" }) {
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
// does nothing after the compiler, and does not change which assembler that is.
func (w hostWrappers) leaveAssembler(p *plan.Plan) bool {
	env := slices.Concat(os.Environ(), p.Env)
	libraries := func(env []string) string { value, _ := tools.Lookup(env, "LD_LIBRARY_PATH"); return value }
	for name := range w {
		if call, ok := w.behind(name); !ok || !call.Last || tools.Find("as", call.Env) != tools.Find("as", env) || libraries(call.Env) != libraries(env) {
			return false
		}
	}
	return true
}

// answers states what each wrapper comes to.
func (w hostWrappers) answers(t task) map[string]facts.Fact {
	answers := map[string]facts.Fact{}
	for name, calls := range w {
		var changes []string
		for _, call := range calls {
			changes = append(changes, call.change)
		}
		if _, ok := w.behind(name); ok {
			answers[name] = callFact(t, "the command behind "+name, slices.Compact(changes))
		}
	}
	return answers
}

func callFact(t task, name string, words []string) facts.Fact {
	return facts.Fact{Kind: facts.Call, Name: t.roots.Portable(name), Value: t.roots.Portable(strings.Join(words, facts.Separator))}
}

// digestFact is callFact for words that are too many to show.
func digestFact(t task, name string, words []string) facts.Fact {
	f := callFact(t, name, words)
	f.Value = cache.Sum([]byte(f.Value)).String()
	return f
}

// answers returns the facts that the plan adds to the request, or none where that is enough.
func (p planned) answers(t task) facts.Set {
	var set facts.Set
	if !t.foreseen.explains(p) {
		set = slices.Collect(maps.Values(p.wrappers.answers(t)))
	}
	words, archs := []string{p.Notices}, []string{}
	for _, s := range p.Steps {
		words = slices.Concat(words, s.Args, s.Programs, s.Files, slices.Concat(s.Expansion...))
		if s.Arch != "" && !slices.Contains(archs, s.Arch) {
			archs = append(archs, s.Arch)
		}
	}
	if t.isNative() {
		set = append(set, callFact(t, "the native architectures", archs))
	}
	if len(set) == 0 {
		return nil
	}
	return append(set, digestFact(t, "the dry run", words)).Normal()
}

func (t task) isNative() bool { return t.front.Native != nil && t.front.Native(t.cmd) }

// A foresight is the answer of a host compiler's wrapper that was asked before the compiler,
// and so makes a hit cost one dry run of that wrapper alone. It is a part of the request.
type foresight struct {
	path, change string
	facts        facts.Set
	asked        journal.Step
}

// foresee asks the host compiler that the command seems to mean, if that is a wrapper.
func foresee(t task) (f foresight) {
	if t.front.Host == nil || t.cmd.Links() || t.cmd.Own != command.None {
		return f
	}
	name, env := t.front.Host(t.cmd)
	host, err := tools.Identify(name, env)
	if err != nil || !host.Opaque {
		return f
	}
	if compiler, err := tools.Identify(t.cmd.Path, nil); err != nil || compiler.Opaque {
		return f // the command behind it will be asked about
	}
	start, wrappers := time.Now(), hostWrappers{}
	question := host.Command([]string{"-x", "c++", "-c", os.DevNull, "-o", plan.ProbeObject, "-###"}, append(env, "LC_ALL=C"), "", false)
	text, err := wrappers.ask(context.Background(), name, question)
	out, errRead := ask.ReadDriver(text)
	call, seen := wrappers.behind(name)
	if err != nil || errRead != nil || !seen {
		return f
	}
	// These show what is behind the added arguments: an option file, or this processor.
	var words []string
	for _, expanded := range out.Commands {
		isTemporary := func(word string) bool { return filepath.IsAbs(word) && filepath.Ext(word) == ".s" }
		words = slices.Concat(words, []string{tools.Find(expanded[0], call.Env)}, slices.DeleteFunc(expanded[1:], isTemporary))
	}
	return foresight{
		path: host.Path, change: wrappers[name][0].change,
		facts: facts.Set{wrappers.answers(t)[name], digestFact(t, "the host compiler's dry run", words)},
		asked: dryRunSince(start),
	}
}

// explains reports whether the plan has no wrapper but the one foreseen, and that did the same for each step.
func (f foresight) explains(p planned) bool {
	for name, calls := range p.wrappers {
		if tools.Find(name, slices.Concat(os.Environ(), p.Env)) != f.path || slices.ContainsFunc(calls, func(call hostCall) bool { return call.change != f.change }) {
			return false
		}
	}
	return true
}

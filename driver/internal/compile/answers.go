package compile

import (
	"cmp"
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
	"github.com/warpcc/warpcc/driver/internal/tools"
	"github.com/warpcc/warpcc/driver/plan"
)

// Some plans depend on what no file or variable shows: which GPUs are at hand, and what
// a wrapper in the host compiler's place comes to. Their results are stored under a
// second key, which adds the answers to the request and is looked up after asking.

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
// and so makes a hit cost only the dry runs of that wrapper. It is a part of the request.
type foresight struct {
	path    string
	changes []change
	facts   facts.Set
	asked   journal.Step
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
	start, source := time.Now(), cmp.Or(append(t.cmd.Sources(), os.DevNull)...) // a wrapper may have options for one source
	about := func(phase string) []hostCall {
		w := hostWrappers{}
		question := host.Command([]string{"-x", "c++", phase, source, "-o", plan.ProbeObject, "-###"}, append(slices.Clip(env), "LC_ALL=C"), "", false)
		_, _ = w.ask(context.Background(), name, question, source, plan.ProbeObject) // the plan will tell why there is no call
		return w[name]
	}
	preprocessing := make(chan []hostCall)
	go func() { preprocessing <- about("-E") }()
	compiling := about("-c")
	wrappers := hostWrappers{name: append(<-preprocessing, compiling...)}
	call, _ := wrappers.behind(name)
	out, err := ask.ReadDriver(call.Answer)
	if err != nil || len(wrappers[name]) < 2 {
		return f
	}
	// These show what is behind the added arguments: an option file, or this processor.
	var words []string
	for _, expanded := range out.Commands {
		isTemporary := func(word string) bool { return filepath.IsAbs(word) && filepath.Ext(word) == ".s" }
		words = slices.Concat(words, []string{tools.Find(expanded[0], call.Env)}, slices.DeleteFunc(expanded[1:], isTemporary))
	}
	return foresight{
		path: host.Path, changes: wrappers.changes(name),
		facts: facts.Set{wrappers.answers(t)[name], digestFact(t, "the host compiler's dry run", words)},
		asked: dryRunSince(start),
	}
}

// explains reports whether the plan has no wrapper but the one foreseen, and that did the same for each step.
func (f foresight) explains(p planned) bool {
	for name, calls := range p.wrappers {
		if tools.Find(name, slices.Concat(os.Environ(), p.Env)) != f.path || slices.ContainsFunc(calls, func(call hostCall) bool { return !slices.Contains(f.changes, call.change) }) {
			return false
		}
	}
	return true
}

package features

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/flags/features/internal/engine"
)

// A translation has three stages. Rules sort the arguments into lists of plain values, the lists
// become build variables (variables.go), and the engine renders those with the back end's toolchain.

// outcome is what a rule does with an argument.
type outcome uint8

const (
	carried  outcome = iota // into a list that both toolchains can spell
	consumed                // read from the Invocation as a whole: the phase, the output, the architectures
	replaced                // by other words, for the other back end only
	ignored                 // by the other back end only
	refused                 // by the other back end only
)

// rule is a row of a translation table. The first that matches applies.
type rule struct {
	// patterns are separated by spaces. Each is an option, or OPTION=VALUE for one item
	// of its value. A final * matches any ending.
	patterns string
	outcome  outcome
	list     list
	kind     string // of the entries in an ordered list
	words    string // separated by spaces, with {} for the value; none means the argument as spelled
	early    bool   // applied before the others, which can then override it
	note     string // for the manual and for the error
}

func carry(patterns string, to list, kind, note string) rule {
	return rule{patterns: patterns, outcome: carried, list: to, kind: kind, words: "{}", note: note}
}

func setRDC(patterns, value, note string) rule {
	return rule{patterns: patterns, outcome: carried, list: relocatable, words: value, note: note}
}

func consume(patterns, note string) rule {
	return rule{patterns: patterns, outcome: consumed, note: note}
}
func ignore(patterns, note string) rule {
	return rule{patterns: patterns, outcome: ignored, note: note}
}
func refuse(patterns, note string) rule {
	return rule{patterns: patterns, outcome: refused, note: note}
}

func replace(patterns string, to list, words string) rule {
	return rule{patterns: patterns, outcome: replaced, list: to, words: words}
}

func (r rule) first() rule {
	r.early = true
	return r
}

func (r rule) noting(note string) rule {
	r.note = note
	return r
}

// ruleFor returns the rule for one item of an option's value. Every table ends with one that matches all.
func ruleFor(table []rule, name, value string) *rule {
	for i := range table {
		for pattern := range strings.FieldsSeq(table[i].patterns) {
			subject := strings.TrimLeft(name, "-")
			if strings.Contains(pattern, "=") {
				subject += "=" + value
			}
			prefix, open := strings.CutSuffix(strings.TrimLeft(pattern, "-"), "*")
			if subject == prefix || open && strings.HasPrefix(subject, prefix) {
				return &table[i]
			}
		}
	}
	return &table[len(table)-1]
}

// translation is one call on its way to a back end.
type translation struct {
	set     *Set
	inv     *flags.Invocation
	backend flags.Style
	job     job
	lists   [listCount][]entry
}

func (t *translation) foreign() bool { return t.inv.Style != t.backend }

func (t *translation) add(to list, kind string, values ...string) {
	for _, value := range values {
		t.lists[to] = append(t.lists[to], entry{kind, value})
	}
}

func (t *translation) values(of list) []string {
	values := make([]string, len(t.lists[of]))
	for i, e := range t.lists[of] {
		values[i] = e.value
	}
	return values
}

// last returns the value of a list that holds a setting, or "".
func (t *translation) last(of list) string {
	if n := len(t.lists[of]); n > 0 {
		return t.lists[of][n-1].value
	}
	return ""
}

func (t *translation) refusal(what fmt.Stringer, why string) error {
	return fmt.Errorf("cannot translate %s for %s: %s", what, t.backend, why)
}

func speaksTensorFlow(inv *flags.Invocation) bool {
	return inv.Style == flags.Clang && (inv.Has("nvcc_options") || inv.Has("cuda_log"))
}

// translate renders a whole call with the back end's toolchain.
func (s *Set) translate(inv *flags.Invocation, r Request) (Command, error) {
	t := &translation{set: s, inv: inv, backend: r.Backend, job: jobOf(inv)}
	if err := t.sort(); err != nil {
		return Command{}, err
	}
	if t.job == (job{}) {
		return Command{Style: t.backend, Args: t.values(questions)}, t.checkProbe()
	}
	vars, err := t.variables(r.Archs)
	if err != nil {
		return Command{}, err
	}
	parts, err := t.job.parts(func(action string) (engine.Parts, error) { return t.render(action, vars) })
	if err != nil {
		return Command{}, err
	}
	cmd, err := s.finish(t.backend, t.job, parts, slices.Concat(t.values(questions), parts.Flags()))
	cmd.Log = inv.Has("cuda_log")
	return cmd, err
}

func (t *translation) checkProbe() error {
	if len(t.lists[questions]) == 0 {
		return errors.New("no input files")
	}
	return nil
}

// render renders one action. When a call compiles and links, the link has the inputs and the compile the architectures.
func (t *translation) render(action string, vars engine.Struct) (engine.Parts, error) {
	if action == t.job.link && t.job.compile != "" {
		vars = maps.Clone(vars)
		delete(vars, "arch_flags")
	}
	parts, err := t.set.command(action, vars)
	if action == t.job.compile && t.job.link != "" {
		parts = slices.DeleteFunc(parts, func(p engine.Part) bool { return p.Name == "compiler_input_flags" })
	}
	return parts, err
}

// sort puts every argument into the lists.
func (t *translation) sort() error {
	table := [...][]rule{flags.NVCC: nvccRules(), flags.Clang: clangRules()}[t.inv.Style]
	if err := t.apply(table, t.inv, t.foreign()); err != nil {
		return err
	}
	if err := t.applyTensorFlow(); err != nil {
		return err
	}
	if !t.foreign() || t.backend == flags.NVCC {
		return nil
	}
	// nvcc puts its own -O and -g after the user's options for the host compiler.
	host, err := flags.Parse(flags.Clang, slices.Concat(t.values(hostFlags), t.values(hostLevels)))
	if err != nil {
		return fmt.Errorf("behind -Xcompiler: %w", err)
	}
	t.lists[hostFlags] = nil
	for _, in := range host.Inputs {
		t.add(hostFlags, "", in.Path)
	}
	host.Args = slices.DeleteFunc(host.Args, func(arg flags.Arg) bool { return arg.Name == "" })
	return t.apply(hostRules(), host, true)
}

// applyTensorFlow handles -nvcc_options, each of which is a long option of nvcc without its dashes.
func (t *translation) applyTensorFlow() error {
	options := t.values(nvccOptions)
	for i, option := range options {
		if option == "relaxed-constexpr" {
			option = "expt-relaxed-constexpr"
		}
		options[i] = "--" + option
	}
	if t.backend == flags.NVCC {
		t.add(compileFlags, "", options...)
		return nil
	}
	inner, err := flags.Parse(flags.NVCC, options)
	if err != nil {
		return fmt.Errorf("-nvcc_options: %w", err)
	}
	table := nvccRules()
	for _, arg := range inner.Args {
		if ruleFor(table, arg.Name, arg.Value).outcome == consumed {
			return t.refusal(arg, "write it as clang's own option, not behind -nvcc_options")
		}
	}
	return t.apply(table, inner, true)
}

func (t *translation) apply(table []rule, inv *flags.Invocation, foreign bool) error {
	for _, early := range [...]bool{true, false} {
		for _, arg := range inv.Args {
			if err := t.applyTo(table, arg, foreign, early); err != nil {
				return err
			}
		}
	}
	return nil
}

// applyTo applies a rule to each item of the argument's value, in the pass that the rule belongs to.
func (t *translation) applyTo(table []rule, arg flags.Arg, foreign, early bool) error {
	switch {
	case arg.Name == "" && early:
		return nil
	case arg.Name == "":
		t.add(linkItems, fileItem, arg.Value)
		return nil
	case arg.Expands:
		return t.refusal(arg, "nvcc would have a shell expand it; give the value itself")
	}
	values := arg.Values
	if len(values) == 0 {
		values = []string{""}
	}
	for _, value := range values {
		r := ruleFor(table, arg.Name, value)
		switch {
		case !foreign && r.outcome > consumed:
			if !early {
				t.add(ownFlags, "", arg.Words...)
			}
			return nil
		case r.early != early, r.outcome == consumed, r.outcome == ignored:
		case r.outcome == refused:
			return t.refusal(arg, r.note)
		case r.words == "":
			t.addSpelled(r, arg)
			return nil
		case r.words == "{}" && value == "":
		default:
			for word := range strings.FieldsSeq(r.words) {
				t.add(r.list, r.kind, strings.ReplaceAll(word, "{}", value))
			}
		}
	}
	return nil
}

func (t *translation) addSpelled(r *rule, arg flags.Arg) {
	to := r.list
	if to == hostPassFlags {
		if to = hostFlags; hasInput(t.inv, flags.Language.IsGPU) {
			t.add(to, "", "-Xarch_host")
		}
	}
	t.add(to, r.kind, arg.Words...)
}

// Package engine evaluates a toolchain in the feature model of Bazel's
// rules_cuda: which features are on, and from them an action's command line,
// environment and tool. It knows no compiler and does no I/O.
//
// A Toolchain is plain data and is never changed here. Flags come out in the
// order of declaration, whatever the order of the request, and none is merged.
// Unknown names in a request are ignored: checking them is the caller's job.
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Toolchain is a set of actions and features, which share one namespace.
type Toolchain struct {
	Actions  []Action
	Features []Feature
}

// Action is one kind of command. It is on only when requested or implied.
type Action struct {
	Name     string
	Tools    []Tool
	FlagSets []FlagSet // these list no actions
	Implies  []string
	Origin   string // file:line for messages; empty when built in
}

// Feature adds flags and environment variables to actions while it is on.
type Feature struct {
	Name     string
	Doc      string
	Enabled  bool // on without being requested
	FlagSets []FlagSet
	EnvSets  []EnvSet
	Implies  []string   // switched on with it; it cannot be on without them
	Suggests []string   // switched on with it; it can do without them
	Requires [][]string // it is on only while one of these sets is wholly on
	Provides []string   // two providers of one name are a conflict
	Origin   string     // file:line for messages; empty when built in
}

// FlagSet is the flags for some actions.
type FlagSet struct {
	Actions []string
	With    []With
	Groups  []Group
}

// With is a condition on features. A list of them holds if it is empty or one does.
type With struct {
	Features    []string
	NotFeatures []string
}

// Group is either flag templates or nested groups, under conditions on variables.
type Group struct {
	Flags  []string
	Groups []Group
	// IterateOver names a list. The body is evaluated for each element, which
	// goes by the list's name meanwhile.
	IterateOver    string
	IfAvailable    string
	IfNotAvailable string
	IfTrue         string
	IfFalse        string
	IfEqual        Equal
}

// Equal holds when the variable is that string.
type Equal struct{ Variable, Value string }

// EnvSet is the environment variables for some actions.
type EnvSet struct {
	Actions []string
	With    []With
	Entries []EnvEntry
}

// EnvEntry is one environment variable, whose value is a template.
type EnvEntry struct{ Key, Value, IfAvailable string }

// Tool is a program that can carry out an action.
type Tool struct {
	Path string
	With []With
}

// Defines reports whether the toolchain has an action or a feature of that name.
func (t *Toolchain) Defines(name string) bool { return slices.Contains(t.Names(), name) }

// Names returns the names of the actions, then of the features.
func (t *Toolchain) Names() []string {
	var names []string
	for _, s := range t.selectables() {
		names = append(names, s.Name)
	}
	return names
}

// selectables returns everything that can be on, in the order of its flags. An
// action behaves as a feature whose flag sets list that action alone.
func (t *Toolchain) selectables() []Feature {
	all := make([]Feature, 0, len(t.Actions)+len(t.Features))
	for _, a := range t.Actions {
		sets := slices.Clone(a.FlagSets)
		for i := range sets {
			sets[i].Actions = []string{a.Name}
		}
		all = append(all, Feature{Name: a.Name, FlagSets: sets, Implies: a.Implies, Origin: a.Origin})
	}
	return append(all, t.Features...)
}

// Check reports the first fault that shows without any request or variable.
func (t *Toolchain) Check() error {
	for _, a := range t.Actions {
		if slices.ContainsFunc(a.FlagSets, func(s FlagSet) bool { return len(s.Actions) > 0 }) {
			return blame(a.Name, a.Origin, errors.New("a flag set of an action cannot list actions"))
		}
	}
	names := t.Names()
	for i, s := range t.selectables() {
		if slices.Index(names, s.Name) < i {
			return blame(s.Name, s.Origin, errors.New("defined twice"))
		}
		if err := s.check(names); err != nil {
			return blame(s.Name, s.Origin, err)
		}
	}
	return nil
}

func (f *Feature) check(defined []string) error {
	for _, name := range f.switchesOn() {
		if !slices.Contains(defined, name) {
			return fmt.Errorf("implies %q, which is not defined", name)
		}
	}
	var err error
	for _, set := range f.FlagSets {
		err = cmp.Or(err, checkGroups(set.Groups))
	}
	for _, set := range f.EnvSets {
		for _, entry := range set.Entries {
			err = cmp.Or(err, CheckTemplate(entry.Value))
		}
	}
	return err
}

func (f *Feature) switchesOn() []string { return slices.Concat(f.Implies, f.Suggests) }

func checkGroups(groups []Group) error {
	var err error
	for _, g := range groups {
		if (len(g.Flags) == 0) == (len(g.Groups) == 0) {
			return errors.New("a flag group needs either flags or nested groups, not both")
		}
		for _, flag := range g.Flags {
			err = cmp.Or(err, CheckTemplate(flag))
		}
		err = cmp.Or(err, checkGroups(g.Groups))
	}
	return err
}

// blame says whose fault an error is.
func blame(name, origin string, err error) error {
	if origin != "" {
		return fmt.Errorf("%s: %s: %w", origin, name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}

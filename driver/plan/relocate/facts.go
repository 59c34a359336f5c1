package relocate

import (
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

// Place returns what a request under base directories holds of the working directory. Tools
// are given paths that start there, but in a base directory those follow from its depth alone.
func (m Move) Place(world *facts.Observer) (set facts.Set) {
	if !m.Moves() {
		return nil
	}
	up, inside := m.Up()
	// A key leads to few results, so those that are sure to differ get their own.
	if !inside || flags.EffectsOf(append([]string{"cc1"}, m.cmd.HostWords()...)).Surely(flags.Folder|flags.DebugFolder) != "" {
		set = facts.Set{world.Observe(facts.Call, facts.Directory)}
	}
	words := []string{up}
	if !m.cmd.Plain { // a source's place reaches the ids of device code
		for _, source := range m.cmd.Sources() {
			words = append(words, m.Locate(source))
		}
	}
	return append(set, facts.Fact{Kind: facts.Call, Name: facts.Place, Value: strings.Join(words, facts.Separator)})
}

// Inputs states the command's sources and option files, less the location of the roots.
func (m Move) Inputs(world *facts.Observer) (set facts.Set) {
	for _, source := range m.cmd.Sources() {
		if m.KeepsName(source) {
			source = m.ForTool(source)
		}
		if set = append(set, world.Observe(facts.File, source)); !m.Moves() {
			set = append(set, world.Observe(facts.Physical, source)) // it reaches the module id
		}
	}
	for _, path := range m.cmd.Inv.OptionFiles {
		f := world.Observe(facts.File, path)
		if m.InUse() {
			if text, err := os.ReadFile(path); err == nil {
				digest := cache.Sum([]byte(m.Portable(string(text))))
				f.Value = string(digest[:])
			}
		}
		set = append(set, f)
	}
	return set
}

// WithDirectory returns the facts of a call's result with its working directory, if the result may
// hold that, and else without: a step also states it for an intermediate file that only names a source.
func (m Move) WithDirectory(world *facts.Observer, found facts.Set, p *plan.Plan, printed []byte, products []string) facts.Set {
	here := world.Observe(facts.Call, facts.Directory)
	found = slices.DeleteFunc(found, func(f facts.Fact) bool {
		// The dry run names a source by its full path, and the tools by the short one.
		isSource := func(source string) bool { return f.Name == m.Portable(source) }
		return f == here || f.Kind == facts.File && m.KeepsName(f.Name) && slices.ContainsFunc(m.cmd.Sources(), isSource)
	})
	records := func(s *plan.Step) bool {
		return s.Effects().RecordsDirectory() || slices.ContainsFunc(s.Args, m.KeepsName)
	}
	// From another folder, the same key may mean other files than such a fact is about.
	staysBehind := func(f facts.Fact) bool { return m.KeepsName(f.Name) }
	switch {
	case m.cmd.Links():
	case slices.ContainsFunc(p.Steps, records), slices.ContainsFunc(found, staysBehind),
		found.Has(facts.Call, facts.Outputs), // which tells of a module id made from it
		m.cmd.Plain && m.cmd.Precompiles(), world.Names(".", printed, products...):
		found = append(found, here)
	}
	return found.Normal()
}

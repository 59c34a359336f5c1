package driver

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/flags"
)

// placeOf returns what a request under base directories holds of the working directory. Tools
// are given paths that start there, but in a base directory those follow from its depth alone.
func placeOf(t task, world *facts.Observer) (set facts.Set) {
	up, inside := t.roots.Up()
	// A key leads to few results, so those that are sure to differ get their own.
	if !inside || flags.EffectsOf(append([]string{"cc1"}, t.cmd.HostWords()...)).Surely(flags.Folder|flags.DebugFolder) != "" {
		set = facts.Set{world.Observe(facts.Call, facts.Directory)}
	}
	words := []string{up}
	if !t.cmd.Plain { // a source's place reaches the ids of device code
		for _, source := range t.cmd.Sources() {
			words = append(words, t.roots.Locate(source))
		}
	}
	return append(set, facts.Fact{Kind: facts.Call, Name: facts.Place, Value: strings.Join(words, facts.Separator)})
}

// A depfile is spelled back from shortened paths only if no two spellings have become one. The command
// shows most such cases, and errShortened tells of an include that makes one: the call then starts again with long paths.
var errShortened = errors.New("a depfile cannot be spelled back from shortened paths")

// namesOnlyFullPaths reports whether the command leads to its sources and headers only by full paths that never go up, as CMake's do.
func (t task) namesOnlyFullPaths() bool {
	return !slices.ContainsFunc(t.spellings().Folders, func(folder string) bool {
		return !filepath.IsAbs(folder) || slices.Contains(strings.Split(folder, "/"), "..")
	})
}

// withDirectory returns the facts of a task's result with its working directory, if the result may
// hold that, and else without: a step also states it for an intermediate file that only names a source.
func withDirectory(t task, p planned, r memo.Entry, world *facts.Observer) facts.Set {
	here := world.Observe(facts.Call, facts.Directory)
	r.Facts = slices.DeleteFunc(slices.Clone(r.Facts), func(f facts.Fact) bool {
		// The dry run names a source by its full path, and the tools by the short one.
		isSource := func(source string) bool { return f.Name == t.roots.Portable(source) }
		return f == here || f.Kind == facts.File && t.roots.KeepsName(f.Name) && slices.ContainsFunc(t.cmd.Sources(), isSource)
	})
	if t.cmd.Links() || !dependsOnDirectory(t, p, r) {
		return r.Facts
	}
	return append(r.Facts, here)
}

func dependsOnDirectory(t task, p planned, r memo.Entry) bool {
	for _, s := range p.Steps {
		if action.RecordsDirectory(s.Effects()) || slices.ContainsFunc(s.Args, t.roots.KeepsName) {
			return true
		}
	}
	// From another folder, the same key may mean other files than such a fact is about.
	staysBehind := func(f facts.Fact) bool { return t.roots.KeepsName(f.Name) }
	return slices.ContainsFunc(r.Facts, staysBehind) ||
		r.Facts.Has(facts.Call, facts.Outputs) || // which tells of a module id made from it
		t.cmd.Plain && t.cmd.Precompiles() ||
		action.Names(".", slices.Concat(r.Stdout, r.Stderr), p.products)
}

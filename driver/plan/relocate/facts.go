package relocate

import (
	"os"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/flags"
)

// Place returns what a request under base directories holds of where it is made.
func (m Move) Place(world *facts.Observer) (set facts.Set) {
	if !m.Moves() {
		return nil
	}
	// A key leads to few results, so those that are sure to differ get their own.
	if flags.EffectsOf(append([]string{"cc1"}, m.cmd.HostWords()...)).Surely(flags.Folder|flags.DebugFolder) != "" {
		set = facts.Set{world.Observe(facts.Call, facts.Directory)}
	}
	var words []string
	if !m.cmd.Plain { // a source's place reaches the ids of device code
		for _, source := range m.cmd.Sources() {
			words = append(words, m.Locate(source))
		}
	}
	return append(set, facts.Fact{Kind: facts.Call, Name: facts.Place, Value: strings.Join(words, facts.Separator)})
}

// Inputs states the command's sources and option files.
func (m Move) Inputs(world *facts.Observer) (set facts.Set) {
	for _, source := range m.cmd.Sources() {
		if set = append(set, world.Observe(facts.File, source)); !m.Moves() && !m.cmd.Plain {
			set = append(set, world.Observe(facts.Physical, source)) // it reaches the module id
		}
	}
	for _, path := range m.cmd.Inv.OptionFiles {
		f := world.Observe(facts.File, path)
		if m.InUse() {
			if text, err := os.ReadFile(path); err == nil {
				digest := cache.Sum([]byte(m.ForKey(string(text))))
				f.Value = string(digest[:])
			}
		}
		set = append(set, f)
	}
	return set
}

package action

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

// An option that has no row gets no shortcut, but a whole result is still stored. The option may
// read or write a file: one that its value names, or one that is named after the output. Both are watched.

// unlistedOperands states that the values of unlisted options name no file. Those that do are in the key.
func unlistedOperands(world *facts.Observer, effects flags.Effects) (found facts.Set, _ error) {
	for _, c := range effects {
		_, value, _ := strings.Cut(c.Option, "=")
		for _, path := range []string{value, c.Next} {
			if c.Effect != flags.Unlisted || path == "" || path[0] == '-' || plan.InScratch(path) {
				continue
			}
			switch before := world.Stat(path).What; {
			case before == facts.Folder:
				return nil, fmt.Errorf("%s is not known, and may use the folder %s", c.Option, path)
			case before == facts.None && versionOf(path) != (version{}):
				return nil, fmt.Errorf("%s is not known, and %s was written", c.Option, path)
			case before == facts.None:
				found = append(found, world.Observe(facts.File, path))
			}
		}
	}
	return found, nil
}

// besideOutput returns the files, other than its own, that are named after the output or the source of a step with an unlisted option.
func besideOutput(t *Tool) map[string]version {
	if !t.Effects.May(flags.Unlisted) {
		return nil
	}
	files := map[string]version{}
	for _, model := range []string{t.Placed[0].To, filepath.Base(t.Source)} {
		dir, name := filepath.Split(model)
		entries, _ := os.ReadDir(dir + ".") // the tool will say why it cannot write there
		for _, entry := range entries {
			if path := dir + entry.Name(); strings.HasPrefix(entry.Name(), strings.TrimSuffix(name, filepath.Ext(name))+".") &&
				!slices.ContainsFunc(t.Placed, func(own plan.Product) bool { return filepath.Clean(own.To) == filepath.Clean(path) }) {
				files[path] = versionOf(path)
			}
		}
	}
	return files
}

// strayFile returns an error if one of those files has been written since.
func strayFile(t *Tool, before map[string]version) error {
	after := besideOutput(t)
	for _, path := range slices.Sorted(maps.Keys(after)) {
		if after[path] != before[path] {
			return fmt.Errorf("%s is not known, and %s was written", t.Effects.Cause(flags.Unlisted), path)
		}
	}
	return nil
}

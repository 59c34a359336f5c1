package action

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/memo"
)

// mereNames are the options whose value is a name, even when a file has that name.
var mereNames = []string{
	"-D", "-U", "-MT", "-main-file-name", "--orig_src_file_name", "--orig_src_path_name", "--frandom-seed",
	"-frandom-seed", "-dumpbase", "--host-ccbin", "-fprofile-instrument-path", "-fprofile-instr-generate", "--ident",
	"-MQ", "-coverage-data-file", "-fprofile-generate",
}

// An identity is all of a step's key that does not wait for other steps.
type identity struct {
	key      cache.Key
	declared facts.Set // the tools and the user's files that are in it
	doubt    error     // why the key may not cover all
}

// identity hashes its fields in an order that stored keys depend on.
func (t *Tool) identity() (identity, error) {
	var id identity
	world := t.Site.World
	h := cache.NewHasher("step").String("kind", string(t.Kind)).Digest("environment", t.environment().Digest())
	memo.AddRevision(memo.AddRevision(h, string(t.Kind)), t.Revision)
	declare := func(label string, f facts.Fact) {
		id.declared = append(id.declared, f)
		h.String(label, f.Value)
	}
	for _, name := range append([]string{t.Tool}, t.Programs...) {
		tool, err := t.Site.program(name)
		if err != nil {
			return id, err
		}
		for _, part := range tool.Parts {
			declare("tool", world.Observe(facts.File, part))
		}
		for _, variable := range tool.Basis.Variables {
			declare("variable", world.Observe(facts.Private, variable))
		}
		id.declared = append(id.declared, world.ObserveAll(tool.Basis)...)
		if answer, answered := t.Site.Wrappers[name]; answered {
			h.String("answer", answer.Value)
		} else if tool.Opaque {
			id.doubt = fmt.Errorf("%s is a wrapper, and runs for its steps", tool.Path)
		}
	}
	// A base directory that is still spelled out in an argument is meant to reach the result.
	byDirectory, kept := t.keyedByDirectory(), slices.Clip[[]string]
	if !byDirectory && (t.SeesDirectory || t.preprocessed) {
		kept = WithoutDirectory
	}
	h.Strings("arguments", kept(t.Args))
	for _, words := range t.Expansion {
		h.String("expansion", t.Site.Roots.Portable(strings.Join(kept(words), facts.Separator)))
	}
	for _, path := range slices.Concat(t.Files, t.NamedFiles()) {
		declare("file", world.Observe(facts.File, path))
	}
	if byDirectory {
		h.String("directory", world.Observe(facts.Call, facts.Directory).Value)
	}
	id.key = h.Key()
	return id, nil
}

// environment returns the variables of the key. cicc and ptxas do not read the pinned
// time, but it is in the keys under which the first release stored their results.
func (t *Tool) environment() facts.Set {
	variables := slices.DeleteFunc(slices.Clone(t.Site.Variables), func(f facts.Fact) bool {
		return t.preprocessed && (f.Name == "CPATH" || strings.HasSuffix(f.Name, "_INCLUDE_PATH"))
	})
	pinned := t.Site.World.Observe(facts.Variable, headers.TimeVariable)
	if pinned.Value == facts.None || t.Kind != plan.Cicc && t.Kind != plan.Ptxas {
		return variables
	}
	return append(variables, pinned).Normal()
}

// Hasher starts a key of some kind for the step. Prepare must have succeeded.
func (t *Tool) Hasher(kind string) *cache.Hasher {
	id, _ := t.identify()
	return cache.NewHasher(kind).Digest("step", cache.Digest(id.key))
}

// Key hashes the step together with the content of some of its inputs.
func (t *Tool) Key(j *steps.Job, kind string, inputs []string) (cache.Key, error) {
	return t.KeyOf(kind, inputs, j.Digest)
}

// KeyOf is Key for inputs that need not be there.
func (t *Tool) KeyOf(kind string, inputs []string, digestOf func(path string) (cache.Digest, error)) (cache.Key, error) {
	h := t.Hasher(kind)
	for _, path := range inputs {
		digest, err := digestOf(path)
		if err != nil {
			return cache.Key{}, err
		}
		h.Digest(filepath.Base(path), digest)
	}
	return h.Key(), nil
}

// Under returns the answer to Lookup for a step with these keys. They do not count where its tool is in doubt.
func (t *Tool) Under(keys ...cache.Key) steps.Findings {
	id, _ := t.identify()
	found := steps.Findings{Declared: id.declared, Doubt: id.doubt}
	for _, key := range keys {
		if id.doubt == nil {
			found.Records = append(found.Records, steps.Record{Key: key})
		}
	}
	return found
}

// NamedFiles returns the user's files among the step's arguments: sources and
// objects, device libraries, profiles, ignore lists, option files.
func (t *Tool) NamedFiles() []string {
	var files []string
	for n, words := range append([][]string{t.Args}, t.Expansion...) {
		for i, word := range words {
			option, _, _ := strings.Cut(word, "=")
			if n > 0 && i == 0 || i > 0 && slices.Contains(mereNames, words[i-1]) || slices.Contains(mereNames, option) || strings.HasPrefix(word, "-D") {
				continue
			}
			if NamesOptionFile(word) {
				files = append(files, t.Site.OptionFiles...)
			}
			// A path may follow any "=", and may hold one.
			for path, more := word, true; more; _, path, more = strings.Cut(path, "=") {
				if path != "" && path[0] != '-' && !plan.InScratch(path) && !strings.HasPrefix(path, "/dev/") && t.Site.World.Stat(path).What == facts.Present && !t.isPlaced(path) {
					files = append(files, path)
				}
			}
		}
	}
	return files
}

// NamesOptionFile reports whether a tool reads more arguments from the file that a word names.
func NamesOptionFile(word string) bool {
	option, _, _ := strings.Cut(word, "=")
	return strings.HasPrefix(word, "@") || option == "--options-file" || option == "-optf"
}

package action

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// mereNames are the options whose value is a name, even when a file has that name.
var mereNames = []string{
	"-D", "-U", "-MT", "-main-file-name", "--orig_src_file_name", "--orig_src_path_name", "--frandom-seed",
	"-frandom-seed", "-dumpbase", "--host-ccbin", "-fprofile-instrument-path", "-fprofile-instr-generate", "--ident",
	"-MQ", "-coverage-data-file", "-fprofile-generate", "-fdeps-target",
}

// Keys make those of one step. Their fields must be set before the first is made.
type Keys struct {
	// SeesDirectory says that the working directory can reach the outputs.
	SeesDirectory bool
	// Revision names a narrower kind of record than the step's, where a fault reached only that.
	Revision string

	step         *plan.Step
	common       *Common
	effects      flags.Effects
	placed       []plan.Product
	preprocessed bool // the step's input is, so it looks for no header
	broad, local bool
	unplaced     bool
	identify     func() (identity, error)
}

// anew returns a copy that has not yet worked out its identity.
func (k Keys) anew() *Keys {
	k.identify = sync.OnceValues(k.identity)
	return &k
}

// Local returns keys that also hold the locale. Caches hold device code under those.
func (k Keys) Local() *Keys {
	k.local = true
	return k.anew()
}

// Broad is Local with the working directory and the search path, as the first release had it.
func (k Keys) Broad() *Keys {
	k.broad, k.local, k.preprocessed = true, true, false
	return k.anew()
}

// For returns the keys of s, which is the step less the options whose effect the caller adds to each key.
// Unless the place is fixed, they hold nothing of where the step, its tools or its files are.
func (k Keys) For(s *plan.Step, here places.Place) *Keys {
	k.step, k.preprocessed = s, true
	if !here.Fixed {
		k.step, k.unplaced, k.SeesDirectory = headers.WithoutPlace(s), true, false
		k.step.Args = flags.WithoutCancelled(k.step.Args)
		for i, words := range k.step.Expansion {
			k.step.Expansion[i] = flags.WithoutCancelled(words)
		}
	}
	return k.anew()
}

// listOptions name a file of clang's of which only the content counts.
var listOptions = []string{"-fsanitize-ignorelist", "-fdepfile-entry", "-fprofile-use", "-fprofile-instr-use", "-fprofile-instrument-use-path"}

// withoutFolders leaves the last part of each word that is the full path of a program, or of a file whose content is in the key.
func withoutFolders(words, files []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if filepath.IsAbs(word) && slices.Contains(files, word) {
			words[i] = filepath.Base(word)
		} else if option, path, _ := strings.Cut(word, "="); slices.Contains(listOptions, option) && slices.Contains(files, path) {
			words[i] = option
		}
	}
	return words
}

// An identity is all of a step's key that does not wait for other steps.
type identity struct {
	key      cache.Key
	declared facts.Set // the tools and the user's files that are in it
	doubt    error     // why the key may not cover all
}

// identity hashes its fields in an order that stored keys depend on.
func (k *Keys) identity() (identity, error) {
	var id identity
	world := k.common.World
	h := cache.NewHasher("step").String("kind", string(k.step.Kind)).Digest("environment", k.environment().Digest())
	memo.AddRevision(memo.AddRevision(h, string(k.step.Kind)), k.Revision)
	declare := func(label string, f facts.Fact) {
		id.declared = append(id.declared, f)
		h.String(label, f.Value)
	}
	for _, name := range append([]string{k.step.Tool}, k.step.Programs...) {
		tool, err := k.common.program(name)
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
		if answer, answered := k.common.Plan.Wrappers[name]; answered {
			h.String("answer", world.Roots.ForTool(answer))
		} else if tool.Opaque {
			id.doubt = fmt.Errorf("%s is a wrapper, and runs for its steps", tool.Path)
		}
	}
	if prefix := k.common.Plan.Prefix; prefix != nil { // its machines may have other compilers
		h.Strings("prefix", prefix)
	}
	// A root that is still spelled out in an argument is meant to reach the result.
	byDirectory, kept := k.holdDirectory(), slices.Clip[[]string]
	named := k.NamedFiles()
	if k.unplaced {
		kept = func(words []string) []string { return withoutFolders(words, slices.Concat(named, k.step.Programs)) }
	} else if !byDirectory && (k.SeesDirectory || k.preprocessed) {
		kept = func(words []string) []string { return WithoutDirectory(words, world.Env.Dir) }
	}
	h.Strings("arguments", kept(k.step.Args))
	for _, words := range k.step.Expansion {
		h.String("expansion", world.Roots.ForTool(strings.Join(kept(words), facts.Separator)))
	}
	for _, path := range slices.Concat(k.step.Files, named) {
		declare("file", world.Observe(facts.File, path))
	}
	if byDirectory {
		h.String("directory", world.Observe(facts.Call, facts.Directory).Value)
	}
	if proper, records := k.recordsLanguage(); records {
		language := world.Observe(facts.Call, facts.Language)
		id.declared = append(id.declared, language)
		if names := k.common.translation(proper, language.Value); names != "" {
			h.String("language", names)
		}
	}
	id.key = h.Key()
	return id, nil
}

// environment returns the variables of the key. cicc and ptxas do not read
// SOURCE_DATE_EPOCH, but the local keys of their stored results hold it.
func (k *Keys) environment() facts.Set {
	variables := k.common.World.Environment(toolchain.Variables...)
	if k.local {
		variables = k.common.World.Variables(append(slices.Clip(toolchain.Inherited), headers.TimeVariable+"=")...)
	}
	return slices.DeleteFunc(variables, func(f facts.Fact) bool {
		return k.preprocessed && (f.Name == "CPATH" || strings.HasSuffix(f.Name, "_INCLUDE_PATH"))
	})
}

// Hasher starts a key of some kind for the step. Prepare must have succeeded.
func (k *Keys) Hasher(kind string) *cache.Hasher {
	id, _ := k.identify()
	return cache.NewHasher(kind).Digest("step", cache.Digest(id.key))
}

// Of hashes the step together with the content of some of its inputs.
func (k *Keys) Of(kind string, inputs []string, digestOf func(path string) (cache.Digest, error)) (cache.Key, error) {
	h := k.Hasher(kind)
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
func (k *Keys) Under(keys ...cache.Key) steps.Findings {
	id, _ := k.identify()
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
func (k *Keys) NamedFiles() []string {
	var files []string
	for n, words := range append([][]string{k.step.Args}, k.step.Expansion...) {
		for i, word := range words {
			option, _, _ := strings.Cut(word, "=")
			if n > 0 && i == 0 || i > 0 && slices.Contains(mereNames, words[i-1]) || slices.Contains(mereNames, option) || strings.HasPrefix(word, "-D") {
				continue
			}
			if NamesOptionFile(word) {
				files = append(files, k.common.Plan.OptionFiles...)
			}
			// A path may follow any "=", and may hold one.
			for path, more := word, true; more; _, path, more = strings.Cut(path, "=") {
				if path != "" && path[0] != '-' && !plan.InScratch(path) && !strings.HasPrefix(path, "/dev/") && k.common.World.Stat(path).What == facts.Present && !isPlaced(k.common.World, k.placed, path) {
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

// The result of a call or a step serves in any working directory, unless an option records
// that directory or an output names it. Relative paths need no care: their facts are
// checked from wherever the next call is made.

// holdDirectory reports whether the working directory belongs in the keys. Preprocessed text is too long to search.
func (k *Keys) holdDirectory() bool {
	return k.SeesDirectory && (k.broad || k.step.Kind == plan.Preprocess || k.effects.RecordsDirectory())
}

// WithoutDirectory returns words less those by which clang's driver always hands on the working directory.
func WithoutDirectory(words []string, cwd string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return word == "-fdebug-compilation-dir="+cwd || word == "-fcoverage-compilation-dir="+cwd
	})
}

package driver

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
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
	set := facts.Set(slices.Collect(maps.Values(p.wrappers.answers(t))))
	words, archs := []string{p.Notices}, []string{}
	for _, s := range p.Steps {
		words = slices.Concat(words, s.Args, s.Programs, s.Files, slices.Concat(s.Expansion...))
		if s.Arch != "" && !slices.Contains(archs, s.Arch) {
			archs = append(archs, s.Arch)
		}
	}
	// gcc hands on an option file in one of a random name. The request has the user's, but not one that a wrapper adds.
	if !slices.ContainsFunc(set, func(f facts.Fact) bool { return strings.Contains(f.Value, facts.Separator+"@") }) {
		words = slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "@"+filepath.Clean(os.TempDir())+"/cc") })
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

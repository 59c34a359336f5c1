package action

import (
	"slices"

	"github.com/warpcc/warpcc/driver/plan"
)

// The result of a call or a step serves in any working directory, unless an option records
// that directory or an output names it. Relative paths need no care: their facts are
// checked from wherever the next call is made.

func wordsOf(s *plan.Step) []string { return slices.Concat(s.Args, slices.Concat(s.Expansion...)) }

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

package action

import (
	"bytes"
	"os"
	"slices"

	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

// The result of a call or a step serves in any working directory, unless an option records
// that directory or an output names it. Relative paths need no care: their facts are
// checked from wherever the next call is made.

// RecordsDirectory reports whether options may make a tool write its working directory.
func RecordsDirectory(e flags.Effects) bool { return e.May(flags.Folder | flags.DebugFolder) }

func wordsOf(s *plan.Step) []string { return slices.Concat(s.Args, slices.Concat(s.Expansion...)) }

// Names reports whether text or one of some files may spell out the full path of a folder.
func Names(folder string, text []byte, files []string) bool {
	here := roots.New([]string{folder})
	found, err := here.Leaks(bytes.NewReader(text))
	for _, path := range files {
		if err == nil && found == nil {
			found, err = here.FileLeaks(path)
		}
	}
	return err != nil || found != nil || !here.InUse()
}

// keyedByDirectory reports whether the working directory belongs in the step's key. Preprocessed text is too long to search.
func (t *Tool) keyedByDirectory() bool {
	return t.SeesDirectory && (t.released || t.Kind == plan.Preprocess || RecordsDirectory(t.Effects))
}

// WithoutDirectory returns words less those by which clang's driver always hands on the working directory.
func WithoutDirectory(words []string) []string {
	cwd, _ := os.Getwd()
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return word == "-fdebug-compilation-dir="+cwd || word == "-fcoverage-compilation-dir="+cwd
	})
}

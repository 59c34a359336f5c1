package flags

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// An Effect is something that an option makes a tool do besides compiling, and that bears on some shortcut.
// Options are judged as the tool receives them, so a script, a variable or a specs file hides none.
type Effect uint32

// The effects. One that reads or writes files which cannot be named is an [Obstacle] instead.
const (
	// Lines says that line numbers reach the output.
	Lines Effect = 1 << iota
	// DebugFolder says that the working directory reaches debug records, as plain text that prefix maps rename.
	DebugFolder
	// Folder says that it is recorded in some other way: compressed, in parts, as a checksum, or on the way to another file.
	Folder
	// Packed says that debug records are compressed. Where there are any, it is Folder.
	Packed
	// Checksums says that one is recorded of each file that gave code.
	Checksums
	// Source says that comments, unused macros or other text that the preprocessor drops reaches the output.
	Source
	// Offsets says that the place of inline assembly does, as a count of all bytes that were read before it.
	Offsets
	// OutputName says that the name of the output reaches it.
	OutputName
	// SourceName says that the path of the source does, as it is spelled, and not that of the working directory.
	SourceName
	// CommandLine says that the command is recorded, with any option that warpcc would add.
	CommandLine
	// LaterLink says that the output holds options and code for the tools of a later link.
	LaterLink
	// Offload says that the same holds if the source has a target region.
	Offload
	// WholeUnit says that assembly text is not the whole result, or that the length of each array reaches the code.
	WholeUnit
	// IncludeOrder says that it matters whether a header comes from the source or from a precompiled header before it.
	IncludeOrder
	// OtherSearch says that headers are found, or text is read, by other rules than the usual ones.
	OtherSearch
	// LineTables says that Lines and Folder hold only by way of the .file and .loc directives of PTX.
	LineTables
	// Unlisted is the effect of an option that has no row. It may have any of the others.
	Unlisted
)

// Effects are the options of a step that have any.
type Effects []Cause

// A Cause is an option with its effect.
type Cause struct {
	Option string
	Effect Effect
	// Next is the word after an unknown option, which may be its value.
	Next string
}

// Surely returns the first option whose row has one of the effects, or "".
func (e Effects) Surely(of Effect) string {
	if i := slices.IndexFunc(e, func(c Cause) bool { return c.Effect&of != 0 }); i >= 0 {
		return e[i].Option
	}
	return ""
}

// Cause returns the first option that may have one of the effects, or "".
func (e Effects) Cause(of Effect) string { return e.Surely(of | Unlisted) }

// May reports whether there is such an option.
func (e Effects) May(of Effect) bool { return e.Cause(of) != "" }

// EffectsOf judges commands, each of which starts with its program.
func EffectsOf(commands ...[]string) (all Effects) {
	for _, words := range commands {
		index := indexFor(words)
		if index == nil {
			all = append(all, Cause{Option: words[0], Effect: Unlisted})
			continue
		}
		words = WithoutCancelled(words)
		for i, word := range words[1:] {
			// Any other word is a file or a value. A value that looks like an option can only add an effect.
			if len(word) < 2 || word[0] != '-' && word[0] != '@' || strings.HasSuffix(words[i], "target-feature") {
				continue
			}
			switch effect := index().effectOf(word); {
			case effect == Unlisted && i+2 < len(words):
				all = append(all, Cause{word, effect, words[i+2]})
			case effect != 0:
				all = append(all, Cause{Option: word, Effect: effect})
			}
		}
	}
	for i, c := range all {
		if c.Effect == Packed && all.May(DebugFolder) {
			all[i].Effect = Folder
		}
	}
	return all
}

// An effectTable holds options by their effect. Blanks part the options of a row. Each stands also for itself with
// a value after "=", and one that ends in "*" for all that start so. The longest that fits a word counts.
// "-fno-X" has no effect if "-fX" has a row, and "-Werror=X" has that of "-WX".
type effectTable []struct {
	effect  Effect
	options string
}

type effectIndex struct {
	whole    map[string]Effect
	families []Cause // longest first
}

func indexOf(tables ...effectTable) *effectIndex {
	x := &effectIndex{whole: map[string]Effect{}}
	for _, row := range slices.Concat(tables...) {
		for option := range strings.FieldsSeq(row.options) {
			if start, isFamily := strings.CutSuffix(option, "*"); isFamily {
				x.families = append(x.families, Cause{Option: start, Effect: row.effect})
			} else {
				x.whole[option] = row.effect
			}
		}
	}
	slices.SortFunc(x.families, func(a, b Cause) int { return len(b.Option) - len(a.Option) })
	return x
}

func (x *effectIndex) effectOf(word string) Effect {
	if warning, ok := strings.CutPrefix(word, "-Werror="); ok {
		word = "-W" + warning
	}
	name, _, _ := strings.Cut(word, "=")
	for _, spelling := range [...]string{word, name} {
		if effect, ok := x.whole[spelling]; ok {
			return effect
		}
	}
	for _, family := range x.families {
		if strings.HasPrefix(word, family.Option) {
			return family.Effect
		}
	}
	if positive, ok := strings.CutPrefix(word, "-fno-"); ok && x.effectOf("-f"+positive) != Unlisted {
		return 0
	}
	return Unlisted
}

var (
	gccIndex        = sync.OnceValue(func() *effectIndex { return indexOf(compilerEffects, gccEffects) })
	clangIndex      = sync.OnceValue(func() *effectIndex { return indexOf(compilerEffects, clangEffects) })
	assemblerIndex  = sync.OnceValue(func() *effectIndex { return indexOf(assemblerEffects) })
	translatorIndex = sync.OnceValue(func() *effectIndex { return indexOf(translatorEffects) })
	packerIndex     = sync.OnceValue(func() *effectIndex { return indexOf(packerEffects) })
)

// indexFor returns the table for the program of a command, or nil.
func indexFor(words []string) func() *effectIndex {
	switch name := filepath.Base(words[0]); {
	case len(words) > 1 && (words[1] == "-cc1" || words[1] == "-cc1as"):
		return clangIndex
	case IsGCCProper(name):
		return gccIndex
	case IsAssembler(name):
		return assemblerIndex
	case name == "cudafe++", name == "cicc":
		return translatorIndex
	case slices.ContainsFunc(packers, func(packer string) bool { return strings.Contains(name, packer) }):
		return packerIndex
	}
	return nil
}

// IsGCCProper reports whether a program is named as gcc's compilers of C and its kin are.
func IsGCCProper(program string) bool {
	return slices.Contains([]string{"cc1", "cc1plus", "cc1obj", "cc1objplus"}, filepath.Base(program))
}

// IsAssembler reports whether a program is named as the assembler that a driver starts.
func IsAssembler(program string) bool {
	name := filepath.Base(program)
	return name == "as" || strings.HasSuffix(name, "-as")
}

// RecordsDirectory reports whether options may make a tool write its working directory.
func (e Effects) RecordsDirectory() bool { return e.May(Folder | DebugFolder) }

// NamesFiles reports whether options may let the names of files reach an output, other than as whole strings of debug records.
func (e Effects) NamesFiles() bool {
	return slices.ContainsFunc(e, func(c Cause) bool {
		return c.Effect&LineTables == 0 && (c.Effect&(Folder|CommandLine|LaterLink|Unlisted) != 0 || c.Effect&(Lines|DebugFolder) == Lines)
	})
}

// debugLevels choose how much debug information there is, and nothing else.
var debugLevels = []string{"-g", "-g0", "-g1", "-g2", "-g3", "-ggdb", "-ggdb0", "-ggdb1", "-ggdb2", "-ggdb3"}

// WithoutCancelled returns the words of gcc or clang less their options for debug information, if those are levels and the last is none.
func WithoutCancelled(words []string) []string {
	last := ""
	for _, word := range words {
		if slices.Contains(debugLevels, word) {
			last = word
		} else if strings.HasPrefix(word, "-g") {
			return words
		}
	}
	if !strings.HasSuffix(last, "0") {
		return words
	}
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(debugLevels, word) })
}

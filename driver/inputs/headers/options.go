package headers

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

// Some options have all their effect on something that a key holds in their stead.

// An optionSet holds those that have a value, apart or joined, and those that have none.
type optionSet struct{ valued, joined, bare []string }

var (
	// searchOptions lead to headers, and show in which ones are read.
	searchOptions = optionSet{
		valued: []string{
			"-I", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot", "-iprefix", "-resource-dir", "-internal-isystem",
			"-internal-externc-isystem", "-c-isystem", "-cxx-isystem", "-objc-isystem", "-objcxx-isystem", "-include", "-imacros",
		},
		joined: []string{"-I", "-isystem/", "-iquote/", "-idirafter/", "--sysroot=", "-include/"},
		bare:   []string{"-Xclang"},
	}
	// macroSettings show in the preprocessed text.
	macroSettings = optionSet{valued: []string{"-D", "-U", "-source-date-epoch"}, joined: []string{"-D", "-U"}}
	ruleOptions   = optionSet{
		valued: []string{"-MF", "-MT", "-MQ", "-dependency-file"}, joined: []string{"-MF", "-MT", "-MQ", "-Wp,-M"}, bare: []string{"-MD", "-MMD", "-MP", "-sys-header-deps"},
	}
	outputOptions = optionSet{valued: []string{"-o", "-dumpdir", "-dumpbase"}, joined: []string{"-object-file-name="}}
	// placeOptions show in a place of package places.
	placeOptions = optionSet{
		valued: []string{"--debug-prefix-map", "-fdebug-compilation-dir"},
		joined: []string{
			"-ffile-prefix-map=", "-fdebug-prefix-map=", "-fmacro-prefix-map=", "-fcoverage-prefix-map=", "-fdebug-compilation-dir=", "-fcoverage-compilation-dir=",
		},
	}
)

// without returns a copy of s less a set of options, and less the words that are chosen.
func (set optionSet) without(s *plan.Step, chosen func(word string) bool) *plan.Step {
	strip := func(words []string, isProper bool) (kept []string) {
		words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "-Xclang" && slices.Contains(set.bare, word) })
		for i := 0; i < len(words); i++ {
			switch word := words[i]; {
			// To gcc's compiler proper, -MD and -MMD name the depfile.
			case slices.Contains(set.valued, word), isProper && (word == "-MD" || word == "-MMD") && slices.Contains(set.bare, word):
				i++
			case word == "-mllvm" && i+1 < len(words), word == "-Xassembler" && i+1 < len(words):
				kept = append(kept, word, words[i+1])
				i++
			case slices.Contains(set.bare, word), flags.HasAnyPrefix(word, set.joined), chosen != nil && chosen(word):
			default:
				kept = append(kept, word)
			}
		}
		return kept
	}
	rest := s.Clone()
	rest.Args, rest.Expansion = strip(s.Args, false), nil
	for _, words := range s.Expansion {
		rest.Expansion = append(rest.Expansion, strip(words, true))
	}
	return rest
}

// AfterPreprocessor returns s less its source and the options whose effect shows in the
// preprocessed text. The name of its output goes too, unless that is to be kept.
func AfterPreprocessor(s *plan.Step, isSource func(string) bool, keepsOutput bool) *plan.Step {
	if !keepsOutput {
		s = outputOptions.without(s, nil)
	}
	return ruleOptions.without(macroSettings.without(searchOptions.without(s, nil), nil), isSource)
}

// WithoutSearch returns s less the options that lead to headers, and less those that define some macros.
func WithoutSearch(s *plan.Step, macros []string) *plan.Step {
	s = searchOptions.without(s, nil)
	for i := len(s.Args) - 1; i >= 0; i-- {
		start, definition := i, strings.TrimPrefix(s.Args[i], "-D")
		if i > 0 && s.Args[i-1] == "-D" {
			start--
		}
		if name, _, _ := strings.Cut(definition, "="); strings.HasPrefix(s.Args[start], "-D") && slices.Contains(macros, name) {
			s.Args, i = slices.Delete(s.Args, start, i+1), start
		}
	}
	return s
}

// WithoutPlace returns s less its prefix maps and the directory that clang's driver hands on.
func WithoutPlace(s *plan.Step) *plan.Step { return placeOptions.without(s, nil) }

// Verbatim returns the arguments of a step that may put a path into its outputs as it is, such as the value of a macro.
func Verbatim(s *plan.Step) []string {
	rest := ruleOptions.without(outputOptions.without(WithoutPlace(searchOptions.without(&plan.Step{Args: s.Args}, nil)), nil), nil).Args
	for i, word := range slices.Backward(rest) {
		if filepath.IsAbs(word) && (i == 0 || !slices.Contains([]string{"-D", "-A", "--define-macro", "-Xpreprocessor"}, rest[i-1])) {
			rest[i] = ""
		}
	}
	return rest
}

// WrapsMessages reports whether a step's options may make it break the lines of its messages.
func WrapsMessages(s *plan.Step) bool {
	return slices.ContainsFunc(s.Words(), func(word string) bool {
		return strings.HasPrefix(word, "-fmessage-length") && word != "-fmessage-length=0"
	})
}

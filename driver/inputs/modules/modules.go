// Package modules reads what a C++ source declares and imports, and where gcc keeps the files of those modules.
package modules

import (
	"bytes"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// A Unit is what a translation unit says about named modules.
type Unit struct {
	// Exports names the module or partition for which the compiler writes a file, if it does.
	Exports string
	// Imports may hold more names than the compiler sees, never fewer.
	Imports []string
	// Unnamed says that it imports a header, or a module whose name is not plain ASCII.
	Unnamed bool
}

// IsPlain reports whether the unit has nothing to do with modules.
func (u Unit) IsPlain() bool { return u.Exports == "" && u.Imports == nil && !u.Unnamed }

// Scan reads preprocessed text. For a source that is not, its answer is a guess.
// gcc takes these words only at the start of a line, and clang takes them anywhere.
func Scan(text []byte, anywhere bool) (u Unit) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	var modules []string // more than one where "module" is also a type
	for exported, operand := range declarations(text, "module", anywhere) {
		if name, ok := nameIn(operand); ok && name != "" && name[0] != ':' {
			module, _, _ := strings.Cut(name, ":")
			if modules = append(modules, module); exported || module != name {
				u.Exports = name
			} else {
				u.Imports = append(u.Imports, name) // an implementation imports its interface
			}
			u.Unnamed = u.Unnamed || !isASCII(name)
		}
	}
	for _, operand := range declarations(text, "import", anywhere) {
		name, ok := nameIn(operand)
		if operand = lex.SkipBlank(operand); len(operand) > 0 && (operand[0] == '"' || operand[0] == '<' && !anywhere) || ok && !isASCII(name) {
			u.Unnamed = true
		} else if ok && strings.HasPrefix(name, ":") {
			for _, module := range modules {
				u.Imports = append(u.Imports, module+name)
			}
		} else if ok && name != "" {
			u.Imports = append(u.Imports, name)
		}
	}
	slices.Sort(u.Imports)
	u.Imports = slices.Compact(u.Imports)
	return u
}

// declarations yields the text after each use of a keyword, and whether it is exported.
func declarations(text []byte, keyword string, anywhere bool) func(yield func(exported bool, operand []byte) bool) {
	return func(yield func(bool, []byte) bool) {
		for _, word := range []string{keyword, "__preprocessed_" + keyword} { // as clang 23 prints it
			for before, after := range lex.Occurrences(text, word, strings.LastIndexByte(word, 'm'), bytes.IndexByte) {
				if !anywhere {
					before = before[bytes.LastIndexByte(before, '\n')+1:]
				}
				before = bytes.TrimSpace(before)
				if exported := string(lex.LastWord(before)) == "export"; anywhere || len(before) == 0 || string(before) == "export" {
					if !yield(exported, after) {
						return
					}
				}
			}
		}
	}
}

// nameIn returns the name with which a declaration goes on, if that is all that it holds besides attributes.
func nameIn(text []byte) (name string, ok bool) {
	for {
		word, rest := lex.CutWord(lex.SkipBlank(text))
		switch {
		case len(word) == 0 && (len(rest) == 0 || strings.IndexByte(`.:\`, rest[0]) < 0):
			return name, len(rest) > 0 && (rest[0] == ';' || rest[0] == '[')
		case len(word) == 0:
			word, rest = rest[:1], rest[1:]
		case name != "" && lex.IsWordByte(name[len(name)-1]):
			return name, string(word) == "__attribute__"
		}
		name, text = name+string(word), rest
	}
}

func isASCII(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || r > 0x7f })
}

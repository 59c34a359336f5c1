package headers

import (
	"bytes"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// An include is a request for a header, as it is spelled.
type include struct {
	name   string
	quoted bool
	next   bool // #include_next, which starts somewhere along the search path
}

// A macro is one #define.
type macro struct {
	name   string
	params string // in parentheses; empty unless it is function-like
	body   string
}

func (m macro) parameters() []string {
	return strings.FieldsFunc(strings.ReplaceAll(m.params, "...", "__VA_ARGS__"), func(r rune) bool { return strings.ContainsRune("(,) \t", r) })
}

// A summary is all that matters here of one source file. It covers every
// directive, also those that a condition switches off, in every dialect.
type summary struct {
	includes     []include
	computed     []string // the operands of includes that need macro expansion
	macros       []macro
	undefined    []string
	conditions   []string
	embeds       []string // the operands of #embed
	dependencies []dependency
	fragments    []string // the words in macros and conditions from which an operator could be pasted
	once         bool     // the compiler may ask whether another file is the same as this
	imports      bool     // it then asks that of any file
}

func summarize(text []byte) *summary {
	s := &summary{}
	for _, src := range readings(text) {
		s.read(src)
	}
	return s
}

func (s *summary) read(src source) {
	for directive := range src.directives() {
		name, rest := lex.CutWord(directive[lex.SkipSpace(directive, 0):])
		s.directive(name, bytes.TrimSpace(rest[lex.SkipSpace(rest, 0):]))
	}
	s.dependencies = append(s.dependencies, findDependencies(src.text)...)
	for before := range lex.Occurrences(src.text, "once", len("on"), bytes.IndexByte) { // _Pragma("once"), or a macro that comes to it
		s.once = s.once || bytes.HasSuffix(bytes.TrimRight(before, "\" \t\n"), []byte("("))
	}
}

func (s *summary) directive(name, rest []byte) {
	switch string(name) {
	case "include", "include_next", "import":
		s.imports = s.imports || string(name) == "import"
		if inc, ok := headerName(string(rest)); ok {
			inc.next = string(name) == "include_next"
			s.includes = append(s.includes, inc)
		} else if len(rest) > 0 {
			s.computed = append(s.computed, string(rest))
		}
	case "define":
		m := parseMacro(string(rest))
		s.macros = append(s.macros, m)
		s.noteFragments(m)
	case "undef":
		macro, _ := lex.CutWord(rest)
		s.undefined = append(s.undefined, string(macro))
	case "if", "elif":
		condition := string(rest)
		s.conditions = append(s.conditions, condition)
		s.noteFragments(macro{body: condition})
	case "embed":
		s.embeds = append(s.embeds, string(rest))
	case "pragma":
		s.once = s.once || bytes.HasPrefix(rest, []byte("once"))
	}
}

func (s *summary) noteFragments(m macro) {
	for text := m.body; text != ""; {
		word, rest := lex.CutWord(text)
		if word == "" {
			rest = rest[1:]
		} else if isFragment(word) && !slices.Contains(s.fragments, word) && !slices.Contains(m.parameters(), word) && mayBeCalled(rest) {
			s.fragments = append(s.fragments, word)
		}
		text = rest
	}
}

// mayBeCalled reports whether a word, with all that is pasted to its end, can come
// before a parenthesis. No expansion parts it from other punctuation, as that of
// "struct __has_##name : false_type" in libstdc++.
func mayBeCalled(after string) bool {
	for {
		after = strings.TrimSpace(after)
		operand, pasted := strings.CutPrefix(after, "##")
		if !pasted {
			return after == "" || !strings.ContainsAny(after[:1], "<>:;/.=*&|")
		}
		_, after = lex.CutWord(strings.TrimSpace(operand))
	}
}

func parseMacro(text string) macro {
	var m macro
	m.name, m.body = lex.CutWord(text)
	if strings.HasPrefix(m.body, "(") {
		end := strings.IndexByte(m.body, ')') + 1
		m.params, m.body = m.body[:end], m.body[end:]
	}
	m.body = strings.TrimSpace(m.body)
	return m
}

// A macroIndex finds the definitions in some files. Few of their thousands are ever asked for.
type macroIndex struct {
	files []sourceFile
	found map[string][]macro
}

func (x macroIndex) named(name string) []macro {
	found, known := x.found[name]
	if known {
		return found
	}
	for _, file := range x.files {
		for i := range file.macros {
			if file.macros[i].name == name {
				found = append(found, file.macros[i])
			}
		}
	}
	x.found[name] = found
	return found
}

// headerName reads <name> or "name" at the front of text.
func headerName(text string) (inc include, ok bool) {
	switch {
	case strings.HasPrefix(text, "<"):
		inc.name, _, ok = strings.Cut(text[1:], ">")
	case strings.HasPrefix(text, `"`):
		inc.quoted = true
		inc.name, _, ok = strings.Cut(text[1:], `"`)
	}
	return inc, ok && inc.name != ""
}

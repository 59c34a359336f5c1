package headers

import (
	"bytes"
	"strings"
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
	params []string // nil unless it is function-like
	body   string
}

// A summary is all that matters here of one source file. It covers every
// directive, also those that a condition switches off.
type summary struct {
	includes   []include
	computed   []string // the operands of includes that need macro expansion
	macros     []macro
	conditions []string
	volatile   []string // words that make the result depend on more than headers
}

// volatileWords bring in the time, or a file that no depfile of every compiler lists.
var volatileWords = []string{"__TIME__", "__DATE__", "__TIMESTAMP__", "__has_embed", ".incbin", `.include "`, `.include \"`}

func summarize(source []byte) *summary {
	text := withoutComments(source)
	s := &summary{}
	for _, word := range volatileWords {
		// The search is quick only from a byte that is rare in source text.
		if bytes.Contains(text, []byte(strings.TrimLeft(word, "_"))) && bytes.Contains(text, []byte(word)) {
			s.volatile = append(s.volatile, word)
		}
	}
	for line := range bytes.Lines(text) {
		line = bytes.TrimLeft(line, " \t\f\v")
		directive, ok := bytes.CutPrefix(line, []byte("#"))
		if !ok {
			directive, ok = bytes.CutPrefix(line, []byte("%:"))
		}
		if directive = bytes.TrimSpace(directive); ok && len(directive) > 0 && directive[0] > '9' {
			s.directive(string(directive))
		}
	}
	return s
}

func (s *summary) directive(text string) {
	name, rest := cutWord(text)
	switch rest = strings.TrimSpace(rest); name {
	case "include", "include_next", "import":
		if inc, ok := headerName(rest); ok {
			inc.next = name == "include_next"
			s.includes = append(s.includes, inc)
		} else if rest != "" {
			s.computed = append(s.computed, rest)
		}
	case "define":
		s.macros = append(s.macros, parseMacro(rest))
	case "if", "elif":
		s.conditions = append(s.conditions, rest)
	case "embed":
		s.volatile = append(s.volatile, "#embed")
	}
}

func parseMacro(text string) macro {
	var m macro
	m.name, m.body = cutWord(text)
	if strings.HasPrefix(m.body, "(") {
		var params string
		params, m.body, _ = strings.Cut(m.body[1:], ")")
		m.params = strings.Split(strings.ReplaceAll(strings.Join(strings.Fields(params), ""), "...", "__VA_ARGS__"), ",")
	}
	m.body = strings.TrimSpace(m.body)
	return m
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

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// cutWord takes an identifier off the front of text.
func cutWord(text string) (word, rest string) {
	n := 0
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

// withoutComments does the first phases of translation: line ends, spliced lines
// and comments. Literals stay, since they may hold assembly.
func withoutComments(source []byte) []byte {
	source = bytes.TrimPrefix(source, []byte("\xef\xbb\xbf"))
	for _, pair := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\\\n", ""}} {
		if bytes.Contains(source, []byte(pair[0])) {
			source = bytes.ReplaceAll(source, []byte(pair[0]), []byte(pair[1]))
		}
	}
	text := make([]byte, 0, len(source))
	for {
		i := bytes.IndexAny(source, `/"'`)
		if i < 0 {
			return append(text, source...)
		}
		text, source = append(text, source[:i]...), source[i:]
		n := 1
		switch {
		case bytes.HasPrefix(source, []byte("//")):
			source, n = source[indexOrEnd(source, 0, "\n", 0):], 0
		case bytes.HasPrefix(source, []byte("/*")):
			text, source, n = append(text, ' '), source[indexOrEnd(source, 2, "*/", 2):], 0
		case source[0] != '/':
			n = literalLength(lastWord(text), source)
		}
		text, source = append(text, source[:n]...), source[n:]
	}
}

// indexOrEnd returns the index of sep in text, from start on, plus extra.
func indexOrEnd(text []byte, start int, sep string, extra int) int {
	if i := bytes.Index(text[start:], []byte(sep)); i >= 0 {
		return start + i + extra
	}
	return len(text)
}

func lastWord(text []byte) []byte {
	start := len(text)
	for start > 0 && len(text)-start < 64 && isWordByte(text[start-1]) {
		start--
	}
	return text[start:]
}

// literalLength returns the length of the literal that opens text and follows prefix.
func literalLength(prefix, text []byte) int {
	quote := text[0]
	switch string(prefix) {
	case "", "L", "u", "U", "u8":
	case "R", "LR", "uR", "UR", "u8R":
		if open := bytes.IndexByte(text[:min(len(text), 18)], '('); quote == '"' && open > 0 {
			end := ")" + string(text[1:open]) + `"`
			return indexOrEnd(text, open, end, len(end))
		}
	default:
		if quote == '\'' && (len(text) < 3 || text[1] != '\\' && text[2] != '\'') {
			return 1 // a digit separator, or an apostrophe in the text of #error
		}
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case quote:
			return i + 1
		case '\n':
			return i
		}
	}
	return len(text)
}

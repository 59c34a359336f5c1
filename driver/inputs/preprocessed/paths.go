package preprocessed

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// paths yields each of files whose full path starts a string in code, as one of __FILE__ does, with its offset.
func paths(code []byte, files []string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := lex.IndexOrEnd(code, 0, `"/`, 1); at < len(code); at = lex.IndexOrEnd(code, at, `"/`, 1) {
			quoted := code[at : at-1+lex.QuotedLength(code[at-1:])]
			// A macro may have made a string of that string.
			name := Unescape(quoted[:max(0, bytes.IndexByte(quoted, '"'))])
			if i := slices.Index(files, strings.TrimSuffix(name, `\`)); i > 0 && !yield(at, files[i]) {
				return
			}
		}
	}
}

// PathIn returns the first of the text's files whose full path a string of some code holds, or "".
func (t *Text) PathIn(code []byte) string {
	for at, file := range paths(code, t.Files) {
		if _, isMarker := ReadMarker(code[bytes.LastIndexByte(code[:at], '\n')+1 : lex.IndexOrEnd(code, at, "\n", 0)]); !isMarker {
			return file
		}
	}
	return ""
}

// Pathless identifies the text apart from the full paths of its own files that its code holds or can ask for, and returns those.
func (t *Text) Pathless() (id ID, held []string) {
	h, kept := cache.NewHasher("pathless"), 0
	for at, file := range paths(t.code, t.Files) {
		if !slices.Contains(held, file) {
			held = append(held, file)
		}
		h.Digest("code", cache.Sum(t.code[kept:at])).String("file", fileLine(int32(slices.Index(t.Files, file)), nil))
		kept = at + bytes.IndexByte(t.code[at:], '"')
	}
	for _, file := range t.Seen {
		if strings.HasPrefix(file, "/") && !slices.Contains(held, file) {
			held = append(held, file)
		}
	}
	if held == nil {
		return t.ID, nil
	}
	return t.identify(cache.Digest(h.Digest("code", cache.Sum(t.code[kept:])).Key())), held
}

// SeenOnDevice returns Seen, unless device code can work nothing out of those names: each builtin that gives one
// is then an argument of assert's, or a default argument of a function that only the host runs.
func (t *Text) SeenOnDevice() []string {
	if t.Seen == nil {
		return nil
	}
	for _, word := range []string{"__builtin_FILE", "__builtin_source_location", "__FILE__", "__BASE_FILE__"} {
		for before := range lex.Occurrences(t.code, word, strings.IndexAny(word, "Fb"), bytes.IndexByte) {
			if callee(before) != "__assert_fail" && !endsInHostDefault(before) {
				return t.Seen
			}
		}
	}
	return nil
}

// endsInHostDefault reports whether code ends where a string parameter of a plain host function gets its default.
func endsInHostDefault(code []byte) bool {
	var words, open []string
	for token := range lex.Tokens(code[bytes.LastIndexAny(code, ";{}")+1:]) {
		switch word := string(token); {
		case token[0] == '#':
			continue
		case word == "constexpr", word == "consteval", word == "device", word == ")" && len(open) == 0, words == nil && word != "[" && !lex.IsWordByte(token[0]):
			return false
		case word == "(":
			open = append(open, words[len(words)-1])
		case word == ")":
			open = open[:len(open)-1]
		}
		words = append(words, string(token))
	}
	if len(open) != 1 || !lex.IsWordByte(open[0][0]) || slices.Contains([]string{"if", "for", "while", "switch"}, open[0]) {
		return false
	}
	parameter := strings.Join(words[:len(words)-2], " ") // less its name
	return words[len(words)-1] == "=" && (strings.HasSuffix(parameter, " char *") || strings.HasSuffix(parameter, " char const *"))
}

// printers take a string as it is, and nothing is worked out of it before the program runs.
var printers = []string{"__assert_fail", "__glibcxx_assert_fail", "printf", "fprintf", "snprintf"}

// SpellsTypes reports whether code may work with a string that names the types around it, or with what one of some more words makes.
// System headers count only if asked for.
func (t *Text) SpellsTypes(inSystem bool, more ...string) bool {
	for _, word := range append(more, "__PRETTY_FUNCTION__", "function_name") { // the last is source_location's
		for before := range lex.Occurrences(t.code, word, strings.IndexAny(word, "Yyf"), bytes.IndexByte) {
			if word == "function_name" && !bytes.HasSuffix(before, []byte(".")) {
				continue
			}
			if (inSystem || !t.endsInSystem(before)) && !slices.Contains(printers, callee(before)) {
				return true
			}
		}
	}
	return false
}

// UserHas reports whether code outside system headers holds some words.
func (t *Text) UserHas(words string) bool {
	for at := lex.IndexOrEnd(t.code, 0, words, 0); at < len(t.code); at = lex.IndexOrEnd(t.code, at+1, words, 0) {
		if !t.endsInSystem(t.code[:at]) {
			return true
		}
	}
	return false
}

// endsInSystem reports whether a start of the code ends in a system header.
func (t *Text) endsInSystem(code []byte) bool {
	marker := code[bytes.LastIndex(code, []byte("\n#\""))+1:]
	_, flags, _ := fileOf(marker[:lex.IndexOrEnd(marker, 0, "\n", 0)], t.Files)
	return slices.Contains(flags, '3')
}

// callee returns the word before the parenthesis that is open at the end of some code, as far as its statement shows.
func callee(code []byte) string {
	open, previous := []string{""}, ""
	for token := range lex.Tokens(code[bytes.LastIndexAny(code, ";{}")+1:]) {
		switch {
		case token[0] == '#':
			continue
		case token[0] == '(':
			open = append(open, previous)
		case token[0] == ')' && len(open) > 1:
			open = open[:len(open)-1]
		}
		previous = string(token)
	}
	if previous != "," && previous != "__extension__" {
		return ""
	}
	return open[len(open)-1]
}

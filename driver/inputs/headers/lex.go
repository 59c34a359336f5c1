package headers

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// A dialect is a choice for each point on which compilers, language standards,
// or live and skipped text differ in where a comment or a literal ends.
type dialect uint8

const (
	noRawStrings    dialect = 1 << iota // C, and C++98
	noSeparators                        // 1'000, before C++14 and C23
	noLineComments                      // C90
	noHeaderNames                       // <a/*b> where it is skipped, or is the argument of a macro
	moreHeaderNames                     // gcc reads all of an #include as it reads the name
	endsAtNewline                       // clang's #warning, and a raw string in a directive of gcc
)

// A source is a file's text after the first two phases of translation.
type source struct {
	text    []byte
	splices []int // where lines were joined, in order; a raw string undoes that
}

// withTrigraphs replaces all but the brackets, which may end a raw string, where that is undone.
func withTrigraphs(text []byte) []byte {
	return []byte(strings.NewReplacer("??=", "#", "??/", `\`, "??'", "^", "??!", "|", "??-", "~", "??<", "{", "??>", "}").Replace(string(text)))
}

// spliced joins each line that ends in a backslash and perhaps blanks. Any carriage
// return then ends a line. pairs are the line ends of two bytes.
func spliced(text []byte, pairs ...string) source {
	text = bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))
	var s source
	kept := 0
	for at := 0; ; {
		i := bytes.IndexByte(text[at:], '\\')
		if i < 0 {
			break
		}
		backslash := at + i
		if at = lex.SkipSpace(text, backslash+1); !lex.HasAt(text, at, "\n") && !lex.HasAt(text, at, "\r") {
			continue
		}
		if s.text == nil {
			s.text = make([]byte, 0, len(text))
		}
		s.text = append(s.text, text[kept:backslash]...)
		s.splices, kept = append(s.splices, len(s.text)), at+1
		if slices.ContainsFunc(pairs, func(pair string) bool { return lex.HasAt(text, at, pair) }) {
			kept++
		}
	}
	if kept > 0 {
		text = append(s.text, text[kept:]...)
	}
	if s.text = text; bytes.IndexByte(text, '\r') >= 0 {
		s.text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return s
}

// readings returns a file's text with and without trigraphs, and with the line ends of gcc and of clang, where these differ.
func readings(text []byte) []source {
	texts := [][]byte{text}
	if bytes.Contains(text, []byte("??")) {
		if replaced := withTrigraphs(text); len(replaced) < len(text) {
			texts = append(texts, replaced)
		}
	}
	var sources []source
	for _, text := range texts {
		gcc := spliced(text, "\r\n")
		sources = append(sources, gcc)
		if bytes.IndexByte(text, '\r') >= 0 {
			if clang := spliced(text, "\r\n", "\n\r"); len(clang.text) < len(gcc.text) {
				sources = append(sources, clang)
			}
		}
	}
	return sources
}

// directives yields what follows the # of each line that is a directive in some
// dialect, without comments. A line is read again only in the dialects that
// matter to it, and each reading goes on until it meets another.
func (s source) directives() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		l := lexer{source: s}
		for starts := []int{0}; len(starts) > 0 && starts[0] < len(s.text); {
			start := starts[0]
			starts, l.asked = starts[:copy(starts, starts[1:])], 0
			for l.dialect = 0; l.dialect <= l.asked; l.dialect++ {
				if l.dialect&^l.asked != 0 {
					continue
				}
				next := l.line(start)
				if len(starts) == 0 {
					starts = append(starts, next)
				} else if i, known := slices.BinarySearch(starts, next); !known {
					starts = slices.Insert(starts, i, next)
				}
				if len(l.directive) > 0 && !yield(l.directive) {
					return
				}
			}
		}
	}
}

type lexer struct {
	source
	dialect   dialect
	asked     dialect // the choices that have mattered to this line
	directive []byte
}

func (l *lexer) chooses(d dialect) bool {
	l.asked |= d
	return l.dialect&d != 0
}

var stops = [256]bool{'\n': true, '/': true, '"': true, '\'': true, '<': true}

// line reads the logical line at start, and returns where the next begins.
func (l *lexer) line(start int) int {
	text, at := l.text, lex.SkipSpace(l.text, start)
	for lex.HasAt(text, at, "/*") {
		at = lex.SkipSpace(text, commentEnd(text, at))
	}
	l.directive = l.directive[:0]
	isDirective := lex.HasAt(text, at, "#") || lex.HasAt(text, at, "%:")
	if isDirective {
		at += bytes.IndexAny(text[at:], "#:") + 1
	}
	for {
		from := at
		for at < len(text) && !stops[text[at]] {
			at++
		}
		if isDirective {
			l.directive = append(l.directive, text[from:at]...)
		}
		if at == len(text) || text[at] == '\n' {
			return at + 1
		}
		end, comment := l.token(from, at, isDirective)
		if isDirective {
			if line := lex.IndexOrEnd(text[:end], at, "\n", 0); line < end && (!comment || l.isOneOf(messageDirectives)) && l.chooses(endsAtNewline) {
				end = line
			}
			if comment {
				l.directive = append(l.directive, ' ')
			} else {
				l.directive = append(l.directive, text[at:end]...)
			}
		}
		at = end
	}
}

// token returns the end of the comment, literal or mere character at at. The text since from holds none of these.
func (l *lexer) token(from, at int, inDirective bool) (end int, comment bool) {
	text := l.text
	if inDirective {
		if end := l.headerNameEnd(at); end > 0 {
			return end, false
		}
	}
	switch {
	case lex.HasAt(text, at, "/*"):
		return commentEnd(text, at), true
	case lex.HasAt(text, at, "//"):
		end = lex.IndexOrEnd(text, at, "\n", 0)
		if bytes.Contains(text[at:end], []byte("/*")) && l.chooses(noLineComments) {
			return at + 1, false
		}
		return end, true
	case text[at] == '/', text[at] == '<':
		return at + 1, false
	}
	var last []byte
	if text[at] == '\'' || at > from && text[at-1] == 'R' {
		last = lastToken(text[from:at])
	}
	switch {
	case text[at] == '"' && isRawPrefix(last) && !l.chooses(noRawStrings):
		return l.rawEnd(at), false
	case text[at] == '\'' && len(last) > 0 && lex.IsDigit(last[0]) && numberEnd(text, at) > at && !l.chooses(noSeparators):
		return numberEnd(text, at), false
	}
	return at + lex.QuotedLength(text[at:]), false
}

// headerNameEnd returns the end of a header's name at at, if it holds what would else start a comment, a literal or an escape.
func (l *lexer) headerNameEnd(at int) int {
	closer, before := closers[l.text[at]], bytes.TrimRight(l.directive, " \t\f\v")
	expected := bytes.HasSuffix(before, []byte("(")) || slices.Contains(namingDirectives, string(lex.LastWord(before)))
	if closer == "" || !expected && !l.isOneOf(namingDirectives) {
		return 0
	}
	name, _, closed := bytes.Cut(l.text[at+1:lex.IndexOrEnd(l.text, at, "\n", 0)], []byte(closer))
	odd := bytes.ContainsAny(name, `\"'`) || bytes.Contains(name, []byte("/*")) || bytes.Contains(name, []byte("//"))
	if !closed || !odd || l.chooses(noHeaderNames) || !expected && !l.chooses(moreHeaderNames) {
		return 0
	}
	return at + len(name) + 2
}

var (
	closers           = [256]string{'<': ">", '"': `"`, '\'': "'"}
	namingDirectives  = []string{"include", "include_next", "import", "embed", "dependency"}
	messageDirectives = []string{"warning", "error", "pragma"}
)

func (l *lexer) isOneOf(directives []string) bool {
	name, _ := lex.CutWord(l.directive[lex.SkipSpace(l.directive, 0):])
	return slices.Contains(directives, string(name))
}

// commentEnd goes by slashes, since comments are full of stars.
func commentEnd(text []byte, at int) int {
	for at += len("/**"); at < len(text); at++ {
		if at = lex.IndexOrEnd(text, at, "/", 0); at < len(text) && text[at-1] == '*' {
			return at + 1
		}
	}
	return len(text)
}

func isRawPrefix(word []byte) bool {
	return slices.Contains([]string{"R", "LR", "uR", "UR", "u8R"}, string(word))
}

// rawEnd returns the end of the raw string whose quote is at at.
func (s source) rawEnd(at int) int {
	const longestDelimiter = 16
	head := s.text[at+1 : min(len(s.text), at+2+longestDelimiter)]
	n := bytes.IndexAny(head, "() \\\t\v\f\n")
	if n < 0 || head[n] != '(' || s.splicedWithin(at, at+n+2) {
		return lex.IndexOrEnd(s.text, at+1, `"`, 1) // as clang recovers in skipped text
	}
	closer := ")" + string(head[:n]) + `"`
	for end := at + n + 2; ; {
		if end = lex.IndexOrEnd(s.text, end, closer, len(closer)); end == len(s.text) || !s.splicedWithin(end-len(closer), end) {
			return end
		}
	}
}

func (s source) splicedWithin(from, to int) bool {
	i, _ := slices.BinarySearch(s.splices, from+1)
	return i < len(s.splices) && s.splices[i] < to
}

// lastToken returns the identifier or number that ends text, if one does.
func lastToken(text []byte) []byte {
	for at := 0; at < len(text); {
		word, _ := lex.CutWord(text[at:])
		end := at + max(len(word), 1)
		if lex.IsDigit(text[at]) {
			end = numberEnd(text, at)
		}
		if end == len(text) && len(word) > 0 {
			return text[at:]
		}
		at = end
	}
	return nil
}

// numberEnd returns the end of a preprocessing number that goes on at at.
func numberEnd(text []byte, at int) int {
	for ; at < len(text); at++ {
		switch c := text[at]; {
		case lex.IsWordByte(c), c == '.':
		case (c == '+' || c == '-') && strings.IndexByte("eEpP", text[at-1]) >= 0 && text[at-2] != '\'':
		case c == '\'' && at+1 < len(text) && lex.IsWordByte(text[at+1]) && text[at+1] != '$' && text[at+1] < 0x80:
		default:
			return at
		}
	}
	return at
}

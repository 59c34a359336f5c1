// Package lex takes C and C++ apart, as far as the readers of sources and of preprocessed text both need it.
package lex

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// IsDigit reports whether c is a decimal one.
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }

// IsWordByte reports whether c can be part of an identifier or a number.
func IsWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || IsDigit(c) || c == '$' || c >= 0x80
}

// CutWord takes an identifier off the front of text.
func CutWord[T string | []byte](text T) (word, rest T) {
	n := 0
	for n < len(text) && IsWordByte(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

// LastWord returns the identifier that ends text.
func LastWord[T string | []byte](text T) T {
	start := len(text)
	for start > 0 && IsWordByte(text[start-1]) {
		start--
	}
	return text[start:]
}

// Occurrences yields the text before and after each use of an identifier.
// It goes by one byte of the word, which should be rare in source text.
func Occurrences[T string | []byte](text T, word string, rare int, indexByte func(T, byte) int) iter.Seq2[T, T] {
	return func(yield func(T, T) bool) {
		for from := rare; from < len(text); from++ {
			i := indexByte(text[from:], word[rare])
			if i < 0 {
				return
			}
			from += i
			start := from - rare
			if len(text)-start < len(word) || text[start] != word[0] || string(text[start:start+len(word)]) != word {
				continue
			}
			before, after := text[:start], text[start+len(word):]
			whole := (len(before) == 0 || !IsWordByte(before[len(before)-1])) && (len(after) == 0 || !IsWordByte(after[0]))
			if whole && !yield(before, after) {
				return
			}
		}
	}
}

// SkipSpace returns the end of the white space at at, within its line.
func SkipSpace(text []byte, at int) int {
	for at < len(text) && (text[at] == ' ' || text[at] == '\t' || text[at] == '\f' || text[at] == '\v' || text[at] == 0) {
		at++
	}
	return at
}

// HasAt reports whether text has prefix at a place.
func HasAt(text []byte, at int, prefix string) bool {
	return len(text)-at >= len(prefix) && string(text[at:at+len(prefix)]) == prefix
}

// IndexOrEnd returns the index of sep in text, from start on, plus extra.
func IndexOrEnd(text []byte, start int, sep string, extra int) int {
	if i := bytes.Index(text[start:], []byte(sep)); i >= 0 {
		return start + i + extra
	}
	return len(text)
}

// QuotedLength returns the length of the literal that opens text. One that is not closed ends with its line.
func QuotedLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && !HasAt(text, i+1, "\n"):
			i++
		case c == text[0]:
			return i + 1
		case c == '\n':
			return i
		}
	}
	return len(text)
}

// SkipBlank skips white space, line markers, and the comments that -C leaves.
func SkipBlank(text []byte) []byte {
	for {
		switch text = bytes.TrimLeft(text, " \t\n\r\f\v"); {
		case bytes.HasPrefix(text, []byte("#")), bytes.HasPrefix(text, []byte("//")):
			text = text[IndexOrEnd(text, 0, "\n", 0):]
		case bytes.HasPrefix(text, []byte("/*")):
			text = text[IndexOrEnd(text, 2, "*/", 2):]
		default:
			return text
		}
	}
}

// Tokens yields the words, directives and punctuation of code, and passes over its literals.
// Of the operators that hold an "=" or an angle bracket it yields those too, in one piece, and likewise the digraph "<%".
func Tokens(code []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at := 0; at < len(code); {
			rest, n := code[at:], 1
			switch c := rest[0]; {
			case c <= ' ':
				at++
				continue
			case IsWordByte(c):
				for n < len(rest) && (IsWordByte(rest[n]) || c <= '9' && rest[n] == '\'') {
					n++
				}
				if n < len(rest) && rest[n] == '"' && string(bytes.TrimLeft(rest[:n], "LuU8")) == "R" {
					end, _ := rawEnd(rest[n+1:])
					n = IndexOrEnd(rest, n, end, len(end))
				}
			case c == '"', c == '\'':
				for ; n < len(rest) && rest[n] != c && rest[n] != '\n'; n++ {
					if rest[n] == '\\' {
						n++
					}
				}
				n = min(n+1, len(rest))
			case c == '#' && (at == 0 || code[at-1] == '\n'):
				n = IndexOrEnd(rest, 0, "\n", 1)
			case len(rest) > 1 && c == '/' && rest[1] == '*':
				at += IndexOrEnd(rest, 2, "*/", 2)
				continue
			case len(rest) > 1 && (rest[1] == '=' && strings.IndexByte("=!<>+-*/%&|^", c) >= 0 || c == '-' && rest[1] == '>' || c == '<' && rest[1] == '%'):
				n = 2
			}
			if !yield(rest[:n]) {
				return
			}
			at += n
		}
	}
}

// RawStrings holds the endings of the raw strings that may be open. Whatever looks
// like the start of one counts as one, so that none is ever taken to be closed too early.
type RawStrings []string

// Cover reports whether a line may start inside a raw string, and moves past it.
func (open *RawStrings) Cover(line []byte) bool {
	inside := len(*open) > 0
	if inside {
		*open = slices.DeleteFunc(*open, func(end string) bool { return bytes.Contains(line, []byte(end)) })
	}
	for rest := line; ; {
		before, after, found := bytes.Cut(rest, []byte(`R"`))
		if !found {
			return inside
		}
		before, rest = bytes.TrimRight(before, "LuU8"), after
		inWord := len(before) > 0 && 'A' <= before[len(before)-1] && IsWordByte(before[len(before)-1])
		if end, ok := rawEnd(after); ok && !inWord && !bytes.Contains(after, []byte(end)) {
			*open = append(*open, end)
		}
	}
}

// rawEnd returns what ends the raw string whose opening quote is followed by text.
func rawEnd(text []byte) (end string, ok bool) {
	const longestDelimiter = 16
	delimiter, _, ok := bytes.Cut(text[:min(len(text), longestDelimiter+1)], []byte("("))
	return ")" + string(delimiter) + `"`, ok
}

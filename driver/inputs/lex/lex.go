// Package lex takes C and C++ apart, as far as the readers of sources and of preprocessed text both need it.
package lex

import (
	"bytes"
	"iter"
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

package lex

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// Tokens yields the words, directives and punctuation of code, and passes over its literals.
// Of the operators that hold an "=" or an angle bracket it yields those too, in one piece, and likewise the digraph "<%".
func Tokens(code []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at := 0; at < len(code); {
			rest, n := code[at:], 1
			through := func(from int, end string) int {
				if i := bytes.Index(rest[from:], []byte(end)); i >= 0 {
					return from + i + len(end)
				}
				return len(rest)
			}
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
					n = through(n, end)
				}
			case c == '"', c == '\'':
				for ; n < len(rest) && rest[n] != c && rest[n] != '\n'; n++ {
					if rest[n] == '\\' {
						n++
					}
				}
				n = min(n+1, len(rest))
			case c == '#' && (at == 0 || code[at-1] == '\n'):
				n = through(0, "\n")
			case len(rest) > 1 && c == '/' && rest[1] == '*':
				at += through(2, "*/")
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

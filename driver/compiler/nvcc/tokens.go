package nvcc

import (
	"bytes"
	"iter"
	"strings"
)

// tokens yields the words, directives and punctuation of code, and passes over its literals.
// Of the operators that hold an "=" or an angle bracket it yields those too, in one piece, and likewise the digraph "<%".
func tokens(code []byte) iter.Seq[[]byte] {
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
			case isWordByte(c):
				for n < len(rest) && (isWordByte(rest[n]) || c <= '9' && rest[n] == '\'') {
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

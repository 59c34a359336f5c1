package nvcc

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// __LINE__ has become a number by the time that code is compiled. The builtins behind
// source_location, and behind assert from glibc 2.38 on, have not. They give the line of some place in the code:
//
//   - in a function's body, their own;
//   - in a default argument or a member's initializer, that of each use, which may be
//     a call of a constructor that no token shows.
//
// The second case means that any line may matter, with one exception, which PyTorch and
// <source_location> bring into most real files: the default argument of a function named
// current. A call of that spells its name, and is then judged like the builtin itself.

// lineBuiltins bring a line number into the program itself.
var lineBuiltins = []string{"__builtin_LINE", "__builtin_COLUMN", "__builtin_source_location", "__LINE__"}

// A scope is an open bracket, and what has been seen in it.
type scope struct {
	braces     bool
	isBody     bool // of a function or a block
	ofCurrent  bool // it follows the word current
	ofDecltype bool
	mayBeType  bool // as the parentheses of decltype or of a cast are
	hasParts   bool // a semicolon, which no initializer has
	asks       bool // for a line, and so must turn out to have parts

	// These tell of the present statement or declaration.
	assigns bool // it has had an "=", other than in the head of a template
	angles  int  // open ones, in such a head
}

// lineAskers returns the files whose line numbers can reach the program, if that can be
// told. In code, a line that starts with #" names the file of the lines after it.
func lineAskers(code []byte) (files map[string]bool, known bool) {
	if !hasLineBuiltin(code) {
		return nil, true
	}
	files = map[string]bool{}
	stack := []scope{{}}
	var file, previous []byte
	var mayCall bool // the word current came last, but for closing parentheses
	for token := range tokens(code) {
		top, afterCurrent := &stack[len(stack)-1], string(previous) == "current"
		if token[0] == '#' {
			if end := bytes.LastIndexByte(token, '"'); end > 1 && token[1] == '"' {
				file = token[2:end]
			}
			continue
		}
		// <source_location> asks for the builtin's type, which is the same on every line.
		onlyTyped := top.ofDecltype && string(previous) == "(" && string(token) == "__builtin_source_location"
		if isCall := mayCall && (token[0] == '(' || token[0] == '<'); isCall || token[0] == '_' && !onlyTyped && slices.Contains(lineBuiltins, string(token)) {
			if files[string(file)] = true; isDeferred(stack) && (isCall || !top.ofCurrent) {
				return nil, false
			}
		}
		mayCall = string(token) == "current" || mayCall && token[0] == ')'
		switch c := token[0]; {
		case len(token) > 1:
		case c == '(', c == '[':
			stack = append(stack, scope{ofCurrent: afterCurrent, ofDecltype: string(previous) == "decltype", mayBeType: slices.Contains(beforeType, string(previous))})
		case c == '{':
			stack = append(stack, scope{braces: true, isBody: slices.Contains(beforeBody, string(previous))})
		case c == ')', c == ']', c == '}':
			if len(stack) == 1 || top.asks && !top.hasParts {
				return nil, false
			}
			if stack = stack[:len(stack)-1]; top.mayBeType {
				token = nil // so that a brace after it starts no body
			}
		case c == ';':
			top.hasParts, top.assigns, top.angles = true, false, 0
		case c == '<' && (top.angles > 0 || string(previous) == "template"):
			top.angles++
		case c == '>' && top.angles > 0:
			top.angles--
		case c == '=' && top.angles == 0 && string(previous) != "operator":
			top.assigns = true
		}
		previous = token
	}
	return files, len(stack) == 1
}

// hasLineBuiltin reads the code once for the words that start alike.
func hasLineBuiltin(code []byte) bool {
	const start = "builtin_" // an underscore is too common to search from
	for rest := code; ; {
		_, after, found := bytes.Cut(rest, []byte(start))
		if !found {
			return bytes.Contains(code, []byte("LINE__"))
		}
		if slices.ContainsFunc(lineBuiltins[:3], func(word string) bool { return bytes.HasPrefix(after, []byte(word[len("__"+start):])) }) {
			return true
		}
		rest = after
	}
}

var (
	// beforeBody holds the tokens after which a brace surely starts statements.
	beforeBody = []string{")", "const", "noexcept", "override", "else", "do", "try"}
	// beforeType holds those after which parentheses may hold the type of an initializer.
	beforeType = []string{"decltype", "__decltype", "typeof", "__typeof", "__typeof__", "=", "(", ",", "{", "?", ":"}
)

// isDeferred reports whether the present place may be in a default argument or an
// initializer. It errs on the side of yes. Braces that may be either are marked, and judged when they close.
func isDeferred(stack []scope) bool {
	for i, s := range slices.Backward(stack) {
		switch {
		case s.isBody:
			return false
		case s.assigns, s.angles > 0:
			return true
		case s.braces:
			stack[i].asks = true
			return false
		}
	}
	return false
}

// tokens yields the words, directives and punctuation of code, and passes over its literals.
// Of the operators that hold an "=" or an angle bracket it yields those too, in one piece.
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
			case len(rest) > 1 && (rest[1] == '=' && strings.IndexByte("=!<>+-*/%&|^", c) >= 0 || c == '-' && rest[1] == '>'):
				n = 2
			}
			if !yield(rest[:n]) {
				return
			}
			at += n
		}
	}
}

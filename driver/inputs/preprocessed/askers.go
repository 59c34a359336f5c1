package preprocessed

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// __LINE__ has become a number by the time that code is compiled. The builtins behind source_location have
// not. In a default argument or a member's initializer they give the line of each use, which may be the call of a
// constructor that no token shows. So a mention makes every line count, unless it is one of these:
//
//   - decltype(__builtin_source_location()), which is the same everywhere;
//   - an argument of __assert_fail, in a call that ends a statement, as assert has it from glibc 2.38 on;
//   - a default argument of a static function named current, as in <source_location> and PyTorch. A call of that spells
//     its name, and must stand where it is no part of a default argument or a member's initializer.
//
// The last two give the place at which they stand, so the lines and the name of their own file count.

// lineBuiltins bring a line number, or the name of a file, into the program itself. The macros come last.
var lineBuiltins = []string{"__builtin_LINE", "__builtin_COLUMN", "__builtin_FILE", "__builtin_source_location", "__LINE__", "__FILE__", "__BASE_FILE__"}

// A scope is an open bracket, and what has been seen in it.
type scope struct {
	opener   byte
	owner    string // the token before it
	hasParts bool   // statements or members, which an initializer has not
	mayHold  bool   // the members of a class or a namespace
	calls    string // a call of current that is not yet known to stand in a function's body

	declaration
}

// A declaration is the present one of a scope, or its present statement. What is noted here holds up to its semicolon.
type declaration struct {
	isStatic, isClass, isNamespace bool
	assigns                        bool // it has had an "=", other than in the head of a template
	angles                         int  // open ones, in such a head
}

// An askerScan is the state of reading code for mentions.
type askerScan struct {
	stack          []scope
	file, previous string
	files          map[string]bool
	mayCall        bool   // the word current came last, but for closing parentheses
	closedCaptures bool   // the last square brackets may have been those of a lambda
	asserts        string // a mention in __assert_fail, whose statement has not ended yet
	assertDepth    int    // of that call's parentheses
}

// lineAskers returns the files whose line numbers can reach the program, or else the mention by which
// any line can. In code, a [fileLine] says which of names the lines after it belong to.
func lineAskers(code []byte, names []string) (files map[string]bool, unknown string) {
	if !hasLineBuiltin(code) {
		return nil, ""
	}
	s := askerScan{stack: []scope{{mayHold: true}}, files: map[string]bool{}}
	for token := range lex.Tokens(code) {
		if token[0] == '#' {
			if file, _, ok := fileOf(token, names); ok {
				s.file = file
			}
			continue
		}
		word := string(token)
		if unknown = s.mention(word); unknown == "" {
			unknown = s.follow(word)
		}
		if unknown != "" {
			return nil, unknown
		}
		s.previous = word
	}
	if len(s.stack) > 1 {
		return nil, "brackets that do not match"
	}
	return s.files, s.asserts
}

// hasLineBuiltin reads the code once for the words that start alike.
func hasLineBuiltin(code []byte) bool {
	const start = "builtin_" // an underscore is too common to search from
	for rest := code; ; {
		_, after, found := bytes.Cut(rest, []byte(start))
		if !found {
			return bytes.Contains(code, []byte("LINE__")) || bytes.Contains(code, []byte("FILE__"))
		}
		if slices.ContainsFunc(lineBuiltins[:4], func(word string) bool { return bytes.HasPrefix(after, []byte(word[len("__"+start):])) }) {
			return true
		}
		rest = after
	}
}

// mention judges a token that may ask for a line.
func (s *askerScan) mention(word string) (unknown string) {
	top := &s.stack[len(s.stack)-1]
	isCall := s.mayCall && (word == "(" || word == "<")
	s.mayCall = word == "current" || s.mayCall && word == ")"
	if s.asserts != "" && len(s.stack) < s.assertDepth && word != ")" {
		if word != ";" { // only as a whole statement is it sure to be in a function's body
			return s.asserts
		}
		s.asserts = ""
	}
	switch {
	case isCall:
		s.files[s.file], top.calls = true, "current() in "+s.file
		if top.isDefault() {
			return top.calls
		}
		return ""
	case word[0] != '_' || !slices.Contains(lineBuiltins, word), top.owner == "decltype" && s.previous == "(" && word == "__builtin_source_location":
		return ""
	}
	s.files[s.file], unknown = true, fmt.Sprintf("%s in %s", word, s.file)
	switch {
	case top.opener != '(':
		return unknown
	case top.owner == "__assert_fail" && !top.assigns:
		s.asserts, s.assertDepth = unknown, len(s.stack)
		return ""
	}
	if around := s.stack[len(s.stack)-2]; top.owner == "current" && s.previous == "=" && around.mayHold && around.isStatic && !around.isDefault() {
		return ""
	}
	return unknown
}

// isDefault reports whether the present place of a scope may be in a default argument or a member's initializer.
// In braces that is told when they close, if they turn out to be an initializer themselves.
func (s scope) isDefault() bool { return s.angles > 0 || s.assigns && (s.opener != '{' || s.mayHold) }

// follow keeps track of the scopes.
func (s *askerScan) follow(word string) (unknown string) {
	switch top := &s.stack[len(s.stack)-1]; word {
	case "(", "[":
		s.stack = append(s.stack, scope{opener: word[0], owner: s.previous})
	case "{":
		inner := scope{opener: '{', owner: s.previous, hasParts: top.isNamespace, mayHold: top.isClass || top.isNamespace}
		top.isNamespace, top.isStatic = false, false
		s.stack = append(s.stack, inner)
	case ")", "]", "}":
		return s.close()
	case "<%":
		return "a digraph"
	case ";":
		top.hasParts, top.declaration = true, declaration{}
	case "if", "for", "while", "switch":
		top.hasParts = true
	case "static":
		top.isStatic = true
	case "namespace", `"C"`, `"C++"`:
		top.isNamespace = true
	case "struct", "class", "union":
		top.isClass = top.isClass || s.previous != "<" && s.previous != "," // else a template's parameter
	case "<":
		if top.angles > 0 || s.previous == "template" || s.previous == "]" && s.closedCaptures {
			top.angles++
		}
	case ">":
		top.angles = max(0, top.angles-1)
	case "=":
		top.assigns = top.assigns || top.angles == 0 && s.previous != "operator"
	}
	return ""
}

// close ends a scope. A call in a block is settled, and one in any other bracket belongs to the scope around that.
func (s *askerScan) close() (unknown string) {
	if len(s.stack) == 1 {
		return "brackets that do not match"
	}
	inner := s.stack[len(s.stack)-1]
	s.stack = s.stack[:len(s.stack)-1]
	top := &s.stack[len(s.stack)-1]
	s.closedCaptures = inner.owner == "return" || inner.owner != "" && !lex.IsWordByte(inner.owner[0]) && inner.owner != "]"
	if inner.calls == "" || inner.opener == '{' && inner.hasParts {
		return ""
	}
	if top.calls = inner.calls; top.isDefault() || inner.opener == '{' && top.mayHold {
		return inner.calls
	}
	return ""
}

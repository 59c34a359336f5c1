package device

import (
	"bytes"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
)

// A kind says when a declaration counts.
type kind int

const (
	root      kind = iota // always: a kernel, a variable, or whatever has no known form
	aType                 // if code that counts names it
	prototype             // likewise
	function              // likewise, or if it names something that counts
)

// A declaration is one at the top level of the device text.
type declaration struct {
	kind
	text  []byte
	names []string // that it declares; a function's is its first
	pack  []byte   // the pragma in force
	// A function is first declared at head in the source, and defined from start to end.
	head, start, end place
	hasBody          bool
}

// A place is a line of the source.
type place struct {
	file string
	line int32
}

// offset returns where a token starts in its text.
func offset(text, token []byte) int { return cap(text) - cap(token) }

// declarationsOf takes a device text apart.
func declarationsOf(text []byte) (all []*declaration) {
	var (
		top          [][]byte // the present declaration's tokens, less those inside braces
		depth, start int
		pack         []byte
		head         place
		marked       bool // a marker has come since the last declaration
		marker       preprocessed.Marker
		markerEnd    int
	)
	typedefs := map[string]bool{}
	for _, word := range keywords {
		typedefs[word] = true
	}
	here := func(at int) place {
		return place{marker.File(), marker.Line + int32(bytes.Count(text[markerEnd:at], []byte("\n")))}
	}
	for token := range lex.Tokens(text) {
		at := offset(text, token)
		if m, ok := preprocessed.ReadMarker(token); ok {
			if m.Name == nil {
				m.Name = marker.Name
			}
			marker, markerEnd, marked = m, at+len(token), true
			continue
		}
		if token[0] == '#' && top == nil {
			switch directive := string(bytes.TrimSpace(token)); {
			case directive == "#if !defined(__CUDABE__)", directive == "#endif":
			case directive == "#pragma pack()":
				pack = nil
			case bytes.HasPrefix(token, []byte("#pragma pack(")):
				pack = token
			default:
				all = append(all, &declaration{text: token})
			}
			continue
		}
		if top == nil {
			if start, head = at, (place{}); marked {
				head = here(at)
			}
		}
		if token[0] == '}' {
			depth--
		}
		if depth == 0 {
			top = append(top, token)
		}
		if token[0] == '{' {
			depth++
		}
		if hasBody := depth == 0 && token[0] == '}' && endsFunction(top); hasBody || depth == 0 && token[0] == ';' {
			d := &declaration{text: text[start : at+1], pack: pack, hasBody: hasBody}
			if hasBody && head.file != "" {
				d.head, d.start, d.end = head, head, here(at)
				for _, m := range preprocessed.Markers(d.text) {
					d.start = place{m.File(), m.Line}
					break
				}
			}
			if d.classify(top, typedefs) {
				all = append(all, d)
			}
			top, marked = nil, false
		}
	}
	if top != nil {
		all = append(all, &declaration{text: text[start:]})
	}
	return all
}

func isOneOf(token []byte, words ...string) bool { return slices.Contains(words, string(token)) }

func isTag(token []byte) bool { return isOneOf(token, "struct", "union", "enum") }

func isName(token []byte) bool { return lex.IsWordByte(token[0]) && !lex.IsDigit(token[0]) }

// endsFunction reports whether the braces that end some tokens are a function's body.
func endsFunction(top [][]byte) bool {
	return len(top) > 2 && top[len(top)-3][0] == ')' && !isTag(top[0]) && !isOneOf(top[0], "typedef") &&
		!slices.ContainsFunc(top, func(token []byte) bool { return isOneOf(token, "=") })
}

// classify reports whether the declaration says anything at all. It adds to the typedefs that are known.
func (d *declaration) classify(top [][]byte, typedefs map[string]bool) bool {
	switch {
	case len(top) == 3 && isTag(top[0]), string(d.text) == `__asm__(".align 2");`: // the second precedes each member function
		return false
	case isOneOf(top[0], "typedef"):
		for i, token := range top[1:] {
			if isName(token) && !isTag(top[i]) && !isTag(token) && !typedefs[string(token)] {
				d.kind, d.names, typedefs[string(token)] = aType, append(d.names, string(token)), true
			}
		}
		d.names = append(d.names, tagsAndEnumerators(d.text)...)
		return true
	case len(top) > 4 && isTag(top[0]) && top[2][0] == '{' && isOneOf(top[4], ";", "__attribute__"):
		d.kind, d.names = aType, tagsAndEnumerators(d.text)
		return true
	}
	name, isFunction := declarator(top)
	if name == "" {
		return true
	}
	if d.names = []string{name}; isOneOf(top[0], "__device_builtin__") {
		top = top[1:]
	}
	switch {
	case !isFunction || !isOneOf(top[0], "___device__") || slices.ContainsFunc(top, func(token []byte) bool { return bytes.HasSuffix(token, []byte("_used__")) }):
	case !d.hasBody:
		d.kind = prototype
	case isOneOf(top[2], "static"):
		d.kind = function
	}
	return true
}

// keywords may stand in a typedef, and are not what it declares. One that is missing here only makes more types count.
var keywords = strings.Fields("void char short int long float double signed unsigned const volatile __restrict__ __attribute__ __aligned__ __may_alias__")

// tagsAndEnumerators returns those that a text defines, and perhaps some members.
func tagsAndEnumerators(text []byte) (names []string) {
	var (
		before, previous []byte
		hasEnum          bool
	)
	for token := range lex.Tokens(text) {
		switch {
		case token[0] == '#':
			continue
		case token[0] == '{' && isTag(before):
			names = append(names, string(previous))
		case hasEnum && isName(token) && isOneOf(previous, "{", ","):
			names = append(names, string(token))
		}
		hasEnum = hasEnum || token[0] == '{' && (isOneOf(before, "enum") || isOneOf(previous, "enum"))
		before, previous = previous, token
	}
	return names
}

// declarator returns the name of a plain function or variable, or "" for any other declaration.
func declarator(top [][]byte) (name string, isFunction bool) {
	depth := 0
	for i, token := range top[:len(top)-1] {
		switch next := top[i+1]; {
		case token[0] == '(':
			depth++
		case token[0] == ')':
			depth--
		case depth > 0 || !isName(token) || isOneOf(token, "___device__", "__attribute__", "__launch_bounds__"):
		case next[0] == '(' && (i+2 == len(top) || top[i+2][0] == '*'):
			return "", false
		case isOneOf(next, "(", "=", "[", ";"):
			return string(token), next[0] == '('
		}
	}
	return "", false
}

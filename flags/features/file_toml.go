package features

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/warpcc/warpcc/flags/tomlfile"
)

// document is a TOML file whose values remember where they stand. Reading it
// goes on after a fault, with zero values; the first fault is the one reported.
type document struct {
	path string
	text []byte
	err  error
}

// node is one TOML value.
type node struct {
	doc      *document
	kind     unstable.Kind // Table and Array stand for their inline and repeated forms too
	key      string
	offset   uint32
	text     string
	children []*node
	known    []string // the keys that were asked for
}

func readDocument(path string) (*node, error) {
	content, err := tomlfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("toolchain file: %w", err)
	}
	return parseDocument(path, content)
}

func parseDocument(path string, content []byte) (*node, error) {
	// The decoder checks all of TOML's rules; only the parser knows positions.
	text, _, err := tomlfile.Parse(path, content)
	if err != nil {
		return nil, err
	}
	root := &node{doc: &document{path: path, text: text}, kind: unstable.Table}
	var parser unstable.Parser
	parser.Reset(text)
	for table := root; parser.NextExpression(); {
		switch e := parser.Expression(); e.Kind {
		case unstable.Table:
			table = root.at(e.Key())
		case unstable.ArrayTable:
			array := root.at(e.Key())
			array.kind = unstable.Array
			table = array.add(array.key, e.Child().Raw.Offset)
		default:
			table.at(e.Key()).fill(e.Value())
		}
	}
	return root, nil
}

func (n *node) add(key string, offset uint32) *node {
	child := &node{doc: n.doc, kind: unstable.Table, key: key, offset: offset}
	n.children = append(n.children, child)
	return child
}

func (n *node) child(key string) *node {
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// at returns the node of a dotted key, and makes it if need be.
func (n *node) at(keys unstable.Iterator) *node {
	for keys.Next() {
		if n.kind == unstable.Array && len(n.children) > 0 {
			n = n.children[len(n.children)-1]
		}
		key := keys.Node()
		next := n.child(string(key.Data))
		if next == nil {
			next = n.add(string(key.Data), key.Raw.Offset)
		}
		n = next
	}
	return n
}

func (n *node) fill(value *unstable.Node) {
	n.kind, n.text = value.Kind, string(value.Data)
	if value.Kind == unstable.InlineTable {
		n.kind = unstable.Table
	}
	for children := value.Children(); children.Next(); {
		if c := children.Node(); n.kind == unstable.Table {
			n.at(c.Key()).fill(c.Value())
		} else {
			n.add(n.key, max(n.offset, c.Raw.Offset)).fill(c)
		}
	}
}

// origin returns file:line.
func (n *node) origin() string {
	return fmt.Sprintf("%s:%d", n.doc.path, 1+bytes.Count(n.doc.text[:n.offset], []byte("\n")))
}

func (n *node) fail(format string, args ...any) {
	if n.doc.err == nil {
		n.doc.err = fmt.Errorf("%s: %s", n.origin(), fmt.Sprintf(format, args...))
	}
}

// is reports whether the node is of a kind, and fails if not.
func (n *node) is(kind unstable.Kind, example string) bool {
	if n.kind != kind {
		n.fail("%s needs %s here", n.key, example)
	}
	return n.kind == kind
}

// A reader turns a node into a Go value.
type reader[T any] func(*node) T

func asString(n *node) string {
	n.is(unstable.String, "a string in quotes")
	return n.text
}

func asBool(n *node) bool { return n.is(unstable.Bool, "true or false") && n.text == "true" }

func listOf[T any](read reader[T]) reader[[]T] {
	return func(n *node) []T {
		var list []T
		if n.is(unstable.Array, "a list, as in [...] or [[...]],") {
			for _, c := range n.children {
				list = append(list, read(c))
			}
		}
		return list
	}
}

// oneOf reads a name that must be known.
func oneOf(what string, known []string) reader[string] {
	return func(n *node) string {
		if name := asString(n); n.doc.err == nil && !slices.Contains(known, name) {
			n.fail("unknown %s %q%s", what, name, didYouMean(name, known))
		}
		return n.text
	}
}

// field reads a table's key into *to, which stays as it is if the key is absent.
func field[T any](table *node, key string, to *T, read reader[T]) {
	table.known = append(table.known, key)
	if c := table.child(key); table.is(unstable.Table, "a table") && c != nil {
		*to = read(c)
	}
}

// done fails on a key that was not asked for, then on a needed one that is absent.
func (n *node) done(needed ...string) {
	for _, c := range n.children {
		if n.doc.err == nil && !slices.Contains(n.known, c.key) {
			c.fail("unknown key %q%s", c.key, didYouMean(c.key, n.known))
		}
	}
	for _, key := range needed {
		if n.child(key) == nil {
			n.fail("%s needs the key %s", n.key, key)
		}
	}
}

// didYouMean returns a clause that offers the known name nearest to a wrong one.
func didYouMean(wrong string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	return " (did you mean " + tomlfile.Nearest(wrong, known) + "?)"
}

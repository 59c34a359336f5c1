package tomlfile

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A Node is one value of a file, and remembers where it stands.
type Node struct {
	Kind      unstable.Kind // Table and Array stand for their inline and repeated forms too
	Key, Text string
	Children  []*Node

	doc    *document
	offset uint32
	known  []string // the keys that were asked for
}

// Reading a document goes on after a fault, with zero values. The first fault is the one reported.
type document struct {
	path string
	text []byte
	err  error
}

// Err returns the first fault that was found in reading the node's file.
func (n *Node) Err() error { return n.doc.err }

// File returns the path of that file.
func (n *Node) File() string { return n.doc.path }

// treeOf reads a valid document. The decoder checks all of TOML's rules, but only the parser knows positions.
func treeOf(path string, text []byte) *Node {
	root := &Node{doc: &document{path: path, text: text}, Kind: unstable.Table}
	var parser unstable.Parser
	parser.Reset(text)
	for table := root; parser.NextExpression(); {
		switch e := parser.Expression(); e.Kind {
		case unstable.Table:
			table = root.at(e.Key())
		case unstable.ArrayTable:
			array := root.at(e.Key())
			array.Kind = unstable.Array
			table = array.add(array.Key, e.Child().Raw.Offset)
		default:
			table.at(e.Key()).fill(e.Value())
		}
	}
	return root
}

func (n *Node) add(key string, offset uint32) *Node {
	child := &Node{doc: n.doc, Kind: unstable.Table, Key: key, offset: offset}
	n.Children = append(n.Children, child)
	return child
}

// Child returns the value of a key in a table, or nil.
func (n *Node) Child(key string) *Node {
	if i := slices.IndexFunc(n.Children, func(c *Node) bool { return c.Key == key }); i >= 0 {
		return n.Children[i]
	}
	return nil
}

// at returns the node of a dotted key, and makes it if need be.
func (n *Node) at(keys unstable.Iterator) *Node {
	for keys.Next() {
		if n.Kind == unstable.Array && len(n.Children) > 0 {
			n = n.Children[len(n.Children)-1]
		}
		key := keys.Node()
		next := n.Child(string(key.Data))
		if next == nil {
			next = n.add(string(key.Data), key.Raw.Offset)
		}
		n = next
	}
	return n
}

func (n *Node) fill(value *unstable.Node) {
	n.Kind, n.Text = value.Kind, string(value.Data)
	if value.Kind == unstable.InlineTable {
		n.Kind = unstable.Table
	}
	for children := value.Children(); children.Next(); {
		if c := children.Node(); n.Kind == unstable.Table {
			n.at(c.Key()).fill(c.Value())
		} else {
			n.add(n.Key, max(n.offset, c.Raw.Offset)).fill(c)
		}
	}
}

// Origin returns file:line.
func (n *Node) Origin() string {
	return fmt.Sprintf("%s:%d", n.doc.path, 1+bytes.Count(n.doc.text[:n.offset], []byte("\n")))
}

// Fail notes a fault of the value.
func (n *Node) Fail(format string, args ...any) {
	if n.doc.err == nil {
		n.doc.err = fmt.Errorf("%s: %s", n.Origin(), fmt.Sprintf(format, args...))
	}
}

// is reports whether the node is of a kind, and fails if not.
func (n *Node) is(kind unstable.Kind, example string) bool {
	if n.Kind != kind {
		n.Fail("%s needs %s here", n.Key, example)
	}
	return n.Kind == kind
}

// A Reader turns a node into a Go value.
type Reader[T any] func(*Node) T

// AsString reads a string.
func AsString(n *Node) string {
	n.is(unstable.String, "a string in quotes")
	return n.Text
}

// AsBool reads true or false.
func AsBool(n *Node) bool { return n.is(unstable.Bool, "true or false") && n.Text == "true" }

// ListOf reads an array.
func ListOf[T any](read Reader[T]) Reader[[]T] {
	return func(n *Node) []T {
		var list []T
		if n.is(unstable.Array, "a list, as in [...] or [[...]],") {
			for _, c := range n.Children {
				list = append(list, read(c))
			}
		}
		return list
	}
}

// OneOf reads a name that must be known.
func OneOf(what string, known []string) Reader[string] {
	return func(n *Node) string {
		if name := AsString(n); n.doc.err == nil && !slices.Contains(known, name) {
			n.Fail("unknown %s %q%s", what, name, DidYouMean(name, known))
		}
		return n.Text
	}
}

// Field reads a table's key into *to, which stays as it is if the key is absent.
func Field[T any](table *Node, key string, to *T, read Reader[T]) {
	table.known = append(table.known, key)
	if c := table.Child(key); table.is(unstable.Table, "a table") && c != nil {
		*to = read(c)
	}
}

// Done fails on a key that was not asked for, then on a needed one that is absent.
func (n *Node) Done(needed ...string) {
	for _, c := range n.Children {
		if n.doc.err == nil && !slices.Contains(n.known, c.Key) {
			c.Fail("unknown key %q%s", c.Key, DidYouMean(c.Key, n.known))
		}
	}
	for _, key := range needed {
		if n.Child(key) == nil {
			n.Fail("%s needs the key %s", n.Key, key)
		}
	}
}

// DidYouMean returns a clause that offers the known name nearest to a wrong one.
func DidYouMean(wrong string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	return " (did you mean " + Nearest(wrong, known) + "?)"
}

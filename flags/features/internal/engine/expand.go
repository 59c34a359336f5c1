package engine

import (
	"fmt"
	"strings"
)

const (
	maxTemplate = 32768 // bytes
	maxLoops    = 64    // nested in each other
)

// Value is a build variable: a String, Bool, List or Struct, or nil for null.
type Value interface{ kind() string }

type (
	// String is the only kind of Value that a template can insert.
	String string
	// Bool is for IfTrue and IfFalse.
	Bool bool
	// List is for IterateOver.
	List []Value
	// Struct has fields, reached by dotted paths. The variables of an action are one.
	Struct map[string]Value
)

func (String) kind() string { return "a string" }
func (Bool) kind() string   { return "a boolean" }
func (List) kind() string   { return "a list" }
func (Struct) kind() string { return "a structure" }

func kindOf(v Value) string {
	if v == nil {
		return "null"
	}
	return v.kind()
}

// Strings returns a List of String.
func Strings(values []string) List {
	list := make(List, len(values))
	for i, v := range values {
		list[i] = String(v)
	}
	return list
}

// scope binds a path to the current element of a loop. The outermost has no
// path, and the action's variables for its value.
type scope struct {
	outer *scope
	path  string
	value Value
	depth int
}

// lookup resolves a dotted path in the innermost scope that binds a prefix of
// it. A field which a loop's element lacks is missing: it is not sought further out.
func (s *scope) lookup(path string) (v Value, found bool, err error) {
	for ; s.outer != nil; s = s.outer {
		if path == s.path {
			return s.value, true, nil
		}
		if fields, ok := strings.CutPrefix(path, s.path+"."); ok {
			return walk(s.value, fields, path)
		}
	}
	return walk(s.value, path, path)
}

func walk(v Value, fields, path string) (Value, bool, error) {
	for field := range strings.SplitSeq(fields, ".") {
		parent, ok := v.(Struct)
		if !ok {
			return nil, false, fmt.Errorf("variable %s: %s has no field %s", path, kindOf(v), field)
		}
		if v, ok = parent[field]; !ok {
			return nil, false, nil
		}
	}
	return v, true, nil
}

// need returns a variable that must exist and be a T.
func need[T Value](s *scope, path string) (T, error) {
	v, found, err := s.lookup(path)
	value, ok := v.(T)
	switch {
	case err != nil || ok:
		return value, err
	case !found:
		return value, &UnsetError{path}
	}
	return value, fmt.Errorf("variable %s is %s, not %s", path, kindOf(v), value.kind())
}

// UnsetError is the use of a variable that does not exist.
type UnsetError struct{ Variable string }

func (e *UnsetError) Error() string { return "variable " + e.Variable + " is not set" }

func (s *scope) groups(groups []Group) ([]string, error) {
	var flags []string
	for i := range groups {
		more, err := s.group(&groups[i])
		if err != nil {
			return nil, err
		}
		flags = append(flags, more...)
	}
	return flags, nil
}

func (s *scope) group(g *Group) ([]string, error) {
	if ok, err := s.admits(g); !ok {
		return nil, err
	}
	if g.IterateOver == "" {
		return s.body(g)
	}
	if s.depth == maxLoops {
		return nil, fmt.Errorf("more than %d loops are nested", maxLoops)
	}
	list, err := need[List](s, g.IterateOver)
	if err != nil {
		return nil, err
	}
	var flags []string
	for _, element := range list {
		inner := scope{outer: s, path: g.IterateOver, value: element, depth: s.depth + 1}
		more, err := inner.body(g)
		if err != nil {
			return nil, err
		}
		flags = append(flags, more...)
	}
	return flags, nil
}

func (s *scope) body(g *Group) ([]string, error) {
	if len(g.Groups) > 0 {
		return s.groups(g.Groups)
	}
	flags := make([]string, len(g.Flags))
	for i, template := range g.Flags {
		var err error
		if flags[i], err = expand(template, func(path string) (String, error) { return need[String](s, path) }); err != nil {
			return nil, err
		}
	}
	return flags, nil
}

// admits tests a group's conditions.
func (s *scope) admits(g *Group) (bool, error) {
	for _, condition := range [...]struct {
		path   string
		exists bool
		equals Value // nil for any
	}{
		{g.IfAvailable, true, nil},
		{g.IfNotAvailable, false, nil},
		{g.IfTrue, true, Bool(true)},
		{g.IfFalse, true, Bool(false)},
		{g.IfEqual.Variable, true, String(g.IfEqual.Value)},
	} {
		if condition.path == "" {
			continue
		}
		v, found, err := s.lookup(condition.path)
		if err != nil || found != condition.exists || condition.equals != nil && v != condition.equals {
			return false, err
		}
	}
	return true, nil
}

// CheckTemplate reports a fault in a template's syntax.
func CheckTemplate(template string) error {
	_, err := expand(template, func(string) (String, error) { return "", nil })
	return err
}

// expand replaces %{path} and %%. What it inserts is never scanned again.
func expand(template string, value func(path string) (String, error)) (string, error) {
	if len(template) > maxTemplate {
		return "", fmt.Errorf("a template of %d bytes is longer than the limit of %d", len(template), maxTemplate)
	}
	var out strings.Builder
	for rest := template; ; {
		text, after, found := strings.Cut(rest, "%")
		out.WriteString(text)
		if !found {
			return out.String(), nil
		}
		if rest, found = strings.CutPrefix(after, "%"); found {
			out.WriteByte('%')
			continue
		}
		reference, after, closed := strings.Cut(after, "}")
		path, opened := strings.CutPrefix(reference, "{")
		if !opened || !closed || !isPath(path) {
			return "", fmt.Errorf("bad template %q: write %%{name} for a variable and %%%% for a percent sign", template)
		}
		v, err := value(path)
		if err != nil {
			return "", err
		}
		out.WriteString(string(v))
		rest = after
	}
}

func isPath(s string) bool {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
	return s != "" && s[0] != '.' && strings.Trim(s, alphabet) == ""
}

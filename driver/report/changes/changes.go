// Package changes puts into words how the facts of two builds differ.
//
// It names causes, not consequences: the headers that an added #include brings
// in are left out for as long as the edit itself can be named.
package changes

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
)

// A Build is what one compile depended on.
type Build struct {
	Asked, Discovered facts.Set
	Dir               string // where it ran
}

// HasBaseDir reports whether that setting applied.
func (b Build) HasBaseDir() bool { return b.Asked.Has(facts.Call, facts.Place) }

// maxLines keeps the upgrade of a toolkit readable.
const maxLines = 20

// A Change is one difference between two builds.
type Change struct {
	Text string
	// Edited is the source or header whose content has changed, if that is the change.
	Edited string
	// IsIncidental says that it is about another file, and may follow from an edit.
	IsIncidental bool
}

// Lines returns the text of each change.
func Lines(changes []Change) (lines []string) {
	for _, c := range changes[:min(len(changes), maxLines)] {
		lines = append(lines, c.Text)
	}
	if len(changes) > maxLines {
		lines = append(lines, fmt.Sprintf("and %d more", len(changes)-maxLines))
	}
	return lines
}

func said(lines ...string) (changes []Change) {
	for _, line := range lines {
		changes = append(changes, Change{Text: line, IsIncidental: true})
	}
	return changes
}

// Between returns each difference.
func Between(before, after Build) []Change {
	bothKnown := len(before.Discovered) > 0 && len(after.Discovered) > 0
	before.Discovered, after.Discovered = apart(before.Discovered, after.Discovered)
	lines := slices.Concat(
		changed(withUnset(before.Asked, after.Asked), withUnset(after.Asked, before.Asked), func(string) string { return "input" }),
		changed(without(before.Discovered, before.Asked), after.Discovered, nounOfFile),
		said(appeared(before.Discovered, after.Discovered)...),
	)
	if before.HasBaseDir() != after.HasBaseDir() {
		lines = slices.Insert(lines, 0, Change{Text: "base_dir applied to only one of the two builds; `warpcc run --relative-paths` sets it"})
	}
	if len(lines) == 0 && bothKnown {
		lines = said(slices.Concat(
			onlyIn(before.Discovered, after.Discovered, "is no longer read"),
			onlyIn(after.Discovered, before.Discovered, "is now read"))...)
	}
	return lines
}

// apart drops the facts that two sets, which are in order, have in common. Of thousands, a few are left.
func apart(a, b facts.Set) (onlyA, onlyB facts.Set) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] == b[0]:
			a, b = a[1:], b[1:]
		case cmp.Or(cmp.Compare(a[0].Kind, b[0].Kind), strings.Compare(a[0].Name, b[0].Name)) <= 0:
			onlyA, a = append(onlyA, a[0]), a[1:]
		default:
			onlyB, b = append(onlyB, b[0]), b[1:]
		}
	}
	return append(onlyA, a...), append(onlyB, b...)
}

// Topic names what a change is about, without its values.
func (c Change) Topic() string {
	what, values, _ := strings.Cut(c.Text, ": ")
	if strings.HasPrefix(what, "flag ") {
		return "flag " + stem(values) + " changed"
	}
	return what
}

// A topic is what a fact is about.
type topic struct {
	kind facts.Kind
	name string
}

func index(s facts.Set) map[topic]string {
	values := make(map[topic]string, len(s))
	for _, f := range s {
		values[topic{f.Kind, f.Name}] = f.Value
	}
	return values
}

// without returns the facts of s about which other says nothing.
func without(s, other facts.Set) facts.Set {
	known := index(other)
	return slices.DeleteFunc(slices.Clone(s), func(f facts.Fact) bool {
		_, has := known[topic{f.Kind, f.Name}]
		return has
	})
}

// withUnset adds the variables that only other has: a request lists those that are set.
func withUnset(s, other facts.Set) facts.Set {
	s = slices.Clone(s)
	for _, f := range without(other, s) {
		if f.Kind == facts.Variable {
			s = append(s, facts.Fact{Kind: f.Kind, Name: f.Name, Value: facts.None})
		}
	}
	return s
}

// settings are the kinds of fact that no edit of a source changes.
var settings = []facts.Kind{facts.Call, facts.Variable, facts.Private, facts.Program, facts.Library, facts.Root}

// changed describes the facts that both sets have, with different values.
func changed(before, after facts.Set, noun func(path string) string) (changes []Change) {
	now := index(after)
	for _, f := range before {
		if value, ok := now[topic{f.Kind, f.Name}]; ok && value != f.Value && f.Kind != facts.Absent {
			var edited string
			if f.Kind == facts.File && isDigest(f.Value) && isDigest(value) && noun(f.Name) != tool {
				edited = f.Name
			}
			for _, line := range describe(f, value, noun) {
				changes = append(changes, Change{line, edited, !slices.Contains(settings, f.Kind) && noun(f.Name) != tool})
			}
		}
	}
	return changes
}

func describe(old facts.Fact, value string, noun func(path string) string) []string {
	var what string
	show := func(v string) string { return cmp.Or(strings.ReplaceAll(v, facts.Separator, " "), "(none)") }
	switch old.Kind {
	case facts.Call:
		if what = old.Name; what == facts.Arguments {
			return arguments(old.Value, value)
		}
	case facts.File, facts.Entry:
		switch what, show = noun(old.Name)+" "+filepath.Clean(old.Name), content; facts.None {
		case old.Value:
			return []string{what + " appeared"}
		case value:
			return []string{what + " is gone"}
		}
	case facts.Variable:
		what, show = "variable "+old.Name, variable
	case facts.Private:
		return []string{"variable " + old.Name + " changed (its value is not kept)"}
	case facts.Program:
		what = "tool " + old.Name + " on PATH"
	case facts.Library:
		what = "library " + old.Name + " on LD_LIBRARY_PATH"
	case facts.Physical:
		what = "the real path of " + old.Name
	case facts.Root:
		what = "the location of " + old.Name + ", which the result spells out,"
	case facts.Size:
		what = "the size of " + old.Name
	case facts.Listing:
		what = "the list of " + old.Name
	case facts.Newer:
		return []string{"whether the first is newer changed: " + show(old.Name)}
	case facts.Coeval:
		return []string{"whether these equal #pragma once headers have one mtime changed: " + show(old.Name)}
	case facts.Modified:
		what = "the mtime of " + old.Name
	case facts.Twin, facts.Alike:
		return []string{"whether these are one file changed: " + show(old.Name)}
	default:
		what = old.Name
	}
	return []string{fmt.Sprintf("%s changed: %s -> %s", what, show(old.Value), show(value))}
}

func isDigest(value string) bool { return len(value) == len(cache.Digest{}) }

// content shows a file's digest by its start, and any other state by its name.
func content(value string) string {
	if isDigest(value) {
		return fmt.Sprintf("content %x", value[:4])
	}
	return value
}

func variable(value string) string {
	if text, set := strings.CutPrefix(value, "="); set {
		return fmt.Sprintf("%q", text)
	}
	return "(unset)"
}

const tool = "tool"

// nounOfFile guesses a file's part in a compile, which facts do not record.
func nounOfFile(path string) string {
	switch filepath.Ext(path) {
	case ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".tcc":
		return "header"
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 || strings.Contains(filepath.Base(path), ".so") {
		return tool
	}
	return "file"
}

// appeared names the files that one build looked for in vain and the next one found.
func appeared(before, after facts.Set) []string {
	lacking := map[string]bool{}
	for _, f := range before {
		if f.Kind == facts.Absent {
			for name := range strings.SplitSeq(f.Value, facts.Separator) {
				lacking[filepath.Join(f.Name, name)] = true
			}
		}
	}
	for _, f := range without(before, after) {
		if f.Kind == facts.Entry && f.Value == facts.None { // such as a folder of the search path
			lacking[filepath.Clean(f.Name)] = true
		}
	}
	var lines []string
	for _, f := range after {
		if f.Kind != facts.File && f.Kind != facts.Entry || f.Value == facts.None || f.Value == facts.Folder {
			continue
		}
		// A missing folder stood for all the headers below it.
		for path := filepath.Clean(f.Name); path != filepath.Dir(path); path = filepath.Dir(path) {
			if line := nounOfFile(f.Name) + " " + filepath.Clean(f.Name) + " appeared"; lacking[path] && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func onlyIn(s, other facts.Set, predicate string) []string {
	var lines []string
	for _, f := range without(s, other) {
		if f.Kind == facts.File && f.Value != facts.None {
			lines = append(lines, nounOfFile(f.Name)+" "+filepath.Clean(f.Name)+" "+predicate)
		}
	}
	return lines
}

// arguments describes how two command lines differ.
func arguments(old, now string) []string {
	before, after := options(old), options(now)
	removed, added := subtract(before, after), subtract(after, before)
	if len(removed)+len(added) == 0 {
		return []string{fmt.Sprintf("the order of the arguments changed: %s -> %s", strings.Join(before, " "), strings.Join(after, " "))}
	}
	var lines []string
	for _, gone := range removed {
		if i := slices.IndexFunc(added, func(option string) bool { return stem(option) == stem(gone) }); i >= 0 {
			lines = append(lines, fmt.Sprintf("flag changed: %s -> %s", gone, added[i]))
			added = slices.Delete(added, i, i+1)
		} else {
			lines = append(lines, "flag removed: "+gone)
		}
	}
	for _, option := range added {
		lines = append(lines, "flag added: "+option)
	}
	return lines
}

// options splits a list of arguments, and keeps a separate value with its option.
func options(list string) []string {
	var all []string
	open := false
	for word := range strings.SplitSeq(list, facts.Separator) {
		isOption := strings.HasPrefix(word, "-")
		if open && !isOption {
			all[len(all)-1] += " " + word
		} else {
			all = append(all, word)
		}
		open = isOption && !strings.Contains(word, "=")
	}
	return all
}

// stem is what two values of one option have in common.
func stem(option string) string {
	if name, _, ok := strings.Cut(option, "="); ok {
		return name
	}
	name, _, _ := strings.Cut(option, " ")
	return strings.TrimRight(name, "0123456789")
}

// subtract removes from words one occurrence of each of other.
func subtract(words, other []string) []string {
	words = slices.Clone(words)
	for _, word := range other {
		if i := slices.Index(words, word); i >= 0 {
			words = slices.Delete(words, i, i+1)
		}
	}
	return words
}

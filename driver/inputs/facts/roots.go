package facts

import (
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/roots"
)

// Facts name files as tools do. Only those of a whole call get the aliases of base directories.

// holdsPaths reports whether the values of a kind of fact may.
func (k Kind) holdsPaths() bool {
	return k == Physical || k == Program || k == Variable || k == Library
}

// ForKey returns some facts with the alias of each root.
func (o *Observer) ForKey(s Set) Set {
	if !o.Roots.InUse() || o.Roots.AreGiven() {
		return s
	}
	s = slices.Clone(s)
	for i, f := range s {
		if s[i].Name = o.Roots.ForKey(f.Name); f.Kind.holdsPaths() {
			s[i].Value = o.Roots.ForKey(f.Value)
		}
	}
	return s
}

// Tied states the location of each root. A result with those holds only there.
func (o *Observer) Tied() (set Set) {
	for _, alias := range o.Roots.Aliases() {
		set = append(set, o.Observe(Root, alias))
	}
	return set
}

// Reached states what must stay for a path to be reached from a folder in another checkout too, if it lies in another root than that.
func (o *Observer) Reached(path, from string) Set {
	switch to, start := o.Roots.AliasOf(path), o.Roots.AliasOf(from); {
	case to == start:
		return nil
	case roots.AreOnTheWay(to, start):
		return Set{o.Observe(Call, Site)}
	}
	return o.Tied()
}

// Given is Reached for a path that a tool starts from, and that the call need not have spelled.
func (o *Observer) Given(path string) Set {
	if o.Roots.AliasOf(path) == "" || o.Roots.Follows(path) {
		return nil
	}
	return o.Tied()
}

// NamesDirectory reports whether a text or some files may spell out the full path of the working directory.
func (o *Observer) NamesDirectory(text []byte, files ...string) bool {
	return strings.Trim(o.Env.Dir, "/") == "" || roots.Spelled(slices.Compact([]string{o.Env.Dir, o.Env.PhysicalDir}), text, files...)
}

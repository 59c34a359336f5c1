// Package facts states what a result depends on, and checks whether it still holds.
//
// A fact is something observed about the world outside the cache: what a file
// holds, that a name is absent, which program PATH leads to. A stored result is
// valid wherever all its facts can be observed again. Facts hold nothing that is
// particular to one machine, such as an inode or a time.
package facts

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
)

// Kind says what a fact is about. The values are stored, and never change.
type Kind byte

// The kinds of fact, each with the meaning of its Name and its Value.
const (
	File     Kind = 'f' // a path: the digest of its content, or None or Folder
	Entry    Kind = 'e' // a path: None, Folder or Present
	Size     Kind = 'z' // a path: its size in decimal, or None
	Absent   Kind = 'a' // a folder: a list of names that it lacks
	Listing  Kind = 'l' // a folder and a pattern: the list of matching names
	Twin     Kind = 't' // a list of two paths: Present if they are one file, else None
	Alike    Kind = 'k' // a list of paths: the places in it of those that are one file or folder
	Coeval   Kind = 'o' // a list of paths: the places in it of those that have one mtime in seconds
	Newer    Kind = 'n' // a list of two paths: Present if the first has the later mtime in seconds, else None
	Modified Kind = 'm' // a path: its mtime in seconds, or None
	Physical Kind = 'r' // a path: the same with links resolved
	Program  Kind = 'p' // a name: where PATH leads, past a compiler cache's link
	Library  Kind = 'y' // a name: where LD_LIBRARY_PATH leads, or None
	Variable Kind = 'v' // a name: "=" and its value in the environment, or None
	Private  Kind = 'h' // a name: the digest of that, for it may be a secret
	Root     Kind = 'b' // the alias of a root: its location
	Call     Kind = 'c' // one of the names below: that aspect of the call
)

// The values that say what is at a path.
const (
	None    = ""
	Folder  = "folder"
	Present = "present"
)

// The names of facts of kind Call.
const (
	Arguments = "arguments"
	Compiler  = "compiler"
	Toolkit   = "toolkit"
	Prefix    = "prefix"
	Directory = "working directory"
	Place     = "place under base_dir"
	Site      = "working directory, for a module id or an include" // less the location of its base directory
	Outputs   = "outputs"
	Locale    = "locale"
	Language  = "language"
	Charset   = "character set"
	Display   = "display"
	Processor = "processor"
	Date      = "the date"
	// Fingerprint is stated by a result that this shortcut made, which then holds only where it is on.
	Fingerprint = "the setting fingerprint"
)

// Separator joins the items of a list in a Name or a Value.
const Separator = "\x00"

// A Fact is one observation.
type Fact struct {
	Kind  Kind
	Name  string
	Value string
}

// A Set is facts that hold together.
type Set []Fact

// Normal returns s in order, without repeats, and with one Absent fact for each folder.
func (s Set) Normal() Set {
	s = slices.Clone(s)
	slices.SortFunc(s, func(a, b Fact) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name), strings.Compare(a.Value, b.Value))
	})
	s = slices.Compact(s)
	var merged Set
	for len(s) > 0 {
		f, n := s[0], 1
		if f.Kind == Absent {
			names := strings.Split(f.Value, Separator)
			for ; n < len(s) && s[n].Kind == Absent && s[n].Name == f.Name; n++ {
				names = append(names, strings.Split(s[n].Value, Separator)...)
			}
			slices.Sort(names)
			f.Value = strings.Join(slices.Compact(names), Separator)
		}
		merged, s = append(merged, f), s[n:]
	}
	return merged
}

// Has reports whether s has a fact of this kind and name.
func (s Set) Has(kind Kind, name string) bool {
	return slices.ContainsFunc(s, func(f Fact) bool { return f.Kind == kind && f.Name == name })
}

// Encode returns the stored form of s.
func (s Set) Encode() []byte {
	var data []byte
	for _, f := range s {
		data = append(data, byte(f.Kind))
		data = append(binary.AppendUvarint(data, uint64(len(f.Name))), f.Name...)
		data = append(binary.AppendUvarint(data, uint64(len(f.Value))), f.Value...)
	}
	return data
}

// Digest names s by its content.
func (s Set) Digest() cache.Digest { return cache.Sum(s.Encode()) }

var errMalformed = errors.New("malformed list of facts")

// Decode reads what Encode wrote.
func Decode(data []byte) (Set, error) {
	text := string(data) // one copy, which all the facts share
	s := make(Set, 0, len(data)/64)
	for at := 0; at < len(data); {
		f := Fact{Kind: Kind(data[at])}
		at++
		for _, field := range [...]*string{&f.Name, &f.Value} {
			length, n := binary.Uvarint(data[at:])
			if n <= 0 || length > uint64(len(data)-at-n) {
				return nil, errMalformed
			}
			at += n + int(length)
			*field = text[at-int(length) : at]
		}
		s = append(s, f)
	}
	return s, nil
}

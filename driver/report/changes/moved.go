package changes

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/roots"
)

// A Move is a folder that two builds have in different places.
type Move struct{ Old, New string }

// Moves returns the folders whose places are all that two builds differ in, or nil if
// there is more. It tries them out: under one name for both places, no difference may be left.
func Moves(before, after Build) []Move {
	old, now := before.words(), after.words()
	if len(old) != len(now) || len(Between(before, after)) == 0 {
		return nil
	}
	if dirs := [2]string{before.directory(), after.directory()}; dirs[0] != "" && dirs[1] != "" {
		old, now = slices.Insert(old, 0, dirs[0]), slices.Insert(now, 0, dirs[1])
	}
	var moves []Move
	for i := range old {
		oldPaths, newPaths := pathsIn(old[i]), pathsIn(now[i])
		isDefinition := strings.HasPrefix(old[i], "-D") || i > 0 && old[i-1] == "-D"
		if len(oldPaths) != len(newPaths) || isDefinition && old[i] != now[i] { // that is part of the program
			return nil
		}
		for n := range oldPaths {
			if m := moveOf(oldPaths[n], newPaths[n]); m.Old != m.New && !slices.Contains(moves, m) {
				moves = append(moves, m)
			}
		}
	}
	var a, b []string
	for i, m := range moves {
		name := "/\x01" + strconv.Itoa(i)
		a, b = append(a, m.Old, name), append(b, m.New, name)
		if strings.HasPrefix(m.Old, "/proc/") || strings.HasPrefix(m.New, "/proc/") { // an alias
			return nil
		}
	}
	if len(Between(before.renamed(a), after.renamed(b))) > 0 {
		return nil
	}
	return moves
}

// words returns the compiler, its arguments, and the real paths of its sources.
func (b Build) words() []string {
	asked := index(b.Asked)
	words := strings.Split(asked[topic{facts.Call, facts.Compiler}]+facts.Separator+asked[topic{facts.Call, facts.Arguments}], facts.Separator)
	for _, f := range b.Asked {
		if f.Kind == facts.Physical {
			words = append(words, f.Value)
		}
	}
	return words
}

// directory returns the working directory, if the build depended on it.
func (b Build) directory() string {
	return index(slices.Concat(b.Asked, b.Discovered))[topic{facts.Call, facts.Directory}]
}

func pathsIn(word string) []string {
	var paths []string
	for start := range roots.Starts(word) {
		path := word[start:]
		paths = append(paths, path[:strings.IndexAny(path+",", `=,:"`)])
	}
	return paths
}

// moveOf drops the names in which two paths end alike.
func moveOf(old, now string) Move {
	for old != now && filepath.Base(old) == filepath.Base(now) && filepath.Dir(old) != "/" && filepath.Dir(now) != "/" {
		old, now = filepath.Dir(old), filepath.Dir(now)
	}
	return Move{old, now}
}

// renamed returns the build with folders replaced, as pairs of a path and its new name say.
func (b Build) renamed(pairs []string) Build {
	rename := func(text string) string {
		for pair := range slices.Chunk(pairs, 2) {
			text = roots.Rename(text, pair[0], pair[1])
		}
		return text
	}
	words := b.words()
	var out Build
	for _, f := range b.Asked {
		// An option file spells out the folders too, and its words are among the arguments.
		if f.Kind != facts.File || slices.Contains(words, f.Name) {
			out.Asked = append(out.Asked, facts.Fact{Kind: f.Kind, Name: rename(f.Name), Value: rename(f.Value)})
		}
	}
	for _, f := range without(b.Discovered, b.Asked) {
		out.Discovered = append(out.Discovered, facts.Fact{Kind: f.Kind, Name: rename(f.Name), Value: rename(f.Value)})
	}
	return out
}

// Setting returns the entry of base_dir for the folder: a pattern that fits both places
// if they are near each other, and else the new one.
func (m Move) Setting() string {
	old, now := strings.Split(m.Old, "/"), strings.Split(m.New, "/")
	if len(old) != len(now) || old[1] != now[1] {
		return m.New
	}
	for i := range now {
		if old[i] == now[i] {
			continue
		}
		// Two random names may start alike by chance, so only whole words are kept.
		kept := now[i]
		for kept != "" && (!strings.HasPrefix(old[i], kept) || !strings.ContainsAny(kept[len(kept)-1:], "-_.")) {
			kept = kept[:len(kept)-1]
		}
		now[i] = kept + "*"
	}
	return strings.Join(now, "/")
}

package roots

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// A base is a base directory.
type base struct {
	path, physical string
	number         int
	matched        bool // by a pattern
}

// New returns the roots for base directories, which are absolute, "." or patterns. A pattern stands for the
// folders that fit it on the way to the working directory or to a path in words. maps are the user's own.
func New(env process.Env, dirs []string, maps []places.Map, words ...string) *Roots {
	r := &Roots{env: env}
	bases := basesOf(env, dirs, words)
	// The home is the outermost around the working directory, and claims all that is in it, except
	// for what a pattern matched: such a folder changes its name while the home stays.
	var home base
	for _, b := range bases {
		if Within(env.PhysicalDir, b.physical) && (home.path == "" || !b.matched && !home.matched && b.physical != home.physical) {
			home = b
		}
	}
	isInHome := func(b base) bool { return home.path != "" && Within(b.physical, home.physical) }
	for _, b := range bases {
		if isInHome(b) && b.matched && !Within(env.PhysicalDir, b.physical) {
			r.addBase(b, words)
		}
	}
	if home.path != "" {
		r.addHome(home, words)
	}
	for _, b := range bases {
		if !isInHome(b) {
			r.addBase(b, words)
		}
	}
	r.respect(maps)
	for _, word := range words {
		r.words = append(r.words, r.Within(word))
	}
	return r
}

// basesOf returns the base directories that are there, inner ones first.
func basesOf(env process.Env, dirs, words []string) (bases []base) {
	add := func(dir string, number int, matched bool) {
		dir = env.Abs(dir)
		if physical, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsAbs(physical) {
			bases = append(bases, base{dir, physical, number, matched})
		}
	}
	var patterns []int
	for i, dir := range dirs {
		if isPattern(dir) {
			patterns = append(patterns, i)
		} else {
			add(dir, i, false)
		}
	}
	if len(patterns) > 0 {
		folders, spare := foldersIn(append([]string{env.Dir, env.PhysicalDir}, words...), bases), len(dirs)
		for _, i := range patterns {
			for n, dir := range matching(dirs[i], folders) {
				if n == 0 {
					add(dir, i, true)
				} else if spare < maxRoots {
					add(dir, spare, true)
					spare++
				}
			}
		}
	}
	slices.SortStableFunc(bases, func(a, b base) int { return cmp.Compare(len(b.physical), len(a.physical)) })
	return bases
}

func (r *Roots) addBase(b base, words []string) {
	alias := fmt.Sprint(descriptors, firstDescriptor+b.number)
	r.bases = append(r.bases, root{path: b.path, alias: alias}, root{path: b.physical, alias: alias})
	r.add(b.path, b.physical, root{alias: alias, inFile: "./"}, words)
}

// addHome makes each path in it count by the shortest way from the working directory, as it does for ccache.
func (r *Roots) addHome(home base, words []string) {
	r.bases = append(r.bases, root{path: home.path, alias: hereAlias}, root{path: home.physical, alias: hereAlias})
	for dir, up := r.env.PhysicalDir, 0; Within(dir, home.physical) && dir != "/"; dir, up = filepath.Dir(dir), up+1 {
		spelled := filepath.Join(home.path, strings.TrimPrefix(dir, home.physical))
		r.add(spelled, dir, root{alias: hereAlias + strings.Repeat(above, up), inFile: strings.Repeat("../", up)}, words)
	}
}

// add adds a root under both its spellings. The one that words use gets the plain alias.
func (r *Roots) add(path, physical string, x root, words []string) {
	isSpelled := func(path string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			word = r.ForKey(word)
			return Rename(word, path, x.alias) != word
		})
	}
	if !isSpelled(path) {
		path, physical = physical, path
	}
	x.path, x.idle = path, !isSpelled(path)
	other := root{physical, x.alias + resolved, x.idle, x.inFile}
	r.list = append(r.list, x, other)
}

// respect leaves the user's prefix maps as they are. One of a folder above a root would put the root's name into the program.
func (r *Roots) respect(maps []places.Map) {
	for i, x := range r.list {
		isAbove := func(m places.Map) bool {
			return m.Macro && len(m.Old) < len(x.path) && strings.HasPrefix(x.path, m.Old)
		}
		// Compilers would also part a map of that path at different places.
		r.list[i].idle = x.idle || slices.ContainsFunc(maps, isAbove) || strings.Contains(x.path, "=")
	}
}

// Package roots frees a compile from the location of its base directories.
//
// Each root has an alias, a path through a descriptor that is the same in every
// checkout. Keys and records name files by alias. Tools are given relative paths
// for the root that holds the working directory, and aliases for the others.
// Whatever still spells out a root is found by Leaks and tied to that location.
//
// The folders of installers are roots of a milder kind, whose alias is a name like their own: see [Installed].
package roots

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// firstDescriptor follows that of the scratch folder.
const firstDescriptor = 101

// WorkingDirectory is what tools are told that their working directory is called.
const WorkingDirectory = "/proc/self/cwd"

type root struct {
	spellings []string // as the user gave it, and with links resolved
	physical  string
	alias     string
	fd        int
	matched   bool // by a pattern
}

// Roots are the base directories of a call. With none, every method changes nothing.
type Roots struct {
	env  process.Env
	list []root // in the order in which they claim a path
	// home is the root that holds the working directory, and cwd that directory's physical path. Both may be zero.
	home root
	cwd  string
	// mapped holds the aliases that the user's own prefix maps concern.
	mapped []string
	// below holds the ways from the home down to the working directory and to each folder between, if Shorten applies.
	below []string
	// links lead to the folders of installers. With any, there is no other root.
	links []*link
}

// New returns the roots for dirs, which are absolute, "." or patterns. A pattern
// stands for the folders that fit it on the way to the working directory or to a path in words.
func New(env process.Env, dirs []string, words ...string) *Roots {
	r := &Roots{env: env}
	if len(dirs) == 0 {
		return r
	}
	var patterns []int
	for i, dir := range dirs {
		if isPattern(dir) {
			patterns = append(patterns, i)
		} else {
			r.add(dir, i, false)
		}
	}
	if len(patterns) > 0 {
		folders, spare := foldersIn(append([]string{env.Dir, env.PhysicalDir}, words...), r.list), len(dirs)
		for _, i := range patterns {
			for n, dir := range matching(dirs[i], folders) {
				if n == 0 {
					r.add(dir, i, true)
				} else if spare < maxRoots {
					r.add(dir, spare, true)
					spare++
				}
			}
		}
	}
	r.arrange(env.PhysicalDir)
	return r
}

func (r *Roots) add(dir string, number int, matched bool) {
	dir = r.env.Abs(dir)
	if physical, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsAbs(physical) && physical != "/" {
		fd := firstDescriptor + number
		r.list = append(r.list, root{slices.Compact([]string{dir, physical}), physical, fmt.Sprint("/proc/self/fd/", fd), fd, matched})
	}
}

// arrange chooses the home, and the order in which roots claim a path. The home is the
// outermost root around the working directory, and claims all that is in it, except
// for what a pattern matched: such a folder changes its name while the home stays.
func (r *Roots) arrange(cwd string) {
	slices.SortStableFunc(r.list, func(a, b root) int { return cmp.Compare(len(b.physical), len(a.physical)) })
	for _, x := range r.list {
		if within(cwd, x.physical) && (r.cwd == "" || !x.matched && !r.home.matched && x.physical != r.home.physical) {
			r.home, r.cwd = x, cwd
		}
	}
	rank := func(x root) int {
		switch {
		case x.fd == r.home.fd:
			return 1
		case x.matched && r.cwd != "" && within(x.physical, r.home.physical) && !within(cwd, x.physical):
			return 0
		}
		return 2
	}
	slices.SortStableFunc(r.list, func(a, b root) int { return cmp.Compare(rank(a), rank(b)) })
}

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// InUse reports whether there is any root.
func (r *Roots) InUse() bool { return len(r.list) > 0 }

// Moves reports whether the roots are base directories, which change the paths in outputs by more than a random name.
func (r *Roots) Moves() bool { return r.InUse() && r.links == nil }

// A Map is a prefix map: it names a folder, and what stands for it in __FILE__ and in debug records.
type Map struct{ Old, New string }

// Respect makes the user's prefix maps apply as they would without roots. They match
// absolute paths only, so a root that one of them concerns is always spelled by its alias.
func (r *Roots) Respect(maps []Map) {
	for _, x := range r.list {
		if slices.ContainsFunc(maps, func(m Map) bool {
			return r.Portable(m.Old) != m.Old && strings.HasPrefix(r.Portable(m.Old), x.alias) || x.isBelow(m.Old)
		}) {
			r.mapped = append(r.mapped, x.alias)
		}
	}
}

func (x root) isBelow(prefix string) bool {
	return prefix != "" && len(prefix) < len(x.spellings[0]) && strings.HasPrefix(x.spellings[0], prefix)
}

// Translate returns the prefix maps that do for tools what one of the user's would do without roots.
func (r *Roots) Translate(m Map) []Map {
	maps := []Map{{r.Portable(m.Old), m.New}}
	for _, x := range r.list {
		if x.isBelow(m.Old) && (r.Moves() || !strings.HasPrefix(x.alias, m.Old)) {
			maps = append(maps, Map{x.alias, m.New + x.spellings[0][len(m.Old):]})
		}
	}
	return maps
}

// Maps returns the prefix maps that hide the aliases which tools are given.
func (r *Roots) Maps() []Map {
	var maps []Map
	for _, x := range r.list {
		if x.fd != r.home.fd {
			maps = append(maps, Map{x.alias, "."})
		} else if !r.relative() {
			maps = append(maps, Map{x.alias, cmp.Or(strings.TrimSuffix(r.up(), "/"), ".")})
		}
	}
	return maps
}

// relative reports whether tools are given relative paths for the first root.
func (r *Roots) relative() bool { return r.cwd != "" && !slices.Contains(r.mapped, r.home.alias) }

// up returns the way from the working directory to the first root.
func (r *Roots) up() string {
	return strings.Repeat("../", strings.Count(strings.TrimPrefix(r.cwd, r.home.physical), "/"))
}

// Directory returns what tools are told that their working directory is called. With
// debug prefix maps, which apply to it, that is its place under its root's alias.
func (r *Roots) Directory(debugMaps []Map) string {
	if r.cwd != "" && slices.ContainsFunc(debugMaps, func(m Map) bool {
		return strings.HasPrefix(r.Portable(r.cwd), r.Portable(m.Old)) || r.home.isBelow(m.Old)
	}) {
		return r.Portable(r.cwd)
	}
	return WorkingDirectory
}

// Open makes the aliases real for this process and those that it starts, until Close.
func (r *Roots) Open(hold func(dir string, fd int) error) error {
	if !r.Moves() {
		return r.openLinks(hold)
	}
	for _, x := range r.list {
		if err := hold(x.physical, x.fd); err != nil {
			return err
		}
	}
	return nil
}

// Portable replaces each root in a word by its alias.
func (r *Roots) Portable(word string) string { return r.shortened(word, nil) }

// shortened is Portable, but after Shorten it lets name spell the folder that is some steps above the working directory.
func (r *Roots) shortened(word string, name func(up int) string) string {
	for _, x := range r.list {
		for _, spelling := range x.spellings {
			for up := 0; name != nil && x.fd == r.home.fd && up < len(r.below); up++ {
				word = Rename(word, spelling+r.below[up], name(up))
			}
			word = Rename(word, spelling, x.alias)
		}
	}
	return word
}

// ForTool is Portable, but with a relative path wherever one is the same in every checkout.
func (r *Roots) ForTool(word string) string {
	word = r.shortened(word, func(up int) string { return filepath.Clean(strings.Repeat("../", up)) })
	if !r.relative() {
		return word
	}
	// The way leads up to the root and down again, so that different files keep
	// different names: module ids are made from them.
	up := r.up()
	return replace(word, r.home.alias, func(rest string) string {
		if below := strings.TrimLeft(rest, "/"); below != rest && !endsPath(below) && !strings.HasPrefix(below, "-") {
			return up + below
		}
		return cmp.Or(strings.TrimSuffix(up, "/"), ".") + rest
	})
}

// Actual undoes Portable, for this checkout.
func (r *Roots) Actual(text string) string {
	return r.ActualEscaped(text, func(path string) string { return path })
}

// ActualEscaped is Actual for text in which paths are escaped.
func (r *Roots) ActualEscaped(text string, escape func(string) string) string {
	for _, x := range r.list {
		if alias := escape(x.alias); strings.Contains(text, alias) {
			text = strings.ReplaceAll(text, alias, escape(x.spellings[0]))
		}
	}
	return text
}

// AliasOf returns the alias of the root that an absolute path spells out.
func (r *Roots) AliasOf(path string) (alias string, ok bool) {
	for _, x := range r.list {
		if slices.ContainsFunc(x.spellings, func(spelling string) bool { return within(path, spelling) }) {
			return x.alias, true
		}
	}
	return "", false
}

// Leaks returns the aliases of the roots whose location is spelled out in content.
func (r *Roots) Leaks(content io.Reader) ([]string, error) {
	var aliases []string
	window := make([]byte, 0, 256<<10)
	for r.InUse() {
		// Each window overlaps the last by as much as a path can hold.
		window = append(window[:0], window[max(0, len(window)-unix.PathMax):]...)
		n, err := io.ReadFull(content, window[len(window):cap(window)])
		window = window[:len(window)+n]
		for _, x := range r.list {
			for _, spelling := range x.spellings {
				if !slices.Contains(aliases, x.alias) && bytes.Contains(window, []byte(spelling)) {
					aliases = append(aliases, x.alias)
				}
			}
		}
		if err == io.EOF || err == io.ErrUnexpectedEOF {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return aliases, nil
}

// LeaksOf is Leaks for a text and the content of some files.
func (r *Roots) LeaksOf(text []byte, files []string) ([]string, error) {
	if !r.InUse() {
		return nil, nil
	}
	aliases, err := r.Leaks(bytes.NewReader(text))
	for _, path := range files {
		f, errOpen := os.Open(path)
		if err = cmp.Or(err, errOpen); err != nil {
			break
		}
		more, errRead := r.Leaks(f)
		aliases, err = append(aliases, more...), cmp.Or(errRead, f.Close())
	}
	return aliases, err
}

// Rename gives a folder another name in each path of word.
func Rename(word, dir, name string) string {
	return replace(word, dir, func(rest string) string { return name + rest })
}

// replace rewrites each path in word that starts with dir. with is given the
// rest of the word, and returns what stands for dir and that rest.
func replace(word, dir string, with func(rest string) string) string {
	for end := len(word); ; {
		i := strings.LastIndex(word[:end], dir)
		if i < 0 {
			return word
		}
		if rest := word[i+len(dir):]; startsPath(word[:i]) && endsPath(rest) && !namesSibling(dir, rest) {
			word = word[:i] + with(rest)
		}
		end = i
	}
}

// separators stand between the paths and options in a word.
const separators = "=,:\"@ \n\x00"

// startsPath reports whether a path can start after before: at a separator, or
// joined to an option as in -I/path.
func startsPath(before string) bool {
	last := before[strings.LastIndexAny(before, separators)+1:]
	return last == "" || last[0] == '-' && !strings.Contains(last, "/")
}

// endsPath reports whether rest starts at the end of a folder's name.
func endsPath(rest string) bool { return rest == "" || strings.ContainsAny(rest[:1], "/=,:\"\n\x00") }

// namesSibling reports whether a separator after dir is part of a name beside it, as in "/src:2/a.h".
func namesSibling(dir, rest string) bool {
	name := rest[:strings.IndexAny(rest+"/", "/\n\x00")]
	for end := 1; end <= len(name); end++ {
		if endsPath(name[end:]) && unix.Lstat(dir+name[:end], &unix.Stat_t{}) == nil {
			return true
		}
	}
	return false
}

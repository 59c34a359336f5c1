// Package roots frees the record of a whole call from where some folders are, so that it hits elsewhere without a preprocessor.
//
// Each root has an alias, which is the same in every checkout, and by which keys and records name files. There are two kinds:
//
//   - A base directory. Tools see its true path, and a prefix map makes __FILE__ relative.
//   - A folder with a random name, of [Installed] or a [Sandbox]. Tools are given its alias.
//
// A result that depends on the true path all the same is tied to it. Package places lets its steps serve elsewhere.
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

	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/runner/process"
)

const (
	// firstDescriptor follows that of the scratch folder. An alias is spelled as a descriptor, though only an installer's is opened.
	firstDescriptor = 101
	descriptors     = "/proc/self/fd/"
	// hereAlias stands for the working directory, above for a step up from it, and resolved for the other spelling of a folder.
	hereAlias, above, resolved = descriptors + "99", "<..>", "<real>"
)

type root struct {
	path, alias string
	// idle says that the call spells no path in it. A name that starts with its alias still leads there.
	idle bool
	// inFile stands for the path and its slash in __FILE__.
	inFile string
}

// Roots are those of a call. With none, every method changes nothing.
type Roots struct {
	env  process.Env
	list []root // in the order in which they claim a path
	// bases are the base directories themselves. In list, the one that holds the working directory is cut into a root for each folder on the way there.
	bases []root
	// words are all that the call spells, with aliases for bases.
	words []string
	// given says that tools are given the aliases.
	given bool
	// links lead to the folders of installers.
	links []*link
}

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
		if within(env.PhysicalDir, b.physical) && (home.path == "" || !b.matched && !home.matched && b.physical != home.physical) {
			home = b
		}
	}
	isInHome := func(b base) bool { return home.path != "" && within(b.physical, home.physical) }
	for _, b := range bases {
		if isInHome(b) && b.matched && !within(env.PhysicalDir, b.physical) {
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
	for dir, up := r.env.PhysicalDir, 0; within(dir, home.physical) && dir != "/"; dir, up = filepath.Dir(dir), up+1 {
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

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// InUse reports whether there is any root.
func (r *Roots) InUse() bool { return len(r.list) > 0 }

// Moves reports whether the roots change more of a result than a random name.
func (r *Roots) Moves() bool { return r.InUse() && r.links == nil }

// AreGiven reports whether tools are given the aliases.
func (r *Roots) AreGiven() bool { return r.given }

// Maps returns the prefix maps that make __FILE__ relative. Of two that fit a path, the later is the longer.
func (r *Roots) Maps() (maps []places.Map) {
	for _, x := range r.list {
		if m := (places.Map{Old: r.ForTool(x.path) + "/", New: x.inFile}); r.Moves() && !x.idle && !slices.Contains(maps, m) {
			maps = append(maps, m)
		}
	}
	slices.SortStableFunc(maps, func(a, b places.Map) int { return len(a.Old) - len(b.Old) })
	return maps
}

// Translate returns the prefix maps that do for tools what one of the user's would do without roots.
func (r *Roots) Translate(m places.Map) []places.Map {
	maps := []places.Map{{Old: r.ForTool(m.Old), New: m.New}}
	for _, x := range r.list {
		if r.given && m.Old != "" && len(m.Old) < len(x.path) && strings.HasPrefix(x.path, m.Old) && !strings.HasPrefix(x.alias, m.Old) {
			maps = append(maps, places.Map{Old: x.alias, New: m.New + x.path[len(m.Old):]})
		}
	}
	return maps
}

func verbatim(path string) string { return path }

func rename(text string, roots []root, escape func(string) string) string {
	for _, x := range roots {
		if !x.idle && x.path != "/" {
			text = Rename(text, escape(x.path), x.alias)
		}
	}
	return text
}

// ForKey replaces each root in a text by its alias.
func (r *Roots) ForKey(text string) string { return rename(text, r.list, verbatim) }

// ForKeyEscaped is ForKey for text in which paths are escaped.
func (r *Roots) ForKeyEscaped(text string, escape func(string) string) string {
	return rename(text, r.list, escape)
}

// ForTool is ForKey if tools are given the aliases.
func (r *Roots) ForTool(text string) string {
	if !r.given {
		return text
	}
	return r.ForKey(text)
}

// Within is ForKey, but keeps the way from a base directory to the working directory. So different files keep different names, as ids need.
func (r *Roots) Within(text string) string { return rename(r.ForTool(text), r.bases, verbatim) }

// Locate is Within for a file's full path. Links are not resolved, since in a sandbox they lead out of it.
func (r *Roots) Locate(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.env.PhysicalDir, path)
	}
	return r.Within(path)
}

// Actual undoes ForKey, for this checkout.
func (r *Roots) Actual(text string) string { return r.ActualEscaped(text, verbatim) }

// ActualEscaped is Actual for text in which paths are escaped.
func (r *Roots) ActualEscaped(text string, escape func(string) string) string {
	if r.links == nil && !strings.Contains(text, "/proc/self/") {
		return text
	}
	for _, x := range slices.Backward(r.list) { // an alias may start one that was added after it
		alias := x.alias
		if r.given { // a tool has written it
			alias = escape(alias)
		}
		if strings.Contains(text, alias) {
			text = strings.ReplaceAll(text, alias, escape(x.path))
		}
	}
	return text
}

// AliasOf returns the alias of the root that an absolute path spells out, or "".
func (r *Roots) AliasOf(path string) string {
	if i := slices.IndexFunc(r.list, func(x root) bool { return !x.idle && within(path, x.path) }); i >= 0 {
		return r.list[i].alias
	}
	return ""
}

// Aliases returns those of all roots that the call spells.
func (r *Roots) Aliases() (aliases []string) {
	for _, x := range r.list {
		if !x.idle {
			aliases = append(aliases, x.alias)
		}
	}
	return aliases
}

// AreOnTheWay reports whether all of some aliases stand for the working directory or a folder above it.
func AreOnTheWay(aliases ...string) bool {
	return !slices.ContainsFunc(aliases, func(alias string) bool { return !strings.HasPrefix(alias, hereAlias) })
}

// Follows reports whether a path moves with its root: the call spells it, or it belongs to a tool or a toolkit that the call leads to.
func (r *Roots) Follows(path string) bool {
	isSpelled := func(path string, goesOn bool) bool {
		path = r.Within(path)
		return slices.ContainsFunc(r.words, func(word string) (found bool) {
			replace(word, path, func(rest string) string {
				found = found || goesOn || endsPath(strings.TrimPrefix(rest, "/"))
				return path + rest
			})
			return found
		})
	}
	path = strings.TrimSuffix(path, "/")
	for dir := path; r.AliasOf(dir) != ""; dir = dir[:strings.LastIndexByte(dir, '/')] {
		if isSpelled(dir+"/bin", true) || (dir == path || dir+"/include" == path) && isSpelled(dir, false) {
			return true
		}
	}
	return false
}

// Paths returns the true ones of all roots that the call spells.
func (r *Roots) Paths() (paths []string) {
	for _, x := range r.list {
		if !x.idle {
			paths = append(paths, x.path)
		}
	}
	return slices.Compact(paths)
}

// Leaks reports whether a text or some files spell out one of those, or cannot be read.
func (r *Roots) Leaks(text []byte, files ...string) bool { return Spelled(r.Paths(), text, files...) }

// Spelled reports whether a text or some files hold one of some paths, or cannot be read.
func Spelled(paths []string, text []byte, files ...string) bool {
	holds := func(data []byte) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return bytes.Contains(data, []byte(path)) })
	}
	return paths != nil && (holds(text) || slices.ContainsFunc(files, func(file string) bool { return scan(file, holds) }))
}

// scan reports whether a piece of a file is found, or the file cannot be read. Each overlaps the last by as much as a path can hold.
func scan(path string, found func([]byte) bool) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close()
	for window := make([]byte, 0, 256<<10); ; {
		window = append(window[:0], window[max(0, len(window)-unix.PathMax):]...)
		n, err := io.ReadFull(f, window[len(window):cap(window)])
		if window = window[:len(window)+n]; found(window) {
			return true
		} else if err != nil {
			return err != io.EOF && err != io.ErrUnexpectedEOF
		}
	}
}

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
	"path/filepath"
	"slices"
	"strings"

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

// Within reports whether a clean path is dir or lies below it.
func Within(path, dir string) bool {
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
	if i := slices.IndexFunc(r.list, func(x root) bool { return !x.idle && Within(path, x.path) }); i >= 0 {
		return r.list[i].alias
	}
	return ""
}

// Aliases returns those of all roots that the call spells.
func (r *Roots) Aliases() (aliases []string) {
	for i, x := range r.list {
		if !x.idle && (i == 0 || x.path != r.list[i-1].path) {
			aliases = append(aliases, x.alias)
		}
	}
	return aliases
}

// AreOnTheWay reports whether all of some aliases stand for the working directory or a folder above it.
func AreOnTheWay(aliases ...string) bool {
	return !slices.ContainsFunc(aliases, func(alias string) bool { return !strings.HasPrefix(alias, hereAlias) })
}

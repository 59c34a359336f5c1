package roots

import (
	"path/filepath"
	"strings"
)

// Working directories at one depth in a root are alike but for their names: two build folders, or those of two checkouts.

// In a key, hereAlias stands for the working directory, and above for a step up from it. Neither is ever opened.
const hereAlias, above = "/proc/self/fd/99", "<..>"

// Up returns the way from the working directory to the root that holds it, if one does.
func (r *Roots) Up() (way string, inside bool) { return r.up(), r.cwd != "" }

// Locate returns a file's full path, less the location of its root. Links are not resolved, since in a sandbox they lead out of it.
func (r *Roots) Locate(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.env.PhysicalDir, path)
	}
	return r.Portable(path)
}

// Shorten makes each path in the home take the shortest way from the working directory, for
// tools and for keys. The names of the folders on the way down to it are then left out.
func (r *Roots) Shorten() {
	for dir := r.cwd; r.relative() && dir != r.home.physical; dir = filepath.Dir(dir) {
		r.below = append(r.below, strings.TrimPrefix(dir, r.home.physical))
	}
}

// Shortens reports whether Shorten has an effect.
func (r *Roots) Shortens() bool { return r.below != nil }

// ForKey is Portable, but also leaves out the names that Shorten takes away.
func (r *Roots) ForKey(text string) string {
	return r.shortened(text, func(up int) string { return hereAlias + strings.Repeat(above, up) })
}

// KeepsName reports whether text holds one of the names that ForKey leaves out.
func (r *Roots) KeepsName(text string) bool {
	return r.Shortens() && strings.Contains(r.Portable(text), r.home.alias+r.below[len(r.below)-1])
}

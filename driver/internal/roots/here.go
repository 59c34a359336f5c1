package roots

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Build folders at one depth in a root are alike but for their names.

// hereAlias stands for the working directory in a key. It is never opened.
const hereAlias = "/proc/self/fd/99"

// Up returns the way from the working directory to the root that holds it, if one does.
func (r *Roots) Up() (way string, inside bool) { return r.up(), r.cwd != "" }

// Locate returns a file's full path, less the location of its root. Links are not resolved, since in a sandbox they lead out of it.
func (r *Roots) Locate(path string) string {
	if !filepath.IsAbs(path) {
		cwd, _ := unix.Getwd()
		path = filepath.Join(cwd, path)
	}
	return r.Portable(path)
}

// Shorten takes the name of the working directory out of the paths in it, for tools and for keys.
func (r *Roots) Shorten() {
	if r.relative() {
		r.below = strings.TrimPrefix(r.cwd, r.home.physical)
	}
}

// ForKey is Portable, but also leaves out the name that Shorten takes away.
func (r *Roots) ForKey(text string) string { return r.shortened(text, hereAlias) }

// KeepsName reports whether a word for a tool holds the name that ForKey leaves out.
func (r *Roots) KeepsName(word string) bool {
	return r.below != "" && strings.Contains(r.Portable(word), r.home.alias+r.below)
}

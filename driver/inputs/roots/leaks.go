package roots

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/inputs/places"
)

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

// Spelled reports whether a text or some files may hold one of some paths, or cannot be read.
func Spelled(paths []string, text []byte, files ...string) bool {
	holds := func(data []byte) bool {
		return places.HidesPaths(data) || slices.ContainsFunc(paths, func(path string) bool { return bytes.Contains(data, []byte(path)) })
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

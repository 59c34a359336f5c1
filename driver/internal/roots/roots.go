// Package roots frees a compile from the location of its base folders.
//
// Each root has an alias, a path through a descriptor that is the same in every
// checkout. Keys and records name files by alias. Tools are given relative paths
// for the root that holds the working directory, and aliases for the others.
// Whatever still spells out a root is found by Leaks and tied to that location.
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
}

// Roots are the base folders of a call. With none, every method changes nothing.
type Roots struct {
	list []root // in the order in which they claim a path
	// cwd is the physical working directory, if list[0] holds it.
	cwd string
}

// New returns the roots for dirs, which are absolute or ".".
func New(dirs []string) *Roots {
	r := &Roots{}
	if len(dirs) == 0 {
		return r
	}
	cwd, _ := unix.Getwd()
	for i, dir := range dirs {
		dir, err := filepath.Abs(dir)
		if err != nil {
			continue
		}
		physical, err := filepath.EvalSymlinks(dir)
		if err != nil || physical == "/" {
			continue
		}
		fd := firstDescriptor + i
		r.list = append(r.list, root{slices.Compact([]string{dir, physical}), physical, fmt.Sprint("/proc/self/fd/", fd), fd})
	}
	// The outermost root around the working directory goes first, then the innermost.
	rank := func(x root) int {
		if within(cwd, x.physical) {
			return len(x.physical)
		}
		return 1<<20 - len(x.physical)
	}
	slices.SortStableFunc(r.list, func(a, b root) int { return cmp.Compare(rank(a), rank(b)) })
	if r.InUse() && within(cwd, r.list[0].physical) {
		r.cwd = cwd
	}
	return r
}

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// InUse reports whether there is any root.
func (r *Roots) InUse() bool { return len(r.list) > 0 }

// Aliases returns the aliases that tools are given.
func (r *Roots) Aliases() []string {
	var aliases []string
	for i, x := range r.list {
		if i > 0 || r.cwd == "" {
			aliases = append(aliases, x.alias)
		}
	}
	return aliases
}

// Open makes the aliases real for this process and those that it starts.
func (r *Roots) Open(hold func(dir string, fd int) error) error {
	for _, x := range r.list {
		if err := hold(x.physical, x.fd); err != nil {
			return err
		}
	}
	return nil
}

// Portable replaces each root in a word by its alias.
func (r *Roots) Portable(word string) string {
	for _, x := range r.list {
		for _, spelling := range x.spellings {
			word = replace(word, spelling, func(rest string) string { return x.alias + rest })
		}
	}
	return word
}

// ForTool is Portable, but with a relative path wherever one is the same in every checkout.
func (r *Roots) ForTool(word string) string {
	word = r.Portable(word)
	if r.cwd == "" {
		return word
	}
	// The way leads up to the root and down again, so that different files keep
	// different names: module ids are made from them.
	up := strings.Repeat("../", strings.Count(strings.TrimPrefix(r.cwd, r.list[0].physical), "/"))
	return replace(word, r.list[0].alias, func(rest string) string {
		if below := strings.TrimLeft(rest, "/"); below != rest && !endsPath(below) && !strings.HasPrefix(below, "-") {
			return up + below
		}
		return cmp.Or(strings.TrimSuffix(up, "/"), ".") + rest
	})
}

// Actual undoes Portable, for this checkout.
func (r *Roots) Actual(text string) string {
	return r.actual(text, func(path string) string { return path })
}

func (r *Roots) actual(text string, escape func(string) string) string {
	for _, x := range r.list {
		if strings.Contains(text, x.alias) {
			text = strings.ReplaceAll(text, x.alias, escape(x.spellings[0]))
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

// FileLeaks is Leaks for the content of a file.
func (r *Roots) FileLeaks(path string) ([]string, error) {
	if !r.InUse() {
		return nil, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return r.Leaks(f)
}

// replace rewrites each path in word that starts with dir. with is given the
// rest of the word, and returns what stands for dir and that rest.
func replace(word, dir string, with func(rest string) string) string {
	for end := len(word); ; {
		i := strings.LastIndex(word[:end], dir)
		if i < 0 {
			return word
		}
		if rest := word[i+len(dir):]; startsPath(word[:i]) && endsPath(rest) {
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

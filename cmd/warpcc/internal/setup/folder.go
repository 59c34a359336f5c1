// Package setup makes the files with which build systems use warpcc.
//
// Its rules:
//   - What to write is worked out as data first, and Write alone changes the disk.
//   - Nothing is replaced or removed unless it is still as Write left it.
//   - A path is quoted for the language of the file that it goes into, or refused.
package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/settings"
)

// A Machine is what generated files have to know of their surroundings.
type Machine struct {
	Warpcc   string // absolute
	Settings *settings.Settings
}

// A Folder is what setup wants to have below one path.
type Folder struct {
	dir     string
	entries map[string]entry // by relative path
}

// An entry is a link, or else a file of text.
type entry struct{ target, text string }

func newFolder(dir string) Folder { return Folder{dir, map[string]entry{}} }

func (f Folder) link(name, target string) { f.entries[name] = entry{target: target} }

func (f Folder) file(name, text string) { f.entries[name] = entry{text: text} }

// Names lists the folder's entries.
func (f Folder) Names() []string { return slices.Sorted(maps.Keys(f.entries)) }

// receiptName is the file in which a folder notes the mark of each entry that Write made.
const receiptName = ".warpcc-setup"

// mark tells one state of a path from every other.
func (e entry) mark() string {
	if e.target != "" {
		return "link " + cache.Sum([]byte(e.target)).String()
	}
	return "file " + cache.Sum([]byte(e.text)).String()
}

// markOf returns the mark of what is at path, or "" if nothing is.
func markOf(path string) string {
	const longestText = 1 << 20
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	if target, err := os.Readlink(path); err == nil {
		return entry{target: target}.mark()
	}
	if err == nil && info.Mode().IsRegular() && info.Size() <= longestText {
		if text, err := os.ReadFile(path); err == nil {
			return entry{text: string(text)}.mark()
		}
	}
	return "something else"
}

// Write makes the folders. If any entry is in the way, it changes nothing.
func Write(folders ...Folder) error {
	receipts := make([]map[string]string, len(folders))
	for i, f := range folders {
		var err error
		if receipts[i], err = f.receipt(); err != nil {
			return err
		}
		for _, name := range f.Names() {
			path := filepath.Join(f.dir, name)
			if mark := markOf(path); mark != "" && mark != receipts[i][name] && mark != f.entries[name].mark() {
				return inTheWay(path)
			}
		}
	}
	for i, f := range folders {
		if err := f.write(receipts[i]); err != nil {
			return err
		}
	}
	return nil
}

func inTheWay(path string) error {
	return fmt.Errorf("%s is not as warpcc setup wrote it, so nothing was changed: move it away, or choose another folder", path)
}

func (f Folder) receipt() (map[string]string, error) {
	path := filepath.Join(f.dir, receiptName)
	var marks map[string]string
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case json.Unmarshal(data, &marks) != nil:
		return nil, inTheWay(path)
	}
	return marks, nil
}

func (f Folder) write(receipt map[string]string) error {
	// What an earlier run left goes first, unless it is wanted as it is.
	for name, mark := range receipt {
		path := filepath.Join(f.dir, name)
		if wanted, ok := f.entries[name]; filepath.IsLocal(name) && markOf(path) == mark && (!ok || wanted.mark() != mark) {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	marks := map[string]string{}
	for name, e := range f.entries {
		marks[name] = e.mark()
		if path := filepath.Join(f.dir, name); markOf(path) == "" {
			if err := e.create(path); err != nil {
				return err
			}
		}
	}
	data, err := json.MarshalIndent(marks, "", "  ")
	if err != nil {
		return err
	}
	return entry{text: string(data) + "\n"}.create(filepath.Join(f.dir, receiptName))
}

func (e entry) create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if e.target != "" {
		return os.Symlink(e.target, path)
	}
	return cache.WriteFile(path, 0o666, func(w io.Writer) error {
		_, err := io.WriteString(w, e.text)
		return err
	})
}

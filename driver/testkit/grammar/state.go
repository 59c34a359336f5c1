package grammar

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A State is a project between two edits.
type State struct {
	Constructs []string // their names
	Checkout   string   // the folder that it lies in, below some other
	Files      map[string]File
	Env        []string
	Argv       []string
	Precompile []string // makes the precompiled header, if there is one

	edited  map[string]int
	choices []choice
}

// Top stands in a command for the full path of the checkout.
const Top = "%"

// In returns the words of a command for a checkout in a folder.
func In(dir string, words []string) []string {
	words = slices.Clone(words)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], Top, dir)
	}
	return words
}

// A File is a source or another input.
type File struct {
	Text  string
	Time  string // its mtime, or "now" for that of the write
	Inode string // a label; with another, the file is replaced and not overwritten
}

// Write turns a folder that holds the state old into one that holds s, and touches no file that is the same in both.
func (s *State) Write(dir string, old *State) (err error) {
	for name := range old.Files {
		if _, stays := s.Files[name]; !stays {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	for name, f := range s.Files {
		if f != old.Files[name] {
			err = errors.Join(err, f.write(filepath.Join(dir, name), old.Files[name]))
		}
	}
	return err
}

func (f File) write(path string, old File) error {
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if f.Inode != old.Inode {
		err = errors.Join(err, os.WriteFile(path+"~", []byte(f.Text), 0o777), os.Rename(path+"~", path))
	} else if f.Text != old.Text {
		err = errors.Join(err, os.WriteFile(path, []byte(f.Text), 0o777))
	}
	mtime, notFixed := time.Parse(time.DateTime, f.Time)
	if notFixed != nil {
		mtime = time.Now()
	}
	return errors.Join(err, os.Chtimes(path, time.Time{}, mtime))
}

// SamePrecompiled reports whether the precompiled header of other is up to date for s.
func (s *State) SamePrecompiled(other *State) bool {
	return s.Checkout == other.Checkout && slices.Equal(s.Precompile, other.Precompile) && s.Files[precompiledHeader] == other.Files[precompiledHeader]
}

// Command returns the compile with its variables.
func (s *State) Command() string {
	return "cd " + s.Checkout + "; " + strings.Join(slices.Concat(s.Env, s.Argv), " ")
}

// String returns the commands and the files as a txtar archive.
func (s *State) String() string {
	var out strings.Builder
	fmt.Fprintln(&out, strings.TrimSpace(strings.Join(s.Precompile, " ")+"\n"+s.Command()))
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		fmt.Fprintf(&out, "-- %s --\n%s", name, s.Files[name].Text)
	}
	return out.String()
}

package process

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/flags"
)

// An Env is what a process inherits: its variables and its working directory. The stages
// of a compile are given one, and none changes those of this process.
type Env struct {
	Vars []string // NAME=value; of two with one name, the later counts
	// Dir is the working directory as the shell spells it, and PhysicalDir the same with links resolved.
	// Both are empty if it has been removed.
	Dir, PhysicalDir string
}

// Current returns the environment of this process.
func Current() Env {
	dir, _ := os.Getwd()
	physical, _ := unix.Getwd()
	return Env{os.Environ(), dir, physical}
}

// Lookup returns a variable's value, and whether it is set.
func (e Env) Lookup(name string) (string, bool) {
	for _, pair := range slices.Backward(e.Vars) {
		if sets(pair, name) {
			return pair[len(name)+1:], true
		}
	}
	return "", false
}

func sets(pair, name string) bool {
	return len(pair) > len(name) && pair[len(name)] == '=' && pair[:len(name)] == name
}

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// List returns the entries of a variable such as PATH.
func (e Env) List(name string) []string { return filepath.SplitList(e.Get(name)) }

// Names returns, in order, those of the variables whose NAME=value starts with one of prefixes.
func (e Env) Names(prefixes ...string) (names []string) {
	for _, pair := range e.Vars {
		if flags.HasAnyPrefix(pair, prefixes) {
			name, _, _ := strings.Cut(pair, "=")
			names = append(names, name)
		}
	}
	return names
}

// With returns a copy with changes: NAME=value, or NAME to unset it.
func (e Env) With(changes ...string) Env {
	e.Vars = slices.Clone(e.Vars)
	for _, change := range changes {
		name, _, isSet := strings.Cut(change, "=")
		switch i := slices.IndexFunc(e.Vars, func(pair string) bool { return sets(pair, name) }); {
		case isSet && i >= 0:
			e.Vars[i] = change
		case isSet:
			e.Vars = append(e.Vars, change)
		case i >= 0:
			e.Vars = slices.Delete(e.Vars, i, i+1)
		}
	}
	return e
}

// Abs is [filepath.Abs].
func (e Env) Abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(e.Dir, path)
}

// TempDir is [os.TempDir].
func (e Env) TempDir() string { return cmp.Or(e.Get("TMPDIR"), "/tmp") }

// LookPath is [exec.LookPath]. Like a shell, it follows a relative entry of PATH.
func (e Env) LookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		return exec.LookPath(name)
	}
	for _, dir := range e.List("PATH") {
		if _, err := exec.LookPath(cmp.Or(dir, ".") + "/" + name); err == nil {
			return filepath.Join(dir, name), nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

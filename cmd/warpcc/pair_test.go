package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/grammar"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

// A pair runs the bare compiler and warpcc in turn in one folder. Between runs, the outputs of each lie on a shelf of its own.
type pair struct {
	site
	bare, ours string // the shelves
	exact      bool   // files must have the same bytes
	unlike     bool   // the shelves hold files that the compiler does not repeat
}

func newPair(t *testing.T, s *site, exact bool) *pair {
	p := &pair{site: *s, bare: t.TempDir(), ours: t.TempDir(), exact: exact}
	p.t, p.dir = t, t.TempDir()
	return p
}

// An outcome is all that a compile did.
type outcome struct {
	status         int
	stdout, stderr bytes.Buffer
	shelf          string
	files          []string
}

func (p *pair) precompile(state *grammar.State) {
	cmd := p.command(grammar.In(p.dir, state.Precompile)...)
	cmd.Env = slices.Concat(cmd.Env, state.Env)
	_ = cmd.Run() // after a failure, both compiles meet the same header
	p.move(p.dir, p.t.TempDir(), state)
}

// compare compiles a state twice, after a clean or over the last outputs.
func (p *pair) compare(state *grammar.State, clean bool) (compiles bool, differences []string) {
	if clean || p.unlike {
		for _, shelf := range []string{p.bare, p.ours} {
			require.NoError(p.t, errors.Join(os.RemoveAll(shelf), os.Mkdir(shelf, 0o777)))
		}
	}
	want, got := p.compile(state, state.Argv, p.bare), p.compile(state, p.wrapped(state.Argv...), p.ours)
	found := p.differences(got, want)
	if p.unlike = len(found) > 0; p.unlike {
		// Dumps hold addresses, for example. Such a file must still be there.
		again := p.compile(state, state.Argv, p.t.TempDir())
		for what := range p.differences(again, want) {
			if slices.Contains(again.files, what) {
				delete(found, what)
			}
		}
	}
	for _, what := range slices.Sorted(maps.Keys(found)) {
		how := strings.TrimPrefix(found[what].Error(), filepath.Join(p.ours, what)+" differs from "+filepath.Join(p.bare, what)+": ")
		differences = append(differences, fmt.Sprintf("%s: %.400s", what, how))
	}
	return want.status == 0, differences
}

func (p *pair) compile(state *grammar.State, argv []string, shelf string) *outcome {
	o, cmd := &outcome{shelf: shelf}, p.command(grammar.In(p.dir, argv)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = slices.Concat(cmd.Env, state.Env), &o.stdout, &o.stderr
	p.move(shelf, p.dir, state)
	err := cmd.Run()
	require.NotNil(p.t, cmd.ProcessState, "%v", err)
	o.status, o.files = cmd.ProcessState.ExitCode(), p.move(p.dir, shelf, state)
	return o
}

// move moves the outputs from one folder to another, and returns their names. Only inputs lie in folders below.
func (p *pair) move(from, to string, state *grammar.State) (names []string) {
	entries, err := os.ReadDir(from)
	require.NoError(p.t, err)
	for _, entry := range entries {
		if _, input := state.Files[entry.Name()]; !input && !entry.IsDir() {
			names = append(names, entry.Name())
			require.NoError(p.t, os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
		}
	}
	return names
}

// differences says how each thing differs that does.
func (p *pair) differences(got, want *outcome) map[string]error {
	found := map[string]error{
		"(stdout)": compare.Diagnostics(got.stdout.Bytes(), want.stdout.Bytes()),
		"(stderr)": compare.Diagnostics(got.stderr.Bytes(), want.stderr.Bytes()),
	}
	if got.status != want.status {
		found["(exit status)"] = fmt.Errorf("%d, bare %d", got.status, want.status)
	}
	if !slices.Equal(got.files, want.files) {
		found["(files)"] = fmt.Errorf("%s, bare %s", got.files, want.files)
	}
	for _, name := range want.files {
		if slices.Contains(got.files, name) {
			found[name] = p.sameFile(filepath.Join(got.shelf, name), filepath.Join(want.shelf, name))
		}
	}
	maps.DeleteFunc(found, func(_ string, err error) bool { return err == nil })
	return found
}

func (p *pair) sameFile(got, want string) error {
	a, errGot := os.ReadFile(got)
	b, errWant := os.ReadFile(want)
	require.NoError(p.t, errors.Join(errGot, errWant))
	if bytes.Equal(a, b) {
		return nil
	}
	if err := compare.Files(got, want); err != nil || !p.exact || bytes.Contains(b, []byte("debug_line")) { // whose strings gcc orders by their hashes
		return err
	}
	return errors.New("the same result in other bytes")
}

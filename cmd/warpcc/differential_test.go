package main

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/grammar"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// editsPerProject is small, since a new mix of constructs finds more than further edits of an old one.
const editsPerProject = 24

// editCount returns the number that a variable gives, or else the size of the sweep.
func editCount(t *testing.T, variable string, sample, full int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(sweepSize(sample, full))))
	require.NoError(t, err, variable)
	return n
}

func TestRandomEditsGiveTheBareResult(t *testing.T) {
	t.Parallel()
	plain := editCount(t, "WARPCC_TEST_PLAIN_EDITS", 600, 2500)
	nvcc := editCount(t, "WARPCC_TEST_NVCC_EDITS", 72, 300)
	clang := editCount(t, "WARPCC_TEST_CLANG_GPU_EDITS", 30, 140)
	var found findings
	t.Cleanup(func() { found.summarize(t) })
	for _, share := range []struct {
		compiler       string
		edits, percent int
	}{
		{"nvcc12", nvcc, 50}, {"nvcc13", nvcc, 50},
		{"gcc", plain, 45}, {"gcc16", plain, 25}, {"host19", plain, 17}, {"host22", plain, 13},
		{"clang19", clang, 35}, {"clang22", clang, 30}, {"hip", clang, 35},
	} {
		if edits := (share.edits*share.percent + 99) / 100; edits > 0 {
			t.Run(share.compiler, func(t *testing.T) {
				t.Parallel()
				e := newEditor(t, share.compiler, os.Getenv("WARPCC_TEST_CONSTRUCT"))
				e.warpcc = cmp.Or(os.Getenv("WARPCC_TEST_BINARY"), e.warpcc)
				e.sweep(t, edits, &found)
			})
		}
	}
}

// A grammar can grow blind without any test failing, so it must go on finding what an earlier release got wrong.
func TestRandomEditsFindTheFaultsOfAnEarlierRelease(t *testing.T) {
	t.Parallel()
	faults := []struct{ compiler, construct string }{
		{"gcc", "specs"}, {"gcc", "other assembler"}, {"gcc", "omp target"}, {"gcc", "equal headers"}, {"gcc", "indentation"},
		{"host19", "#line"}, {"host19", "pack"}, {"host19", "omp target"}, {"host19", "unnamed type"}, {"host19", "precompiled condition"},
		{"nvcc13", "position in a constructor"},
	}
	for _, fault := range faults[:sweepSize(1, len(faults))] {
		t.Run(fault.compiler+" "+fault.construct, func(t *testing.T) {
			t.Parallel()
			e, random := newEditor(t, fault.compiler, fault.construct), seededBy(t.Name())
			e.warpcc = toolbox.Path(releases["15da164"], "warpcc")
			for e.edits < 400 {
				if d := e.editProject(t, random, editsPerProject); d != nil {
					t.Logf("after %d edits, %s", e.edits, d.report)
					return
				}
			}
			t.Error("no difference was found")
		})
	}
}

// An editor edits projects of one compiler, which share a cache.
type editor struct {
	*site
	compiler       grammar.Compiler
	focus          string
	edits, failing int // so far
}

func newEditor(t *testing.T, compiler, focus string) *editor {
	c, e := compilerNamed(t, compiler), &editor{site: newSite(t), focus: focus}
	switch {
	case !slices.Contains(c.Traits, "host"):
		e.compiler = grammar.Compiler{
			Traits: append(c.Traits, "gpu"), Lean: lean(c), Full: append([]string{c.Program}, c.Flags...), Archs: c.Archs, Prelude: prelude,
		}
	case strings.HasSuffix(c.Program, "gcc"):
		e.compiler = grammar.Compiler{Traits: []string{"host", "gcc"}, Lean: []string{c.Program}}
	default:
		e.compiler = grammar.Compiler{Traits: []string{"host", "clang"}, Lean: []string{c.Program}}
	}
	return e
}

func (e *editor) isPlain() bool { return slices.Contains(e.compiler.Traits, "host") }

// sweep makes each project a subtest with a seed of its own, so that it can be run alone.
func (e *editor) sweep(t *testing.T, edits int, found *findings) {
	start := time.Now()
	for n := 0; n < edits && e.edits < edits; n++ {
		t.Run(strconv.Itoa(n), func(t *testing.T) {
			d := e.editProject(t, seeded(t), min(editsPerProject, edits-e.edits))
			if d == nil {
				return
			}
			t.Errorf("seed %q, %s", os.Getenv("WARPCC_TEST_SEED"), d.report)
			found.add(d.kind, strings.SplitN(t.Name(), "/", 2)[1])
			for i, text := range d.history {
				require.NoError(t, os.WriteFile(filepath.Join(t.ArtifactDir(), fmt.Sprintf("%02d.txtar", i+1)), []byte(text), 0o666))
			}
		})
	}
	st := e.stats()
	counts := st.calls
	if e.isPlain() {
		counts = st.Host
	}
	t.Logf("%s: %d edits in %s, of which %d do not compile: %+v", path.Base(t.Name()), e.edits, time.Since(start).Round(time.Second), e.failing, counts)
	assert.Zero(t, counts.Passthrough["fault"], "warpcc gave up for a fault of its own")
	if e.edits >= 4*editsPerProject && e.focus == "" { // a single construct may well allow no shortcut
		assert.Less(t, e.failing, e.edits/3, "too few states compile")
		assert.Greater(t, int(counts.Hits), e.edits/20, "too few hits")
		assert.Greater(t, int(counts.Partial), e.edits/20, "too few edits take a shortcut")
	}
	e.assertWhole()
}

// A difference is a step at which warpcc's result is not the bare compiler's.
type difference struct {
	kind    grammar.Kind
	report  string
	history []string // the states up to it
}

// editProject edits a new project. It stops at a difference, since a stale result would spoil the later steps too.
func (e *editor) editProject(t *testing.T, random *rand.Rand, edits int) *difference {
	project, pair := grammar.New(e.compiler, e.focus, random), newPair(t, e.site, e.isPlain())
	top, written, precompiled, compiled := pair.dir, map[string]*grammar.State{}, &grammar.State{}, false
	settles := random.IntN(20) == 0
	var history, differences []string
	for step := 1; step <= edits; step++ {
		state, edit := project.Next(compiled)
		pair.dir = filepath.Join(top, state.Checkout)
		require.NoError(t, state.Write(pair.dir, cmp.Or(written[state.Checkout], &grammar.State{})))
		written[state.Checkout] = state
		// Now and then the precompiled header is left out of date.
		if forget := random.IntN(6) == 0; state.Precompile != nil && (!compiled || !forget && !state.SamePrecompiled(precompiled)) {
			pair.precompile(state)
			precompiled = state
		}
		if settles && step == 2 {
			time.Sleep(2 * time.Second) // only then are files remembered by stat
		}
		history = append(history, fmt.Sprintf("# %s\n%s", edit, state))
		compiled, differences = pair.compare(state, random.IntN(2) == 0)
		if e.edits++; !compiled {
			e.failing++
		}
		if len(differences) > 0 {
			return &difference{edit.Kind, fmt.Sprintf("step %d, with %s\n%s\n%s\n%s", step, strings.Join(state.Constructs, ", "),
				edit, state.Command(), strings.Join(differences[:min(len(differences), 3)], "\n")), history}
		}
	}
	return nil
}

// findings holds the projects that showed a difference, by the kind of their last edit.
type findings struct {
	sync.Mutex
	projects map[grammar.Kind][]string
}

func (f *findings) add(kind grammar.Kind, project string) {
	f.Lock()
	defer f.Unlock()
	if f.projects == nil {
		f.projects = map[grammar.Kind][]string{}
	}
	f.projects[kind] = append(f.projects[kind], project)
}

func (f *findings) summarize(t *testing.T) {
	for _, kind := range slices.Sorted(maps.Keys(f.projects)) {
		t.Logf("%d differences after %q: %s", len(f.projects[kind]), kind, strings.Join(f.projects[kind], " "))
	}
}

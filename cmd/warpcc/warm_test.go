package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

// editable lists the places of a project that is being edited, from the top of its text down.
// In each, an edit chooses one of the lines, with a new number for §. The first line is harmless.
var editable = []struct {
	file   string
	weight int
	lines  []string
}{
	{"first.h", 1, []string{"enum { first = § };", "enum { first = § }; inline void idle() { int unused§; }"}},
	{"library.h", 1, []string{
		"template <class T> __host__ __device__ T scaled(T t) { return t * §; }",
		"template <class T> __host__ __device__ T scaled(T t) { T never; return t + §; }",
		"template <class T> __host__ __device__ T scaled(T t) { return t - §; }\n#pragma pack(2)",
		"namespace { __device__ int hidden = §; } template <class T> __host__ __device__ T scaled(T t) { return t; }",
	}},
	{"library.h", 0, []string{"template <class T> struct part { typename T::type x; };\n" + strings.Repeat("struct padding;\n", 600)}},
	{"last.h", 3, []string{
		"struct pair { char c; int i = §; };", "struct pair { char c; long i = §; }; static int unused§;",
		"struct pair { char c; int i; }; [[deprecated]] inline int old() { return §; }", mistake + "struct pair { char c; int i = § };",
	}},
	{"a.cu", 0, []string{"#include \"first.h\"\n" + prelude + "#include \"library.h\"\n#include \"last.h\""}},
	{"a.cu", 2, []string{"", "// remark §", "\n\n", "__device__ int variable = §;", "__managed__ int managed = §;"}},
	{"a.cu", 8, []string{
		"int host(int x) { return scaled(x) + § + sizeof(pair); }",
		"float host(float x) { struct own { char c; int i; }; return scaled(x) * § + sizeof(own) + rsqrtf(x); }",
		"int host(int x) { static pair p; return [&](auto y) { return p.i + y + first + §; }(x); }",
		"static int host(int x) { return x + §; }",
		"int host(int x) { int spare; return x + §; }",
		"int host(int x) { return x + §; }\n#pragma message \"§\"",
		mistake + "int host(int x) { return x + missing§; }",
		mistake + "part<char[§]> host;",
	}},
	{"a.cu", 6, []string{
		"__global__ void k(int* p) { *p = scaled(p[1]) + § + __LINE__; }",
		"__global__ void k(float* p) { *p = scaled(p[1]) * § + sizeof(pair) + first; }",
		"template <int n> __global__ void k(int* p) { *p = n; } template __global__ void k<§>(int*);",
		"static __global__ void k(int* p) { *p = §; }",
		"__global__ void k(int* p) { p == 0; *p = §; }",
		mistake + "__global__ void k(int* p) { *p = §\n#ifdef __CUDA_ARCH__\n+ onlyOnTheDevice\n#endif\n; }",
	}},
}

// mistake starts a line that does not compile, which the next edit takes back.
const mistake = "/* mistake */ "

func TestRandomEditsGiveTheBareResultWhenWarm(t *testing.T) {
	t.Parallel()
	steps := editCount(t, "WARPCC_TEST_STEPS", 12, 1000)
	for _, name := range []string{"nvcc12", "nvcc13"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, random, c := newWarmSite(t), seeded(t), compilerNamed(t, name)
			modes := [][]string{{"-O2"}, {"-g", "-Xcompiler=-Wall"}, {"-G"}, {"-lineinfo", "-O3", c.Archs[1]}, {"-rdc=true", "-g", "-O1"}}
			const stay = 50 // edits before the command changes
			chosen, failures := make([]string, len(editable)), 0
			for step := range steps / 2 {
				for i, place := range editable {
					if step == 0 || strings.HasPrefix(chosen[i], mistake) {
						chosen[i] = numbered(place.lines[0], random)
					}
				}
				if step > 0 {
					i := pickPlace(random)
					chosen[i] = numbered(editable[i].lines[random.IntN(len(editable[i].lines))*min(1, random.IntN(3))], random)
				}
				files := map[string]string{}
				for i, place := range editable {
					files[place.file] += chosen[i] + "\n"
				}
				for name, text := range files {
					s.write(name, text)
				}
				argv := slices.Concat(lean(c), c.Archs[:1], modes[step/stay%len(modes)], []string{"-MD", "-MF", "a.d", "-c", "a.cu", "-o", "a.o"})
				if !s.likeBare(argv, fmt.Sprintf("step %d: %q", step, chosen[3:])) {
					failures++
				}
			}
			st := s.stats()
			t.Logf("%d edits, of which %d do not compile; %d steps resumed; last trouble: %q", steps/2, failures, st.Warm.Resumed, st.Warm.Trouble)
			assert.Greater(t, int(st.Warm.Resumed), steps/12)
		})
	}
}

func numbered(line string, random *rand.Rand) string {
	return strings.ReplaceAll(line, "§", strconv.Itoa(1+random.IntN(1<<random.IntN(20))))
}

func pickPlace(random *rand.Rand) int {
	var lots []int
	for i, place := range editable {
		lots = append(lots, slices.Repeat([]int{i}, place.weight)...)
	}
	return lots[random.IntN(len(lots))]
}

func newWarmSite(t *testing.T) *site {
	s := newSite(t, "WARPCC_WARM=2G", "WARPCC_TEST_HURRY=1")
	t.Cleanup(func() { assert.NoError(t, warm.Stop(s.cache)) })
	return s
}

// likeBare compiles a.cu with and without warpcc, waits for any header, and reports whether the source compiles.
func (s *site) likeBare(argv []string, what string) bool {
	outputs := []string{"a.o", "a.d"}
	bare, ours := s.command(argv...), s.command(s.wrapped(argv...)...)
	want, err := bare.CombinedOutput()
	compiles := err == nil
	for _, name := range outputs {
		_ = os.Rename(s.path(name), s.path("bare-"+name))
	}
	got, _ := ours.CombinedOutput()
	err = compare.Diagnostics(got, want)
	for _, name := range outputs {
		if compiles {
			err = cmp.Or(err, compare.Files(s.path(name), s.path("bare-"+name)))
		}
	}
	assert.NoError(s.t, err, what)
	assert.Equal(s.t, bare.ProcessState.ExitCode(), ours.ProcessState.ExitCode(), what)
	require.Eventually(s.t, func() bool {
		jobs, _ := filepath.Glob(s.cache + "/warm-*/building/*")
		return len(jobs) == 0
	}, patience, 10*time.Millisecond)
	return compiles
}

func TestEditedPlainSourceGetsAPrecompiledHeader(t *testing.T) {
	t.Parallel()
	const library = "#pragma once\n#include <utility>\n#define FACTOR 3\ntemplate <class T> T scaled(T t) { return t * 2; }\n"
	for name, c := range map[string]struct {
		more    string // in the second header
		flags   []string
		trouble string
	}{
		"debug":     {flags: []string{"-g", "-O2", "-Wall", "-MMD"}},
		"plain":     {flags: []string{"-MD", "-MP"}},
		"no guard":  {more: "#ifdef FLIP\n#undef FLIP\n#else\n#define FLIP\n#endif\n", flags: []string{"-MD"}, trouble: "include guard"},
		"pack":      {more: "#pragma once\n#pragma pack(1)\n", flags: []string{"-MD"}, trouble: "#pragma pack(1)"},
		"base file": {more: "#pragma once\ninline auto name() { return __BASE_FILE__; }\n", flags: []string{"-MD"}, trouble: "__BASE_FILE__"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newWarmSite(t)
			s.write("include/library.h", library)
			s.write("beside.h", c.more)
			argv := slices.Concat([]string{"g++", "-Iinclude", "-c", s.path("a.cpp"), "-o", "a.o", "-MF", "a.d"}, c.flags)
			edits := 0
			resumes := func(more string) bool {
				edits++
				s.write("a.cpp", fmt.Sprintf("/* A\n * title. */\n#include <library.h> // why\n\n#include \"beside.h\"\nint f(int x) { %s return scaled(x) * FACTOR + %d; }\n", more, edits))
				before := s.stats().Warm.Resumed
				s.likeBare(argv, more)
				return s.stats().Warm.Resumed > before
			}
			assert.False(t, resumes(""))
			assert.False(t, resumes(""))
			if c.trouble != "" {
				assert.Contains(t, s.stats().Warm.Trouble, c.trouble)
				assert.False(t, resumes(""))
				return
			}
			assert.True(t, resumes("x = scaled(1.5 * x);"), s.stats().Warm.Trouble)
			assert.False(t, resumes("x / 0;"), "a warning")
			assert.False(t, resumes("missing;"), "an error")
			s.write("include/library.h", strings.Replace(library, "FACTOR 3", "FACTOR 4", 1))
			assert.False(t, resumes(""), "a macro, which the preprocessed prefix does not show")
			assert.True(t, resumes(""))
		})
	}
}

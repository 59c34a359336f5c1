package main

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/compare"
	"github.com/warpcc/warpcc/testdata/toolbox"
)

// A knob is one thing that an edit can change.
type knob int

const (
	kernelBody knob = iota
	deviceVariable
	sharedFunction
	hostBody
	commonHeader
	hostHeader // read by the host pass alone
	archHeader // read by the pass of one architecture alone
	shadow     // a header that comes earlier on the search path
	optional   // a header that __has_include asks for
	linesAbove
	linesBetween
	diagnostic
	remark  // a comment on the line of the diagnostic
	spacing // within a line
	unusedMacro
	macro
	optimization
	mode
	architectures
	knobs
)

// A project is the state of the sources and the command, as a digit for each knob.
type project [knobs]int

// files returns the text of each file, which is empty for one that is absent.
func (p project) files() map[string]string {
	define := func(name string, k knob) string { return fmt.Sprintf("#define %s %d\n", name, p[k]) }
	ifOdd := func(k knob, text string) string { return strings.Repeat(text, p[k]%2) }
	return map[string]string{
		"late/common.h":  define("COMMON", commonHeader) + define("NEVER_USED", unusedMacro),
		"early/common.h": ifOdd(shadow, define("COMMON 10 +", shadow)),
		"late/maybe.h":   ifOdd(optional, define("MAYBE", optional)),
		"host.h":         define("SIDE", hostHeader),
		"arch.h":         define("SIDE", archHeader),
		"a.cu": "#if defined(__CUDACC__) || defined(__CUDA__) || defined(__HIP__)\n" + prelude + "\n#endif\n" + strings.Repeat("\n", p[linesAbove]) + fmt.Sprintf(`#include <common.h>
#if __has_include(<maybe.h>)
#include <maybe.h>
#else
#define MAYBE 20
#endif
#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
#include "host.h"
#elif __CUDA_ARCH__ == 900 || defined(__gfx1030__)
#include "arch.h"
#else
#define SIDE 30
#endif
__device__ int variable = %d;
__host__ __device__ inline int both(int x) { return x * %d + SIDE; }
int host(int x) { return both(x) + %d + COMMON + MACRO; }
%s__global__ void k(int* p) { %s p[0] = both(p[1]) + %d + variable; p[2] = COMMON; p[3] = MAYBE + MACRO; p[4] =%s __LINE__; } // remark %d
`, p[deviceVariable], p[sharedFunction], p[hostBody], strings.Repeat("// a remark\n", p[linesBetween]), ifOdd(diagnostic, "p == 0;"), p[kernelBody],
			strings.Repeat(" ", p[spacing]), p[remark]),
	}
}

func (p project) command(c toolbox.Compiler) []string {
	common := []string{fmt.Sprint("-DMACRO=", p[macro]), fmt.Sprint("-O", p[optimization]%4), "-Iearly", "-Ilate", "-MF", "a.d", "-c", "a.cu", "-o", "a.o"}
	if slices.Contains(c.Traits, "host") {
		modes := []string{"-g0", "-g", "-gdwarf-4", "-g3", "-fPIC", "-fsanitize=undefined", "-Wall", "-Wall", "-Wextra", "-gdwarf-4"}
		language, rules := []string{"c", "c++"}[p[architectures]%2], []string{"-MD", "-MMD"}[p[architectures]/5]
		return slices.Concat([]string{c.Program, "-x", language, "-D__host__=", "-D__device__=", "-D__global__=", modes[p[mode]], rules, fmt.Sprint("-DUNUSED=", p[unusedMacro])}, common)
	}
	argv, modes := lean(c), []string{"", "", "", "-g", "-g", "-fPIC", "-ffast-math", "-fgpu-rdc", "-MMD"}
	if slices.Contains(c.Traits, "nvcc") {
		modes = []string{"", "", "-g", "-G", "-lineinfo", "-Xcompiler=-fPIC", "--use_fast_math", "-rdc=true", "-Xptxas=-O1"}
	}
	if p[mode] == len(modes) { // with the toolkit's headers
		argv = append([]string{c.Program}, c.Flags...)
	} else if modes[p[mode]] != "" {
		argv = append(argv, modes[p[mode]])
	}
	archs := [][]string{c.Archs[:1], c.Archs[1:], c.Archs[:]}[p[architectures]%3]
	return slices.Concat(argv, archs, []string{"-MD"}, common)
}

// next edits the last state, or goes back to an earlier one.
func next(random *rand.Rand, history []project) project {
	p := history[len(history)-1]
	if random.IntN(5) == 0 {
		return history[len(history)-1-random.IntN(min(len(history), 10))]
	}
	for range 1 + random.IntN(4)/3 {
		k := knob(random.IntN(int(knobs)))
		p[k] = (p[k] + 1 + random.IntN(9)) % 10
	}
	return p
}

// edit changes the files that differ, and if keepTimes leaves their mtimes as they were.
func (s *site) edit(from, to map[string]string, keepTimes bool) {
	for _, name := range slices.Sorted(maps.Keys(to)) {
		info, err := os.Stat(s.path(name))
		switch {
		case from[name] == to[name]:
		case to[name] == "":
			require.NoError(s.t, os.Remove(s.path(name)))
		default:
			if s.write(name, to[name]); keepTimes && err == nil {
				require.NoError(s.t, os.Chtimes(s.path(name), time.Time{}, info.ModTime()))
			}
		}
	}
}

func TestRandomEditsGiveTheBareResult(t *testing.T) {
	t.Parallel()
	steps, err := strconv.Atoi(cmp.Or(os.Getenv("WARPCC_TEST_STEPS"), strconv.Itoa(sweepSize(40, 1000))))
	require.NoError(t, err, "WARPCC_TEST_STEPS")
	for name, percent := range map[string]int{"nvcc12": 40, "nvcc13": 35, "clang19": 10, "clang22": 5, "hip": 10, "gcc": 100, "host19": 30, "host22": 10} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compareRandomEdits(t, compilerNamed(t, name), (steps*percent+99)/100)
		})
	}
}

func compareRandomEdits(t *testing.T, c toolbox.Compiler, steps int) {
	s, random := newSite(t), seeded(t)
	outputs := []string{"a.o", "a.d"}
	type result struct{ dir, printed string }
	bare := map[project]result{}
	var files map[string]string
	history, differences := []project{{}}, 0
	for step := range steps {
		p := history[step]
		s.edit(files, p.files(), random.IntN(2) == 0)
		files = p.files()
		want, known := bare[p]
		if !known {
			want = result{t.TempDir(), s.run(p.command(c)...)}
			for _, name := range outputs {
				require.NoError(t, os.Rename(s.path(name), want.dir+"/"+name))
			}
			bare[p] = want
		}
		printed := s.run(s.wrapped(p.command(c)...)...)
		err := compare.Diagnostics([]byte(printed), []byte(want.printed))
		for _, name := range outputs {
			err = cmp.Or(err, compare.Files(s.path(name), want.dir+"/"+name))
			require.NoError(t, os.Remove(s.path(name)))
		}
		if !assert.NoError(t, err, "step %d, from %v to %v: %s", step, history[max(step-1, 0)], p, p.command(c)) {
			differences++
		}
		history = append(history, next(random, history))
	}
	st := s.stats()
	t.Logf("%d steps, %d differences: %+v of GPU compilers, %+v of host compilers", steps, differences, st.calls, st.Host)
	assert.Empty(t, st.Host.Passthrough)
	assert.Empty(t, st.Passthrough)
	s.assertWhole()
}

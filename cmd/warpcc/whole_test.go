package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

// filler is a library that fills the scratch disk, but for $LEAVE bytes, when the program
// $FILL_AT starts as a step. The room is back when that has ended, unless $KEEP_FULL is set.
const filler = `#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
__attribute__((constructor)) static void fill(int argc, char** argv) {
  static char block[1 << 16];
  const char* at = getenv("FILL_AT");
  if (!at || strcmp(at, program_invocation_short_name)) return;
  for (int i = 1; i < argc; i++) if (!strcmp(argv[i], "-###") || !strcmp(argv[i], "/dev/null")) return;
  int fd = open("/proc/self/fd/100/private/filler", O_WRONLY | O_CREAT, 0600);
  if (fd < 0) return;
  if (!getenv("KEEP_FULL")) unlink("/proc/self/fd/100/private/filler");
  close(open("filled", O_WRONLY | O_CREAT, 0600)); // first, since a step that fails on the full disk may end this one
  while (write(fd, block, sizeof block) > 0) {}
  ftruncate(fd, lseek(fd, 0, SEEK_CUR) - atoi(getenv("LEAVE")));
}`

// table makes a cubin of a little over 256 KiB. ptxas overlooks a failure of its last write only.
const table = "__device__ int table[1 << 16] = {1};\n__global__ void read(int* p) { *p = table[*p]; }\n"

// onSmallDisk returns the words that run a command with a temporary folder of 16 MB, and that filler.
func (s *site) onSmallDisk(env ...string) []string {
	if _, err := os.Stat(s.path("filler.so")); err != nil {
		s.write("filler.c", filler)
		s.run("cc", "-w", "-shared", "-fPIC", "filler.c", "-o", "filler.so")
	}
	return slices.Concat([]string{
		"unshare", "-Urm", "sh", "-c", `mount -t tmpfs -o size=16m none "$TMPDIR" && exec "$@"`, "sh", "env", "LD_PRELOAD=" + s.path("filler.so"),
	}, env)
}

func TestScratchDiskFillsAtAnyStep(t *testing.T) {
	t.Parallel()
	plans := []struct{ compiler, args, tools string }{
		{"nvcc12", "-c a.cu", "ptxas fatbinary cicc cudafe++ cc1plus as"},
		{"nvcc13", "-cubin a.cu", "ptxas cicc cc1plus"},
		{"nvcc13", "-c -dlto a.cu", "fatbinary cicc cudafe++ cc1plus as"},
		{"nvcc12", "-ptx a.cu", "cicc"},
		{"nvcc12", "-fatbin a.cu", "ptxas fatbinary"},
		{"nvcc12", "-dlink rdc.o", "nvlink fatbinary cc1plus as"},
		{"clang19", "-c a.cu", "clang ptxas fatbinary"},
		{"clang22", "-c -fgpu-rdc a.cu", "clang ptxas llvm-offload-binary"},
		{"hip", "-c a.cu", "clang lld clang-offload-bundler"},
	}
	for _, p := range plans[:sweepSize(1, len(plans))] {
		t.Run(p.compiler+" "+p.args, func(t *testing.T) {
			s, c := newSite(t), compilerNamed(t, p.compiler)
			s.write("a.cu", prelude+table)
			if strings.Contains(p.args, "rdc.o") {
				s.run(slices.Concat(s.nvcc, []string{"-dc", "a.cu", "-o", "rdc.o"})...)
			}
			arch := c.Archs[0]
			if slices.Contains(c.Traits, "nvcc") {
				arch = "-arch=sm_80"
			}
			argv := slices.Concat(lean(c), []string{arch}, strings.Fields(p.args), []string{"-o", "out"})
			u := unit{s.wrapped(argv...), s.path("out"), s.path("bare")}
			s.run(argv...)
			require.NoError(t, os.Rename(u.got, u.want))

			faults := [][]string{{"LEAVE=262144"}, {"LEAVE=4096"}, {"LEAVE=0"}, {"LEAVE=12288", "KEEP_FULL=1"}}
			tools := strings.Fields(p.tools)
			for _, tool := range tools[:sweepSize(2, len(tools))] {
				for _, fault := range faults[:sweepSize(1, len(faults))] {
					t.Log(tool, fault)
					s.run(s.warpcc, "clear")
					s.build(u, s.onSmallDisk(append(fault, "FILL_AT="+tool)...)...)
					require.NoError(t, os.Remove(s.path("filled")), "%s never met a full disk", tool)
					passed := s.stats().Passthrough
					s.build(u, s.onSmallDisk()...)
					assert.Equal(t, passed, s.stats().Passthrough, "with room again")
				}
			}
		})
	}
}

// releases holds the folder into which .ci/tools builds each earlier release.
var releases = map[string]string{"2210fcb": "released", "15da164": "released/15da164"}

// buildWith compiles a unit through an earlier release.
func (s *site) buildWith(release string, u unit, behind ...string) {
	s.t.Helper()
	s.run(slices.Concat(behind, []string{toolbox.Path(releases[release], "warpcc")}, u.argv[1:])...)
}

func TestCacheOfAnEarlierReleaseSparesCiccAndPtxas(t *testing.T) {
	t.Parallel()
	for release := range releases {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			newSite(t).assertSparedAfter(release)
		})
	}
}

// assertSparedAfter builds unchanged files, with and without a module id of their own.
// The first release also keyed cicc and ptxas by a search path that they do not use.
func (s *site) assertSparedAfter(release string) {
	for i, c := range []struct {
		text   string
		behind []string
	}{
		{text: kernel(1)},
		{text: prelude + "template <class T> __global__ void k(T* p) { *p = 1; }\ntemplate __global__ void k(int*);\n"},
		{text: prelude + "namespace { enum { one = 1 }; }\ntemplate <class T> __global__ void k(T* p) { *p = one; }\ntemplate __global__ void k(int*);\n"},
		{kernel(2), []string{"env", "CPATH=/nowhere", "LANG=C.UTF-8"}},
		{prelude + "__global__ void k() { int unused; }\n", []string{"sh", "-c", `exec "$@" 2>/dev/null`, "sh"}},
	} {
		u, behind := s.unit(fmt.Sprint("k", i), c.text, s.nvcc), c.behind
		s.buildWith(release, u, behind...)
		s.buildWith(release, u, behind...)
		s.build(u, slices.Concat(behind, []string{"strace", "-fqq", "-o", "trace", "-e", "trace=execve"})...)
		trace, err := os.ReadFile(s.path("trace"))
		require.NoError(s.t, err)
		assert.NotRegexp(s.t, `execve\("[^"]*/(cicc|ptxas)"`, string(trace))
		assert.Contains(s.t, string(trace), "/cc1plus", "results of that release are retired")
		assert.EqualValues(s.t, i+1, s.stats().Hits, "its counters stay")
	}
}

func TestCutCubinOfTheFirstReleaseIsMadeAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ranOf := func(kinds ...string) (n int64) {
		for _, kind := range kinds {
			n += s.stats().Ran[kind]
		}
		return n
	}
	s.write("cut.cu", prelude+table)
	argv := slices.Concat(s.nvcc, []string{"-cubin", "cut.cu"})
	s.run(append(argv, "-o", "bare")...)
	u := unit{s.wrapped(argv...), s.path("cut.cubin"), s.path("bare")}
	s.buildWith("2210fcb", u, s.onSmallDisk("FILL_AT=ptxas", "LEAVE=262144")...)
	s.buildWith("2210fcb", u, s.onSmallDisk()...)
	require.Error(t, compare.Files(u.got, u.want), "that release serves the cut cubin")
	before := ranOf("cicc", "ptxas")
	s.build(u, s.onSmallDisk()...)
	assert.Equal(t, before+1, ranOf("cicc", "ptxas"))
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

// binDir holds the one build of warpcc that all tests share.
var binDir string

var buildOnce = sync.OnceValue(func() error { return toolbox.Build(binDir) })

func TestMain(m *testing.M) {
	if signal.Ignored(os.Interrupt) { // as in a shell's background; warpcc would inherit that
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	var err error
	if binDir, err = os.MkdirTemp("", "warpcc-bin"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

func built(t testing.TB) (dir string) {
	toolbox.SkipIfShort(t)
	require.NoError(t, buildOnce())
	return binDir
}

// patience is how long it takes to call something a hang.
const patience = 3 * time.Minute

// sweepSize returns the size of a sweep, or of its sample.
func sweepSize(sample, full int) int {
	if toolbox.Long() {
		return full
	}
	return sample
}

func seeded(t *testing.T) *rand.Rand { return seededBy(t.Name() + os.Getenv("WARPCC_TEST_SEED")) }

func seededBy(text string) *rand.Rand {
	seed := fnv.New64a()
	seed.Write([]byte(text))
	return rand.New(rand.NewPCG(seed.Sum64(), 0))
}

// prelude declares what a kernel needs when the toolkit's headers are left out.
const prelude = `#if defined(__NVCC__)
#ifndef CUDART_VERSION
#include <builtin_types.h>
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#include <math.h>
#include <string.h>
extern "C" cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t);
extern "C" cudaError_t __cudaGetKernel(cudaKernel_t*, const void*);
extern "C" cudaError_t __cudaLaunchKernel_helper(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);
#endif
#elif !defined(__global__)
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
struct dim3 { unsigned x, y, z; };
extern "C" int cudaConfigureCall(dim3, dim3, unsigned long, void*);
extern "C" int cudaLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
#endif
`

func kernel(value int) string {
	return fmt.Sprintf("%s__global__ void k(int* p) { *p = %d; }\n", prelude, value)
}

func compilerNamed(t testing.TB, name string) toolbox.Compiler {
	toolbox.SkipIfShort(t)
	c, err := toolbox.Find(name)
	require.NoError(t, err)
	if slices.Contains(c.Traits, "clang") {
		c.Flags = append(c.Flags, "-cuid=test")
	}
	return c
}

// lean starts a command that leaves out the toolkit's headers. It takes the
// same steps as any other, in a third of the time.
func lean(c toolbox.Compiler) []string {
	switch {
	case slices.Contains(c.Traits, "nvcc"):
		return []string{c.Program, "-D__CUDA_RUNTIME_H__"}
	case slices.Contains(c.Traits, "hip"):
		return []string{c.Program, "-x", "hip", "-nogpuinc", "-nogpulib", "-cuid=test"}
	}
	return slices.Concat([]string{c.Program, "-nocudainc", "-nocudalib"}, c.Flags)
}

// A site is a working folder with a cache and a temporary folder of its own.
type site struct {
	t               testing.TB
	warpcc          string
	dir, cache, tmp string
	env             []string
	nvcc            []string // starts a lean compile for one architecture
}

func newSite(t testing.TB, env ...string) *site {
	c, root := compilerNamed(t, "nvcc12"), t.TempDir()
	s := &site{
		t: t, warpcc: built(t) + "/warpcc", dir: root + "/work", cache: root + "/cache", tmp: root + "/tmp",
		nvcc: append(lean(c), c.Archs[0]),
	}
	s.env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + root, "TMPDIR=" + s.tmp, "WARPCC_DIR=" + s.cache}, env...)
	require.NoError(t, errors.Join(os.Mkdir(s.dir, 0o777), os.Mkdir(s.tmp, 0o777)))
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, text string) {
	require.NoError(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	require.NoError(s.t, os.WriteFile(s.path(name), []byte(text), 0o666))
}

// command returns a command that runs in a session of its own, by which all that it starts can be found.
func (s *site) command(argv ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.dir, s.env, patience
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (s *site) wrapped(argv ...string) []string { return append([]string{s.warpcc}, argv...) }

func (s *site) run(argv ...string) string {
	s.t.Helper()
	out, err := s.command(argv...).CombinedOutput()
	require.NoError(s.t, err, "%s\n%s", argv, out)
	return string(out)
}

// A unit is a compile together with the bare compiler's object.
type unit struct {
	argv      []string // with warpcc in front
	got, want string
}

// unit writes a source and compiles it with the bare compiler.
func (s *site) unit(name, text string, compiler []string) unit {
	s.write(name+".cu", text)
	argv := slices.Concat(compiler, []string{"-c", name + ".cu", "-o", name + ".o"})
	u := unit{s.wrapped(argv...), s.path(name + ".o"), s.path(name + ".bare")}
	s.run(argv...)
	require.NoError(s.t, os.Rename(u.got, u.want))
	return u
}

func (s *site) kernelUnit(value int) unit {
	return s.unit(fmt.Sprint("k", value), kernel(value), s.nvcc)
}

// build compiles a unit through warpcc, behind the words of another command if there are any.
func (s *site) build(u unit, behind ...string) {
	s.t.Helper()
	require.NoError(s.t, os.RemoveAll(u.got))
	assert.Empty(s.t, s.run(slices.Concat(behind, u.argv)...))
	require.NoError(s.t, compare.Files(u.got, u.want))
}

func (s *site) stats() (st statistics) {
	require.NoError(s.t, json.Unmarshal([]byte(s.run(s.warpcc, "stats", "--json")), &st))
	return st
}

// assertWhole checks that nothing is left to mend after one `warpcc check`.
func (s *site) assertWhole() {
	s.t.Helper()
	s.run(s.warpcc, "check")
	assert.Regexp(s.t, "^The cache is whole", s.run(s.warpcc, "check"))
}

func (s *site) assertNoTemporaryFiles() {
	s.t.Helper()
	left, err := filepath.Glob(s.tmp + "/*")
	require.NoError(s.t, err)
	assert.Empty(s.t, left)
}

// cacheFiles returns the cache's files and folders, by path.
func (s *site) cacheFiles() map[string]fs.FileInfo {
	files := map[string]fs.FileInfo{}
	require.NoError(s.t, filepath.Walk(s.cache, func(path string, info fs.FileInfo, err error) error {
		files[path] = info
		return err
	}))
	return files
}

// inBackground starts cmd, and closes the channel when it has ended.
func (s *site) inBackground(cmd *exec.Cmd) <-chan struct{} {
	require.NoError(s.t, cmd.Start())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait() // the caller reads ProcessState
	}()
	return done
}

// ended waits a little for done.
func ended(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(10 * time.Millisecond):
		return false
	}
}

// members returns the names of the live processes in the session of cmd, by id.
func members(cmd *exec.Cmd) map[int]string {
	found := map[int]string{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if name, ok := member(cmd, pid); ok {
				found[pid] = name
			}
		}
	}
	return found
}

func member(cmd *exec.Cmd, pid int) (name string, ok bool) {
	if session, err := unix.Getsid(pid); err != nil || session != cmd.Process.Pid {
		return "", false
	}
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(stat), "(")
	name, state, ok := strings.Cut(rest, ") ")
	return name, ok && state[0] != 'Z' && state[0] != 'X'
}

func (s *site) awaitNoMembers(cmd *exec.Cmd) {
	s.t.Helper()
	require.Eventually(s.t, func() bool { return len(members(cmd)) == 0 }, patience, 10*time.Millisecond, "a process outlives warpcc")
}

func endedBy(cmd *exec.Cmd, signal syscall.Signal) bool {
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status.Signaled() && status.Signal() == signal
}

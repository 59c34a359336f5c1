package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

// killOnce is a library that kills the first tool called $KILL, as the kernel would.
const killOnce = `#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
__attribute__((constructor)) void die() {
	if (!strcmp(program_invocation_short_name, getenv("KILL")) && !mkdir("killed", 0777)) raise(SIGKILL);
}`

// started runs a command, and counts the programs of a name that it starts.
func (s *site) started(program string, argv ...string) int {
	s.run(slices.Concat([]string{"strace", "-fqqz", "-o", "trace", "-e", "trace=execve"}, argv)...)
	return len(regexp.MustCompile(`execve\("[^"]*/`+regexp.QuoteMeta(program)+`"`).FindAllString(s.run("cat", "trace"), -1))
}

func TestAKilledStepRunsAgainAndIsStored(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("kill.c", killOnce)
	s.run("cc", "-shared", "-fPIC", "kill.c", "-o", "kill.so")
	u := s.kernelUnit(1)
	killing := func(tool string) []string { return []string{"env", "KILL=" + tool, "LD_PRELOAD=" + s.path("kill.so")} }
	assert.Equal(t, 2, s.started("ptxas", append(killing("ptxas"), u.argv...)...))
	require.NoError(t, compare.Files(u.got, u.want))
	assert.Contains(t, s.run(s.warpcc, "trace"), "1 was started again")
	assert.Zero(t, s.started("ptxas", append(killing("ptxas"), u.argv...)...))

	// So does a compile that passes through.
	require.NoError(t, errors.Join(os.Remove(s.path("killed")), os.Remove(u.got)))
	assert.Equal(t, 2, s.started("nvcc", slices.Concat(killing("nvcc"), u.argv, []string{"--keep"})...))
	assert.FileExists(t, u.got)
}

func TestEqualWorkIsDoneOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, "WARPCC_JOBS=8")
	s.write("k.cu", kernel(1))
	s.write("k.c", "int k;\n")
	atOnce := func(command string) []string {
		return []string{"sh", "-c", "for i in 1 2 3 4; do " + command + " & done; wait"}
	}
	nvcc := strings.Join(s.wrapped(s.nvcc...), " ")
	// Equal calls, each in a folder of its own.
	assert.Equal(t, 1, s.started("nvcc", atOnce("(mkdir $i; cp k.cu $i; cd $i; WARPCC_BASE_DIR=. "+nvcc+" -cubin k.cu)")...))
	assert.NoError(t, compare.Files(s.path("1/k.cubin"), s.path("4/k.cubin")))
	// Other calls with equal steps.
	s.write("k.cu", kernel(2))
	assert.Equal(t, 1, s.started("cicc", atOnce(nvcc+" -c k.cu -o $i.o")...))
	assert.NoError(t, compare.Files(s.path("1.o"), s.path("4.o")))
	assert.Equal(t, 1, s.started("as", atOnce(s.warpcc+" gcc -c k.c -o $i.o")...))
}

func TestGOMAXPROCSDoesNotSetJobs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	assert.Equal(t, s.run(s.warpcc, "config"), s.run("env", "GOMAXPROCS=77", s.warpcc, "config"))
}

func TestARestoredReadOnlyCacheReadsToolsOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("a.c", "#include \"a.h\"\n")
	s.write("a.h", "int a;\n")
	compile := s.wrapped("gcc", "-c", "a.c")
	s.run(compile...)
	s.write("a.h", "int a;\n")
	time.Sleep(2100 * time.Millisecond) // only then is a file remembered by stat
	opens := func() string {
		s.run(slices.Concat([]string{"strace", "-fqq", "-o", "trace", "-e", "trace=openat,execve", "-E", "WARPCC_READONLY=1"}, compile)...)
		return s.run("cat", "trace")
	}
	require.Contains(t, opens(), `"a.h"`)
	again := opens()
	assert.NotContains(t, again, `"a.h"`)
	assert.Equal(t, 1, strings.Count(again, "execve("))
}

// asRoot marks a test that needs a cgroup or a second user.
func asRoot(t *testing.T) {
	if !toolbox.Long() {
		t.Skip("make test-long runs the tests that need root")
	}
	require.Zero(t, os.Geteuid(), "run make test-long as root")
}

// as returns the words that run a command as a user, to whom the site then belongs.
func (s *site) as(user string) []string {
	root := filepath.Dir(s.dir)
	s.run("cp", s.warpcc, root+"/warpcc")
	s.warpcc = root + "/warpcc"
	require.NoError(s.t, os.Chmod(filepath.Dir(root), 0o755))
	s.run("chown", "-R", user+":"+user, root)
	return []string{"setpriv", "--reuid", user, "--regid", user, "--clear-groups"}
}

func TestNoJobCountRunsOutOfMemory(t *testing.T) {
	asRoot(t)
	s := newSite(t, "WARPCC_JOBS=8")
	// Each of these takes a compiler about 250 MB.
	const heavy = `template <int D, int I> struct T { static constexpr int v = (T<D - 1, 2 * I>::v + T<D - 1, 2 * I + 1>::v) % 1009; };
		template <int I> struct T<0, I> { static constexpr int v = I; };
	`
	s.write("k.cu", heavy+"__global__ void k(int* p) { *p = T<13, N>::v; }\n")
	s.write("h.cpp", heavy+"int h = T<15, N>::v;\n")
	nvcc := s.nvcc[0] + " -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90"
	s.write("Makefile", "all: k1.o k2.o k3.kept k4.so h1.o h2.o h3.o\n"+
		"k%.o:\n\t"+nvcc+" -DN=$* -c k.cu -o $@\n"+
		"k%.kept:\n\t"+nvcc+" -DN=$* --keep -c k.cu -o $@\n"+
		"k%.so:\n\t"+nvcc+" -DN=$* -shared -Xcompiler -fPIC k.cu -o $@\n"+
		"h%.o:\n\tg++ -DN=$* -c h.cpp -o $@\n")
	group, err := toolbox.NewGroup(500 << 20)
	require.NoError(t, err)
	defer func() { assert.NoError(t, group.Remove()) }()
	assert.Regexp(t, `steps waited \S+ for memory.*most was needed by [kh]\d`, s.run(append(group.Enter(), s.wrapped("run", "--", "make", "-s", "-j32")...)...))
	kills, err := group.Kills()
	require.NoError(t, err)
	assert.Zero(t, kills)
}

func TestFewProcessesSuffice(t *testing.T) {
	asRoot(t)
	s := newSite(t, "WARPCC_JOBS=64")
	for i := range 48 {
		s.write(fmt.Sprintf("f%d.c", i), fmt.Sprintf("#include <stdio.h>\nint f%d;\n", i))
	}
	s.write("Makefile", "all: $(patsubst %.c,%.o,$(wildcard *.c))\n")
	user := s.as("62417")
	assert.Empty(t, s.run(append(user, "prlimit", "--nproc=96", "make", "-s", "-j16", "CC="+s.warpcc+" gcc")...))
	assert.EqualValues(t, 48, s.stats().Host.Misses)
}

func TestRootLeavesAUsersCacheTheirs(t *testing.T) {
	asRoot(t)
	s := newSite(t)
	s.write("a.c", "int a;\n")
	user := s.as("62418")
	s.run(s.wrapped("gcc", "-c", "a.c")...)
	assert.Empty(t, s.run("find", s.cache, "!", "-uid", "62418"))
	s.run(append(user, s.warpcc, "check")...)

	s.run("chown", "0", s.cache+"/store-v1")
	for _, command := range []string{"check", "doctor"} {
		out, err := s.command(append(user, s.warpcc, command)...).CombinedOutput()
		assert.Error(t, err)
		assert.Contains(t, string(out), "you cannot write to "+s.cache+"/store-v1")
	}
}

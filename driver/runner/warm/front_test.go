package warm

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// library has what makes a front end do more than read while it is in the prefix: warnings,
// one of which quotes earlier text, and a name for which cicc needs the module id.
var library = `
inline int idle() { int unused; return 1; }
template <class T> __host__ __device__ T twice(T t) { T never; return t + t; }
template <class T> struct part { typename T::type x; };
namespace { __device__ int hidden; }
static __global__ void local(int* p) { *p = hidden; }
` + padding + `inline int late() { return twice(1); }
` + padding

// padding is more than a front end reads at a time.
var padding = strings.Repeat("struct padding;\n", 600)

func TestResumedFrontEndsGiveThePlainResult(t *testing.T) {
	toolbox.SkipIfShort(t)
	both := []string{cudafe, cicc}
	variants := [][]string{lean}
	if toolbox.Long() {
		variants = [][]string{nil, {"-g", "-G"}, {"-lineinfo", "-O3", "--extended-lambda"}, {"-rdc=true"}, {"-rdc=true", "-dlto"}}
	}
	for _, toolkit := range toolkits() {
		for _, flags := range variants {
			t.Run(fmt.Sprint(toolkit, flags), func(t *testing.T) {
				b := newBench(t, toolkit, flags...)
				b.write("library.h", library)
				const top = "#include \"library.h\"\n"
				assert.Empty(t, b.edit(top+kernel(0), both...))
				assert.Equal(t, nothingWarm, Look(b.dir), "a file that is not being edited is left alone")
				assert.Empty(t, b.edit(top+kernel(1), both...))
				assert.Equal(t, both, b.edit(top+kernel(2)+"__device__ float f() { return twice(1.f); }\n", both...), "a warning about the prefix")
				assert.Equal(t, both[:1], b.edit(top+kernel(2)+"part<int> p;\n", both...), "an error in the prefix")

				b.write("library.h", strings.Replace(library, "unused", "unread", 1))
				assert.Empty(t, b.edit(top+kernel(3), both...), "an edit of the prefix that keeps its size")
				b.write("library.h", library)
				assert.Equal(t, both, b.edit(top+kernel(3), both...), "the next edit of that header")
				assert.Empty(t, Look(b.dir).Trouble)
			})
		}
	}
}

// quickBench has only cudafe++, and spares it CUDA's headers.
func quickBench(t *testing.T) *bench {
	b := newBench(t, toolkits()[0])
	header := filepath.Join(t.TempDir(), "small.h")
	b.write(header, "#define __global__\n"+padding+padding)
	b.commands["preprocess"] = []string{strings.Replace(b.commands["preprocess"][0], "cuda_runtime.h", header, 1)}
	return b
}

// warmed returns a quickBench whose cudafe++ is parked.
func warmed(t *testing.T) *bench {
	b := quickBench(t)
	b.park()
	return b
}

func (b *bench) park() {
	for n := range 2 {
		remove := b.preprocess(kernel(n))
		_, err := b.frontEnd(b.Context(), b.step(cudafe))
		remove()
		require.NoError(b, err)
	}
}

// processes returns the ids of a bench's keepers, and of their children.
func (b *bench) processes() (keepers, tools []int) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		if line, _ := os.ReadFile(path); strings.HasPrefix(string(line), keeperRole+"\x00"+b.dir+"\x00") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			keepers = append(keepers, pid)
		}
	}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		var pid, parent int
		var name, state string
		stat, _ := os.ReadFile(path)
		if _, err := fmt.Sscan(string(stat), &pid, &name, &state, &parent); err == nil && slices.Contains(keepers, parent) {
			tools = append(tools, pid)
		}
	}
	return keepers, tools
}

func (b *bench) allEnd() {
	b.eventually("no keeper is left", func() bool { keepers, _ := b.processes(); return len(keepers) == 0 })
}

func TestWaitingProcessesHoldNothingOfTheBuild(t *testing.T) {
	toolbox.SkipIfShort(t)
	var jobserver [2]int
	require.NoError(t, unix.Pipe(jobserver[:]))
	defer unix.Close(jobserver[0])
	defer unix.Close(jobserver[1])
	b := warmed(t)
	keepers, tools := b.processes()
	require.Len(t, tools, 1)
	for _, pid := range append(keepers, tools...) {
		held, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, path := range append(held, fmt.Sprintf("/proc/%d/cwd", pid)) {
			target, _ := os.Readlink(path)
			assert.Regexp(t, `^(/|/dev/null|socket:.*|anon_inode:.*|/sys/fs/cgroup/.*|.*/warm-\d+|)$`, target)
		}
	}
	score, _ := os.ReadFile(fmt.Sprintf("/proc/%d/oom_score_adj", tools[0]))
	assert.Equal(t, "1000\n", string(score))

	require.NoError(t, Stop(b.dir))
	assert.Zero(t, processState(tools[0]))
	b.allEnd()
	assert.Equal(t, nothingWarm, Look(b.dir))
}

func TestToolIsResumedOnlyInTheSameCircumstances(t *testing.T) {
	toolbox.SkipIfShort(t)
	b := quickBench(t)
	tool := filepath.Join(t.TempDir(), cudafe)
	b.shell("cp " + b.step(cudafe).Path + " " + tool)
	b.commands[cudafe][0] = tool
	b.park()
	n := 1
	resumes := func() bool {
		n++
		defer b.preprocess(kernel(n))()
		result, err := b.frontEnd(t.Context(), b.step(cudafe))
		require.NoError(t, err)
		return result.Saved > 0
	}
	t.Setenv("MAKEFLAGS", "--jobserver-auth=fifo:/tmp/another")
	assert.True(t, resumes())
	b.shell("touch " + tool)
	assert.False(t, resumes(), "the tool")
	t.Setenv("NOCOLOR", "1")
	assert.False(t, resumes(), "the environment")
	b.commands[cudafe] = slices.Insert(b.commands[cudafe], 1, "--no_warnings")
	assert.False(t, resumes(), "the arguments")
	t.Chdir(t.TempDir())
	assert.False(t, resumes(), "the folder")
	assert.True(t, resumes())
}

// A module id that ends in a process id is made after the parse, so each copy has its own.
func TestCopiesMakeUpTheirOwnModuleIds(t *testing.T) {
	toolbox.SkipIfShort(t)
	b := warmed(t)
	ids := map[string]bool{}
	for n := range 2 {
		remove := b.preprocess("static " + kernel(n))
		result, err := b.frontEnd(t.Context(), b.step(cudafe))
		id, _ := os.ReadFile(plan.Scratch + "/a.module_id")
		remove()
		require.NoError(t, err)
		assert.Positive(t, result.Saved)
		ids[string(id[strings.LastIndex(string(id), "_"):])] = true
	}
	assert.Len(t, ids, 2)
}

func TestPlainStepRunsWhenTheParkedOneIsGone(t *testing.T) {
	toolbox.SkipIfShort(t)
	b := warmed(t)
	_, tools := b.processes()
	require.NoError(t, unix.Kill(tools[0], unix.SIGKILL))
	assert.Empty(t, b.edit(kernel(2), cudafe))
	b.park() // a keeper that has noticed the loss by itself ends, even with a caller at its socket

	keepers, tools := b.processes()
	require.Len(t, tools, 1, "it is parked again")
	require.NoError(t, unix.Kill(keepers[0], unix.SIGKILL))
	b.allEnd()
	assert.Empty(t, b.edit(kernel(3), cudafe))

	keepers, _ = b.processes()
	require.NoError(t, unix.Kill(keepers[0], unix.SIGSTOP))
	b.eventually("the keeper stops", func() bool { return processState(keepers[0]) == 'T' })
	assert.Empty(t, b.edit(kernel(4), cudafe), "a keeper that is stuck")
	require.NoError(t, unix.Kill(keepers[0], unix.SIGCONT))
	b.allEnd()
}

func TestParkedToolsKeepWithinTheLimit(t *testing.T) {
	toolbox.SkipIfShort(t)
	b := warmed(t)
	sources := func() (list []string) {
		for _, e := range Look(b.dir).Parked {
			list = append(list, e.Source)
		}
		return list
	}
	one := Look(b.dir).Parked[0].Size
	b.limit = one * 5 / 2
	b.source = "b.cu"
	b.park()
	b.source = "a.cu"
	assert.NotEmpty(t, b.edit(kernel(2), cudafe))
	b.source = "c.cu"
	b.park()
	assert.Equal(t, []string{"a.cu", "c.cu"}, sources())
	_, tools := b.processes()
	assert.Len(t, tools, 2)

	var large strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&large, "struct s%d { int a, b, c; };\n", i)
	}
	b.source = "large.cu"
	b.write("large.h", large.String())
	for n := range 3 {
		assert.Empty(t, b.edit("#include \"large.h\"\n"+kernel(n), cudafe))
	}
	assert.Equal(t, []string{"a.cu", "c.cu"}, sources(), "nothing is evicted in vain")
	assert.Contains(t, Look(b.dir).Trouble, "do not fit")

	b.source, b.limit = "d.cu", one/2
	b.park()
	assert.Empty(t, b.edit(kernel(2), cudafe))
	assert.Empty(t, sources(), "a lower limit holds for what is parked already")
	assert.Contains(t, Look(b.dir).Trouble, "do not fit")
}

func TestIdleToolEnds(t *testing.T) {
	toolbox.SkipIfShort(t)
	b := warmed(t)
	b.idle = time.Millisecond
	assert.NotEmpty(t, b.edit(kernel(2), cudafe))
	b.allEnd()
}

func TestResumedStepIsSuspendedAndInterruptedWithItsCaller(t *testing.T) {
	toolbox.SkipIfShort(t)
	b := warmed(t)
	defer b.preprocess(kernel(2))()
	// The copy will wait for ever to open its output.
	require.NoError(t, unix.Mkfifo(plan.Scratch+"/a.cudafe1.cpp", 0o600))
	keepers, parked := b.processes()
	ctx, interrupt := context.WithCancel(t.Context())
	step, ended := b.step(cudafe), make(chan error)
	go func() {
		_, err := b.frontEnd(ctx, step)
		ended <- err
	}()
	var copied int
	b.eventually("the copy runs", func() bool {
		_, tools := b.processes()
		tools = slices.DeleteFunc(tools, func(pid int) bool { return pid == parked[0] })
		copied = append(tools, 0)[0]
		return processState(copied) == 'S'
	})
	standIn, err := strconv.Atoi(strings.TrimSpace(b.shell(fmt.Sprintf("pgrep -P %d -f ^%s", os.Getpid(), standInRole))))
	require.NoError(t, err)
	require.NoError(t, unix.Kill(standIn, unix.SIGSTOP))
	b.eventually("the copy is suspended", func() bool { return processState(copied) == 'T' })
	require.NoError(t, unix.Kill(standIn, unix.SIGCONT))
	b.eventually("the copy goes on", func() bool { return processState(copied) == 'S' })

	interrupt()
	assert.Error(t, <-ended)
	b.eventually("the copy ends", func() bool { return processState(copied) == 0 })
	keepersNow, parkedNow := b.processes()
	assert.Equal(t, append(keepers, parked...), append(keepersNow, parkedNow...), "the parked tool stays")
}

func TestHomeOfAnotherIsNotUsed(t *testing.T) {
	toolbox.SkipIfShort(t)
	b := warmed(t)
	require.NoError(t, os.Chmod(homePath(b.dir), 0o755))
	assert.Empty(t, b.edit(kernel(2), cudafe))
	assert.Contains(t, Look(b.dir).Trouble, "not private")
	require.NoError(t, os.Chmod(homePath(b.dir), 0o700))
}

func TestCheck(t *testing.T) { assert.NoError(t, Check()) }

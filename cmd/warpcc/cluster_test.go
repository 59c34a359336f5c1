package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/warpcc/warpcc/driver/runner/slots"
	"github.com/warpcc/warpcc/driver/testkit/grammar"
	"github.com/warpcc/warpcc/driver/testkit/servers"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// forEachExecutor runs a test with the URL of each.
func forEachExecutor(t *testing.T, test func(t *testing.T, url string)) {
	t.Parallel()
	t.Run("in process", func(t *testing.T) { test(t, servers.StartExecutor(t).URL) })
	if toolbox.Long() {
		t.Run("Bazel's worker", func(t *testing.T) { test(t, "grpc://"+servers.BazelWorker(t, 8)) })
	}
}

// useExecutor leaves no core idle, so that however slow this machine is, no step is taken back.
func (s *site) useExecutor(url string) *site {
	s.env = append(s.env, "WARPCC_EXECUTOR="+url, "WARPCC_JOBS=2")
	release, err := slots.New(slots.Options{Dir: s.cache + "/slots/spare", Jobs: 1}).Acquire(s.t.Context(), slots.Request{})
	require.NoError(s.t, err)
	s.t.Cleanup(release)
	s.write("first.c", "")
	s.run(s.wrapped("gcc", "-c", "first.c")...) // starts the companion, for which strace would wait
	return s
}

// longKernel makes enough PTX for ptxas to be worth the trip.
const longKernel = prelude + `#ifdef __CUDA_ARCH__
#include "é h.h"
#else
#define FACTOR 1
#endif
namespace { __attribute__((device)) int hidden; }
__global__ void k(volatile int* p) {
	int unused;
#define TEN(x) x x x x x x x x x x
	TEN(TEN(TEN(p[1] = p[7] * FACTOR + hidden++;)))
}
`

const plainSource = `#include <string>
#include "é h.h"
std::string stamp() { int unused; return __FILE__ __TIMESTAMP__ + std::to_string(FACTOR); }
`

func TestHeavyStepsRunOnTheExecutor(t *testing.T) {
	nvccSteps := []string{"cudafe++", "cicc", "ptxas"}
	cases := []struct {
		compiler, options string
		absent            []string // from this machine
		long              bool
	}{
		{"nvcc13", "-lineinfo -MD", nvccSteps, false},
		{"nvcc12", "-G -g", nvccSteps, false},
		{"nvcc13", "-dc -gencode=arch=compute_80,code=lto_80", nvccSteps, true},
		{"nvcc12", "-ccbin=clang++-19", nvccSteps, true},
		{"nvcc13", "-Xcompiler=-fsanitize=undefined", nvccSteps, true},
		{"clang22", "-g -O2", []string{"ptxas"}, false},
		{"clang19", "-O2", []string{"ptxas"}, true},
		{"hip", "-O2", []string{"lld"}, false},
		{"gcc", "-g -gsplit-dwarf -O2 -MD", []string{"as"}, false},
		{"gcc16", "-O2 --coverage -frandom-seed=1", []string{"as"}, true},
		{"host19", "-g -O2 -MD", nil, false},
	}
	forEachExecutor(t, func(t *testing.T, url string) {
		for _, c := range cases {
			if c.long && !toolbox.Long() {
				continue
			}
			t.Run(c.compiler+" "+c.options, func(t *testing.T) {
				compiler := compilerNamed(t, c.compiler)
				argv, source, text := []string{compiler.Program, "-Wall"}, "k.cpp", plainSource
				if !slices.Contains(compiler.Traits, "host") {
					argv, source, text = append(lean(compiler), compiler.Archs[0]), "k.cu", longKernel
				}
				state := &grammar.State{
					Argv:  slices.Concat(argv, strings.Fields(c.options), []string{"-Ilinked", "-c", source}),
					Files: map[string]grammar.File{source: {}, "linked": {}},
				}
				p := newPair(t, newSite(t).useExecutor(url), false)
				p.write(source, text)
				p.write("include/é h.h", "#define FACTOR 3\n")
				require.NoError(t, os.Symlink("include", p.path("linked")))

				want, got := p.compile(state, state.Argv, p.bare), p.compile(state, slices.Concat(p.tracer(), p.wrapped(state.Argv...)), p.ours)
				require.Zero(t, want.status, "%s", &want.stderr)
				assert.Empty(t, p.differences(got, want))
				said := p.run(p.wrapped("explain")...)
				assert.Contains(t, said, "ran on the executor")
				assert.NotContains(t, said, "ran here")
				if slices.Contains(compiler.Traits, "nvcc") {
					assert.Regexp(t, "on the executor: .*preprocess compute.*, host", said)
				}
				for _, tool := range c.absent {
					assert.NotContains(t, p.traced(), tool)
				}
			})
		}
	})
}

func TestDeviceLinkRunsOnTheExecutor(t *testing.T) {
	forEachExecutor(t, func(t *testing.T, url string) {
		s := newSite(t).useExecutor(url)
		s.write("k.cu", kernel(1))
		s.run(append(s.nvcc, "-dc", "k.cu")...)
		link := []string{s.nvcc[0], "-arch=sm_80", "-dlink", "k.o", "-o", "link.o"}
		s.run(link...)
		require.NoError(t, os.Rename(s.path("link.o"), s.path("bare.o")))
		s.build(unit{s.wrapped(link...), s.path("link.o"), s.path("bare.o")}, s.tracer()...)
		assert.NotContains(t, s.traced(), "nvlink")
	})
}

func TestLinkBelowTheLinkerWrapperRunsOnTheExecutor(t *testing.T) {
	forEachExecutor(t, func(t *testing.T, url string) {
		s := newSite(t).useExecutor(url)
		s.write("f.hip", "__attribute__((device, used)) int f(int x) { return x + 1; }\n")
		argv := append([]string{compilerNamed(t, "host22").Program}, strings.Fields("--offload-new-driver --offload-arch=gfx90a -nogpuinc -nogpulib -cuid=f -c f.hip")...)
		s.run(argv...)
		require.NoError(t, os.Rename(s.path("f.o"), s.path("bare.o")))
		s.build(unit{s.wrapped(argv...), s.path("f.o"), s.path("bare.o")})
		assert.Regexp(t, "on the executor: .*lld gfx90a", s.run(s.wrapped("explain")...))
	})
}

func TestWorkerWritesForThisTerminal(t *testing.T) {
	t.Parallel()
	s := newSite(t, "TERM=xterm").useExecutor(servers.StartExecutor(t).URL)
	s.write("a.cu", prelude+"__global__ void k() { int unused; }\nbool f(int a, unsigned b) { return a < b; }\n")
	argv := slices.Concat(s.nvcc, []string{"-Xcompiler=-Wall", "-c", "a.cu"})
	coloured := s.inTerminal(t, argv...)
	require.Contains(t, coloured, "\x1b[")
	assert.Equal(t, coloured, s.inTerminal(t, s.wrapped(argv...)...))
	assert.Regexp(t, "on the executor: .*cicc.*host", s.run(s.wrapped("explain")...))
}

func TestRandomEditsOnTheExecutor(t *testing.T) {
	forEachExecutor(t, func(t *testing.T, url string) {
		for compiler, edits := range map[string]int{"gcc": sweepSize(24, 96), "host22": sweepSize(6, 48), "nvcc13": sweepSize(2, 16)} {
			t.Run(compiler, func(t *testing.T) {
				e := newEditor(t, compiler, "")
				e.useExecutor(url)
				e.sweep(t, edits, new(findings))
				assert.Positive(t, e.stats().Remote.Executed)
			})
		}
	})
}

func TestWhatAWorkerCannotDoIsDoneHere(t *testing.T) {
	t.Parallel()
	s := newSite(t).useExecutor(servers.StartExecutor(t).URL)
	for name, c := range map[string]struct{ text, option, cause string }{
		"native":   {"int x;", "-march=native", "this machine's processor"},
		"embedded": {`#define IN ".inc" "bin"` + "\n" + `asm(IN " \"data\"");`, "-O2", "/data, which is no input"},
		"program":  {`#define IN ".inc" "bin"` + "\n" + `asm(IN " \"/usr/bin/true\"");`, "-O2", "it reads the program /usr/bin/true"},
		"specs":    {"int x;", "-specs=data.specs", "this machine's processor"},
		"clang":    {"int x;", "--config=./data.cfg", "this machine's processor"},
		"failing":  {`_Static_assert(0, "no");`, "-O2", "it failed there"},
	} {
		state := &grammar.State{Argv: []string{"gcc", c.option, "-c", name + ".c"}, Files: map[string]grammar.File{name + ".c": {}, "data": {}, "data.specs": {}, "data.cfg": {}}}
		if name == "clang" {
			state.Argv[0] = "clang-19"
		}
		p := newPair(t, s, true)
		p.write("data", "for this machine alone")
		p.write("data.specs", "*self_spec:\n-march=native\n")
		p.write("data.cfg", "-march=native\n")
		p.write(name+".c", c.text)
		_, differences := p.compare(state, true)
		assert.Empty(t, differences)
		if name != "failing" { // which leaves no note
			assert.Contains(t, s.run(s.wrapped("explain")...), c.cause)
		}
	}
}

func TestClusterRepeatsNoResultThatReadTheDate(t *testing.T) {
	t.Parallel()
	server := servers.StartExecutor(t)
	s := newSite(t).useExecutor(server.URL)
	for value, wantRuns := range map[string]int{`"any day"`: 0, "__DATE__": 1} {
		u := s.unit("x", "const char* day = "+value+";\n", []string{"gcc", "-xc"})
		runs := 0
		for range 3 { // the first two find out what the tool needs
			s.run(s.wrapped("clear")...)
			before := len(server.Runs())
			s.build(u)
			runs = len(server.Runs()) - before
		}
		assert.Equal(t, wantRuns, min(runs, 1), value)
	}
}

func TestQuickCompileStaysHereFromThenOn(t *testing.T) {
	t.Parallel()
	s := newSite(t).useExecutor(servers.StartExecutor(t).URL)
	for i, isSent := range []bool{true, false} {
		s.build(s.unit("x", fmt.Sprintf("int x = %d;\n", i), []string{"gcc", "-xc"}))
		assert.Equal(t, isSent, strings.Contains(s.run(s.wrapped("explain")...), "on the executor"))
	}
}

// Under -MD the host's pass is not the first, so its failure does not stop the one that waits for it.
func TestFailureOfTheHostsPassEndsTheWaitForIt(t *testing.T) {
	t.Parallel()
	p := newPair(t, newSite(t).useExecutor(servers.StartExecutor(t).URL), false)
	p.write("k.cu", "#ifndef __CUDA_ARCH__\n#error no\n#endif\n")
	compiles, differences := p.compare(&grammar.State{Argv: append(p.nvcc, "-MD", "-c", "k.cu"), Files: map[string]grammar.File{"k.cu": {}}}, true)
	assert.False(t, compiles)
	assert.Empty(t, differences)
}

// onExecute replaces the server's Execute.
func onExecute(replacement func(stream grpc.ServerStream, original func() error) error) grpc.ServerOption {
	return grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		original := func() error { return handler(server, stream) }
		if strings.HasSuffix(info.FullMethod, "/Execute") {
			return replacement(stream, original)
		}
		return original()
	})
}

func TestIdleCoresTakeQueuedSteps(t *testing.T) {
	t.Parallel()
	for _, stage := range []repb.ExecutionStage_Value{repb.ExecutionStage_QUEUED, repb.ExecutionStage_UNKNOWN} {
		full := servers.StartExecutor(t, onExecute(func(stream grpc.ServerStream, _ func() error) error {
			err := servers.Announce(stream, stage)
			<-stream.Context().Done()
			return err
		}))
		s := newSite(t, "WARPCC_EXECUTOR="+full.URL)
		s.build(s.kernelUnit(1))
		assert.Contains(t, s.run(s.wrapped("explain")...), "cicc compute_80 ran here: the executor kept it waiting")
	}
}

func TestLostWorkerCostsOneStep(t *testing.T) {
	t.Parallel()
	var loses atomic.Bool
	s := newSite(t).useExecutor(servers.StartExecutor(t, onExecute(func(_ grpc.ServerStream, original func() error) error {
		if loses.Swap(false) {
			return status.Error(codes.Internal, "the worker is gone")
		}
		return original()
	})).URL)
	loses.Store(true)
	s.build(s.kernelUnit(1), s.tracer()...)
	said := s.run(s.wrapped("explain")...)
	assert.Regexp(t, "ran here: .*the worker is gone", said)
	assert.Equal(t, 1, strings.Count(said, "ran here"))
	assert.NotSubset(t, s.traced(), []string{"cudafe++", "cicc"})
}

// The server finishes none of the steps until it has them all.
func TestMoreCallsThanCoresWaitForTheExecutor(t *testing.T) {
	t.Parallel()
	const calls = 12
	var arrived atomic.Int64
	var gathers atomic.Bool
	all := make(chan struct{})
	s := newSite(t).useExecutor(servers.StartExecutor(t, onExecute(func(stream grpc.ServerStream, original func() error) error {
		if gathers.Load() {
			_ = servers.Announce(stream, repb.ExecutionStage_EXECUTING)
			if arrived.Add(1) == calls {
				close(all)
			}
			select {
			case <-all:
			case <-stream.Context().Done():
			}
		}
		return original()
	})).URL)
	gathers.Store(true)
	var builds sync.WaitGroup
	for i := range calls {
		u := s.unit(fmt.Sprint("u", i), fmt.Sprintf("int u%d;\n", i), []string{"gcc", "-xc"})
		builds.Go(func() { s.build(u) })
	}
	builds.Wait()
}

func TestDoctorRunsAStepOnTheExecutor(t *testing.T) {
	doctor := func(t *testing.T, url string) (string, error) {
		s := newSite(t, "WARPCC_EXECUTOR="+url)
		said, err := s.command("env", "WARPCC_COMPILER="+s.nvcc[0], s.warpcc, "doctor").CombinedOutput()
		return string(said), err
	}
	forEachExecutor(t, func(t *testing.T, url string) {
		said, err := doctor(t, url)
		require.NoError(t, err, said)
		assert.Regexp(t, `(?m)^ok +executor +a worker ran \w+`, said)
	})
	said, err := doctor(t, servers.StartExecutor(t, onExecute(func(grpc.ServerStream, func() error) error {
		return status.Error(codes.InvalidArgument, "no worker has this platform")
	})).URL)
	require.Error(t, err)
	assert.Regexp(t, `(?m)^FAIL executor .*no worker has this platform`, said)
}

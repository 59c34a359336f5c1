package main

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/testkit/servers"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

const sharedSource = "int host() { return 1; }\n"

// newMachine returns a site whose base directory holds its own copy of the toolkit.
func newMachine(t *testing.T, env ...string) *site {
	s := newSite(t, append(env, "AWS_EC2_METADATA_DISABLED=true")...)
	s.env = append(s.env, "WARPCC_BASE_DIR="+s.dir)
	s.run("sh", "-ec", `mkdir -p kit/bin; ln -s "$0"/bin/* kit/bin; ln -s "$0"/nvvm kit; rm kit/bin/nvcc; cp "$0"/bin/nvcc kit/bin
		mkdir -p kit/targets/x86_64-linux; ln -s "$0"/targets/x86_64-linux/* kit/targets/x86_64-linux`, toolbox.Path("cuda-12.8"))
	s.nvcc[0] = s.path("kit/bin/nvcc")
	t.Cleanup(func() { // uploads outlive their compile, and must end before the store is removed
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		assert.NoError(t, wire.Flush(ctx, s.cache))
	})
	return s
}

var startedProgram = regexp.MustCompile(`execve\("[^"]*/([^/"]+)"`)

// compileTraced compiles k.cu, and returns the names of the programs that ran.
func (s *site) compileTraced(text string) []string {
	s.t.Helper()
	s.write("k.cu", text)
	// strace waits for all that it follows, so the companion must be there already.
	s.write("empty.cpp", "")
	s.run(s.wrapped(s.nvcc[0], "-w", "-c", "empty.cpp")...)
	s.run(slices.Concat(s.tracer(), s.wrapped(append(s.nvcc, "-c", "k.cu")...))...)
	return s.traced()
}

// tracer returns the words that note what a command starts.
func (s *site) tracer() []string {
	return []string{"strace", "-f", "--seccomp-bpf", "-qq", "-z", "-e", "trace=execve", "-o", s.cache + ".trace"}
}

// traced returns the names of those programs.
func (s *site) traced() (names []string) {
	log, err := os.ReadFile(s.cache + ".trace")
	require.NoError(s.t, err)
	for _, match := range startedProgram.FindAllStringSubmatch(string(log), -1) {
		names = append(names, match[1])
	}
	return names
}

func (s *site) object() []byte {
	data, err := os.ReadFile(s.path("k.o"))
	require.NoError(s.t, err)
	return data
}

func TestASecondMachineCompilesNothing(t *testing.T) {
	for _, store := range servers.Stores() {
		t.Run(store.Name, func(t *testing.T) {
			t.Parallel()
			remote := "WARPCC_REMOTE=" + store.Start(t)
			first, second := newMachine(t, remote), newMachine(t, remote)
			text := kernel(1) + sharedSource
			assert.Contains(t, first.compileTraced(text), "ptxas")
			first.run(first.warpcc, "flush")

			assert.Equal(t, []string{"warpcc"}, second.compileTraced(text))
			assert.Equal(t, first.object(), second.object())

			ran := second.compileTraced(strings.Replace(text, "return 1", "return 2", 1))
			assert.Contains(t, ran, "cudafe++")
			assert.NotContains(t, ran, "ptxas")
			second.run(append([]string{"env", "WARPCC_VERIFY=1"}, second.wrapped(append(second.nvcc, "-c", "k.cu")...)...)...)
		})
	}
}

// With no setting, but for the server.
func TestAnotherUserGeneratesNoCode(t *testing.T) {
	t.Parallel()
	remote := "WARPCC_REMOTE=redis://" + servers.Valkey(t)
	ci, laptop := newMachine(t, remote), newMachine(t, remote, "HOME="+t.TempDir(), "LANG=C.UTF-8", "LD_LIBRARY_PATH=/opt/lib", "TERM=xterm")
	for _, s := range []*site{ci, laptop} {
		s.env, s.nvcc = append(s.env, "WARPCC_BASE_DIR="), append(s.nvcc, "-g", "-lineinfo", "-I"+s.path("include"))
	}
	text := "namespace { static __attribute__((device)) int hidden; }\n" + prelude + "__global__ void k(int* p) { int unused; *p = hidden++; }\n"
	require.Contains(t, ci.compileTraced(text), "cicc")
	ci.run(ci.wrapped("flush")...)
	ran := laptop.compileTraced(text)
	for _, tool := range []string{"cudafe++", "cicc", "ptxas"} {
		assert.NotContains(t, ran, tool)
	}
	laptop.run(append(laptop.nvcc, "-c", "k.cu", "-o", "bare.o")...)
	assert.NoError(t, compare.Files(laptop.path("k.o"), laptop.path("bare.o")))
}

func TestVariantsOfTwoMachinesBothSurvive(t *testing.T) {
	t.Parallel()
	remote := "WARPCC_REMOTE=file://" + t.TempDir()
	compile := func(value string) (ran []string, object []byte) {
		s := newMachine(t, remote)
		s.write("v.h", "#define V "+value+"\n")
		ran = s.compileTraced(prelude + "#include \"v.h\"\n__global__ void k(int* p) { *p = V; }\n")
		s.run(s.warpcc, "flush")
		return ran, s.object()
	}
	made := map[string][]byte{}
	for _, value := range []string{"1", "2"} {
		_, made[value] = compile(value)
	}
	require.NotEqual(t, made["1"], made["2"])
	for value, want := range made {
		ran, got := compile(value)
		assert.Equal(t, []string{"warpcc"}, ran)
		assert.Equal(t, want, got)
	}
}

func TestAFaultyServerCostsOnlyTime(t *testing.T) {
	for name, address := range map[string]func(testing.TB) string{"refused": servers.Refused, "silent": servers.Silent} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "WARPCC_REMOTE=redis://:secret@"+address(t), "WARPCC_EXECUTOR=grpc://"+address(t))
			s.build(s.kernelUnit(1))
			assert.Regexp(t, `"errors": [1-9]`, s.run(s.warpcc, "stats", "--json"))
			report, err := s.command("env", "WARPCC_COMPILER="+s.nvcc[0], s.warpcc, "doctor").CombinedOutput()
			assert.Error(t, err, "%s", report)
			assert.NotContains(t, string(report), "secret")
		})
	}
}

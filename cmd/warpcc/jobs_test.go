package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

// runningSteps counts the toolkit's programs that cmd has running at one moment.
func runningSteps(cmd *exec.Cmd) int {
	found := members(cmd)
	// One may have ended and another begun during the search, so each must still be there.
	maps.DeleteFunc(found, func(pid int, name string) bool {
		_, alive := member(cmd, pid)
		return !alive || !slices.Contains([]string{"cudafe++", "cicc", "ptxas", "fatbinary"}, name)
	})
	return len(found)
}

func TestStepsAtOnceAreBounded(t *testing.T) {
	t.Parallel()
	make44 := toolbox.Path("build", "bin", "make")
	for _, c := range []struct {
		name string
		make []string
		most int
	}{
		{"across processes", []string{"WARPCC_JOBS=1", make44, "-j"}, 1},
		{"pipe", []string{"WARPCC_JOBS=32", make44, "-j2", "--jobserver-style=pipe"}, 2},
		{"fifo", []string{"WARPCC_JOBS=32", make44, "-j2", "--jobserver-style=fifo"}, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.nvcc = append(s.nvcc, "-gencode=arch=compute_86,code=sm_86", "-gencode=arch=compute_90,code=sm_90")
			units := []unit{s.kernelUnit(1), s.kernelUnit(2), s.kernelUnit(3)}
			// The last compile is alone, and takes the spare token.
			s.write("Makefile", fmt.Sprintf("all: k1.o k2.o k3.o\n%%.o: %%.cu\n\t+@%s -c $< -o $@\n", strings.Join(s.wrapped(s.nvcc...), " ")))
			var out bytes.Buffer
			cmd := s.command(append([]string{"env"}, c.make...)...)
			cmd.Stdout, cmd.Stderr = &out, &out
			peak := 0
			for done := s.inBackground(cmd); !ended(done); {
				peak = max(peak, runningSteps(cmd))
			}
			require.True(t, cmd.ProcessState.Success(), out.String())
			assert.Empty(t, out.String(), "make complains of a token that is lost")
			assert.Positive(t, peak)
			assert.LessOrEqual(t, peak, c.most)
			for _, u := range units {
				assert.NoError(t, compare.Files(u.got, u.want))
			}
			assert.Empty(t, s.stats().Passthrough)
		})
	}
}

func TestRerunAfterAKilledStepKeepsTheLimit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("kill.c", "#define _GNU_SOURCE\n#include <errno.h>\n#include <fcntl.h>\n#include <signal.h>\n#include <string.h>\n"+
		`__attribute__((constructor)) void die() { if (!strcmp(program_invocation_short_name, "ptxas") && fcntl(100, F_GETFD) >= 0) raise(SIGKILL); }`)
	s.run("cc", "-shared", "-fPIC", "kill.c", "-o", "kill.so")
	u := s.unit("k", kernel(1), append(s.nvcc, "--threads=8"))
	s.build(u, "strace", "-fqq", "-s200", "-o", "trace", "-e", "trace=execve,flock", "-E", "LD_PRELOAD="+s.path("kill.so"))
	trace, err := os.ReadFile(s.path("trace"))
	require.NoError(t, err)
	_, rerun, killed := strings.Cut(string(trace), "killed by SIGKILL")
	require.True(t, killed)
	assert.Regexp(t, `(?s)flock\(.*execve\("[^"]*/nvcc"`, rerun, "it takes a slot")
	assert.NotContains(t, rerun, "--threads")
}

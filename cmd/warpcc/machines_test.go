package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// A header that is a pipe holds up cc1plus, which is the child of a step.
func TestJobControlReachesEveryTool(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("a.cpp", "#include \"gate.h\"\n")
	require.NoError(t, unix.Mkfifo(s.path("gate.h"), 0o666))
	for _, last := range []syscall.Signal{unix.SIGINT, unix.SIGKILL} {
		// The kernel suspends only a job that has a shell to resume it.
		shell := s.command(slices.Concat([]string{"bash", "-c", `set -m; "$@" & read -r`, "bash"}, s.wrapped(s.nvcc...), []string{"-c", "a.cpp"})...)
		input, err := shell.StdinPipe()
		require.NoError(t, err)
		done := s.inBackground(shell)
		var gate *os.File
		for gate == nil {
			require.False(t, ended(done))
			gate, _ = os.OpenFile(s.path("gate.h"), os.O_WRONLY|unix.O_NONBLOCK, 0) // fails until there is a reader
		}
		job, group := members(shell), 0
		delete(job, shell.Process.Pid)
		require.Contains(t, slices.Collect(maps.Values(job)), "cc1plus")
		for pid, name := range job {
			if name == "warpcc" {
				group = pid
			}
		}
		require.NotZero(t, group)
		for _, signal := range []syscall.Signal{unix.SIGTSTP, unix.SIGCONT, unix.SIGSTOP, unix.SIGCONT} {
			require.NoError(t, unix.Kill(-group, signal))
			for pid, name := range job {
				require.Eventually(t, func() bool {
					stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
					return strings.Contains(string(stat), ") T ") == (signal != unix.SIGCONT)
				}, patience, time.Millisecond, "%s after %s", name, signal)
			}
		}
		require.NoError(t, unix.Kill(-group, last))
		require.NoError(t, input.Close())
		<-done
		s.awaitNoMembers(shell) // a compiler that took over would wait at the gate
		require.NoError(t, gate.Close())
	}
}

func TestOneBuildMendsACacheThatIsDamagedThroughout(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	u := s.kernelUnit(1)
	s.build(u)
	for _, pattern := range []string{"*.b", "*.?"} {
		paths, err := filepath.Glob(s.cache + "/store-v*/?/" + pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			data[len(data)/2] ^= 1
			require.NoError(t, os.WriteFile(path, data, 0))
		}
		before := s.stats().Hits
		s.build(u)
		s.build(u)
		assert.Equal(t, before+1, s.stats().Hits, pattern)
	}
}

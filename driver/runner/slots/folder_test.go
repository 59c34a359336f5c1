package slots

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func TestOtherHostsAndProcessorsHaveTheirOwnSlots(t *testing.T) {
	var allowed unix.CPUSet
	require.NoError(t, unix.SchedGetaffinity(0, &allowed))
	require.Greater(t, allowed.Count(), 1, "the test needs two processors")
	first := 0
	for !allowed.IsSet(first) {
		first++
	}
	dir := t.TempDir()
	acquire(t, New(Options{Dir: dir, Jobs: 1}), Request{})
	for _, elsewhere := range [][]string{
		{"taskset", "-c", strconv.Itoa(first)},
		{"unshare", "-Uru", "sh", "-ec", `hostname other; exec "$@"`, "sh"},
	} {
		argv := slices.Concat([]string{"60"}, elsewhere, []string{self(t), "work", dir, "1", "1", filepath.Join(t.TempDir(), "log")})
		out, err := exec.CommandContext(t.Context(), "timeout", argv...).CombinedOutput()
		assert.NoError(t, err, "%s\n%s", elsewhere, out)
	}
}

func TestLimitHoldsWhereTheFolderHasNoLocks(t *testing.T) {
	toolbox.SkipIfShort(t)
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	t.Cleanup(func() { _ = os.RemoveAll(memoryFolder(dir)) })
	var workers []*exec.Cmd
	for range 4 {
		cmd := exec.CommandContext(t.Context(), "strace", "-f", "-o", os.DevNull, "-e", "trace=flock,fcntl", "-e", "inject=flock,fcntl:error=ENOSYS",
			"-P", sharedFolder(dir)+"/queue", "-P", sharedFolder(dir)+"/slot-0", self(t), "work", dir, "1", "4", log)
		cmd.Env = []string{}
		require.NoError(t, cmd.Start())
		workers = append(workers, cmd)
	}
	for _, cmd := range workers {
		require.NoError(t, cmd.Wait())
	}
	steps, peak := readLog(log)
	assert.Equal(t, 16, steps)
	assert.Equal(t, 1, peak)
	assert.FileExists(t, memoryFolder(dir)+"/slot-0")
}

func TestFoldersOutOfUseAreRemoved(t *testing.T) {
	dir, long := t.TempDir(), time.Now().Add(-48*time.Hour)
	const unused, used, foreign = "/000000000000000a/slot-0", "/000000000000000b/slot-0", "/000000000000000c/notes"
	for _, name := range []string{unused, used, foreign} {
		require.NoError(t, os.Mkdir(filepath.Dir(dir+name), 0o777))
		require.NoError(t, os.WriteFile(dir+name, nil, 0o666))
		require.NoError(t, os.Chtimes(filepath.Dir(dir+name), long, long))
		if name != used {
			require.NoError(t, os.Chtimes(dir+name, long, long))
		}
	}
	acquire(t, New(Options{Dir: dir, Jobs: 1}), Request{})
	assert.NoDirExists(t, filepath.Dir(dir+unused))
	assert.FileExists(t, dir+used)
	assert.FileExists(t, dir+foreign)
}

package facts

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// onServer runs the test again, in a folder where "mount" is a FUSE view of "server" with those options,
// and reports whether this is that run. bindfs runs with the library that source gives, if any.
func onServer(t *testing.T, options, source string) bool {
	t.Helper()
	if os.Getenv("ON_SERVER") != "" {
		return true
	}
	const script = `mkdir server mount
		echo "$SOURCE" | cc -shared -fPIC -xc - -o shim.so
		LD_PRELOAD=$PWD/shim.so bindfs --no-allow-other $OPTIONS server mount
		trap 'umount mount' EXIT
		"$@"`
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), "unshare", "-Urm", "sh", "-ec", script, "sh", self, "-test.timeout=1m", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "ON_SERVER=1", "OPTIONS="+options, "SOURCE="+source)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return false
}

// slowClock makes bindfs date all changes ten minutes early.
const slowClock = `#define _GNU_SOURCE
#include <fcntl.h>
#include <sys/stat.h>
static int early(int result, struct stat *st) { st->st_ctime -= 600; st->st_mtime -= 600; return result; }
int __lxstat64(int v, const char *path, struct stat *st) { return early(fstatat(AT_FDCWD, path, st, AT_SYMLINK_NOFOLLOW), st); }
int __fxstat64(int v, int fd, struct stat *st) { return early(fstatat(fd, "", st, AT_EMPTY_PATH), st); }
int lstat64(const char *path, struct stat64 *st) { return __lxstat64(0, path, (struct stat *)st); }
int fstat64(int fd, struct stat64 *st) { return __fxstat64(0, fd, (struct stat *)st); }`

func TestAServerWhoseClockIsBehind(t *testing.T) {
	toolbox.SkipIfShort(t)
	if !onServer(t, "-o attr_timeout=0", slowClock) {
		return
	}
	store := cache.Open("cache", cache.Options{})
	require.NoError(t, os.WriteFile("mount/old.h", nil, 0o666))
	time.Sleep(2200 * time.Millisecond)
	epoch, o := NewEpoch(time.Now()), observer(store)
	require.NoError(t, os.WriteFile("mount/new.h", nil, 0o666))
	info, err := os.Stat("mount/new.h")
	require.NoError(t, err)
	require.Greater(t, time.Since(info.ModTime()), time.Minute, "the clock is behind")

	o.Survey([]string{"mount"})
	assert.NoError(t, o.Unchanged(Set{o.Observe(File, "mount/old.h")}, epoch))
	assert.ErrorContains(t, o.Unchanged(Set{o.Observe(File, "mount/new.h")}, epoch), "changed during the compile")
	assert.True(t, store.Settled("mount/old.h", time.Now()))
	assert.False(t, store.Settled("mount/new.h", time.Now()), "it can change again and keep its times")
	assert.Len(t, NamesIn("server"), 2, "reading the clock leaves no file")
}

package cache

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// behind puts the words of another command in front of cmd.
func behind(t *testing.T, cmd *exec.Cmd, words ...string) *exec.Cmd {
	outer := exec.CommandContext(t.Context(), words[0], append(words[1:], cmd.Args...)...)
	outer.Dir, outer.Env = cmd.Dir, cmd.Env
	return outer
}

func TestLimitAndCountersHoldWithoutLocks(t *testing.T) {
	toolbox.SkipIfShort(t)
	const limit, calls = 400 << 10, 25
	if id, ok := inChild(); ok {
		c := Open(".", Options{MaxSize: limit})
		for i := range calls {
			mustPut(t, c, noise(id*calls+i, 20<<10))
			c.Count(map[string]int64{"calls": 1})
			c.Log(noise(i, 1000))
			require.NoError(t, c.Close())
		}
		_, trimming := c.Trim(time.Time{}, nil)
		_, checking := c.Check(nil)
		require.NoError(t, errors.Join(trimming, checking))
		return
	}
	dir, long := t.TempDir(), time.Now().Add(-time.Minute)
	c := Open(dir, Options{})
	require.NoError(t, os.Chtimes(mustWrite(t, c.path(sweepLock+markSuffix), nil), long, long), "a killed process left it")
	faults := []string{"ENOSYS", "ENOLCK", "EOPNOTSUPP"}
	ended := make(chan error)
	for id, fault := range faults {
		cmd := behind(t, child(t, dir, id), "strace", "-f", "--seccomp-bpf", "-o", os.DevNull, "-e", "trace=flock", "-e", "inject=flock:error="+fault)
		go func() {
			out, err := cmd.CombinedOutput()
			if err != nil {
				err = fmt.Errorf("%w: %s", err, out)
			}
			ended <- err
		}()
	}
	for range faults {
		assert.NoError(t, <-ended)
	}
	counters, err := c.Counters()
	require.NoError(t, err)
	assert.EqualValues(t, calls*len(faults), counters["calls"])
	var size int64
	for name, info := range filesUnder(t, dir) {
		assert.NotContains(t, name, markSuffix)
		size += info.Size()
	}
	assert.LessOrEqual(t, size, int64(limit))
	assert.FileExists(t, c.path(oldJournalFile))
}

func TestStoringAgainMendsAnyDamage(t *testing.T) {
	content := noise(1, 5000)
	for name, damage := range map[string]func(path string) error{
		"cut": func(path string) error { return os.Truncate(path, 20) },
		"flipped": func(path string) error {
			data := mustRead(t, path)
			data[len(data)/2] ^= 1
			return os.WriteFile(path, data, 0)
		},
		"a folder":       func(path string) error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o777)) },
		"a link to none": func(path string) error { return errors.Join(os.Remove(path), os.Symlink("none", path)) },
		"its folder a file": func(path string) error {
			return errors.Join(os.RemoveAll(filepath.Dir(path)), os.WriteFile(filepath.Dir(path), nil, 0o666))
		},
	} {
		c := Open(t.TempDir(), Options{})
		d := mustPut(t, c, content)
		require.NoError(t, damage(c.entryPath(entry{d, blobKind})))
		got, err := c.ReadBlob(mustPut(t, c, content))
		require.NoError(t, err, name)
		assert.Equal(t, content, got, name)
	}
}

// bindfs stands for an image: it shows the mtime as the ctime, and can be mounted without privileges.
func TestVersionsOfAnImageWithFixedTimesAreToldApart(t *testing.T) {
	toolbox.SkipIfShort(t)
	if _, ok := inChild(); ok {
		const path = "image/tool"
		stamp, err := StampOf(path)
		require.NoError(t, err)
		assert.Equal(t, []Stamp{stamp, stamp, stamp, stamp}, Stamps([]string{path, path, path, path}))
		digest, err := Open("cache", Options{}).FileDigest(path)
		require.NoError(t, err)
		assert.Equal(t, Sum(mustRead(t, path)), digest)
		fmt.Printf("stamp %x\n", stamp)
		return
	}
	const script = `mkdir tree image
		for version in 1 2; do
			yes $version | head -c 300000 >tree/tool; touch -d @0 tree/tool
			bindfs --no-allow-other --ctime-from-mtime -r tree image
			"$@" && "$@" || failed=1
			umount image
		done
		exit ${failed:-0}`
	out, err := behind(t, child(t, t.TempDir(), 0), "unshare", "-Urm", "sh", "-ec", script, "sh").CombinedOutput()
	require.NoError(t, err, "%s", out)
	stamps := strings.Split(string(out), "stamp ")[1:]
	require.Len(t, stamps, 4)
	assert.Equal(t, stamps[0], stamps[1], "a stamp lasts as long as the mount")
	if !strings.HasPrefix(stamps[0], fmt.Sprintf("%x", Stamp{})) { // as on a kernel that does not name mounts
		assert.NotEqual(t, stamps[0], stamps[2])
	}
}

// bindfs stands for NFS: it too remembers the status of a file that changes behind it.
func TestAChangeByAnotherMachineChangesTheStamp(t *testing.T) {
	toolbox.SkipIfShort(t)
	if _, ok := inChild(); ok {
		statusCaches = append(statusCaches, unix.FUSE_SUPER_MAGIC)
		paths := []string{"mount/a.h"}
		before := Stamps(paths)
		require.NotZero(t, before[0])
		assert.Equal(t, before, Stamps(paths))
		mustWrite(t, "server/a.h", []byte("two"))
		assert.NotEqual(t, before, Stamps(paths))
		return
	}
	const script = `mkdir server mount; printf one >server/a.h; sleep 2.1
		bindfs --no-allow-other -o attr_timeout=60,entry_timeout=60 server mount
		trap 'umount mount' EXIT
		"$@"`
	out, err := behind(t, child(t, t.TempDir(), 0), "unshare", "-Urm", "sh", "-ec", script, "sh").CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// A container's files have fixed mtimes too, but were unpacked, and each container mounts them anew.
func TestStampOfAnUnpackedFileOutlastsItsMount(t *testing.T) {
	var st unix.Stat_t
	path := mustWrite(t, t.TempDir()+"/header", nil)
	require.NoError(t, errors.Join(os.Chtimes(path, time.Unix(0, 0), time.Unix(0, 0)), stat(path, &st)))
	later := time.Now().Add(time.Minute)
	assert.NotZero(t, stampAt(later, &st))
	assert.Equal(t, stampAt(later, &st), place{path, unix.AT_FDCWD, path}.stamp(later, &st))
}

package cache

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func sampleContent() []byte { return []byte(strings.Repeat("an object file\n", 20)) }

func sampleRecord() Record {
	return Record{Blobs: []Digest{Sum(sampleContent())}, Data: []byte("answer")}
}

// fill makes one of each kind of file.
func fill(t *testing.T, c *Cache) {
	t.Helper()
	mustPut(t, c, sampleContent())
	require.NoError(t, c.Put(keyOf(0), sampleRecord()))
	c.Count(map[string]int64{"misses": 1})
	c.Log([]byte("a line"))
	require.NoError(t, c.Close())
}

func assertFilled(t *testing.T, c *Cache) {
	t.Helper()
	r, err := c.Get(keyOf(0))
	require.NoError(t, err)
	assert.Equal(t, sampleRecord(), r)
	content, err := c.ReadBlob(r.Blobs[0])
	require.NoError(t, err)
	assert.Equal(t, sampleContent(), content)
	counters, err := c.Counters()
	require.NoError(t, err)
	assert.Contains(t, []int64{1, 2}, counters["misses"])
	assert.Contains(t, slices.Collect(c.Journal()), []byte("a line"))
}

// assertNeverWrong reads everything that fill wrote. A miss is fine.
func assertNeverWrong(t *testing.T, c *Cache) {
	t.Helper()
	if r, err := c.Get(keyOf(0)); err == nil {
		assert.Equal(t, sampleRecord(), r)
	}
	out := filepath.Join(t.TempDir(), "out")
	if c.Restore(Sum(sampleContent()), out, 0o666) == nil {
		assert.Equal(t, sampleContent(), mustRead(t, out))
	} else {
		assert.NoFileExists(t, out)
	}
	counters, err := c.Counters()
	require.NoError(t, err)
	assert.Subset(t, map[string]int64{"misses": 1}, counters)
	for line := range c.Journal() {
		assert.Equal(t, "a line", string(line))
	}
}

func assertWhole(t *testing.T, c *Cache) {
	t.Helper()
	report, err := c.Check(nil)
	require.NoError(t, err)
	assert.Zero(t, report.Damaged)
	size, err := c.Size()
	require.NoError(t, err)
	assert.Equal(t, report.Size, size)
}

func TestDamageToAnyFile(t *testing.T) {
	pristine := t.TempDir()
	fill(t, Open(pristine, Options{}))
	for name := range filesUnder(t, pristine) {
		data := mustRead(t, filepath.Join(pristine, name))
		variants := map[string][]byte{"removed": nil, "emptied": {}, "grown": append(slices.Clone(data), "garbage!"...)}
		for i := 0; i < len(data); i += 7 {
			flipped := slices.Clone(data)
			flipped[i] ^= 0x04
			variants[fmt.Sprint("flipped at ", i)], variants[fmt.Sprint("cut at ", i+1)] = flipped, data[:i+1]
		}
		for how, variant := range variants {
			damaged := func(t *testing.T) *Cache {
				dir := t.TempDir()
				require.NoError(t, os.CopyFS(dir, os.DirFS(pristine)))
				if path := mustWrite(t, filepath.Join(dir, name), variant); variant == nil {
					require.NoError(t, os.Remove(path))
				}
				return Open(dir, Options{})
			}
			t.Run(name+" "+how, func(t *testing.T) {
				c := damaged(t) // the next build mends it
				assertNeverWrong(t, c)
				fill(t, c)
				assertFilled(t, c)

				c = damaged(t) // and so does Check
				_, err := c.Check(nil)
				require.NoError(t, err)
				assertWhole(t, c)
				assertNeverWrong(t, c)
				if r, err := c.Get(keyOf(0)); err == nil {
					assert.NoError(t, c.CopyBlob(io.Discard, r.Blobs[0]))
				}
			})
		}
	}
}

func TestCheckReports(t *testing.T) {
	dir := t.TempDir()
	c := Open(dir, Options{})
	fill(t, c)
	large := c.entryPath(entry{mustPut(t, c, noise(1, 2*smallBlob)), blobKind})
	require.NoError(t, os.Truncate(large, smallBlob+4096))
	mustWrite(t, c.entryPath(entry{Sum(sampleContent()), blobKind}), []byte("junk"))
	require.NoError(t, os.Remove(c.path(countersFile)))
	require.NoError(t, os.Mkdir(c.path(countersFile), 0o777))

	_, err := Open(dir, Options{ReadOnly: true}).Check(nil)
	require.ErrorIs(t, err, errReadOnly)

	var told [][2]int
	report, err := c.Check(func(done, total int) { told = append(told, [2]int{done, total}) })
	require.NoError(t, err)
	assert.Equal(t, Report{Removed: 3, Freed: smallBlob + 3*4096, Damaged: 3, Incomplete: 1}, report)
	assert.Equal(t, [][2]int{{1, 3}, {2, 3}, {3, 3}}, told)
	assertWhole(t, c)
}

// assertWritesFail tries every way of writing.
func assertWritesFail(t *testing.T, c *Cache) {
	t.Helper()
	_, err := c.PutBytes([]byte("new"))
	assert.Error(t, err)
	assert.Error(t, c.Put(keyOf(1), Record{}))
	assert.Error(t, c.ZeroCounters())
	c.Count(map[string]int64{"misses": 5})
	c.Log([]byte("new"))
	assert.NoError(t, c.Close())
}

func TestReadOnlyWritesNothing(t *testing.T) {
	dir := t.TempDir()
	c := Open(dir, Options{})
	fill(t, c)
	mustWrite(t, c.entryPath(entry{keyOf(9), recordKind}), []byte("junk"))
	state := func() map[string]string {
		files := map[string]string{}
		for name, info := range filesUnder(t, dir) {
			files[name] = fmt.Sprint(info.Size(), info.Sys().(*syscall.Stat_t).Ctim)
		}
		return files
	}
	before := state()
	time.Sleep(20 * time.Millisecond) // lets the file system's clock tick

	c = Open(dir, Options{ReadOnly: true, MaxSize: 1})
	assertFilled(t, c)
	assertWritesFail(t, c)
	_, err := c.Get(keyOf(9))
	assert.Error(t, err)
	for _, manage := range []func(Progress) (Report, error){func(p Progress) (Report, error) { return c.Trim(time.Time{}, p) }, c.Clear, c.Check} {
		_, err := manage(nil)
		assert.ErrorIs(t, err, errReadOnly)
	}
	assert.Equal(t, before, state())
}

func TestNoFolder(t *testing.T) {
	for _, dir := range []string{"", mustWrite(t, filepath.Join(t.TempDir(), "file"), nil)} {
		c := Open(dir, Options{})
		assertWritesFail(t, c)
		_, err := c.Get(keyOf(0))
		assert.Error(t, err)
		assert.Empty(t, slices.Collect(c.Journal()))
	}
}

func TestFolderWithoutWritePermission(t *testing.T) {
	if _, ok := inChild(); ok {
		if os.Geteuid() == 0 {
			require.NoError(t, syscall.Seteuid(65534))
			defer func() { require.NoError(t, syscall.Seteuid(0)) }()
		}
		c := Open(".", Options{MaxSize: 1 << 20})
		assertWritesFail(t, c)
		assertFilled(t, c)
		assertWhole(t, c)
		return
	}
	dir := t.TempDir()
	fill(t, Open(dir, Options{}))
	chmod := func(mode os.FileMode) {
		require.NoError(t, filepath.Walk(dir, func(path string, _ os.FileInfo, _ error) error { return os.Chmod(path, mode) }))
	}
	chmod(0o555)
	defer chmod(0o755)
	runChild(t, dir, 0)
}

func TestFullDisk(t *testing.T) {
	if _, ok := inChild(); ok {
		var old unix.Rlimit
		require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &old))
		require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4, Max: old.Max}))
		defer func() { require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &old)) }()
		c := Open(".", Options{})
		assertWritesFail(t, c)
		assert.Error(t, c.Restore(Sum(sampleContent()), "out", 0o666))
		return
	}
	dir := t.TempDir()
	c := Open(dir, Options{})
	fill(t, c)
	before := len(filesUnder(t, dir))
	runChild(t, dir, 0)
	assert.Len(t, filesUnder(t, dir), before)
	assertNeverWrong(t, c)
}

func TestClearedInMidUse(t *testing.T) {
	dir := t.TempDir()
	c := Open(dir, Options{})
	fill(t, c)
	require.NoError(t, os.RemoveAll(dir))
	assertNeverWrong(t, c)
	fill(t, c)
	assertFilled(t, c)
	assertWhole(t, c)
}

func TestOnlyOwnFilesAreRemoved(t *testing.T) {
	dir := t.TempDir()
	c := Open(dir, Options{MaxSize: 1})
	foreign := []string{"notes", "journal", "slots/slot-0", "remote/queue", "a/" + keyOf(1).String() + ".r",
		"store-v1/notes", "store-v1/a/notes.b", "store-v1/a/" + tempPrefix + "young"}
	for _, name := range foreign {
		mustWrite(t, filepath.Join(dir, name), nil)
	}
	leftover := mustWrite(t, c.path("a/"+tempPrefix+"old"), nil)
	require.NoError(t, os.Chtimes(leftover, time.Time{}, time.Now().Add(-2*time.Hour)))
	for _, manage := range []func(Progress) (Report, error){func(p Progress) (Report, error) { return c.Trim(time.Time{}, p) }, c.Clear} {
		fill(t, Open(dir, Options{}))
		report, err := manage(nil)
		require.NoError(t, err)
		assert.Equal(t, Report{Removed: 2, Freed: 8192}, report)
	}
	assertWhole(t, c)
	assert.Empty(t, slices.Collect(c.Journal()))
	assert.NoFileExists(t, leftover)
	for _, name := range foreign {
		assert.FileExists(t, filepath.Join(dir, name))
	}
}

func TestUsedEntriesOutliveUnusedOnes(t *testing.T) {
	c := Open(t.TempDir(), Options{MaxSize: 400_000})
	fill(t, c)
	unused := mustPut(t, c, noise(0, 30_000))
	for i := range 40 {
		time.Sleep(5 * time.Millisecond) // lets the file system's clock tick
		mustPut(t, c, noise(i+1, 30_000))
		assertFilled(t, c)
		require.NoError(t, c.Close())
	}
	assert.False(t, c.Has(unused))
}

// compile does to the cache what a miss does, and restores what it can.
func compile(t *testing.T, c *Cache, n int) {
	t.Helper()
	content := noise(n, 20_000+n%7*10_000)
	d := mustPut(t, c, content)
	require.NoError(t, c.Put(keyOf(n), Record{Blobs: []Digest{d}}))
	if err := c.Restore(d, "out", 0o666); err != nil {
		require.ErrorIs(t, err, os.ErrNotExist)
	}
	c.Count(map[string]int64{"misses": 1})
	c.Log(content[:500])
	require.NoError(t, c.Close())
}

func TestManyProcessesOnASmallCache(t *testing.T) {
	const processes, rounds, limit = 64, 8, 1 << 20
	if id, ok := inChild(); ok {
		for round := range rounds {
			compile(t, Open("cache", Options{MaxSize: limit}), round+round%2*id*rounds)
		}
		return
	}
	dir := t.TempDir()
	var group errgroup.Group
	for id := range processes {
		cmd := child(t, dir, id)
		group.Go(func() error {
			if out, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	var size int64
	for _, info := range filesUnder(t, filepath.Join(dir, "cache")) {
		size += footprint(info.Size())
	}
	assert.Less(t, size, int64(limit*11/10))
	assert.Greater(t, size, int64(limit/2))
	c := Open(filepath.Join(dir, "cache"), Options{MaxSize: limit})
	counters, err := c.Counters()
	require.NoError(t, err)
	assert.EqualValues(t, processes*rounds, counters["misses"])
	assertWhole(t, c)
}

func TestKilledAtAnyMoment(t *testing.T) {
	if id, ok := inChild(); ok {
		fmt.Println("started")
		for n := id * 1000; ; n++ {
			compile(t, Open("cache", Options{MaxSize: 500_000}), n)
		}
	}
	kills := 20
	if toolbox.Long() {
		kills = 200
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for id := range kills {
		cmd := child(t, dir, id)
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		_, err = bufio.NewReader(stdout).ReadString('\n')
		require.NoError(t, err)
		time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
		require.NoError(t, cmd.Process.Kill())
		require.ErrorContains(t, cmd.Wait(), "killed")
		if info, err := os.Stat(filepath.Join(dir, "out")); err == nil {
			assert.True(t, info.Size() >= 20_000 && info.Size()%10_000 == 0, "an output of %d bytes", info.Size())
		}
	}
	c := Open(filepath.Join(dir, "cache"), Options{})
	report, err := c.Check(nil)
	require.NoError(t, err)
	assert.LessOrEqual(t, report.Damaged, 2, "only the two journal files can be torn")
	assert.Equal(t, report.Incomplete, report.Removed, "no entry is damaged")
	assertWhole(t, c)
}

func TestLargeBlobsAreStreamed(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector defeats the reuse of buffers")
	}
	dir := t.TempDir()
	c, path := Open(dir, Options{}), mustWrite(t, filepath.Join(dir, "in"), noise(1, 8<<20))
	require.NoError(t, os.Truncate(path, 200<<20))
	allocated := func(f func() error) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		require.NoError(t, f())
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	var d Digest
	assert.Less(t, allocated(func() (err error) { d, err = c.PutFile(path); return err }), uint64(16<<20))
	assert.Less(t, allocated(func() error { return c.CopyBlob(io.Discard, d) }), uint64(16<<20))
}

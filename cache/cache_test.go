package cache

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestFieldsAreDelimited(t *testing.T) {
	h := func() *Hasher { return NewHasher("k") }
	seen := map[Key]int{}
	for i, hasher := range []*Hasher{
		h(), NewHasher("other"), h().String("", ""), h().Strings("", nil), h().Strings("", []string{""}),
		h().String("a", "bc"), h().String("ab", "c"), h().Strings("a", []string{"bc"}), h().Strings("a", []string{"b", "c"}),
		h().String("a", "b").String("c", "d"), h().String("c", "d").String("a", "b"),
		h().Digest("a", Digest{}), h().String("a", string(make([]byte, 32))),
	} {
		require.NotContains(t, seen, hasher.Key(), "case %d", i)
		seen[hasher.Key()] = i
	}
}

func TestDigestIsPlainBLAKE3(t *testing.T) {
	assert.Equal(t, "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262", Sum(nil).String())
}

func TestPutReplaces(t *testing.T) {
	c := Open(t.TempDir(), Options{})
	_, err := c.Get(keyOf(1))
	require.ErrorIs(t, err, fs.ErrNotExist)
	for _, want := range []Record{{Blobs: []Digest{{1}, {2}}, Data: noise(1, 9000)}, {}, {Data: []byte("x")}} {
		require.NoError(t, c.Put(keyOf(1), want))
		got, err := c.Get(keyOf(1))
		require.NoError(t, err)
		assert.Equal(t, want, got)
		require.NoError(t, c.Close())
	}
	size, err := c.Size()
	require.NoError(t, err)
	assert.EqualValues(t, 4096, size)
}

func TestRecordAnswersOnlyItsKey(t *testing.T) {
	c := Open(t.TempDir(), Options{})
	require.NoError(t, c.Put(keyOf(1), Record{}))
	mustWrite(t, c.entryPath(entry{keyOf(2), recordKind}), mustRead(t, c.entryPath(entry{keyOf(1), recordKind})))
	_, err := c.Get(keyOf(2))
	assert.ErrorIs(t, err, errDamaged)
}

func TestSizeLimits(t *testing.T) {
	c := Open(t.TempDir(), Options{})
	assert.ErrorIs(t, c.Put(keyOf(1), Record{Data: make([]byte, maxRecordSize)}), errTooLarge)

	sparse := mustWrite(t, c.entryPath(entry{keyOf(1), recordKind}), nil)
	require.NoError(t, os.Truncate(sparse, maxBlobSize+1))
	_, err := c.PutFile(sparse)
	assert.ErrorIs(t, err, errTooLarge)
	_, err = c.Get(keyOf(1))
	assert.ErrorContains(t, err, "a record is at most")
}

func TestBlobsRoundTrip(t *testing.T) {
	work := t.TempDir()
	for _, size := range []int{0, 1, 255, 256, 70000, smallBlob, smallBlob + 1, 5 << 20} {
		for _, content := range [][]byte{noise(size, size), bytes.Repeat([]byte("x"), size)} {
			c := Open(t.TempDir(), Options{})
			d, err := c.PutFile(mustWrite(t, filepath.Join(work, "é in"), content))
			require.NoError(t, err)
			require.Equal(t, Sum(content), d)
			assert.True(t, c.Has(d))

			packed, err := c.OpenPacked(d)
			require.NoError(t, err)
			other := Open(t.TempDir(), Options{})
			require.NoError(t, other.PutPacked(d, packed))
			require.NoError(t, packed.Close())

			read, err := other.ReadBlob(d)
			require.NoError(t, err)
			assert.Equal(t, d, Sum(read))
			out := filepath.Join(work, "é out")
			require.NoError(t, c.Restore(d, out, 0o666))
			assert.Equal(t, d, Sum(mustRead(t, out)))
		}
	}
}

func TestPutPacked(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	whole, d := encoder.EncodeAll([]byte("ab"), nil), Sum([]byte("ab"))
	c := Open(t.TempDir(), Options{})
	for name, stream := range map[string]io.Reader{
		"other content": bytes.NewReader(encoder.EncodeAll([]byte("ba"), nil)),
		"cut short":     bytes.NewReader(whole[:len(whole)-1]),
		"with a tail":   bytes.NewReader(append(slices.Clone(whole), "more bytes"...)),
		"empty":         bytes.NewReader(nil),
		"broken line":   io.MultiReader(bytes.NewReader(whole), iotest.ErrReader(unix.ECONNRESET)),
		"huge window":   strings.NewReader("\x28\xb5\x2f\xfd\x00\xa0\x11\x00\x00ab"),
	} {
		assert.Error(t, c.PutPacked(d, stream), name)
		assert.False(t, c.Has(d), name)
	}
	twoFrames := encoder.EncodeAll([]byte("b"), encoder.EncodeAll([]byte("a"), nil))
	require.NoError(t, c.PutPacked(d, bytes.NewReader(twoFrames)))
	content, err := c.ReadBlob(d)
	require.NoError(t, err)
	assert.Equal(t, "ab", string(content))
}

func TestContentThatChangesIsNotStored(t *testing.T) {
	c, d := Open(t.TempDir(), Options{}), Sum([]byte("old"))
	assert.ErrorContains(t, c.putBlob(d, strings.NewReader("new"), 3), "changed")
	assert.False(t, c.Has(d))
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, unix.ENOSPC }

func TestFailedCopyKeepsTheBlob(t *testing.T) {
	c := Open(t.TempDir(), Options{})
	for _, size := range []int{2 * smallBlob, 300} { // the second reuses the decoder that the first broke off
		d := mustPut(t, c, noise(1, size))
		assert.ErrorIs(t, c.CopyBlob(fullDisk{}, d), unix.ENOSPC)
		assert.True(t, c.Has(d))
	}
}

func writing(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func TestWriteFile(t *testing.T) {
	dir := t.TempDir()
	path := mustWrite(t, filepath.Join(dir, "out"), []byte("old"))
	twin, link := filepath.Join(dir, "twin"), filepath.Join(dir, "link")
	require.NoError(t, os.Link(path, twin))
	require.NoError(t, os.Symlink(twin, link))

	failure := errors.New("failure")
	require.ErrorIs(t, WriteFile(path, 0o666, func(w io.Writer) error {
		return errors.Join(writing("half")(w), failure)
	}), failure)
	assert.Equal(t, "old", string(mustRead(t, path)))

	for _, path := range []string{path, link} {
		require.NoError(t, WriteFile(path, 0o666, writing("new")))
		assert.Equal(t, "new", string(mustRead(t, path)))
	}
	assert.Equal(t, "old", string(mustRead(t, twin)))
	assert.Len(t, filesUnder(t, dir), 3)
	assert.ErrorIs(t, WriteFile(filepath.Join(dir, "absent", "out"), 0o666, writing("")), fs.ErrNotExist)
	assert.ErrorIs(t, WriteFile(dir, 0o666, writing("")), unix.EISDIR)
}

func TestWriteFileWritesIntoAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, unix.Mkfifo(path, 0o666))
	pipe, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer pipe.Close()
	require.NoError(t, WriteFile(path, 0o666, writing("text")))
	got, err := io.ReadAll(pipe)
	require.NoError(t, err)
	assert.Equal(t, "text", string(got))
}

func TestDraftFallsBackToANamedFile(t *testing.T) {
	dir := t.TempDir()
	d, err := newDraft(filepath.Join(dir, "out"), 0o666)
	require.NoError(t, err)
	require.NoError(t, writing("text")(d))
	require.NoError(t, d.publishCopy())
	d.close()
	assert.Equal(t, "text", string(mustRead(t, filepath.Join(dir, "out"))))
	assert.Len(t, filesUnder(t, dir), 1)
}

func TestEverythingFollowsTheUmask(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	defer unix.Umask(unix.Umask(0o007))
	c := Open(dir, Options{})
	fill(t, c)
	require.NoError(t, c.Restore(Sum(sampleContent()), filepath.Join(dir, "out"), 0o666))
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		assert.Contains(t, []fs.FileMode{0o660, fs.ModeDir | 0o770}, info.Mode()&^fs.ModeSetgid, path)
		return err
	}))
}

func TestStamp(t *testing.T) {
	now := time.Unix(1e9, 0)
	ago := func(d time.Duration) unix.Timespec { return unix.NsecToTimespec(now.Add(-d).UnixNano()) }
	old := unix.Stat_t{Mtim: ago(time.Hour), Ctim: ago(time.Hour)}
	for name, tc := range map[string]struct {
		change func(*unix.Stat_t)
		zero   bool
	}{
		"device":       {func(st *unix.Stat_t) { st.Dev++ }, false},
		"inode":        {func(st *unix.Stat_t) { st.Ino++ }, false},
		"mode":         {func(st *unix.Stat_t) { st.Mode++ }, false},
		"size":         {func(st *unix.Stat_t) { st.Size++ }, false},
		"mtime":        {func(st *unix.Stat_t) { st.Mtim.Nsec++ }, false},
		"ctime":        {func(st *unix.Stat_t) { st.Ctim.Nsec++ }, false},
		"future mtime": {func(st *unix.Stat_t) { st.Mtim = ago(-time.Hour) }, false},
		"young mtime":  {func(st *unix.Stat_t) { st.Mtim = ago(time.Second) }, true},
		"young ctime":  {func(st *unix.Stat_t) { st.Ctim = ago(time.Second) }, true},
		"future ctime": {func(st *unix.Stat_t) { st.Ctim = ago(-time.Hour) }, true},
	} {
		st := old
		tc.change(&st)
		assert.NotEqual(t, stampAt(now, &old), stampAt(now, &st), name)
		assert.Equal(t, tc.zero, stampAt(now, &st) == Stamp{}, name)
	}
	_, err := StampOf(filepath.Join(t.TempDir(), "absent"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestFileDigestSeesAnEditThatKeepsSizeAndMtime(t *testing.T) {
	t.Parallel()
	c, path := Open(t.TempDir(), Options{}), filepath.Join(t.TempDir(), "tool")
	check := func(content []byte, records int) {
		d, err := c.FileDigest(path)
		require.NoError(t, err)
		assert.Equal(t, Sum(content), d)
		found, err := c.scan()
		require.NoError(t, err)
		assert.Len(t, found.items, records)
	}
	for round := range 2 {
		content := noise(round, rememberedSize)
		require.NoError(t, os.Chtimes(mustWrite(t, path, content), time.Unix(1, 0), time.Unix(1, 0)))
		time.Sleep(settleTime + 50*time.Millisecond)
		check(content, round+1)
		check(content, round+1)
	}
}

func TestFileDigestRefusesAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, unix.Mkfifo(path, 0o666))
	_, err := Open("", Options{}).FileDigest(path)
	assert.ErrorIs(t, err, errNotRegular)
}

func TestCounters(t *testing.T) {
	c := Open(t.TempDir(), Options{})
	long := strings.Repeat("long\n", 1000)
	c.Count(map[string]int64{"hits": 1, long: 5})
	c.Count(map[string]int64{"hits": 2, long: -1})
	counters, err := c.Counters()
	require.NoError(t, err)
	assert.Equal(t, map[string]int64{"hits": 3, long: 4}, counters)

	require.NoError(t, c.ZeroCounters())
	c.Count(map[string]int64{"misses": 1})
	counters, err = c.Counters()
	require.NoError(t, err)
	assert.Equal(t, map[string]int64{"misses": 1}, counters)
}

func TestJournalKeepsTheNewestLines(t *testing.T) {
	c := Open(t.TempDir(), Options{MaxSize: 400_000})
	var lines [][]byte
	for i := range 500 {
		lines = append(lines, noise(i, 200))
		c.Log(lines[i])
	}
	kept := slices.Collect(c.Journal())
	assert.Equal(t, lines[len(lines)-len(kept):], kept)
	assert.InDelta(t, 68, len(kept), 24, "one to two files of 10 kB")
}

func TestJournalGoesOnAfterATornLine(t *testing.T) {
	c := Open(t.TempDir(), Options{})
	c.Log([]byte("one"))
	c.Log([]byte("two"))
	require.NoError(t, os.Truncate(c.path(journalFile), int64(len(mustRead(t, c.path(journalFile)))-2)))
	c.Log([]byte("three"))
	assert.Equal(t, [][]byte{[]byte("one"), []byte("three")}, slices.Collect(c.Journal()))
}

var rewriteSample = flag.Bool("rewrite-sample", false, "write testdata/format-N afresh")

func TestOpensTheSampleOfItsFormat(t *testing.T) {
	dir := "testdata/format-" + formatVersion
	if *rewriteSample {
		require.NoError(t, os.RemoveAll(dir))
		fill(t, Open(dir, Options{}))
	}
	c := Open(dir, Options{ReadOnly: true})
	assertFilled(t, c)
	report, err := c.Check(nil)
	require.NoError(t, err)
	assert.Equal(t, Report{Entries: 2, Size: 8192}, report)
}

func FuzzRecord(f *testing.F) {
	seed, err := Record{Blobs: []Digest{{1}}, Data: []byte("data")}.MarshalBinary()
	require.NoError(f, err)
	f.Add(seed[:len(seed)-checksumSize])
	f.Add([]byte(recordMagic + "\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, body []byte) {
		sealed := seal(slices.Clone(body))
		var r Record
		if r.UnmarshalBinary(sealed) == nil {
			again, err := r.MarshalBinary()
			require.NoError(t, err)
			assert.Equal(t, sealed, again)
		}
	})
}

func FuzzTally(f *testing.F) {
	f.Add([]byte("\x01a\x01\x00\x00\x00\x00\x00\x00\x00"))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, body []byte) {
		decoded, _ := decodeTally(seal(slices.Clone(body)))
		again, err := decodeTally(decoded.encode())
		require.NoError(t, err)
		assert.Equal(t, decoded, again)
	})
}

func FuzzJournal(f *testing.F) {
	f.Add([]byte("\n0011223344556677 -1 x"), []byte("a\nb"))
	f.Add(appendFrame(nil, []byte("line"))[:20], []byte{})
	f.Fuzz(func(t *testing.T, junk, line []byte) {
		var lines [][]byte
		_, _ = readFrames(bytes.NewReader(appendFrame(slices.Clone(junk), line)), func(line []byte) bool { lines = append(lines, line); return true })
		require.NotEmpty(t, lines)
		assert.Equal(t, string(line), string(lines[len(lines)-1]))
	})
}

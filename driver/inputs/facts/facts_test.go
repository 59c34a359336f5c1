package facts

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/runner/process"
)

func observer(store *cache.Cache) *Observer {
	return NewObserver(store, process.Current(), new(roots.Roots), nil)
}

func TestNormalMergesAbsences(t *testing.T) {
	s := Set{{Absent, "d", "b\x00c"}, {File, "f", "1"}, {Absent, "d", "a\x00b"}, {File, "f", "1"}, {File, "f", "2"}}
	assert.Equal(t, Set{{Absent, "d", "a\x00b\x00c"}, {File, "f", "1"}, {File, "f", "2"}}, s.Normal())
}

// A stamp is the fast path, and only content decides once it differs.
func TestHoldsWithAndWithoutStamps(t *testing.T) {
	store := cache.Open(t.TempDir(), cache.Options{})
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("a.h", []byte("one"), 0o666))
	require.NoError(t, os.Mkdir("include", 0o777))
	time.Sleep(2100 * time.Millisecond)
	o := observer(store)
	s := Set{o.Observe(File, "a.h"), o.Lacks("include", "a.h")}
	require.True(t, o.Holds(s, s.Digest()))

	o = observer(store)
	assert.True(t, o.Holds(s, s.Digest()))
	assert.Empty(t, o.digests, "no file is read while its stamp holds")

	require.NoError(t, os.WriteFile("include/b.h", nil, 0o666))
	assert.True(t, observer(store).Holds(s, s.Digest()), "a folder's new mtime is no miss")
	require.NoError(t, os.WriteFile("include/a.h", nil, 0o666))
	assert.False(t, observer(store).Holds(s, s.Digest()))
	require.NoError(t, os.Remove("include/a.h"))

	info, err := os.Stat("a.h")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("a.h", []byte("two"), 0o666))
	require.NoError(t, os.Chtimes("a.h", info.ModTime(), info.ModTime()))
	assert.False(t, observer(store).Holds(s, s.Digest()))
	require.NoError(t, os.WriteFile("a.h", []byte("one"), 0o666))
	assert.True(t, observer(store).Holds(s, s.Digest()))
}

func TestManyAbsencesAreCheckedByListing(t *testing.T) {
	store, dir := cache.Open("", cache.Options{}), t.TempDir()
	var names []string
	for i := range 200 {
		names = append(names, fmt.Sprintf("H%d.h", i))
	}
	require.True(t, observer(store).listingPays(dir, len(names)))
	s := Set{observer(store).Lacks(dir, names...)}.Normal()
	require.NoError(t, os.WriteFile(dir+"/h7.h", nil, 0o666))
	assert.True(t, observer(store).Holds(s, s.Digest()), "that is another name")
	require.NoError(t, os.WriteFile(dir+"/H7.h", nil, 0o666))
	assert.False(t, observer(store).Holds(s, s.Digest()))
}

func TestUnchanged(t *testing.T) {
	for name, c := range map[string]struct {
		change  func() error
		noticed bool
	}{
		"nothing":         {func() error { return nil }, false},
		"a new neighbour": {func() error { return os.WriteFile("one/b.h", nil, 0o666) }, false},
		"an edit":         {func() error { return os.WriteFile("one/a.h", nil, 0o666) }, true},
		"a retargeted link": {func() error {
			_ = os.Remove("link")
			return os.Symlink("two", "link")
		}, true},
		"new entries in a folder and its parent": {func() error {
			return errors.Join(os.WriteFile("one/a.o", nil, 0o666), os.WriteFile("b.o", nil, 0o666))
		}, false},
		"a swapped folder with a new entry": {func() error {
			err := errors.Join(os.Rename("one", "old"), os.Rename("two", "one"))
			NewEpoch(time.Now()) // the next tick of the clock
			return errors.Join(err, os.WriteFile("one/a.o", nil, 0o666))
		}, true},
		"a folder that was away for a while, with a new entry": {func() error {
			err := errors.Join(os.Rename("one", "old"), os.Rename("old", "one"))
			NewEpoch(time.Now())
			return errors.Join(err, os.WriteFile("one/a.o", nil, 0o666))
		}, true},
		"a retargeted link behind a link": {func() error { return errors.Join(os.Remove("inner"), os.Symlink("two", "inner")) }, true},
		"a swapped folder": {func() error {
			_ = os.Rename("one", "old")
			return os.Rename("two", "one")
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for _, dir := range []string{"one", "two"} {
				require.NoError(t, os.Mkdir(dir, 0o777))
				require.NoError(t, os.WriteFile(dir+"/a.h", []byte(dir), 0o666))
			}
			require.NoError(t, errors.Join(os.Symlink("one", "inner"), os.Symlink("inner", "link")))
			epoch := NewEpoch(time.Now())
			o := observer(cache.Open("", cache.Options{}))
			o.Survey([]string{"link"})
			require.NoError(t, c.change())
			assert.Equal(t, c.noticed, o.Unchanged(Set{o.Observe(File, "link/a.h")}, epoch) != nil)
		})
	}
}

func TestANameThatCameAndWent(t *testing.T) {
	dir := t.TempDir()
	epoch, o := NewEpoch(time.Now()), observer(cache.Open("", cache.Options{}))
	o.Survey([]string{dir})
	require.NoError(t, errors.Join(os.WriteFile(dir+"/a.h", nil, 0o666), os.Remove(dir+"/a.h")))
	assert.True(t, o.MayHaveHeld(dir, "a.h", epoch))
	assert.False(t, o.MayHaveHeld(dir, "b.h", epoch), "a busy folder is no doubt")
}

func FuzzDecode(f *testing.F) {
	f.Add(Set{{File, "a.h", "digest"}, {Absent, "/usr/include", "a\x00b"}}.Encode())
	f.Add([]byte("f\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Decode(data)
		if err != nil {
			return
		}
		again, err := Decode(s.Encode())
		require.NoError(t, err)
		assert.Equal(t, s, again)
	})
}

package cache

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnOversizedEntryEvictsNothing(t *testing.T) {
	c := Open(t.TempDir(), Options{MaxSize: 1 << 20})
	small := mustPut(t, c, noise(1, 1000))
	_, err := c.PutBytes(noise(2, 1<<20))
	require.ErrorContains(t, err, "over half of max_size")
	parts := Open(filepath.Dir(c.root), Options{MaxSize: 1 << 20, OneResult: true})
	for i := range 8 {
		_, err = parts.PutBytes(noise(3+i, 200<<10))
	}
	require.ErrorContains(t, err, "over half of max_size")
	require.NoError(t, errors.Join(c.Close(), parts.Close()))
	assert.True(t, c.Has(small))
}

// Copying a cache dates its files in the order of their names.
func TestEvictionLeavesWholeResults(t *testing.T) {
	const results = 100
	dir := t.TempDir()
	c := Open(dir, Options{})
	shared := mustPut(t, c, noise(-1, 100))
	for i := range results {
		facts := mustPut(t, c, noise(i, 100))
		require.NoError(t, c.Put(VariantKey(keyOf(i), facts), Record{Blobs: []Digest{shared, mustPut(t, c, noise(results+i, 100))}}))
		require.NoError(t, c.Put(keyOf(i), Manifest([]Digest{facts})))
	}
	for i, name := range slices.Sorted(maps.Keys(filesUnder(t, dir))) {
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Unix(1e9, int64(i)*1e6)))
	}
	report, err := Open(dir, Options{MaxSize: 2 * results * 4096}).Trim(time.Time{}, nil)
	require.NoError(t, err)

	whole := 0
	for i := range results {
		facts := Sum(noise(i, 100))
		if answer, err := c.Get(VariantKey(keyOf(i), facts)); err == nil {
			_, err := c.Get(keyOf(i))
			require.NoError(t, err)
			require.True(t, c.Has(facts) && c.Has(answer.Blobs[0]) && c.Has(answer.Blobs[1]))
			whole++
		}
	}
	assert.Greater(t, 4*whole, report.Entries*9/10, "little room is left to parts of results")
}

func TestAReadOnlyCacheRemembersDigestsApart(t *testing.T) {
	dir, key := t.TempDir(), NewHasher("test").String("folder", t.TempDir()).Key()
	require.NoError(t, Open(dir, Options{ReadOnly: true}).Notes().Put(key, Record{Data: []byte("note")}))
	note, err := Open(dir, Options{ReadOnly: true}).Notes().Get(key)
	require.NoError(t, err)
	assert.Equal(t, "note", string(note.Data))
	assert.Empty(t, filesUnder(t, dir))
}

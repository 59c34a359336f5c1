package memo

import (
	"encoding/hex"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/report/journal"
)

// sample is what warpcc left after compiling a HIP file with a #warning twice.
// If it no longer reads, the format needs a new version and a new sample.
const sample = "testdata/format-1"

func fromHex(t *testing.T, text string) [32]byte {
	data, err := hex.DecodeString(text)
	require.NoError(t, err)
	require.Len(t, data, 32)
	return [32]byte(data)
}

func readFacts(t *testing.T, store *cache.Cache, id cache.Digest) facts.Set {
	data, err := store.ReadBlob(id)
	require.NoError(t, err)
	set, err := facts.Decode(data)
	require.NoError(t, err)
	assert.Equal(t, id, set.Digest())
	return set
}

func TestSampleLeadsFromItsJournalToItsObject(t *testing.T) {
	store := cache.Open(sample, cache.Options{ReadOnly: true})
	events := slices.Collect(journal.Read(store))
	require.Len(t, events, 2)
	assert.Equal(t, journal.Miss, events[0].Outcome)
	assert.Len(t, events[0].Steps, 4)
	hit := events[1]
	assert.Equal(t, journal.Hit, hit.Outcome)

	request, id := cache.Digest(fromHex(t, hit.Request)), cache.Digest(fromHex(t, hit.Facts))
	assert.True(t, readFacts(t, store, request).Has(facts.File, "a.hip"))
	key := cache.NewHasher("result").Digest("request", request).Key()
	manifest, err := store.Get(key)
	require.NoError(t, err)
	assert.Equal(t, []cache.Digest{id}, manifest.Blobs)
	record, err := store.Get(cache.VariantKey(key, id))
	require.NoError(t, err)
	entry, ok := decodeEntry(record)
	require.True(t, ok)
	assert.Empty(t, entry.Stdout)
	assert.Contains(t, string(entry.Stderr), "kept with the result")
	require.Len(t, entry.Outputs, 1)
	object, err := store.ReadBlob(entry.Outputs[0])
	require.NoError(t, err)
	assert.Equal(t, "\x7fELF", string(object[:4]))
}

func TestEveryRecordOfTheSampleDecodes(t *testing.T) {
	store := cache.Open(sample, cache.Options{ReadOnly: true})
	report, err := store.Check(nil)
	require.NoError(t, err)
	assert.Zero(t, report.Damaged+report.Incomplete)

	paths, err := filepath.Glob(sample + "/*/?/*.r")
	require.NoError(t, err)
	records := map[cache.Key]cache.Record{}
	for _, path := range paths {
		key := cache.Key(fromHex(t, strings.TrimSuffix(filepath.Base(path), ".r")))
		records[key], err = store.Get(key)
		require.NoError(t, err)
	}
	stamps := map[cache.Key]int{} // the length that each must have
	for key, record := range records {
		if !record.IsManifest() {
			continue
		}
		for _, id := range record.Blobs {
			stamps[cache.NewHasher("stamps").Digest("facts", id).Key()] = len(readFacts(t, store, id)) * len(cache.Stamp{})
			assert.Contains(t, records, cache.VariantKey(key, id))
		}
	}
	kinds := map[string]int{}
	for key, record := range records {
		entry, isEntry := decodeEntry(record)
		switch {
		case record.IsManifest():
			kinds["manifest"]++
		case stamps[key] > 0:
			kinds["stamps"]++
			assert.Len(t, record.Data, stamps[key])
		case isEntry && len(record.Blobs) > 0:
			kinds["entry"]++
			assert.Equal(t, record, encodeEntry(entry))
		case json.Valid(record.Data):
			kinds["history"]++
		default:
			kinds["file digest"]++
			assert.Len(t, record.Data, len(cache.Digest{}))
		}
	}
	assert.Equal(t, map[string]int{"manifest": 3, "entry": 5, "stamps": 1, "history": 1, "file digest": 5}, kinds)
}

func FuzzDecodeEntry(f *testing.F) {
	f.Add(encodeEntry(Entry{Stdout: []byte("out"), Stderr: []byte("err"), Took: 1}).Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if entry, ok := decodeEntry(cache.Record{Data: data}); ok {
			assert.Equal(t, data, encodeEntry(entry).Data)
		}
	})
}

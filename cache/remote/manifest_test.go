package remote

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
)

// shareVariants uploads a manifest, newest variant first, and waits for the upload.
func (m machine) shareVariants(variants ...[]byte) error {
	m.queue("variants", []byte("M"), variants...)
	return m.Flush(m.t.Context())
}

// variants returns those variants of the shared manifest that a fetch delivers.
func (m machine) variants() []cache.Digest {
	data, err := m.Fetch(m.t.Context(), keyOf("variants"))
	require.NoError(m.t, err)
	var record cache.Record
	require.NoError(m.t, record.UnmarshalBinary(data))
	return slices.DeleteFunc(record.Blobs, func(d cache.Digest) bool { return !m.intact(d) })
}

func digests(contents ...[]byte) (all []cache.Digest) {
	for _, content := range contents {
		all = append(all, cache.Sum(content))
	}
	return all
}

func TestMachinesThatUploadAtOnceKeepEachOthersVariants(t *testing.T) {
	for _, count := range []int{2, 3} {
		for _, latency := range []time.Duration{time.Millisecond, 300 * time.Millisecond} {
			onLink(t, func(t *testing.T, l *link, newMachine func() machine) {
				l.latency.Store(int64(latency)) // all have read before any has written
				var machines []machine
				var want [][]byte
				for i := range count {
					machines, want = append(machines, newMachine()), append(want, noise(10+i))
					machines[i].queue("variants", []byte("M"), want[i])
				}
				for _, m := range machines {
					require.NoError(t, m.Flush(t.Context()))
				}
				assert.ElementsMatch(t, digests(want...), newMachine().variants(), "%d machines, %v", count, latency)
			})
		}
	}
}

func TestManifestKeepsTheNewestVariants(t *testing.T) {
	onLink(t, func(t *testing.T, _ *link, newMachine func() machine) {
		var shared, own [][]byte
		for i := range cache.MaxVariants {
			shared, own = slices.Insert(shared, 0, noise(10+i)), append(own, noise(100+i))
			require.NoError(t, newMachine().shareVariants(shared[0]))
		}
		require.NoError(t, newMachine().shareVariants(own...))
		assert.Equal(t, digests(append(own[:1], shared[:cache.MaxVariants-1]...)...), newMachine().variants(),
			"one machine's old variants do not push out the team's")
	})
}

func TestManifestOutlivesOneOfItsVariants(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(path string) error{
		"evicted": os.Remove,
		"damaged": func(path string) error { return os.WriteFile(path, []byte("junk"), 0o666) },
	} {
		dir := t.TempDir()
		url := "file://" + dir
		require.NoError(t, newMachine(t, url).shareVariants(noise(1<<20), noise(10)))
		blobs, _ := filepath.Glob(dir + "/cas/*/*")
		require.Len(t, blobs, 1)
		require.NoError(t, spoil(blobs[0]))
		if name == "evicted" {
			assert.Equal(t, digests(noise(10)), newMachine(t, url).variants())
		}
		require.NoError(t, newMachine(t, url).shareVariants(noise(20)))
		assert.Equal(t, digests(noise(20), noise(10)), newMachine(t, url).variants(), name)
	}
}

func TestRecordsOfARealCompileAreUnderstood(t *testing.T) {
	const sample = "../../driver/steps/memo/testdata/format-1"
	paths, err := filepath.Glob(sample + "/*/?/*.r")
	require.NoError(t, err)
	var manifests, entries int
	for _, path := range paths {
		key, err := hex.DecodeString(strings.TrimSuffix(filepath.Base(path), ".r"))
		require.NoError(t, err)
		record, err := cache.Open(sample, cache.Options{ReadOnly: true}).Get(cache.Key(key))
		require.NoError(t, err)
		if worth := worthOf(record); record.IsManifest() {
			manifests++
		} else if time.Millisecond < worth && worth < time.Minute {
			entries++
		}
	}
	assert.Equal(t, 3, manifests)
	assert.Equal(t, 5, entries)
}

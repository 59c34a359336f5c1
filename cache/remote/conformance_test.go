package remote

import (
	"errors"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/internal/allowance"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/testkit/servers"
)

// TestMain keeps the clients from the user's credentials and from any metadata service.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || name == "REDISCLI_AUTH" {
			_ = os.Unsetenv(name)
		}
	}
	for _, name := range []string{"NETRC", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"} {
		_ = os.Setenv(name, os.DevNull)
	}
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	logging.Disable()
	m.Run()
}

// A machine is an empty local cache with its companion's handler.
type machine struct {
	companion
	t *testing.T
}

func newMachine(t *testing.T, url string) machine {
	return machine{Open(wire.Config{Dir: t.TempDir(), Remote: url}).(companion), t}
}

func keyOf(name string) cache.Key { return cache.NewHasher("test").String("name", name).Key() }

// noise does not compress.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16)}).Read(data)
	return data
}

// share uploads a record of contents, and waits for the upload.
func (m machine) share(name string, contents ...[]byte) error {
	m.queue(name, []byte(name), contents...)
	return m.Flush(m.t.Context())
}

func (m machine) queue(name string, data []byte, contents ...[]byte) {
	record := cache.Record{Data: data}
	for _, content := range contents {
		d, err := m.local.PutBytes(content)
		require.NoError(m.t, err)
		record.Blobs = append(record.Blobs, d)
	}
	marshalled, err := record.MarshalBinary()
	require.NoError(m.t, err)
	m.Upload(keyOf(name), marshalled)
}

func (m machine) lookUp(name string) error {
	_, err := m.Fetch(m.t.Context(), keyOf(name))
	return err
}

// requireHit checks that a fetch brings contents into the local cache.
func (m machine) requireHit(name string, contents ...[]byte) {
	m.t.Helper()
	data, err := m.Fetch(m.t.Context(), keyOf(name))
	require.NoError(m.t, err)
	var record cache.Record
	require.NoError(m.t, record.UnmarshalBinary(data))
	require.Equal(m.t, name, string(record.Data))
	require.Len(m.t, record.Blobs, len(contents))
	for i, d := range record.Blobs {
		got, err := m.local.ReadBlob(d)
		require.NoError(m.t, err)
		require.Equal(m.t, digestOf(contents[i]), digestOf(got))
	}
}

func (m machine) trips() int64 { return m.reads.trips.Load() }

func TestStores(t *testing.T) {
	t.Parallel()
	for _, store := range servers.Stores() {
		t.Run(store.Name, func(t *testing.T) {
			t.Parallel()
			url := store.Start(t)
			first := newMachine(t, url)

			require.ErrorIs(t, first.lookUp("absent"), wire.ErrMiss)
			assert.Equal(t, wire.Status{Remote: wire.Health{RoundTrips: 1}}, first.Status(t.Context()))

			t.Run("small blobs travel with the record", func(t *testing.T) {
				contents := [][]byte{noise(100_000), {}, noise(10_000), noise(10_000), noise(100_001)}
				require.NoError(t, first.share("small", contents...))
				second := newMachine(t, url)
				second.requireHit("small", contents...)
				assert.EqualValues(t, 1, second.trips())
			})
			t.Run("large blobs travel apart, and only when needed", func(t *testing.T) {
				contents := [][]byte{noise(5 << 20), noise(20), noise(200_000), noise(200_001)}
				require.NoError(t, first.share("large", contents...))
				second := newMachine(t, url)
				second.requireHit("large", contents...)
				before := second.trips()
				second.requireHit("large", contents...)
				assert.Equal(t, before+1, second.trips())
			})
			t.Run("a record needs no blobs", func(t *testing.T) {
				require.NoError(t, first.share("bare"))
				newMachine(t, url).requireHit("bare")
			})
			t.Run("a key can be overwritten", func(t *testing.T) {
				for _, size := range []int{3000, 30, 300} {
					require.NoError(t, first.share("manifest", noise(size)))
					newMachine(t, url).requireHit("manifest", noise(size))
				}
			})
			t.Run("a manifest keeps the variants of all machines", func(t *testing.T) {
				second := newMachine(t, url)
				require.NoError(t, errors.Join(first.shareVariants(noise(2<<20)), second.shareVariants(noise(10))))
				assert.Equal(t, digests(noise(10), noise(2<<20)), newMachine(t, url).variants())
			})
			if address := regexp.MustCompile(`127.0.0.1:\d+`).FindString(url); address != "" {
				t.Run("a slow link uses up a call's allowance", func(t *testing.T) {
					const delay = 300 * time.Millisecond
					slow := newMachine(t, strings.Replace(url, address, servers.Delayed(t, address, delay), 1))
					ctx := allowance.With(t.Context(), new(allowance.Allowance))
					var err error
					for range allowance.Full/delay + 1 {
						_, err = slow.Fetch(ctx, keyOf("absent"))
					}
					require.ErrorContains(t, err, "for 2s")
					trips := slow.trips()
					assert.Equal(t, err, slow.lookUp("absent"), "the next call avoids it")
					assert.Equal(t, trips, slow.trips())
				})
			}
			t.Run("a record can be large", func(t *testing.T) {
				name := strings.Repeat("x", 2<<20+500_000)
				require.NoError(t, first.share(name, noise(40)))
				newMachine(t, url).requireHit(name, noise(40))
			})
		})
	}
}

func TestServerThatInlinesNothing(t *testing.T) {
	t.Parallel()
	url := servers.StartExecutor(t).URL
	require.NoError(t, newMachine(t, url).share("a", noise(1000), noise(2000)))
	second := newMachine(t, url)
	second.requireHit("a", noise(1000), noise(2000))
	assert.EqualValues(t, 2, second.trips())
}

package remote

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/testdata/servers"
)

// assertPaidOnce checks that a lookup fails, and that later calls leave the server alone.
func assertPaidOnce(t *testing.T, m machine, cause string) {
	t.Helper()
	fault := m.lookUp("a")
	if !assert.ErrorContains(t, fault, cause) {
		return
	}
	trips := m.trips()
	assert.Equal(t, fault, m.lookUp("b"))
	assert.ErrorIs(t, m.share("c"), fault)
	assert.Equal(t, wire.Health{Fault: fault.Error(), LastFault: fault.Error(), Faults: 1, RoundTrips: trips}, m.Status(t.Context()).Remote)
}

func TestAbsentServers(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup // they only wait, so they need no core each
	for _, prefix := range []string{"grpc://", "grpcs://", "http://", "https://", "redis://", "rediss://", "s3://key:secret@bucket?endpoint=http://"} {
		refused, silent := newMachine(t, prefix+servers.Refused(t)), newMachine(t, prefix+servers.Silent(t))
		all.Go(func() { assertPaidOnce(t, refused, "connection refused") })
		all.Go(func() { assertPaidOnce(t, silent, "no progress for 3s") })
	}

	// Opening a FIFO hangs as a dead network mount does.
	dir := t.TempDir()
	fifo := folder(dir).path("ac/" + keyOf("a").String())
	require.NoError(t, os.MkdirAll(filepath.Dir(fifo), 0o777))
	require.NoError(t, syscall.Mkfifo(fifo, 0o666))
	assertPaidOnce(t, newMachine(t, "file://"+dir), "no progress for 3s")
	all.Wait()
}

// sharedFolder returns a folder that holds entry "a", and the paths of the entry and its large blob.
func sharedFolder(t *testing.T) (dir, entry, blob string) {
	dir = t.TempDir()
	require.NoError(t, newMachine(t, "file://"+dir).share("a", noise(1000), noise(1<<20)))
	blobs, err := filepath.Glob(dir + "/cas/*/*")
	require.NoError(t, err)
	require.Len(t, blobs, 1)
	return dir, folder(dir).path("ac/" + keyOf("a").String()), blobs[0]
}

func TestMisbehavingServers(t *testing.T) {
	t.Parallel()
	dir, _, _ := sharedFolder(t)
	var all sync.WaitGroup
	for cause, serveBlob := range map[string]func(w http.ResponseWriter, content []byte){
		"500 Internal Server Error": func(w http.ResponseWriter, _ []byte) { w.WriteHeader(http.StatusInternalServerError) },
		"unexpected EOF": func(w http.ResponseWriter, content []byte) {
			w.Header().Set("Content-Length", strconv.Itoa(len(content)))
			_, _ = w.Write(content[:len(content)/2])
		},
		"no progress for 3s": func(w http.ResponseWriter, content []byte) {
			for i := range content {
				if _, err := w.Write(content[i : i+1]); err != nil {
					return
				}
				w.(http.Flusher).Flush()
				time.Sleep(10 * time.Millisecond)
			}
		},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			content, err := os.ReadFile(folder(dir).path(r.URL.Path))
			assert.NoError(t, err)
			if strings.HasPrefix(r.URL.Path, "/cas/") {
				serveBlob(w, content)
			} else {
				_, _ = w.Write(content)
			}
		}))
		t.Cleanup(server.Close)
		m := newMachine(t, server.URL)
		all.Go(func() { assertPaidOnce(t, m, cause) })
	}

	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<20))
		}
	}))
	defer endless.Close()
	assertPaidOnce(t, newMachine(t, endless.URL), "over the limit")
	all.Wait()
}

func TestDamageIsFoundAndMended(t *testing.T) {
	t.Parallel()
	flip := func(data []byte) []byte { data[len(data)/2] ^= 1; return data }
	cut := func(data []byte) []byte { return data[:len(data)/2] }
	for name, c := range map[string]struct {
		inBlob bool
		damage func([]byte) []byte
	}{
		"inline blob": {false, flip}, "short entry": {false, cut}, "large blob": {true, flip}, "short blob": {true, cut},
		"web page": {false, func([]byte) []byte { return []byte("<html>Please sign in</html>") }},
	} {
		t.Run(name, func(t *testing.T) {
			dir, path, blob := sharedFolder(t)
			if c.inBlob {
				path = blob
			}
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, c.damage(data), 0o666))

			m := newMachine(t, "file://"+dir)
			require.ErrorContains(t, m.lookUp("a"), "is unusable")
			assert.False(t, m.local.Has(cache.Sum(noise(1000))) && m.local.Has(cache.Sum(noise(1<<20))))
			health := m.Status(t.Context()).Remote
			assert.Empty(t, health.Fault)
			assert.Contains(t, health.LastFault, "is unusable")

			require.NoError(t, m.share("a", noise(1000), noise(1<<20)))
			newMachine(t, "file://"+dir).requireHit("a", noise(1000), noise(1<<20))
		})
	}
}

func TestServerThatKeepsLyingIsAvoided(t *testing.T) {
	t.Parallel()
	_, entry, _ := sharedFolder(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, entry) }))
	defer server.Close()
	m := newMachine(t, server.URL)
	for range 10 {
		require.ErrorContains(t, m.lookUp("b"), "belongs to another key")
	}
	assert.EqualValues(t, strikes, m.trips())
}

func TestEvictedBlobIsAMiss(t *testing.T) {
	t.Parallel()
	dir, _, blob := sharedFolder(t)
	require.NoError(t, os.Remove(blob))
	require.ErrorIs(t, newMachine(t, "file://"+dir).lookUp("a"), wire.ErrMiss)
}

func TestRefusedUploadsLeaveLookupsAlone(t *testing.T) {
	t.Parallel()
	address := servers.Valkey(t, "--user", "reader", "on", ">pw", "~*", "+getrange")
	require.NoError(t, newMachine(t, "redis://"+address).share("a"))
	m := newMachine(t, "redis://reader:pw@"+address)
	require.ErrorContains(t, m.share("b"), "1 upload failed: upload to redis://"+address+": NOPERM")
	assert.NoError(t, m.Flush(t.Context()), "a failure is reported once")
	m.requireHit("a")
	status := m.Status(t.Context())
	assert.Empty(t, status.Remote.Fault)
	assert.Contains(t, status.Uploads.Fault, "NOPERM")
}

func TestLocalFaultIsNotTheServers(t *testing.T) {
	t.Parallel()
	url, notAFolder := "file://"+t.TempDir(), writeTemp(t, "")
	require.NoError(t, newMachine(t, url).share("a", []byte("content")))
	s := newSharedCache(wire.Config{Dir: notAFolder, Remote: url})
	for range strikes {
		_, err := s.Fetch(t.Context(), keyOf("a"))
		require.ErrorContains(t, err, notAFolder)
	}
	assert.Zero(t, s.reads.health().Faults)
}

// A slowBucket is empty, and takes its time to say so.
type slowBucket struct {
	bucket
	delay atomic.Int64
}

func (b *slowBucket) get(context.Context, string) (io.ReadCloser, error) {
	time.Sleep(time.Duration(b.delay.Load()))
	return nil, wire.ErrMiss
}

func TestSlowServerIsAvoidedUntilItIsFast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := new(slowBucket)
		b.delay.Store(int64(slowMiss))
		s := &sharedCache{store: bucketStore{b}}
		s.reads = newGuard("", endpoint{}, wire.Patience, s.probe)
		lookUp := func() error { _, err := s.Fetch(t.Context(), keyOf("a")); return err }

		start := time.Now()
		for range 10 {
			_ = lookUp()
		}
		assert.Equal(t, wire.Patience, time.Since(start))
		time.Sleep(time.Hour)
		require.ErrorContains(t, lookUp(), "lookups in a row")

		b.delay.Store(0)
		time.Sleep(2 * probeInterval)
		require.ErrorIs(t, lookUp(), wire.ErrMiss)
	})
}

func TestGuard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGuard("server", endpoint{}, wire.Patience, func(context.Context) error { return nil })
		require.NoError(t, g.do(t.Context(), func(ctx context.Context) error {
			for range 100 {
				time.Sleep(wire.Patience - time.Millisecond)
				meterOf(ctx).moved(stride)
			}
			return nil
		}), "a transfer may take any time while it progresses")

		hang := func(ctx context.Context) error { <-ctx.Done(); return errors.New("gave up") }
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, g.do(ctx, hang), context.DeadlineExceeded)
		require.NoError(t, g.admit(), "a caller that leaves is not the server's fault")

		for _, rest := range []time.Duration{firstRest, 2 * firstRest} {
			start := time.Now()
			require.EqualError(t, g.do(t.Context(), hang), "server: no progress for 3s")
			assert.Equal(t, wire.Patience, time.Since(start))
			time.Sleep(rest - time.Second)
			require.Error(t, g.admit())
			time.Sleep(2 * time.Second)
			require.NoError(t, g.admit())
		}
	})
}

func FuzzEntry(f *testing.F) {
	key := keyOf("a")
	record, err := cache.Record{Blobs: []cache.Digest{{1}, {2}}}.MarshalBinary()
	require.NoError(f, err)
	f.Add(bundle{record, [][]byte{{1}, nil}}.marshal(key), uint8(1))
	f.Add(key[:], uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, large uint8) {
		record, parts, err := entry{data, make([]digest, large)}.unpack(key)
		if err == nil {
			var r cache.Record
			require.NoError(t, r.UnmarshalBinary(record))
			assert.Len(t, parts, len(r.Blobs))
		}
	})
}

package remote

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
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
	"github.com/warpcc/warpcc/driver/testkit/servers"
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
		all.Go(func() { assertPaidOnce(t, silent, "for 2s") })
	}

	// Opening a FIFO hangs as a dead network mount does.
	dir := t.TempDir()
	fifo := folder(dir).path("ac/" + keyOf("a").String())
	require.NoError(t, os.MkdirAll(filepath.Dir(fifo), 0o777))
	require.NoError(t, syscall.Mkfifo(fifo, 0o666))
	assertPaidOnce(t, newMachine(t, "file://"+dir), "for 2s")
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
		"for 2s": func(w http.ResponseWriter, content []byte) {
			for piece := range slices.Chunk(content, stride) {
				if _, err := w.Write(piece); err != nil {
					return
				}
				w.(http.Flusher).Flush()
				time.Sleep(time.Second)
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

// refusing returns the URL of an HTTP cache that lets refuse answer the PUTs that it wants to.
func refusing(t *testing.T, refuse func(http.ResponseWriter, *http.Request) bool) string {
	_, address := servers.BazelRemote(t)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut || !refuse(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestOneRefusedUploadIsNoOutage(t *testing.T) {
	t.Parallel()
	large := func(refuse func(http.ResponseWriter)) string {
		return refusing(t, func(w http.ResponseWriter, r *http.Request) bool {
			if r.ContentLength > 1<<20 {
				refuse(w)
			}
			return r.ContentLength > 1<<20
		})
	}
	grpcLimit, httpLimit := servers.BazelRemote(t, "--max_blob_size", "1048576")
	for name, url := range map[string]string{
		"413":                large(func(w http.ResponseWriter) { w.WriteHeader(http.StatusRequestEntityTooLarge) }),
		"507":                large(func(w http.ResponseWriter) { w.WriteHeader(http.StatusInsufficientStorage) }),
		"hanging up":         large(func(http.ResponseWriter) { panic(http.ErrAbortHandler) }),
		"bazel-remote, gRPC": "grpc://" + grpcLimit,
		"bazel-remote, HTTP": "http://" + httpLimit,
		"Valkey":             "redis://" + servers.Valkey(t, "--proto-max-bulk-len", "1mb"),
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, url)
			for range strikes + 1 {
				require.ErrorContains(t, m.share("large", noise(2<<20)), "1 upload failed")
			}
			require.NoError(t, m.share("small", noise(100)))
			newMachine(t, url).requireHit("small", noise(100))
		})
	}
}

func TestBriefRefusalIsNoOutage(t *testing.T) {
	t.Parallel()
	var puts atomic.Int64
	m := newMachine(t, refusing(t, func(w http.ResponseWriter, _ *http.Request) bool {
		if puts.Add(1) > 2 {
			return false
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	}))
	require.ErrorContains(t, m.share("a"), "503")
	require.NoError(t, m.share("b"))
	m.requireHit("b")
}

func TestNoContentIsAMiss(t *testing.T) {
	t.Parallel()
	_, entry, _ := sharedFolder(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/ac/"+keyOf("a").String() {
			http.ServeFile(w, r, entry)
		} else {
			w.WriteHeader(http.StatusNoContent)
		}
	}))
	defer server.Close()
	m := newMachine(t, server.URL)
	require.ErrorIs(t, m.lookUp("b"), wire.ErrMiss)
	require.ErrorIs(t, m.lookUp("a"), wire.ErrMiss, "its large blob is gone")
	assert.Zero(t, m.Status(t.Context()).Remote.Faults)
}

func TestRedisLimit(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "redis://"+servers.Valkey(t))
	b := m.store.(bucketStore).bucket.(redisBucket)
	require.ErrorContains(t, b.client.SetRange(t.Context(), "k", redisLimit, "x").Err(), "maximum allowed size")
	limit, err := b.client.ConfigGet(t.Context(), "proto-max-bulk-len").Result()
	require.NoError(t, err)
	assert.Equal(t, strconv.Itoa(redisLimit), limit["proto-max-bulk-len"])

	require.ErrorContains(t, m.write(func(ctx context.Context) error {
		return b.put(ctx, "k", metered(ctx, strings.NewReader(""), redisLimit+1))
	}), "limit of 512 MiB")
	assert.Zero(t, m.writes.trips.Load(), "nothing is sent")
	require.NoError(t, m.share("a"))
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
			assert.Len(t, parts, len(record.Blobs))
		}
	})
}

package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
)

const (
	// transfers is how many blobs one call moves at once.
	transfers = 4

	// One damaged entry is mended by the upload that follows the local compile,
	// and one slow miss is luck. So many in a row are the server's fault.
	strikes = 3
	// A compile asks many times, so misses this slow add up to more than wire.Patience.
	slowMiss = wire.Patience / strikes
)

// A sharedCache connects the local cache to a store.
type sharedCache struct {
	local *cache.Cache
	store store
	// Writes have a guard of their own: a server that is full, or refuses them, still gives hits.
	reads, writes *guard
	damaged, slow atomic.Int64 // strikes
	uploads       *uploadQueue
	sent          sentBlobs
}

func newSharedCache(cfg wire.Config) *sharedCache {
	s := &sharedCache{local: cache.Open(cfg.Dir, cache.Options{MaxSize: cfg.MaxSize})}
	e, err := parseEndpoint(cfg.Remote)
	if err == nil {
		s.store, err = openStore(e, cfg.Instance)
	}
	s.reads = newGuard("shared cache", e, wire.Patience, s.probe)
	s.writes = newGuard("upload to", e, uploadPatience, s.probe)
	s.uploads = newUploadQueue(s.upload)
	if err != nil {
		s.reads.disable(err)
	}
	return s
}

// probe asks for a key that nothing is stored under.
func (s *sharedCache) probe(ctx context.Context) error {
	start := time.Now()
	_, err := s.store.entry(ctx, cache.Key{})
	switch {
	case err == nil, errors.As(err, new(lapse)):
		return errors.New("it answers a lookup of nothing with content: check that the URL is a cache's")
	case !errors.Is(err, wire.ErrMiss):
		return err
	}
	return s.timeMiss(time.Since(start))
}

func (s *sharedCache) timeMiss(took time.Duration) error {
	if took < slowMiss {
		s.slow.Store(0)
	} else if s.slow.Add(1) >= strikes {
		return fmt.Errorf("%d lookups in a row took over %v each", strikes, slowMiss)
	}
	return nil
}

func (s *sharedCache) Fetch(ctx context.Context, key [32]byte) ([]byte, error) {
	record, err := s.fetch(ctx, key)
	// A file that cannot be written is this machine's trouble.
	if failed, ok := errors.AsType[lapse](err); ok && !errors.As(failed.error, new(*fs.PathError)) {
		err = fmt.Errorf("entry %.8x is unusable: %w", key, err)
		if s.damaged.Add(1)%strikes == 0 {
			return nil, s.reads.fail(err)
		}
		return nil, s.reads.note(err)
	}
	if err == nil {
		s.damaged.Store(0)
	}
	return record, err
}

func (s *sharedCache) fetch(ctx context.Context, key cache.Key) ([]byte, error) {
	var e entry
	err := s.reads.do(ctx, func(ctx context.Context) (err error) {
		start := time.Now()
		if e, err = s.store.entry(ctx, key); errors.Is(err, wire.ErrMiss) {
			if slow := s.timeMiss(time.Since(start)); slow != nil {
				return slow
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	record, parts, err := e.unpack(key)
	if err != nil {
		return nil, lapse{err}
	}

	defer s.local.Close() // keeps the cache within its limit, and usable
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, p := range parts {
		if !s.local.Has(p.blob) {
			group.Go(func() error { return s.fetchPart(ctx, p) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return record, nil
}

// fetchPart puts one blob in the local cache, which verifies it. A blob that the
// server has evicted is a miss.
func (s *sharedCache) fetchPart(ctx context.Context, p part) error {
	if len(p.inline) > 0 {
		return asLapse(s.local.PutPacked(p.blob, bytes.NewReader(p.inline)))
	}
	return s.reads.do(ctx, func(ctx context.Context) error {
		body, err := s.store.blob(ctx, p.apart)
		if err != nil {
			return err
		}
		defer body.Close()
		stream := &download{r: io.LimitReader(body, p.apart.size), meter: meterOf(ctx)}
		if err = s.local.PutPacked(p.blob, stream); err != nil && stream.err != nil {
			return stream.err
		}
		return asLapse(err)
	})
}

func asLapse(err error) error {
	if err == nil {
		return nil
	}
	return lapse{err}
}

package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/internal/allowance"
	"github.com/warpcc/warpcc/cache/wire"
)

const (
	// transfers is how many blobs one call moves at once.
	transfers = 4

	// One damaged entry is mended by the upload that follows the local compile.
	// So many in a row are the server's fault.
	strikes = 3
)

// A sharedCache connects the local cache to a store.
type sharedCache struct {
	local *cache.Cache
	store store
	// Writes have a guard of their own: a server that is full, or refuses them, still gives hits.
	reads, writes *guard
	damaged       atomic.Int64 // strikes
	uploads       *uploadQueue
	sent          sentBlobs
}

func newSharedCache(cfg wire.Config) *sharedCache {
	s := &sharedCache{local: cache.Open(cfg.Dir, cache.Options{MaxSize: cfg.MaxSize})}
	e, err := parseEndpoint(cfg.Remote)
	if err == nil {
		s.store, err = openStore(e, cfg.Instance)
	}
	s.reads = newGuard("shared cache", e, patience, s.probe)
	s.writes = newGuard("upload to", e, uploadPatience, s.probeWrites)
	s.uploads = newUploadQueue(s.upload)
	if err != nil {
		s.reads.disable(err)
	}
	return s
}

// probe asks for a key that nothing is stored under.
func (s *sharedCache) probe(ctx context.Context) error {
	switch _, err := s.store.entry(ctx, cache.Key{}); {
	case err == nil, errors.As(err, new(lapse)):
		return errors.New("it answers a lookup of nothing with content: check that the URL is a cache's")
	case errors.Is(err, wire.ErrMiss):
		return nil
	default:
		return err
	}
}

func (s *sharedCache) Fetch(ctx context.Context, key [32]byte) ([]byte, error) {
	defer s.local.Close() // keeps the cache within its limit, and usable
	var record cache.Record
	account := allowance.Of(ctx)
	err := s.reads.within(ctx, account, func(ctx context.Context) (err error) {
		record, err = s.fetch(ctx, key, account)
		return s.judge(key, err)
	})
	if err != nil {
		return nil, err
	}
	return record.MarshalBinary()
}

// judge counts the damaged entries in a row.
func (s *sharedCache) judge(key cache.Key, err error) error {
	// A file that cannot be written is this machine's trouble.
	if failed, ok := errors.AsType[lapse](err); ok && !errors.As(failed.error, new(*fs.PathError)) {
		err = fmt.Errorf("entry %.8x is unusable: %w", key[:], failed.error)
		if s.damaged.Add(1)%strikes == 0 {
			return s.reads.fail(err)
		}
		return s.reads.note(err)
	}
	if err == nil {
		s.damaged.Store(0)
	}
	return err
}

func (s *sharedCache) fetch(ctx context.Context, key cache.Key, account *allowance.Allowance) (cache.Record, error) {
	var e entry
	err := s.reads.do(ctx, func(ctx context.Context) (err error) {
		e, err = s.store.entry(ctx, key)
		return err
	})
	if err != nil {
		return cache.Record{}, err
	}
	record, parts, err := e.unpack(key)
	if err != nil {
		return cache.Record{}, lapse{err}
	}

	// Each byte that is still needed earns its share of the time that the record saves.
	parts = slices.DeleteFunc(parts, func(p part) bool { return s.local.Has(p.blob) })
	var needed int64
	for _, p := range parts {
		needed += p.size()
	}
	worth := worthOf(record)
	earn := func(n int) { account.Earn(time.Duration(float64(worth) * float64(n) / float64(max(needed, 1)))) }

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, p := range parts {
		group.Go(func() error {
			err := s.fetchPart(ctx, s.reads, p, earn)
			if record.IsManifest() && errors.Is(err, wire.ErrMiss) {
				return nil // the other variants are still of use
			}
			return err
		})
	}
	if needed == 0 {
		account.Earn(worth)
	}
	return record, group.Wait()
}

// fetchPart puts one blob in the local cache, which verifies it, and tells of
// the bytes as they arrive. A blob that the server has evicted is a miss.
func (s *sharedCache) fetchPart(ctx context.Context, g *guard, p part, arrived func(n int)) error {
	if len(p.inline) > 0 {
		arrived(len(p.inline))
		return asLapse(s.local.PutPacked(p.blob, bytes.NewReader(p.inline)))
	}
	return g.do(ctx, func(ctx context.Context) error {
		body, err := s.store.blob(ctx, p.apart)
		if err != nil {
			return err
		}
		defer body.Close()
		stream := &download{r: io.LimitReader(body, p.apart.size), meter: meterOf(ctx), tell: arrived}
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

package remote

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
)

const (
	// Most stores cannot replace an entry on a condition, so two machines that
	// read a manifest at once write over each other. Each therefore looks again,
	// when the other has had time to write, and adds its variant if that is gone.
	settleTime = 200 * time.Millisecond
	maxLooks   = 5
)

// mergeManifest adds the variants of ours to the server's manifest. It returns
// when to look again, or zero.
func (s *sharedCache) mergeManifest(u upload, ours cache.Record) (again time.Duration, err error) {
	start := time.Now()
	theirs, err := s.variantsOnServer(u.key)
	if err != nil || u.looks > 0 && slices.Contains(theirs, ours.Blobs[0]) {
		return 0, err
	}
	// This machine's older variants come last: the server may never have had their results.
	var merged []cache.Digest
	for _, id := range slices.Concat(ours.Blobs[:1], theirs, ours.Blobs[1:]) {
		if len(merged) < cache.MaxVariants && !slices.Contains(merged, id) && s.intact(id) {
			merged = append(merged, id)
		}
	}
	if err := s.send(u, cache.Record{Blobs: merged, Data: ours.Data}); err != nil || u.looks == maxLooks {
		return 0, err
	}
	// The random part keeps machines that collided from doing so again.
	window := settleTime + time.Since(start)
	return window + rand.N(window<<u.looks/2), nil
}

// variantsOnServer returns the variants of the server's manifest, and brings
// them into the local cache, which verifies them and from which uploads are made.
func (s *sharedCache) variantsOnServer(key cache.Key) ([]cache.Digest, error) {
	var e entry
	err := s.write(func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(ctx, uploadPatience) // a trickle would hold up a flush
		defer cancel()
		if e, err = s.store.entry(ctx, key); errors.Is(err, wire.ErrMiss) || errors.As(err, new(lapse)) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// What is absent or damaged is simply replaced.
	if record, parts, damage := e.unpack(key); damage == nil && record.IsManifest() {
		for _, p := range parts[:min(len(parts), cache.MaxVariants)] {
			if !s.intact(p.blob) {
				_ = s.fetchPart(context.Background(), s.writes, p, func(int) {})
			}
		}
		return record.Blobs, nil
	}
	return nil, nil
}

func (s *sharedCache) intact(blob cache.Digest) bool {
	_, err := s.local.ReadBlob(blob)
	return err == nil
}

// Records are opaque here but for two things, which driver/steps/memo writes
// into their data. The tests of both packages read one sample of them.

// worthOf returns the time that it took to make r's blobs, if r tells.
func worthOf(r cache.Record) time.Duration {
	if len(r.Data) < 1+8 || r.Data[0] != 'E' {
		return 0
	}
	return time.Duration(binary.LittleEndian.Uint64(r.Data[1:]))
}

package remote

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/warpcc/warpcc/cache"
)

const (
	// inlineBudget is how many bytes of packed blobs travel inside one entry.
	inlineBudget = 960 << 10
	// No compile waits for an upload, and the end of one can sit unseen in the
	// kernel's buffers, so uploads get more time than lookups.
	uploadPatience = 10 * time.Second
)

func (s *sharedCache) Upload(key [32]byte, record []byte) {
	s.uploads.add(upload{key, record, time.Now()})
}

func (s *sharedCache) Flush(ctx context.Context) error { return s.uploads.flush(ctx) }

func (s *sharedCache) Busy() bool {
	pending, _ := s.uploads.counts()
	return pending > 0
}

// upload sends the blobs first, so that nobody finds an entry without them.
func (s *sharedCache) upload(u upload) error {
	if err := s.reads.admit(); err != nil {
		return err
	}
	var record cache.Record
	if err := record.UnmarshalBinary(u.record); err != nil {
		return err
	}
	b := bundle{record: u.record}
	var e entry
	room := int64(inlineBudget - len(u.record))
	for _, blob := range record.Blobs {
		p, err := s.sendPart(blob, room, u.queued)
		if err != nil {
			return err
		}
		room -= int64(len(p.inline))
		b.packed = append(b.packed, p.inline)
		if len(p.inline) == 0 {
			e.large = append(e.large, p.apart)
		}
	}
	if e.bundle = b.marshal(u.key); len(e.bundle) > maxEntry/2 {
		return fmt.Errorf("a record of %d bytes is too large to share", len(u.record))
	}
	return s.writes.do(context.Background(), func(ctx context.Context) error {
		return s.store.setEntry(ctx, u.key, e)
	})
}

// sendPart reads a blob that fits in room, and uploads one that does not.
func (s *sharedCache) sendPart(blob cache.Digest, room int64, queued time.Time) (p part, err error) {
	f, err := s.local.OpenPacked(blob)
	if err != nil {
		return p, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return p, err
	case info.Size() > maxBlob:
		return p, fmt.Errorf("a file of %d compressed bytes is over the limit of %d", info.Size(), maxBlob)
	case 0 < info.Size() && info.Size() <= room:
		p.inline = make([]byte, info.Size())
		_, err = io.ReadFull(f, p.inline)
		return p, err
	}
	if p.apart, err = copyDigest(io.Discard, f); err != nil {
		return p, err
	}
	// A result names the object that its last step named a moment ago.
	return p, s.sent.once(p.apart, queued.Add(-time.Second), func() error {
		return s.writes.do(context.Background(), func(ctx context.Context) error {
			return s.store.setBlob(ctx, p.apart, metered(ctx, f, p.apart.size))
		})
	})
}

// sentBlobs keeps calls that need the same blob from each uploading it.
type sentBlobs struct {
	mu    sync.Mutex
	blobs map[digest]*sentBlob
}

type sentBlob struct {
	sync.Mutex
	at time.Time
}

// remembered bounds the tables that only save work.
const remembered = 4096

// once calls send, unless another call's send of d succeeds later than since.
func (s *sentBlobs) once(d digest, since time.Time, send func() error) error {
	s.mu.Lock()
	if s.blobs == nil || len(s.blobs) > remembered {
		s.blobs = make(map[digest]*sentBlob)
	}
	b := s.blobs[d]
	if b == nil {
		b = new(sentBlob)
		s.blobs[d] = b
	}
	s.mu.Unlock()

	b.Lock()
	defer b.Unlock()
	if b.at.After(since) {
		return nil
	}
	err := send()
	if err == nil {
		b.at = time.Now()
	}
	return err
}

package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/warpcc/warpcc/cache"
)

const (
	// inlineBudget is how many bytes of packed blobs travel inside one entry.
	// Until an entry is whole, nobody knows how long a wait it is worth.
	inlineBudget = 256 << 10
	// No compile waits for an upload, and the end of one can sit unseen in the
	// kernel's buffers, so uploads get more time than lookups.
	uploadPatience = 10 * time.Second
)

func (s *sharedCache) Upload(key [32]byte, record []byte) {
	s.uploads.add(upload{key: key, record: record, queued: time.Now()})
}

func (s *sharedCache) Flush(ctx context.Context) error { return s.uploads.flush(ctx) }

func (s *sharedCache) Busy() bool {
	pending, _ := s.uploads.counts()
	return pending > 0
}

// upload shares one record. It returns when to be called again, or zero.
func (s *sharedCache) upload(u upload) (again time.Duration, err error) {
	// No compile waits for an upload, so a server that is only slow still gets them.
	if err := s.reads.admit(); err != nil && !errors.As(err, new(tardiness)) {
		return 0, err
	}
	var record cache.Record
	if err := record.UnmarshalBinary(u.record); err != nil {
		return 0, err
	}
	if record.IsManifest() && len(record.Blobs) > 0 {
		return s.mergeManifest(u, record)
	}
	return 0, s.send(u, record)
}

// send stores record under u's key, twice if the server lost a blob meanwhile.
func (s *sharedCache) send(u upload, record cache.Record) error {
	// A result names the object that its last step named a moment ago.
	err := s.sendOnce(u.key, record, u.queued.Add(-time.Second))
	if status.Code(err) == codes.FailedPrecondition {
		err = s.sendOnce(u.key, record, time.Now())
	}
	return err
}

// sendOnce sends the blobs first, so that nobody finds an entry without them. It
// leaves out those that were sent later than since.
func (s *sharedCache) sendOnce(key cache.Key, record cache.Record, since time.Time) error {
	data, err := record.MarshalBinary()
	if err != nil {
		return err
	}
	b := bundle{record: data}
	var e entry
	room := int64(inlineBudget - len(data))
	for _, blob := range record.Blobs {
		p, err := s.sendPart(blob, room, since)
		if err != nil {
			return err
		}
		room -= int64(len(p.inline))
		b.packed = append(b.packed, p.inline)
		if len(p.inline) == 0 {
			e.large = append(e.large, p.apart)
		}
	}
	if e.bundle = b.marshal(key); len(e.bundle) > maxEntry/2 {
		return fmt.Errorf("a record of %d bytes is too large to share", len(data))
	}
	return s.write(func(ctx context.Context) error { return s.store.setEntry(ctx, key, e) })
}

// write runs one exchange of an upload. Servers refuse a single upload in many
// ways, down to hanging up, so only the refusal of a tiny one too is an outage.
func (s *sharedCache) write(op func(context.Context) error) error {
	g, ctx := s.writes, context.Background()
	if err := g.admit(); err != nil {
		return err
	}
	err := watch(ctx, g.patience, &g.trips, op)
	if err == nil {
		return nil
	}
	asked, _ := retryDelay(err)
	if asked < g.patience && (errors.As(err, new(lapse)) || g.try(ctx, g.patience) == nil) {
		return g.note(err)
	}
	return g.fail(err)
}

// probeWrites stores a tiny entry that nobody reads. It outlasts a brief fault.
func (s *sharedCache) probeWrites(ctx context.Context) error {
	key := cache.NewHasher("write probe").Key()
	for try := 0; ; try++ {
		err := s.store.setEntry(ctx, key, entry{bundle: key[:]})
		if err == nil || try == retries || !pause(ctx, firstPause<<try) {
			return err
		}
	}
}

// sendPart reads a blob that fits in room, and uploads one that does not.
func (s *sharedCache) sendPart(blob cache.Digest, room int64, since time.Time) (p part, err error) {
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
	return p, s.sent.once(p.apart, since, func() error {
		return s.write(func(ctx context.Context) error {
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
const remembered = 1 << 15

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

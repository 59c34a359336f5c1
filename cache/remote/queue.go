package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/warpcc/warpcc/cache"
)

const (
	lanes      = 8    // uploads under way at once
	laneLength = 8192 // uploads that wait in each lane
)

type upload struct {
	key    cache.Key
	record []byte
	queued time.Time
	looks  int // how often it has been sent before
}

// An uploadQueue sends records in the background. A key always takes the same
// lane, so that the last record given for it is the one that stays.
type uploadQueue struct {
	lanes [lanes]chan upload

	mu      sync.Mutex
	pending int64
	drained chan struct{} // closed when pending reaches zero
	failed  int64
	cause   error // of the latest failure
}

// newUploadQueue returns a queue whose uploads stay pending for as long as send
// asks to get them again.
func newUploadQueue(send func(upload) (again time.Duration, err error)) *uploadQueue {
	q := &uploadQueue{drained: make(chan struct{})}
	close(q.drained)
	for i := range q.lanes {
		q.lanes[i] = make(chan upload, laneLength)
		go func() {
			for u := range q.lanes[i] {
				if again, err := send(u); again > 0 {
					u.looks++
					time.AfterFunc(again, func() { q.enqueue(u) })
				} else {
					q.finish(err)
				}
			}
		}()
	}
	return q
}

func (q *uploadQueue) add(u upload) {
	q.mu.Lock()
	if q.pending++; q.pending == 1 {
		q.drained = make(chan struct{})
	}
	q.mu.Unlock()
	q.enqueue(u)
}

func (q *uploadQueue) enqueue(u upload) {
	select {
	case q.lanes[u.key[0]%lanes] <- u:
	default:
		q.finish(errors.New("the server does not keep up with the build"))
	}
}

func (q *uploadQueue) finish(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil {
		q.failed++
		q.cause = err
	}
	if q.pending--; q.pending == 0 {
		close(q.drained)
	}
}

func (q *uploadQueue) counts() (pending, failed int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.pending, q.failed
}

func (q *uploadQueue) flush(ctx context.Context) error {
	q.mu.Lock()
	drained := q.drained
	q.mu.Unlock()
	select {
	case <-drained:
	case <-ctx.Done():
		return ctx.Err()
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	failed := q.failed
	q.failed = 0
	switch failed {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("1 upload failed: %w", q.cause)
	default:
		return fmt.Errorf("%d uploads failed; the last: %w", failed, q.cause)
	}
}

package remote

import (
	"context"
	"slices"
	"sync"
)

// shortestQueue is how many actions may always be in the server's queue.
const shortestQueue = 8

// A backlog holds back the actions that a full cluster would not get to soon. A server may run an action
// although its caller has left, so a local core adds to the cluster only by taking one that was never sent.
//
// Local cores take the oldest. So the cluster gets the newest, and the two meet only when few are left.
type backlog struct {
	mu            sync.Mutex
	sent, running int
	held          []chan struct{}
}

// A ticket is that of an action which the server has.
type ticket struct {
	*backlog
	count *int // the one that it is in
}

// enter waits until an action may be sent.
func (b *backlog) enter(ctx context.Context) (*ticket, error) {
	turn, t := make(chan struct{}), &ticket{b, &b.sent}
	b.change(func() { b.held = append(b.held, turn) })
	select {
	case <-turn:
		return t, nil
	case <-ctx.Done():
	}
	b.change(func() {
		if i := slices.Index(b.held, turn); i >= 0 {
			b.held = slices.Delete(b.held, i, i+1)
		} else {
			b.sent--
		}
	})
	return nil, context.Cause(ctx)
}

// start notes that a worker has the action.
func (t *ticket) start() {
	t.change(func() {
		if t.count == &t.sent {
			t.sent, t.running, t.count = t.sent-1, t.running+1, &t.running
		}
	})
}

// leave ends the ticket. Its scout may yet report.
func (t *ticket) leave() {
	t.change(func() {
		*t.count--
		t.count = nil
	})
}

// change does something under the lock, and then sends as many as keep the workers fed.
func (b *backlog) change(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for do(); len(b.held) > 0 && b.sent < max(shortestQueue, b.running/2); b.sent++ {
		last := len(b.held) - 1
		close(b.held[last])
		b.held = b.held[:last]
	}
}

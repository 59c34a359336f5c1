// Package slots decides when a step may start. A step needs one of the slots
// that the processes with one folder, one host and one set of processors have
// between them, a token if the build has a jobserver, and room in memory.
//
// Its rules:
//
//   - Within a process the waiter with the highest priority goes first. Between
//     processes, turns are taken in order of arrival.
//   - A slot is a file lock, so the kernel frees it however its holder ends.
//   - A fault of the folder or the jobserver never fails a step or stops the
//     first one from starting.
package slots

import (
	"context"
	"slices"
	"sync"
	"time"
)

// A Request describes a step by what was recorded when it last ran.
type Request struct {
	Priority time.Duration // higher goes first
	Memory   int64         // peak, in bytes; 0 if unknown
	Queued   func()        // if set, is called once no later request of lower priority can pass this one
}

const (
	pollInterval = 2 * time.Millisecond   // at the head of the queue, between looks for a free slot
	slowInterval = 50 * time.Millisecond  // between looks at memory
	turnLength   = 200 * time.Millisecond // how long a process may keep slots to itself while others wait
	heartbeat    = time.Second            // between signs of life
	stalledAfter = 10 * time.Second       // without a sign of life, a holder is taken to be suspended
)

// A Pool hands out one process's share of the slots. It is safe for concurrent use.
type Pool struct {
	jobs      int
	makeflags string
	available func() int64 // free memory

	mu      sync.Mutex
	started bool
	board   board
	tokens  jobserver
	waiters []*step // best first
	running []*step
	timer   *time.Timer
}

// A step is a request that waits or runs.
type step struct {
	Request
	granted chan struct{}
	slot    int
}

// New returns a pool of jobs slots, kept as files in dir, a folder of their own.
// If dir cannot be used they are kept in memory, and if it is "" the limit holds
// for this process alone. Makeflags is the value of MAKEFLAGS. New does no I/O.
func New(dir string, jobs int, makeflags string) *Pool {
	p := &Pool{jobs: max(jobs, 1), makeflags: makeflags, available: AvailableMemory}
	p.board = board{dir: dir, jobs: p.jobs, wake: p.wake}
	return p
}

// Acquire waits until the step may start, or ctx is done. The step calls release
// when it ends; further calls do nothing.
func (p *Pool) Acquire(ctx context.Context, r Request) (release func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s := &step{Request: r, granted: make(chan struct{})}
	if p.enqueue(s); r.Queued != nil {
		r.Queued()
	}
	select {
	case <-s.granted:
		return func() { p.leave(s) }, nil
	case <-ctx.Done():
		p.leave(s)
		return nil, ctx.Err()
	}
}

func (p *Pool) enqueue(s *step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.started {
		p.started = true
		p.board.locate()
		p.tokens = joinJobserver(p.makeflags, p.wake)
	}
	i := slices.IndexFunc(p.waiters, func(w *step) bool { return w.Priority < s.Priority })
	if i < 0 {
		i = len(p.waiters)
	}
	p.waiters = slices.Insert(p.waiters, i, s)
	p.advance()
}

// leave ends a step, whether it waits or runs.
func (p *Pool) leave(s *step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.running, s); i >= 0 {
		p.running = slices.Delete(p.running, i, i+1)
		p.board.free(s.slot)
	} else if i := slices.Index(p.waiters, s); i >= 0 {
		p.waiters = slices.Delete(p.waiters, i, i+1)
	}
	p.advance()
}

// wake runs on goroutines that have no caller to catch a panic. After one, the
// waiters start without a slot.
func (p *Pool) wake() {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer func() {
		if recover() != nil {
			for _, s := range p.waiters {
				close(s.granted)
			}
			p.waiters = nil
		}
	}()
	p.advance()
}

// advance starts every step that may start, and gives back what no step needs.
// It never blocks, and nothing is taken outside it, so a process whose steps
// have all left holds nothing and may exit.
func (p *Pool) advance() {
	retry := p.startWaiters()
	wanted := len(p.running)
	if retry == 0 {
		p.board.leaveQueue()
		retry = heartbeat
	} else {
		wanted++
	}
	p.tokens.keep(wanted)
	p.board.settle()
	switch {
	case len(p.running)+len(p.waiters) == 0:
		p.board.close()
	case p.timer == nil:
		p.timer = time.AfterFunc(retry, p.wake)
	default:
		p.timer.Reset(retry)
	}
}

// startWaiters returns when to try again if a step waits on the other processes,
// and otherwise 0.
func (p *Pool) startWaiters() (retry time.Duration) {
	for len(p.waiters) > 0 && len(p.running) < p.jobs {
		next := p.waiters[0]
		if !p.tokens.reach(len(p.running) + 1) {
			return 0
		}
		if !p.board.hasTurn() {
			return heartbeat
		}
		if !p.board.reserve() {
			return pollInterval
		}
		if !p.fits(next.Memory) {
			return slowInterval
		}
		next.slot = p.board.occupy(next.Memory)
		p.waiters, p.running = p.waiters[1:], append(p.running, next)
		close(next.granted)
	}
	return 0
}

// fits reports whether a step that needs this much memory may start. It counts
// the running steps' peaks as still to come, which errs on the safe side.
func (p *Pool) fits(memory int64) bool {
	if memory <= 0 {
		return true
	}
	holders, reserved := p.board.others()
	for _, s := range p.running {
		holders, reserved = holders+1, reserved+s.Memory
	}
	return holders == 0 || memory <= p.available()-reserved
}

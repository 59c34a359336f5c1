// Package slots decides when a step may start. A step needs one of the slots
// that the processes with one folder, one host and one set of processors have
// between them, a token if the build has a jobserver, and room in memory.
//
// Its rules:
//
//   - Within a process the waiter with the highest priority goes first. Between
//     processes, turns are taken in order of arrival.
//   - A slot is a file lock, so the kernel frees it however its holder ends.
//   - When memory runs out, the steps that started last give way and are queued again. One always runs.
//   - A fault of the folder or the jobserver never fails a step or stops the
//     first one from starting.
package slots

import (
	"context"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

// A Request describes a step by what was recorded when it last ran.
type Request struct {
	Priority time.Duration // higher goes first
	Memory   int64         // peak, in bytes; 0 if unknown
	Kind     string        // steps of one kind stand in for an unknown peak; with neither, it needs no memory
	Once     bool          // it has effects, and is started again only if the kernel has killed it
	Queued   func()        // if set, is called once no later request of lower priority can pass this one
}

const (
	pollInterval = 2 * time.Millisecond   // at the head of the queue, between the first looks for a free slot
	slowInterval = 50 * time.Millisecond  // between looks at memory
	turnLength   = 200 * time.Millisecond // how long a process may keep slots to itself while others wait
	longWait     = time.Second            // after which a process returns its spare memory
	heartbeat    = time.Second            // between signs of life
	stalledAfter = 10 * time.Second       // without a sign of life, a holder is taken to be suspended
)

// Options say where slots are kept, and how many there are.
type Options struct {
	// Dir is a folder of their own. If it cannot be used, or is ReadOnly, they are kept in memory. If it is "", the limit holds for this process alone.
	Dir      string
	ReadOnly bool
	Jobs     int
	// Makeflags is the value of MAKEFLAGS.
	Makeflags string
	// Frugal says that threads are scarce.
	Frugal bool
	// Relieve frees memory that no running step needs, and reports whether there was any. Optional.
	Relieve func() bool
}

// A Pool hands out one process's share of the slots. It is safe for concurrent use.
type Pool struct {
	Options
	room func() room

	mu      sync.Mutex
	started bool
	board   board
	tokens  jobserver
	waiters []*step // best first
	running []*step
	timer   *time.Timer
	lookAt  time.Time        // when the running steps are next measured
	headAt  time.Time        // since when this process has been first in the queue
	largest map[uint64]int64 // the peak of this process's steps, by kind
}

// A step is a request that waits or runs.
type step struct {
	Request
	note
	granted chan struct{}
	slot    int
	least   int64 // that an earlier try has shown it to need

	pids    []int
	peak    int64
	giveWay func()
	// blocked is when it last lacked nothing but memory, if it still does.
	blocked time.Time
	waited  time.Duration
}

// New does no I/O.
func New(o Options) *Pool {
	o.Jobs = max(o.Jobs, 1)
	p := &Pool{Options: o, room: roomHere, largest: map[uint64]int64{}}
	p.board = board{dir: o.Dir, jobs: o.Jobs, wake: p.wake, readOnly: o.ReadOnly, polls: o.Frugal}
	return p
}

// Acquire waits until the step may start, or ctx is done. The step calls release
// when it ends; further calls do nothing.
func (p *Pool) Acquire(ctx context.Context, r Request) (release func(), err error) {
	s := &step{Request: r}
	if err := p.await(ctx, s); err != nil {
		return nil, err
	}
	return func() { p.leave(s) }, nil
}

func (p *Pool) await(ctx context.Context, s *step) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.granted = make(chan struct{})
	if p.enqueue(s); s.Queued != nil {
		s.Queued()
	}
	defer time.AfterFunc(longWait, debug.FreeOSMemory).Stop() // the running steps may need it
	select {
	case <-s.granted:
		return nil
	case <-ctx.Done():
		p.leave(s)
		return ctx.Err()
	}
}

func (p *Pool) start() {
	if !p.started {
		p.started = true
		p.board.locate()
		p.tokens = joinJobserver(p.Makeflags, p.wake)
	}
}

func (p *Pool) enqueue(s *step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.start()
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
		if s.peak > 0 {
			p.largest[s.note.Kind] = max(p.largest[s.note.Kind], s.peak)
			p.board.usual(s.note.Kind, s.peak)
		}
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
	if now := time.Now(); !now.Before(p.lookAt) {
		p.lookAt = now.Add(p.watch())
	}
	retry := p.startWaiters()
	wanted := len(p.running)
	if retry == 0 {
		p.board.leaveQueue()
		retry, p.headAt = heartbeat, time.Time{}
	} else {
		wanted++
	}
	retry = min(retry, time.Until(p.lookAt))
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
	for len(p.waiters) > 0 && len(p.running) < p.Jobs {
		next := p.waiters[0]
		if !p.tokens.reach(len(p.running) + 1) {
			return 0
		}
		if !p.board.hasTurn() {
			if p.Frugal {
				return slowInterval
			}
			return heartbeat
		}
		if !p.board.reserve() {
			if p.headAt.IsZero() {
				p.headAt = time.Now()
			}
			return min(pollInterval+time.Since(p.headAt)/32, slowInterval/2) // a look is not free either
		}
		if !p.admit(next) {
			return slowInterval
		}
		next.slot = p.board.occupy(next.note)
		p.waiters, p.running, p.headAt = p.waiters[1:], append(p.running, next), time.Time{}
		close(next.granted)
	}
	return 0
}

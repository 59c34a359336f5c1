package remote

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// headStart is how long an action may be off a worker, in transfers and in the queue, before it counts as delayed.
	headStart = patience
	// For so long after that has happened, actions get a shorter one, until one of them is on time.
	wariness, shortHeadStart = 30 * time.Second, headStart / 4
)

// A pace remembers whether the cluster has lately kept actions waiting.
type pace struct {
	lateAt atomic.Int64 // in Unix nanoseconds
}

// A wait tells one action's caller whether it is delayed.
type wait struct {
	*pace
	delayed func(bool)

	mu     sync.Mutex
	since  time.Time // zero while a worker has the action
	alarms []*time.Timer
}

func (p *pace) begin(delayed func(bool)) *wait {
	w := &wait{pace: p, delayed: delayed}
	w.resume()
	return w
}

// resume notes that no worker has the action.
func (w *wait) resume() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.since.IsZero() {
		return
	}
	w.since = time.Now()
	limit := headStart
	if time.Since(time.Unix(0, w.lateAt.Load())) < wariness {
		limit = shortHeadStart
	}
	w.alarms = []*time.Timer{
		time.AfterFunc(limit, func() { w.delayed(true) }),
		time.AfterFunc(headStart, func() { w.lateAt.Store(time.Now().UnixNano()) }),
	}
}

// pause notes that one has.
func (w *wait) pause() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.since) < shortHeadStart {
		w.lateAt.Store(0)
	}
	w.stop()
	w.delayed(false)
}

func (w *wait) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stop()
}

func (w *wait) stop() {
	for _, alarm := range w.alarms {
		alarm.Stop()
	}
	w.since = time.Time{}
}

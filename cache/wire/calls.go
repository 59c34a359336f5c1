package wire

import (
	"sync"

	"github.com/warpcc/warpcc/cache/internal/allowance"
)

// calls lets the connections of one Client share its allowance.
type calls struct {
	mu   sync.Mutex
	open map[int64]*call
}

type call struct {
	allowance.Allowance
	connections int
}

// join returns the call with id, which is kept until all that joined it have left.
func (cs *calls) join(id int64) (_ *allowance.Allowance, leave func()) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.open == nil {
		cs.open = make(map[int64]*call)
	}
	c := cs.open[id]
	if c == nil {
		c = new(call)
		cs.open[id] = c
	}
	c.connections++
	return &c.Allowance, func() {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		if c.connections--; c.connections == 0 {
			delete(cs.open, id)
		}
	}
}

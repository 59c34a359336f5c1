package driver

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
)

// A workspace is what a call needs once it starts a process. A hit has none.
type workspace struct {
	ctx     context.Context // ends with a signal
	stop    func()
	scratch *scratch.Dir
	epoch   facts.Epoch
}

// open gives the call an empty scratch folder, and makes the aliases of its roots real.
func (c *call) open() (err error) {
	if c.work != nil {
		c.work.scratch.Empty()
		return nil
	}
	c.work = &workspace{}
	c.work.ctx, c.work.stop = process.Interruptible()
	if c.work.scratch, err = scratch.Open(c.Cmd.Env.TempDir()); err != nil {
		return err
	}
	debug.SetGCPercent(300) // the heap is small, and its collection would compete with the tools
	return c.Move.Open(c.work.scratch.Hold)
}

// close leaves nothing behind. It returns the signal that has come meanwhile, if one has.
func (c *call) close() error {
	work := c.work
	if c.work = nil; work == nil {
		return nil
	}
	if work.scratch != nil {
		c.Move.Close()
		work.scratch.Close()
	}
	work.stop()
	if signal, ok := errors.AsType[process.SignalError](context.Cause(work.ctx)); ok {
		return signal
	}
	return nil
}

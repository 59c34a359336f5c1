//go:build !amd64

package warm

import "errors"

// No tool has been parked on another processor, so there trace refuses and the rest is never called.
const supported = false

type registers struct{}

func (*registers) get(int) error                    { return errors.ErrUnsupported }
func (*registers) set(int) error                    { return errors.ErrUnsupported }
func (registers) result() int64                     { return 0 }
func (registers) freeStack() uint64                 { return 0 }
func (registers) call() systemCall                  { return systemCall{} }
func (r registers) with(uint64, []uint64) registers { return r }
func (r registers) again() registers                { return r }
func (c systemCall) effect() (effect, []uint64)     { return unknown, c.args[:] }

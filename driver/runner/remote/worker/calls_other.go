//go:build !amd64 && !arm64

package worker

import (
	"errors"
	"syscall"
)

// No tool is traced on other processors.
const canTrace, processor = false, 0

func calls() map[uint64]call { return nil }

type registers [1]uint64

func (*registers) get(int) error             { return errors.ErrUnsupported }
func (*registers) set(int) error             { return errors.ErrUnsupported }
func (*registers) refuse(syscall.Errno) bool { return false }
func (*registers) number() uint64            { return 0 }
func (*registers) stack() uint64             { return 0 }
func (r *registers) result() *uint64         { return &r[0] }
func (r *registers) argument(int) *uint64    { return &r[0] }

package worker

import "golang.org/x/sys/unix"

const processor = unix.AUDIT_ARCH_AARCH64

func addOlderCalls(map[uint64]call) {}

func (*registers) refuse(unix.Errno) bool   { return false }
func (r *registers) number() uint64         { return r.Regs[8] }
func (r *registers) stack() uint64          { return r.Sp }
func (r *registers) result() *uint64        { return &r.Regs[0] }
func (r *registers) argument(i int) *uint64 { return &r.Regs[i] }

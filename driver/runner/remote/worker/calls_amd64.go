package worker

import "golang.org/x/sys/unix"

const processor = unix.AUDIT_ARCH_X86_64

// addOlderCalls adds the forms that x86-64 keeps.
func addOlderCalls(known map[uint64]call) {
	for _, number := range []uint64{unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_UNLINK, unix.SYS_MKDIR, unix.SYS_RMDIR, unix.SYS_CHMOD} {
		known[number] = call{paths: []int{0}}
	}
	for _, number := range []uint64{unix.SYS_ARCH_PRCTL, unix.SYS_FORK, unix.SYS_VFORK, unix.SYS_PIPE, unix.SYS_DUP2, unix.SYS_POLL, unix.SYS_TIME} {
		known[number] = call{}
	}
	known[unix.SYS_OPEN] = call{paths: []int{0}, opens: true}
	known[unix.SYS_RENAME] = call{paths: []int{0, 1}}
	known[unix.SYS_READLINK] = call{paths: []int{0}, answer: &answer{buffer: 1}}
	known[unix.SYS_GETDENTS] = call{lists: true}
}

// refuse makes a call fail without being made, and reports whether this processor can.
func (r *registers) refuse(errno unix.Errno) bool {
	r.Orig_rax, r.Rax = ^uint64(0), -uint64(errno)
	return true
}

func (r *registers) number() uint64         { return r.Orig_rax }
func (r *registers) stack() uint64          { return r.Rsp }
func (r *registers) result() *uint64        { return &r.Rax }
func (r *registers) argument(i int) *uint64 { return [...]*uint64{&r.Rdi, &r.Rsi, &r.Rdx, &r.R10}[i] }

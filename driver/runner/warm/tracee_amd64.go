package warm

import "golang.org/x/sys/unix"

const supported = true

type registers struct{ unix.PtraceRegs }

func (r *registers) get(pid int) error { return unix.PtraceGetRegs(pid, &r.PtraceRegs) }
func (r *registers) set(pid int) error { return unix.PtraceSetRegs(pid, &r.PtraceRegs) }

func (r registers) result() int64 { return int64(r.Rax) }

// freeStack is the end of the memory below the stack pointer and its red zone.
func (r registers) freeStack() uint64 { return r.Rsp - 128 }

func (r registers) call() systemCall {
	return systemCall{r.Orig_rax, [6]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}}
}

// with returns the registers of another call at the same entry.
func (r registers) with(number uint64, args []uint64) registers {
	var a [6]uint64
	copy(a[:], args)
	r.Orig_rax, r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9 = number, a[0], a[1], a[2], a[3], a[4], a[5]
	return r
}

// again returns the registers that lead to this entry: those before the two-byte syscall instruction.
func (r registers) again() registers {
	r.Rip, r.Rax = r.Rip-2, r.Orig_rax
	return r
}

// effect classifies a call, and returns its arguments without a leading AT_FDCWD.
// getpid and gettid are not inward: a copy must not know its original's id.
func (c systemCall) effect() (effect, []uint64) {
	args := c.args[:]
	at := func(e effect) (effect, []uint64) {
		if int32(args[0]) != unix.AT_FDCWD {
			return unknown, args
		}
		return e, args[1:]
	}
	switch c.number {
	case unix.SYS_BRK, unix.SYS_MPROTECT, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_FUTEX, unix.SYS_RSEQ,
		unix.SYS_ARCH_PRCTL, unix.SYS_SET_TID_ADDRESS, unix.SYS_SET_ROBUST_LIST, unix.SYS_GETRANDOM,
		unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_SIGALTSTACK, unix.SYS_FSTAT,
		unix.SYS_PRLIMIT64, unix.SYS_GETRLIMIT, unix.SYS_SETRLIMIT, unix.SYS_GETCWD, unix.SYS_UNAME,
		unix.SYS_SYSINFO, unix.SYS_CLOCK_GETTIME, unix.SYS_GETTIMEOFDAY, unix.SYS_TIME,
		unix.SYS_SCHED_GETAFFINITY, unix.SYS_SCHED_GET_PRIORITY_MAX, unix.SYS_SCHED_GET_PRIORITY_MIN:
		return inward, args
	case unix.SYS_OPEN:
		return opens, args
	case unix.SYS_OPENAT:
		return at(opens)
	case unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_READLINK:
		return examines, args
	case unix.SYS_NEWFSTATAT:
		if int32(args[0]) >= 0 && args[3]&unix.AT_EMPTY_PATH != 0 { // fstat, as glibc spells it
			return inward, args
		}
		return at(examines)
	case unix.SYS_READLINKAT, unix.SYS_FACCESSAT:
		return at(examines)
	case unix.SYS_READ:
		return reads, args
	case unix.SYS_PREAD64:
		return readsAt, args
	case unix.SYS_LSEEK:
		return seeks, args
	case unix.SYS_CLOSE:
		return closes, args
	case unix.SYS_WRITE:
		return writes, args
	case unix.SYS_MMAP:
		return mapsMemory, args
	case unix.SYS_MADVISE:
		return advises, args
	case unix.SYS_IOCTL:
		return controls, args
	}
	return unknown, args
}

//go:build amd64 || arm64

package worker

import (
	"sync"

	"golang.org/x/sys/unix"
)

const canTrace = true

// calls holds the system calls that a tool may make. Any other could tell it of the worker, and ends it.
var calls = sync.OnceValue(func() map[uint64]call {
	at := call{paths: []int{1}, at: true}
	known := map[uint64]call{
		unix.SYS_OPENAT: {paths: []int{1}, at: true, opens: true}, unix.SYS_NEWFSTATAT: at, unix.SYS_STATX: at, unix.SYS_FACCESSAT: at, unix.SYS_FACCESSAT2: at,
		unix.SYS_UNLINKAT: at, unix.SYS_MKDIRAT: at, unix.SYS_FCHMODAT: at, unix.SYS_UTIMENSAT: at,
		unix.SYS_EXECVE: {paths: []int{0}}, unix.SYS_CHDIR: {paths: []int{0}}, unix.SYS_STATFS: {paths: []int{0}},
		unix.SYS_RENAMEAT: {paths: []int{1, 3}, at: true}, unix.SYS_RENAMEAT2: {paths: []int{1, 3}, at: true},
		unix.SYS_READLINKAT: {paths: []int{1}, at: true, answer: &answer{buffer: 2}},
		unix.SYS_GETCWD:     {answer: &answer{buffer: 0, end: "\x00"}},
		unix.SYS_GETDENTS64: {lists: true},
	}
	for _, number := range []uint64{
		unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITE64, unix.SYS_LSEEK, unix.SYS_CLOSE,
		unix.SYS_FSTAT, unix.SYS_FSTATFS, unix.SYS_FTRUNCATE, unix.SYS_FALLOCATE, unix.SYS_FADVISE64, unix.SYS_FCHMOD, unix.SYS_FCHDIR, unix.SYS_FSYNC,
		unix.SYS_FCNTL, unix.SYS_FLOCK, unix.SYS_IOCTL, unix.SYS_DUP, unix.SYS_DUP3, unix.SYS_PIPE2, unix.SYS_PPOLL, unix.SYS_UMASK,
		unix.SYS_BRK, unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_MSYNC,
		unix.SYS_CLONE, unix.SYS_CLONE3, unix.SYS_WAIT4, unix.SYS_WAITID, unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_KILL, unix.SYS_TGKILL,
		unix.SYS_FUTEX, unix.SYS_SET_TID_ADDRESS, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ, unix.SYS_PRCTL, unix.SYS_PERSONALITY,
		unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
		unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY, unix.SYS_SCHED_GET_PRIORITY_MIN, unix.SYS_SCHED_GET_PRIORITY_MAX,
		unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID,
		unix.SYS_PRLIMIT64, unix.SYS_GETRLIMIT, unix.SYS_SETRLIMIT, unix.SYS_GETRUSAGE, unix.SYS_TIMES, unix.SYS_SYSINFO, unix.SYS_UNAME, unix.SYS_GETRANDOM,
		unix.SYS_CLOCK_GETTIME, unix.SYS_GETTIMEOFDAY, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP,
	} {
		known[number] = call{}
	}
	addOlderCalls(known)
	return known
})

type registers unix.PtraceRegs

func (r *registers) get(id int) error { return unix.PtraceGetRegs(id, (*unix.PtraceRegs)(r)) }
func (r *registers) set(id int) error { return unix.PtraceSetRegs(id, (*unix.PtraceRegs)(r)) }

package wrapper

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// watchedRole is the name under which warpcc starts itself to become a wrapper. Go can run nothing between fork and exec.
const watchedRole = "warpcc-watched"

// Main becomes a watched wrapper in a process that this package started. In any other it returns at once.
func Main() {
	if os.Args[0] == watchedRole {
		fmt.Fprint(os.Stderr, becomeWatched(os.Args[1], os.Args[2:]))
		os.Exit(1)
	}
}

func becomeWatched(path string, argv []string) error {
	const watcher = 3
	if processor == 0 {
		return errors.ErrUnsupported
	}
	runtime.LockOSThread() // the filter is this thread's, which alone outlives exec
	unix.CloseOnExec(watcher)
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	code := filter()
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	if err := unix.Sendmsg(watcher, []byte{0}, unix.UnixRights(int(listener)), nil, 0); err != nil {
		return os.NewSyscallError("sendmsg", err)
	}
	return unix.Exec(path, argv, os.Environ())
}

// harmless are the system calls that change nothing outside the wrapper's own processes, and name no file but a program or a folder.
// A socket is of no use without connect.
var harmless = slices.Concat(harmlessHere, []uint32{
	unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_LSEEK, unix.SYS_FSTAT, unix.SYS_FSTATFS, unix.SYS_STATFS, unix.SYS_GETDENTS64,
	unix.SYS_CLOSE, unix.SYS_CLOSE_RANGE, unix.SYS_DUP, unix.SYS_DUP3, unix.SYS_PIPE2, unix.SYS_FCNTL, unix.SYS_IOCTL, unix.SYS_FADVISE64,
	unix.SYS_SOCKET, unix.SYS_SENDMSG, unix.SYS_GETPEERNAME, unix.SYS_GETCWD, unix.SYS_CHDIR, unix.SYS_FCHDIR, unix.SYS_UMASK,
	unix.SYS_BRK, unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE,
	unix.SYS_CLONE, unix.SYS_CLONE3, unix.SYS_EXECVE, unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_WAIT4, unix.SYS_WAITID,
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGSUSPEND, unix.SYS_SIGALTSTACK, unix.SYS_TGKILL,
	unix.SYS_FUTEX, unix.SYS_SET_ROBUST_LIST, unix.SYS_SET_TID_ADDRESS, unix.SYS_RSEQ, unix.SYS_PRCTL, unix.SYS_PRLIMIT64, unix.SYS_RESTART_SYSCALL,
	unix.SYS_PPOLL, unix.SYS_PSELECT6, unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EVENTFD2,
	unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_CLOCK_GETTIME, unix.SYS_GETTIMEOFDAY, unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY,
	unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETPGID, unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID,
	unix.SYS_GETGROUPS, unix.SYS_GETRLIMIT, unix.SYS_GETRUSAGE, unix.SYS_GETRANDOM, unix.SYS_UNAME, unix.SYS_SYSINFO,
})

// filter returns the program by which the kernel lets harmless calls pass, and asks about all others.
func filter() []unix.SockFilter {
	const (
		load, jumpIfEqual, end         = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
		jumpIfSet                      = unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K
		numberAt, processorAt, flagsAt = 0, 4, 40
	)
	// So glibc spells fstat, for every file that a program loads.
	fstat := []unix.SockFilter{{Code: jumpIfEqual, K: unix.SYS_NEWFSTATAT, Jf: 2}, {Code: load, K: flagsAt}, {Code: jumpIfSet, K: unix.AT_EMPTY_PATH, Jt: 1}}
	code := []unix.SockFilter{
		{Code: load, K: processorAt},
		{Code: jumpIfEqual, K: processor, Jf: uint8(1 + len(harmless) + len(fstat))},
		{Code: load, K: numberAt},
	}
	for i, number := range harmless {
		code = append(code, unix.SockFilter{Code: jumpIfEqual, K: number, Jt: uint8(len(harmless) - i + len(fstat))})
	}
	return slices.Concat(code, fstat, []unix.SockFilter{{Code: end, K: unix.SECCOMP_RET_USER_NOTIF}, {Code: end, K: unix.SECCOMP_RET_ALLOW}})
}

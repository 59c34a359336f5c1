package worker

import (
	"cmp"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// become turns this process into the tool, which then stops for its parent at each system call that bears on a path. It returns only an error.
func become(path string, argv []string) error {
	runtime.LockOSThread() // both the tracing and the filter are a thread's
	if _, _, errno := unix.RawSyscall(unix.SYS_PTRACE, unix.PTRACE_TRACEME, 0, 0); errno != 0 {
		return os.NewSyscallError("ptrace", errno)
	}
	// The tracer sets its options at the first stop. Go takes no notice of this signal.
	if err := cmp.Or(unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGURG), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	code := filter()
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// Without that flag, older kernels slow a filtered process down.
	if _, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return syscall.Exec(path, argv, process.Current().Vars)
}

// filter lets the calls pass that the tracer need not see.
func filter() []unix.SockFilter {
	const (
		load, jumpIfEqual, end = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
		numberAt, processorAt  = 0, 4
	)
	code := []unix.SockFilter{
		{Code: load, K: processorAt}, {Code: jumpIfEqual, K: processor, Jt: 1}, {Code: end, K: unix.SECCOMP_RET_KILL_PROCESS}, {Code: load, K: numberAt},
	}
	for number, c := range calls() {
		if c.paths == nil && c.answer == nil && !c.lists {
			code = append(code, unix.SockFilter{Code: jumpIfEqual, K: uint32(number), Jf: 1}, unix.SockFilter{Code: end, K: unix.SECCOMP_RET_ALLOW})
		}
	}
	return append(code, unix.SockFilter{Code: end, K: unix.SECCOMP_RET_TRACE})
}

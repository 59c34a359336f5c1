package warm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// A tracee is a child that this thread traces. Between calls of its methods it
// waits at the entry of a system call. Its first fault sticks, and ends all tracing.
type tracee struct {
	pid   int
	entry registers
	err   error
	ended bool // it has been waited for, so pid may be another's
}

// A systemCall is what a tracee asks of the kernel.
type systemCall struct {
	number uint64
	args   [6]uint64
}

// trace starts a program, and stops it at its first system call.
func trace(path string, argv []string, dir string) (*tracee, error) {
	if !supported {
		return nil, errors.New("tools are parked only on x86-64")
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	pid, err := syscall.ForkExec(path, argv, &syscall.ProcAttr{
		Dir: dir, Env: process.Current().Vars, Files: []uintptr{null.Fd(), null.Fd(), null.Fd()},
		Sys: &syscall.SysProcAttr{Ptrace: true, Pdeathsig: unix.SIGKILL},
	})
	if err != nil {
		return nil, fmt.Errorf("tracing is forbidden, as under a debugger, seccomp or Yama's ptrace_scope 2 or 3: %w", err)
	}
	t := &tracee{pid: pid}
	t.await(unix.SIGTRAP)
	t.fail(unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_TRACEFORK|unix.PTRACE_O_EXITKILL))
	if t.entry = t.step(); t.err != nil {
		t.kill()
		return nil, t.err
	}
	return t, nil
}

// Check returns why no tool can be parked here, by trying it with this program.
func Check() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	t, err := trace(self, []string{"a child"}, "/")
	if err != nil {
		return err
	}
	defer t.kill()
	copied, err := t.fork()
	if err == nil {
		copied.kill()
	}
	return err
}

func (t *tracee) fail(err error) {
	if t.err == nil && err != nil {
		t.err = fmt.Errorf("tracing: %w", err)
	}
}

// callStop is the signal with which a tracee reports the entry or the exit of a system call.
const callStop = unix.SIGTRAP | 0x80

func (t *tracee) await(want unix.Signal) {
	if t.err != nil {
		return
	}
	if status, _ := wait(t.pid); !status.Stopped() {
		t.ended = true
		t.fail(errors.New("the tool has ended"))
	} else if status.StopSignal() != want {
		t.fail(fmt.Errorf("the tool got a signal: %v", status.StopSignal()))
	}
}

func wait(pid int) (status unix.WaitStatus, usage unix.Rusage) {
	for {
		if _, err := unix.Wait4(pid, &status, unix.WALL, &usage); err == nil {
			return status, usage
		} else if !errors.Is(err, unix.EINTR) {
			return unix.WaitStatus(unix.SIGKILL), usage
		}
	}
}

func (t *tracee) run(until unix.Signal) {
	if t.err == nil {
		t.fail(unix.PtraceSyscall(t.pid, 0))
		t.await(until)
	}
}

// step runs to the next entry or exit of a system call.
func (t *tracee) step() (r registers) {
	if t.run(callStop); t.err == nil {
		t.fail(r.get(t.pid))
	}
	return r
}

func (t *tracee) set(r registers) {
	if t.err == nil {
		t.fail(r.set(t.pid))
	}
}

func (t *tracee) pending() systemCall { return t.entry.call() }

// proceed lets the pending call happen. If it succeeds, record sees the tracee just after it.
func (t *tracee) proceed(record func(result int64)) error {
	if result := t.step().result(); result >= 0 && t.err == nil {
		record(result)
	}
	t.entry = t.step()
	return t.err
}

// call has the tracee make another call before the pending one.
func (t *tracee) call(number uint64, args ...uint64) uint64 {
	t.set(t.entry.with(number, args))
	return t.finish(number)
}

func (t *tracee) finish(number uint64) uint64 {
	result := t.step().result()
	t.rewind()
	if result < 0 {
		t.fail(fmt.Errorf("system call %d: %w", number, unix.Errno(-result)))
	}
	return uint64(result)
}

func (t *tracee) rewind() {
	t.set(t.entry.again())
	t.step()
}

// fork returns a copy of the tracee, which is this process's child as well, and dies with it.
func (t *tracee) fork() (*tracee, error) {
	t.set(t.entry.with(unix.SYS_CLONE, []uint64{unix.CLONE_PARENT | uint64(unix.SIGCHLD), 0}))
	t.run(unix.SIGTRAP) // the report of a fork; one that fails goes straight to its exit
	copied := &tracee{pid: int(t.finish(unix.SYS_CLONE)), entry: t.entry}
	if t.err != nil {
		return nil, t.err
	}
	copied.await(unix.SIGSTOP)
	copied.rewind()
	if copied.call(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uint64(unix.SIGKILL)); copied.err != nil {
		copied.kill()
		return nil, copied.err
	}
	return copied, nil
}

// release lets the tracee run on untraced, at the same risk from a lack of memory as any tool.
func (t *tracee) release() error {
	usual, _ := os.ReadFile("/proc/self/oom_score_adj")
	t.fail(os.WriteFile(t.proc("oom_score_adj"), usual, 0))
	return cmp.Or(t.err, unix.PtraceDetach(t.pid))
}

func (t *tracee) kill() {
	for !t.ended {
		_ = unix.Kill(t.pid, unix.SIGKILL)
		status, _ := wait(t.pid)
		t.ended = !status.Stopped()
	}
}

// open has the tracee open path as descriptor fd.
func (t *tracee) open(fd int, path string, flags int) {
	cwd := unix.AT_FDCWD
	if got := t.call(unix.SYS_OPENAT, uint64(cwd), t.place(path), uint64(flags), 0o600); got != uint64(fd) {
		t.call(unix.SYS_DUP3, got, uint64(fd), uint64(flags&unix.O_CLOEXEC))
		t.call(unix.SYS_CLOSE, got)
	}
}

// place writes a string where a signal handler's frame would go, and returns its address.
func (t *tracee) place(s string) uint64 {
	address := t.entry.freeStack() - uint64(len(s)) - 1
	_, err := unix.PtracePokeData(t.pid, uintptr(address), append([]byte(s), 0))
	t.fail(err)
	return address
}

func (t *tracee) bytesAt(address uint64, n int64) []byte {
	data := make([]byte, n)
	_, err := unix.PtracePeekData(t.pid, uintptr(address), data)
	t.fail(err)
	return data
}

func (t *tracee) stringAt(address uint64) string {
	var s []byte
	for t.err == nil {
		// An aligned word never reaches into a page that is not mapped.
		part, _, ended := bytes.Cut(t.bytesAt(address, int64(8-address%8)), []byte{0})
		if s, address = append(s, part...), address+uint64(len(part)); ended {
			break
		}
	}
	return string(s)
}

func (t *tracee) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", t.pid, name) }

func (t *tracee) lives() bool { return t.err == nil && processState(t.pid) == 't' }

func (t *tracee) memory() int64 {
	var size, resident int64
	statm, _ := os.ReadFile(t.proc("statm"))
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	return resident * int64(os.Getpagesize())
}

func (t *tracee) cpu() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^t.pid<<3|2), &used) // as clock_getcpuclockid makes it
	return time.Duration(used.Nano())
}

package worker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/runner/remote/order"
)

const (
	// rehearsal is how long a program of a rehearsal runs, unless it starts another.
	rehearsal = 500 * time.Millisecond

	options = unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_EXITKILL | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACESECCOMP |
		unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE
	atSyscall = unix.SIGTRAP | 0x80

	// redZone is the part of a stack, beyond its pointer, that a function may be using.
	redZone = 128
)

var errRehearsed = errors.New("it was a rehearsal")

// A tracer follows a tool and all that it starts.
type tracer struct {
	*tree
	rehearses      bool
	threads        map[int]*thread
	missed, listed map[string]bool
	curtain        *time.Timer
	rehearsed      atomic.Bool
	hasTraced      bool // a system call
	buffer         [unix.PathMax]byte
}

// A thread is one that is traced.
type thread struct {
	id     int
	memory *os.File
	// inCall is set while the end of a system call is awaited, and the rest tells of that call.
	inCall bool
	call   call
	given  registers
	paths  []string
}

func newTracer(t *tree, rehearses bool) *tracer {
	return &tracer{tree: t, rehearses: rehearses, threads: map[int]*thread{}, missed: map[string]bool{}, listed: map[string]bool{}}
}

// run returns a report even with an error, which says why the tool did not come to its end.
func (t *tracer) run(path string, argv []string, attr *syscall.ProcAttr) (*order.Report, error) {
	runtime.LockOSThread() // a tracer is a thread
	report := new(order.Report)
	if !canTrace {
		return report, errors.ErrUnsupported
	}
	attr.Sys = &syscall.SysProcAttr{Setpgid: true}
	tool, err := syscall.ForkExec("/proc/self/exe", append([]string{order.Program, path}, argv...), attr) // see become
	if err != nil {
		return report, fmt.Errorf("it cannot be started: %w", err)
	}
	end := func() { _ = unix.Kill(-tool, unix.SIGKILL) }
	if t.rehearses {
		t.curtain = time.AfterFunc(rehearsal, func() { t.rehearsed.Store(true); end() })
		defer t.curtain.Stop()
	}
	var trouble error
	for {
		var status unix.WaitStatus
		var usage unix.Rusage
		switch id, err := unix.Wait4(-1, &status, unix.WALL, &usage); {
		case errors.Is(err, unix.EINTR):
		case err != nil: // none is left
			report.Missed, report.Listed = slices.Sorted(maps.Keys(t.missed)), slices.Sorted(maps.Keys(t.listed))
			if t.rehearsed.Load() {
				return report, errRehearsed
			}
			return report, trouble
		case status.Stopped():
			// A thread may be killed at any time, and its end is then the next that is heard of it.
			if err := t.resume(id, status); err != nil && !errors.Is(err, unix.ESRCH) {
				trouble = cmp.Or(trouble, err)
				end()
			}
		default:
			if t.forget(id); id == tool {
				report.Status, report.Memory = int(status), usage.Maxrss<<10
				report.CPU = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
				end()
			}
		}
	}
}

func (t *tracer) forget(id int) {
	if th := t.threads[id]; th != nil && th.memory != nil {
		_ = th.memory.Close()
	}
	delete(t.threads, id)
}

// resume deals with one stop of a thread.
func (t *tracer) resume(id int, status unix.WaitStatus) (err error) {
	th, signal := t.threads[id], 0
	switch {
	case status.TrapCause() == unix.PTRACE_EVENT_EXEC:
		return cmp.Or(t.started(id), unix.PtraceCont(id, 0))
	case th == nil: // a new one starts with a stop, which is not for it
		t.threads[id] = &thread{id: id}
		return cmp.Or(unix.PtraceSetOptions(id, options), unix.PtraceCont(id, 0))
	case status.TrapCause() == unix.PTRACE_EVENT_SECCOMP:
		err = t.enter(th)
	case status.StopSignal() == atSyscall:
		err = t.leave(th)
	case status.TrapCause() <= 0:
		signal = int(status.StopSignal())
	}
	switch {
	case err != nil: // it must not go on to make its call
		return err
	case th.inCall:
		return unix.PtraceSyscall(id, signal)
	}
	return unix.PtraceCont(id, signal)
}

// started takes in a new program. The kernel finds the interpreter of a script among the worker's own files.
func (t *tracer) started(id int) error {
	t.forget(id)
	t.threads[id] = &thread{id: id}
	if t.rehearses {
		t.curtain.Reset(rehearsal)
	}
	if program, isInTree := t.open(id, "exe"); !isInTree {
		return fmt.Errorf("it runs a script of %s", program)
	}
	return nil
}

// open returns the tool's path for a link in a thread's folder of /proc.
func (t *tracer) open(id int, link string) (path string, isInTree bool) {
	path, _ = os.Readlink(fmt.Sprint("/proc/", id, "/", link)) // "" is in no tree
	return t.outside(path)
}

// enter leads the absolute paths of a system call into the tree. Their new spelling lies beyond the stack.
func (t *tracer) enter(th *thread) (err error) {
	if err := th.given.get(th.id); err != nil {
		return err
	}
	var isKnown bool
	t.hasTraced, th.paths = true, th.paths[:0]
	if th.call, isKnown = calls()[th.given.number()]; !isKnown {
		return fmt.Errorf("it makes system call %d", th.given.number())
	}
	if th.call.lists {
		if folder, isInTree := t.open(th.id, fmt.Sprint("fd/", int32(*th.given.argument(0)))); isInTree {
			t.listed[forSender(folder)] = true
		}
	}
	changed, spare := th.given, th.given.stack()-redZone
	for _, i := range th.call.paths {
		path, err := th.text(*th.given.argument(i), t.buffer[:])
		if th.paths = append(th.paths, path); err != nil {
			return err
		}
		if moved := t.inside(path); moved != path {
			// To resolve the name of each header, gcc asks this of each folder on its way. An answer from here saves a stop.
			if th.call.answer != nil && isNoLink(moved) && changed.refuse(unix.EINVAL) {
				return changed.set(th.id)
			}
			spare -= uint64(len(moved) + 1)
			*changed.argument(i) = spare
			if _, err := th.memory.WriteAt([]byte(moved+"\x00"), int64(spare)); err != nil {
				return err
			}
		}
	}
	if th.inCall = !th.call.lists; changed == th.given {
		return nil
	}
	return changed.set(th.id)
}

func isNoLink(path string) bool {
	_, err := unix.Readlink(path, make([]byte, 1))
	return errors.Is(err, unix.EINVAL)
}

// leave notes what a system call has not found, and takes the tree out of its answer.
func (t *tracer) leave(th *thread) error {
	th.inCall = false
	var now registers
	if err := now.get(th.id); err != nil {
		return err
	}
	result := int64(*now.result())
	if result == -int64(unix.ENOENT) {
		t.miss(th)
	}
	var st unix.Stat_t
	if th.call.opens && result >= 0 && unix.Stat(fmt.Sprint("/proc/", th.id, "/fd/", result), &st) == nil && t.altered[st.Ino] != "" {
		return fmt.Errorf("it reads the program %s", t.altered[st.Ino])
	}
	if a := th.call.answer; a != nil && result > 0 && uint64(result) < *th.given.argument(a.buffer + 1) { // else it may be cut short
		buffer := *th.given.argument(a.buffer)
		path, err := th.text(buffer, t.buffer[:min(result, unix.PathMax)])
		if own, isInTree := t.outside(path); isInTree && err == nil {
			_, err = th.memory.WriteAt([]byte(own+a.end), int64(buffer))
			result = int64(len(own + a.end))
		}
		if err != nil {
			return err
		}
	}
	for _, i := range th.call.paths { // the caller relies on its registers
		*now.argument(i) = *th.given.argument(i)
	}
	*now.result() = uint64(result)
	return now.set(th.id)
}

func (t *tracer) miss(th *thread) {
	for n, path := range th.paths {
		if !filepath.IsAbs(path) {
			from := "cwd"
			if th.call.at {
				if folder := int32(*th.given.argument(th.call.paths[n] - 1)); folder != unix.AT_FDCWD {
					from = fmt.Sprint("fd/", folder)
				}
			}
			folder, _ := t.open(th.id, from)
			path = folder + "/" + path
		}
		t.missed[forSender(path)] = true
	}
}

// text returns the string at an address, as far as it fits a buffer. There is none at 0.
func (th *thread) text(address uint64, data []byte) (_ string, err error) {
	if th.memory == nil {
		if th.memory, err = os.OpenFile(fmt.Sprint("/proc/", th.id, "/mem"), os.O_RDWR, 0); err != nil {
			return "", err
		}
	}
	if address == 0 {
		return "", nil
	}
	n, err := unix.Pread(int(th.memory.Fd()), data, int64(address)) // as far as it is mapped
	text, _, _ := bytes.Cut(data[:max(n, 0)], []byte{0})
	return string(text), err
}

// A call says what a system call has to do with paths.
type call struct {
	paths  []int // the arguments that are one
	at     bool  // each follows the folder from which it starts
	answer *answer
	opens  bool
	lists  bool // it reads the folder that its first argument holds open
}

// An answer is a path that a system call returns, with its length as the result.
type answer struct {
	buffer int    // the argument, which its size follows
	end    string // counts towards the length
}

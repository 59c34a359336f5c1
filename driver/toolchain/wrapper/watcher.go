package wrapper

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

var errUnwatched = errors.New("this system does not let it be watched")

// A request is the kernel's struct seccomp_notif: a system call that waits for a decision.
type request struct {
	id        uint64
	pid, _    uint32
	number    int32
	processor uint32
	_         uint64
	args      [6]uint64
}

// A response is its struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// A watcher decides on the system calls of one wrapper.
type watcher struct {
	names     []string        // of the question's files, without their folders
	inherited map[string]bool // what the wrapper's descriptors led to when it started
	streams   [2]string       // of those, its standard output and error
	drivers   map[string]bool // whether a program is gcc or clang

	call     *Call // nil until a compiler has started
	compiler proc
}

func newWatcher(files []string) *watcher {
	own, _ := os.Executable() // which starts the wrapper, and need not be read
	w := &watcher{drivers: map[string]bool{own: false}}
	for _, file := range files {
		w.names = append(w.names, filepath.Base(file))
	}
	return w
}

// watch gets the kernel's listener through a socket, and answers it until its other end is closed.
// At the first objection it calls stop, and lets no more calls pass.
func (w *watcher) watch(socket int, stop func()) (objection error) {
	listener, ok := receiveFile(socket)
	if !ok {
		return errUnwatched
	}
	defer unix.Close(listener)
	// From Linux 6.6, the two sides then take turns on one processor, which is several times quicker.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		waits := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}, {Fd: int32(socket), Events: unix.POLLIN}}
		if _, err := unix.Poll(waits, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || waits[0].Revents&unix.POLLIN == 0 || waits[1].Revents != 0 {
			return errors.Join(objection, err)
		}
		var r request
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &r) != 0 {
			continue // a signal has interrupted the call
		}
		if objection == nil {
			objection = w.judge(r)
		}
		answer := response{id: r.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		if objection != nil {
			answer = response{id: r.id, errno: -int32(unix.EPERM)}
		}
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer) == unix.EINVAL { // before Linux 5.5
			objection = errUnwatched
		}
		if objection != nil {
			stop()
		}
	}
}

func receiveFile(socket int) (fd int, ok bool) {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, _ := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC) // on failure, n is 0
	messages, _ := unix.ParseSocketControlMessage(control[:max(n, 0)])
	if len(messages) == 0 {
		return 0, false
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, false
	}
	return fds[0], true
}

func ioctl[T request | response](fd int, operation uintptr, argument *T) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), operation, uintptr(unsafe.Pointer(argument)))
	return errno
}

// lookAtPathFrom are the system calls that look at a path in their second argument, as lookAtPath do at their first.
var lookAtPathFrom = []int32{unix.SYS_NEWFSTATAT, unix.SYS_STATX, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_READLINKAT}

// judge returns an error unless a system call is the compiler's, or can have no effect.
func (w *watcher) judge(r request) error {
	p := proc(r.pid)
	if w.inherited == nil {
		w.inherited, w.streams = p.files(), p.streams()
	}
	if w.call != nil && p == w.compiler {
		return nil
	}
	if w.isCompiler(p) {
		return w.started(p)
	}
	switch {
	case r.processor != processor:
		return errors.New("it runs a program of another processor")
	case r.number == sysOpen:
		return w.opens(p.text(r.args[0]), r.args[1])
	case r.number == unix.SYS_OPENAT:
		return w.opens(p.text(r.args[1]), r.args[2])
	case slices.Contains(lookAtPath, r.number):
		return w.opens(p.text(r.args[0]), unix.O_RDONLY)
	case slices.Contains(lookAtPathFrom, r.number):
		return w.opens(p.text(r.args[1]), unix.O_RDONLY)
	case r.number == unix.SYS_WRITE, r.number == unix.SYS_WRITEV:
		return w.writes(p.link("fd/" + strconv.Itoa(int(r.args[0]))))
	case r.number == unix.SYS_CONNECT && p.text(r.args[1]+2) == "/var/run/nscd/socket": // the C library looks up a user
		return nil
	}
	return fmt.Errorf("it makes system call %d, which may have an effect", r.number)
}

func (w *watcher) opens(path string, flags uint64) error {
	switch {
	case path == unreadable:
		return errUnwatched
	case path == os.DevNull, path == "/dev/tty": // bash tries that
		return nil
	case flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) != unix.O_RDONLY:
		return errors.New("it writes " + path)
	case slices.Contains(w.names, filepath.Base(path)):
		return errors.New("it looks at " + filepath.Base(path))
	}
	return nil
}

// writes allows what only the wrapper's own processes can read.
func (w *watcher) writes(file string) error {
	if file == os.DevNull || !w.inherited[file] && flags.HasAnyPrefix(file, []string{"pipe:", "anon_inode:"}) {
		return nil
	}
	return errors.New("it prints something of its own")
}

// isCompiler reports whether a process is gcc or clang with the question. One that is asked for its version is a program like any other.
func (w *watcher) isCompiler(p proc) bool {
	program := p.link("exe")
	isDriver, known := w.drivers[program]
	if known && !isDriver || !slices.Contains(p.list("cmdline"), dryRun) {
		return false
	}
	if !known {
		driver := toolchain.DriverOf(p.path("exe"))
		w.drivers[program] = driver == toolchain.GCC || driver == toolchain.Clang
	}
	return w.drivers[program]
}

// started notes the command of a compiler, which must see and print as it would without the wrapper.
func (w *watcher) started(p proc) error {
	words, env := p.list("cmdline"), process.Env{Vars: p.list("environ")}
	call := &Call{Path: toolchain.Find(env, words[0]), Args: words[1:], Env: env}
	is := func(path, name string) bool { return toolchain.SameFile(path, p.path(name)) }
	switch {
	case w.call != nil:
		return errors.New("it starts a compiler twice")
	case p.streams() != w.streams:
		return errors.New("it takes what the compiler prints")
	case !is(".", "cwd"):
		return errors.New("it changes folder")
	case !is(plan.Scratch, "fd/"+filepath.Base(plan.Scratch)):
		return errors.New("it closes descriptors")
	case p.umask() != self.umask():
		return errors.New("it changes the umask")
	case !is(call.Path, "exe"): // a compiler finds its parts by its name
		return errors.New("it calls the compiler by another name")
	case slices.ContainsFunc(call.Args, func(arg string) bool { return strings.Contains(arg, "/dev/fd/") }):
		return errors.New("it gives the compiler arguments through a pipe")
	}
	w.call, w.compiler = call, p
	return nil
}

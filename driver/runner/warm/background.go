package warm

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// self is this very program, even if its file has been replaced since.
const self = "/proc/self/exe"

// A launch is the arguments of a keeper or a builder. JSON would not keep every byte of a name.
type launch struct {
	dir, entry, source, label, text string
	path                            string
	argv                            []string
}

func (l launch) words() []string {
	return append([]string{l.dir, l.entry, l.source, l.label, l.text, l.path}, l.argv...)
}

func readLaunch(w []string) launch { return launch{w[0], w[1], w[2], w[3], w[4], w[5], w[6:]} }

func (h home) launch(entry string, s step) launch {
	return launch{filepath.Dir(h.Name()), entry, s.Source, s.Label, s.Text, s.Path, append([]string{cmp.Or(s.Name, s.Path)}, s.Args...)}
}

// frontEndVariables are those that cudafe++ and cicc, their loader and their C library read, besides those of every tool.
// A parked tool sees no other, so it cannot depend on one, and a shell's own may change between builds.
var frontEndVariables = []string{
	"LD_LIBRARY_PATH=", "GLIBC_TUNABLES=", "MALLOC_", "LC_", "LOCPATH=", "TZ=", "SOURCE_DATE_EPOCH=", "TMPDIR=", "PWD=",
	"NVVMIR_LIBRARY_DIR=", "USR_INCLUDE=", "TERM=", "NOCOLOR=", "NO_COLOR=", "GCC_COLORS=",
}

func forFrontEnd(env process.Env) process.Env {
	prefixes := slices.Concat(toolchain.Inherited, frontEndVariables)
	env.Vars = slices.DeleteFunc(slices.Clone(env.Vars), func(variable string) bool { return !flags.HasAnyPrefix(variable, prefixes) })
	return env
}

// background prepares a process that outlives the build. It is out of reach of the
// build's signals, and its first act is to close what it has inherited.
func background(role string, env process.Env, args []string, files ...*os.File) *exec.Cmd {
	return &exec.Cmd{
		Path: self, Args: append([]string{role}, args...), Env: env.Vars,
		ExtraFiles: files, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

// keepNiceness gives the new session this thread's niceness. On a desktop, sessions share the
// processors first, and a niceness would otherwise count only among the session's own processes.
func keepNiceness() {
	priority, _ := unix.Getpriority(unix.PRIO_PROCESS, 0) // the kernel's is 20 less the niceness
	_ = os.WriteFile("/proc/self/autogroup", fmt.Append(nil, 20-priority), 0)
}

// firstExtra is the descriptor of the first of a command's ExtraFiles.
const firstExtra = 3

// inherited lists the descriptors beyond the standard three that a process would pass on.
func inherited(pid int) (fds []int) {
	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fdinfo", pid))
	for _, entry := range entries {
		var position, mode int
		info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%s", pid, entry.Name()))
		_, err := fmt.Sscanf(string(info), "pos: %d\nflags: %o", &position, &mode)
		if fd, _ := strconv.Atoi(entry.Name()); err == nil && fd > unix.Stderr && mode&unix.O_CLOEXEC == 0 {
			fds = append(fds, fd)
		}
	}
	return fds
}

// scratchDescriptor is the one in plan.Scratch. Those of installers' folders follow it.
const scratchDescriptor = 100

func descriptor(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }

// isFolderAlias reports whether descriptor fd, which path leads to, is one of those.
func isFolderAlias(path string, fd int) bool {
	info, err := os.Stat(path)
	return fd >= scratchDescriptor && err == nil && info.IsDir()
}

// patience bounds the wait for a process that should answer at once.
const patience = 3 * time.Second

func (h home) connect(entry string) (*os.File, error) { return h.Connect(entry + socketFile) }

// isKept reports whether an entry's keeper lives.
func (h home) isKept(entry string) bool {
	conn, err := h.connect(entry)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// awaitTurn closes conn once the keeper, which takes one at a time, has dealt with it and so with all before it.
func awaitTurn(conn *os.File, timeout time.Duration) {
	defer conn.Close()
	_ = unix.Shutdown(int(conn.Fd()), unix.SHUT_WR)
	readable(conn, timeout)
}

// readable waits until f has something to read, or its other end is closed.
func readable(f *os.File, timeout time.Duration) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(f.Fd()), Events: unix.POLLIN}}, int(timeout.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

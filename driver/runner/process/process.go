// Package process runs one tool, in an [Env], and keeps what it printed.
//
// A tool stays in warpcc's process group, so that whatever suspends, resumes or
// kills a job reaches it as it would reach the bare compiler's tools. A tool that
// is cancelled ends with all that it started, and it dies with warpcc.
package process

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// grace is how long a tool has to end by itself after a signal.
const grace = time.Second

// A Command is a tool with its arguments.
type Command struct {
	Path string
	Name string // what the tool is told that it is called, if not Path
	Args []string
	Env  Env
	// Terminal gives the tool a terminal for its standard error if this process
	// has one, so that it chooses its colours as it would by itself.
	Terminal bool
	// Extra, if set, is the tool's descriptor 3.
	Extra *os.File
}

// A Result is what a tool printed and used.
type Result struct {
	Stdout, Stderr []byte
	CPU            time.Duration
	Memory         int64 // peak, in bytes
}

// A SignalError is the cause of a context that a signal ended.
type SignalError struct{ syscall.Signal }

func (s SignalError) Error() string { return s.String() }

// Interruptible returns a context that ends with a SignalError when warpcc is told to stop.
func Interruptible() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if s, ok := (<-signals).(syscall.Signal); ok {
			cancel(SignalError{s})
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		<-done
		cancel(nil)
	}
}

// Run runs c to its end. Any status but 0 is an error, and so is output that has not
// ended soon after the tool: some of it may be missing.
func Run(ctx context.Context, c Command) (Result, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	if !strings.Contains(c.Path, "/") {
		cmd.Path, cmd.Err = c.Env.LookPath(c.Path)
	}
	cmd.Args[0], cmd.Env = cmp.Or(c.Name, c.Path), c.Env.Vars
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if c.Extra != nil {
		cmd.ExtraFiles = []*os.File{c.Extra}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL}
	cmd.WaitDelay = grace
	var cancelled family
	cmd.Cancel = func() error {
		cause := SignalError{unix.SIGKILL}
		errors.As(context.Cause(ctx), &cause)
		cancelled = freeze(cmd.Process)
		cancelled.signal(cause.Signal)
		cancelled.signal(unix.SIGCONT)
		return nil
	}
	drain := func() error { return nil }
	if c.Terminal {
		if ours, theirs, err := openTerminal(); err == nil {
			cmd.Stderr = theirs
			copied := make(chan error)
			go func() {
				_, err := io.Copy(&stderr, ours)
				copied <- err
			}()
			drain = func() error {
				defer ours.Close()
				_ = theirs.Close()
				_ = ours.SetReadDeadline(time.Now().Add(grace))
				if err := <-copied; errors.Is(err, os.ErrDeadlineExceeded) {
					return err
				}
				return nil // a terminal always ends in an error
			}
		}
	}
	err := cmd.Start()
	if err == nil {
		if started, ok := ctx.Value(watcher{}).(func(int)); ok {
			started(cmd.Process.Pid)
		}
		err = cmd.Wait()
	}
	cancelled.signal(unix.SIGKILL)
	err = cmp.Or(err, drain())
	result := Result{Stdout: stdout.Bytes(), Stderr: stderr.Bytes()}
	if state := cmd.ProcessState; state != nil {
		result.CPU = state.UserTime() + state.SystemTime()
		if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
			result.Memory = usage.Maxrss << 10
		}
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", cmd.Args[0], err)
	}
	return result, nil
}

// Become replaces this process by a program. It returns only if that cannot be run.
func Become(c Command) (status int, err error) {
	err = unix.Exec(c.Path, append([]string{cmp.Or(c.Name, c.Path)}, c.Args...), c.Env.Vars)
	if errors.Is(err, unix.ENOEXEC) { // a script with no #! line, which a shell or make would run
		err = unix.Exec("/bin/sh", append([]string{"sh", c.Path}, c.Args...), c.Env.Vars)
	}
	return 127, fmt.Errorf("cannot run %s: %w", c.Path, err)
}

// Die ends this process by a signal that it had caught. It returns the status to exit with if that fails.
func Die(s syscall.Signal) int {
	if s != unix.SIGQUIT { // to which Go would answer with its stacks
		_ = unix.Kill(os.Getpid(), s)
		time.Sleep(time.Second) // the signal may land on another thread
	}
	return 128 + int(s)
}

// Recover calls f, and returns its error or its panic, so that a fault of warpcc ends in the
// real compiler and not in a failed build. Each goroutine of a compile needs its own.
func Recover(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return f()
}

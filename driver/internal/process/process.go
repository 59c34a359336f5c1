// Package process runs one tool and keeps what it printed.
//
// A tool runs in a process group of its own, so that stopping it also stops what
// it started, and it dies with warpcc.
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
	Env  []string // added to this process's environment
	// Terminal gives the tool a terminal for its standard error if this process
	// has one, so that it chooses its colours as it would by itself.
	Terminal bool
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
	cmd.Args[0], cmd.Env = cmp.Or(c.Name, c.Path), append(os.Environ(), c.Env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: unix.SIGKILL}
	cmd.WaitDelay = grace
	cmd.Cancel = func() error {
		cause := SignalError{unix.SIGKILL}
		errors.As(context.Cause(ctx), &cause)
		return unix.Kill(-cmd.Process.Pid, cause.Signal)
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
	err := cmd.Run()
	if ctx.Err() != nil && cmd.Process != nil {
		_ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL)
	}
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

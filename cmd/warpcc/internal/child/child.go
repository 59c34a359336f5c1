// Package child runs a command of the user's as if nothing stood between them.
//
// The command has this process's streams, descriptors and process group, gets
// each signal once, and ends if this process is killed.
package child

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// An End is how a command has ended.
type End struct {
	Status int   // as a shell would give it
	Err    error // why it could not start
	signal syscall.Signal
}

// The statuses by which a shell tells of a command that it cannot start.
const (
	statusNotRunnable = 126
	statusNotFound    = 127
)

// Run runs a command to its end.
func Run(command, env []string) End {
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM} {
		if !signal.Ignored(s) { // as under nohup, which the command inherits
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	runtime.LockOSThread() // the kernel ties Pdeathsig to the thread
	defer runtime.UnlockOSThread()

	cmd, err := start(env, command[0], command[1:]...)
	if errors.Is(err, unix.ENOEXEC) { // a script with no #! line
		cmd, err = start(env, "/bin/sh", append([]string{cmd.Path}, command[1:]...)...)
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return End{Status: statusNotFound, Err: fmt.Errorf("cannot run %s: there is no such program", command[0])}
	} else if err != nil {
		return End{Status: statusNotRunnable, Err: fmt.Errorf("cannot run %s: %w", command[0], errors.Unwrap(err))}
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case s := <-signals:
			if isKey := s == unix.SIGINT || s == unix.SIGQUIT; !isKey || !inForeground() {
				_ = cmd.Process.Signal(s) // it may have ended
			}
		case <-ended:
			if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
				return End{Status: 128 + int(status.Signal()), signal: status.Signal()}
			}
			return End{Status: cmd.ProcessState.ExitCode()}
		}
	}
}

func start(env []string, program string, args ...string) (*exec.Cmd, error) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL}
	return cmd, cmd.Start()
}

// inForeground reports whether a terminal sends its signals to this process group, and so to the command already.
func inForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

// Repeat ends this process by the signal that ended the command: only then does a
// shell's loop stop at Ctrl-C. It returns if there was none, or one that Go would answer with its stacks.
func (e End) Repeat() {
	switch e.signal {
	case unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGKILL:
		process.Die(e.signal)
	}
}

package wire

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/warpcc/warpcc/cache/coder"
	"github.com/warpcc/warpcc/cache/private"
)

const (
	program = "warpcc-remote"
	// listenerFD is where the companion finds its socket.
	listenerFD = 3
	// faultMemory is how long a companion that failed is left alone.
	faultMemory = time.Minute
)

// dial connects to the named companion, and starts it if need be.
func dial(cfg Config, name string) (*os.File, error) {
	h, err := private.Make(homePath(cfg.Dir))
	if err != nil {
		return nil, err
	}
	defer h.Close() // also drops the lock

	if err := recentFault(h.Path(name + faultExt)); err != nil {
		return nil, err
	}
	// One of many compiles starts the companion while the others wait for the
	// socket. They poll, because a wait for the lock could not be bounded.
	deadline := time.Now().Add(Patience)
	for locked := false; ; {
		conn, err := h.Connect(name + socketExt)
		if !isAbsent(err) {
			return conn, err
		}
		if locked {
			return start(cfg, h, name)
		}
		if time.Now().After(deadline) {
			return nil, noteFault(cfg.Dir, name, fmt.Errorf("%s stays locked", h.Name()))
		}
		// A file system without locks only risks a second companion, which exits.
		locked = !errors.Is(syscall.Flock(int(h.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
		if !locked {
			time.Sleep(time.Millisecond)
		}
	}
}

// isAbsent reports whether a connect failed because nobody listens.
func isAbsent(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED)
}

// start hands a new companion a socket that already listens, so that nobody
// has to wait for it to be ready, and returns the first connection.
func start(cfg Config, h private.Folder, name string) (*os.File, error) {
	path, err := findCompanion()
	if err != nil {
		return nil, err
	}
	if cfg.Dir, err = filepath.Abs(cfg.Dir); err != nil {
		return nil, err
	}
	listener, err := h.Listen(name + socketExt)
	if err != nil {
		return nil, err
	}
	defer listener.Close()

	cmd := exec.Command(path, "serve", name)
	cmd.Dir = "/"
	cmd.ExtraFiles = []*os.File{listener}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of the build's signals
	// The URLs can hold credentials, and anyone can read a command line.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	_ = coder.Send(stdin, &cfg) // a companion that died shows in the first exchange
	_ = stdin.Close()
	go func() { _ = cmd.Wait() }()
	return h.Connect(name + socketExt)
}

func findCompanion() (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), program)); err == nil {
			return path, nil
		}
	}
	if path, err := exec.LookPath(program); err == nil {
		return path, nil
	}
	return "", errors.New(program + " is neither beside warpcc nor on PATH: install it in one of those places")
}

// noteFault spares later compiles the wait for a broken companion. It returns fault.
func noteFault(cacheDir, name string, fault error) error {
	_ = os.WriteFile(filepath.Join(homePath(cacheDir), name+faultExt), []byte(fault.Error()), 0o600)
	return fault
}

func recentFault(note string) error {
	info, err := os.Stat(note)
	if err == nil && time.Since(info.ModTime()).Abs() < faultMemory {
		cause, _ := os.ReadFile(note)
		return fmt.Errorf("%s; it is tried again within a minute", cause)
	}
	return nil
}

package warm

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Package net is not used, because every hit would pay for its start.

// patience bounds the wait for a process that should answer at once.
const patience = 3 * time.Second

func (h home) connect(entry string) (*os.File, error) { return h.socket(entry, unix.Connect) }

// listen replaces the socket of a keeper that is gone.
func (h home) listen(entry string) (*os.File, error) {
	_ = os.Remove(h.path(entry + socketFile))
	return h.socket(entry, func(fd int, address unix.Sockaddr) error {
		return errors.Join(unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN))
	})
}

func (h home) socket(entry string, attach func(int, unix.Sockaddr) error) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), "the keeper's socket")
	if err := attach(fd, &unix.SockaddrUnix{Name: h.path(entry + socketFile)}); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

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

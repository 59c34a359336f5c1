package warm

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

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

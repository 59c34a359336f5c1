package wire

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/warpcc/warpcc/cache/coder"
	"github.com/warpcc/warpcc/cache/internal/allowance"
)

const (
	// idleLife is how long a companion outlives its last client and upload.
	idleLife = 5 * time.Minute
	// pulse is how often it shows a waiting client that it is alive, and looks
	// whether it is still wanted.
	pulse = 250 * time.Millisecond
)

// A Handler does the companion's work. Its methods are called concurrently, and
// those that Client also has mean the same.
type Handler interface {
	Fetch(ctx context.Context, key [32]byte) (record []byte, err error)
	Upload(key [32]byte, record []byte)
	Execute(ctx context.Context, a Action, delayed func(bool)) error
	Status(ctx context.Context) Status
	// Flush waits for the uploads, and reports those lost since the last Flush.
	Flush(ctx context.Context) error
	// Busy reports whether uploads are pending.
	Busy() bool
}

// Serve is the life of a companion that a Client started as "serve NAME". It
// returns when it has been idle for a while, or when its socket has been removed.
func Serve(name string, open func(Config) Handler) error {
	if err := syscall.SetNonblock(listenerFD, true); err != nil {
		return fmt.Errorf("no socket was handed over: %w", err)
	}
	syscall.CloseOnExec(listenerFD)
	closeInherited()
	var cfg Config
	if err := coder.Receive(os.Stdin, &cfg); err != nil {
		return fmt.Errorf("reading the settings: %w", err)
	}
	s := server{handler: open(cfg), base: filepath.Join(homePath(cfg.Dir), name)}
	return s.run(os.NewFile(listenerFD, "listener"), idleLife)
}

// closeInherited lets go of the build's pipes and locks, such as a jobserver's:
// whoever waits for them to close must not wait for the companion. Go opens its
// own descriptors close-on-exec, which no inherited one can be.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, e := range entries {
		fd, _ := strconv.Atoi(e.Name())
		flags, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0)
		if fd > listenerFD && errno == 0 && flags&syscall.FD_CLOEXEC == 0 {
			_ = syscall.Close(fd)
		}
	}
}

type server struct {
	handler Handler
	base    string // path of the companion's files, without their ending
	clients atomic.Int64
	calls   calls
}

func (s *server) run(listener *os.File, life time.Duration) error {
	defer listener.Close()
	socket := s.base + socketExt
	own, err := os.Stat(socket)
	if err != nil {
		return err
	}
	for active := time.Now(); time.Since(active) < life; {
		if now, err := os.Stat(socket); err != nil || !os.SameFile(own, now) {
			return nil // the cache is gone, and the uploads' content with it
		}
		if s.accept(listener) || s.handler.Busy() {
			active = time.Now()
		}
	}
	// From here on clients start a successor. Serve those that just connected.
	_ = os.Remove(socket)
	for s.accept(listener) {
	}
	if lost := s.handler.Flush(context.Background()); lost != nil {
		return os.WriteFile(s.base+lostExt, []byte(lost.Error()), 0o600)
	}
	return nil
}

// accept waits one pulse for a new client, and reports whether there is any client.
func (s *server) accept(listener *os.File) bool {
	raw, err := listener.SyscallConn()
	if err != nil {
		return false
	}
	_ = listener.SetReadDeadline(time.Now().Add(pulse))
	accepted := nil == raw.Read(func(listener uintptr) bool {
		fd, _, err := syscall.Accept4(int(listener), syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK)
		if err == nil {
			s.clients.Add(1)
			go s.converse(os.NewFile(uintptr(fd), "client"))
		}
		return err == nil
	})
	return accepted || s.clients.Load() > 0
}

// converse serves one connection. Work ends when the client hangs up.
func (s *server) converse(conn *os.File) {
	defer s.clients.Add(-1)
	defer conn.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	req := new(request)
	if coder.Receive(conn, req) != nil {
		return
	}
	call, leave := s.calls.join(req.call)
	defer leave()
	for {
		go s.respond(allowance.With(ctx, call), conn, req)
		if req = new(request); coder.Receive(conn, req) != nil {
			return
		}
	}
}

func (s *server) respond(ctx context.Context, conn *os.File, req *request) {
	var delayed atomic.Bool
	req.delayed = delayed.Store
	stop := showLife(conn, &delayed)
	r := s.answer(ctx, req)
	stop()
	_ = coder.Send(conn, &r)
}

// showLife tells the client that work goes on, until stop is called. Writes to
// a file do not interleave, and clients skip a sign that comes late.
func showLife(conn *os.File, delayed *atomic.Bool) (stop func()) {
	var stopped atomic.Bool
	var beat func()
	beat = func() {
		sign := reply{verdict: verdictWorking}
		if delayed.Load() {
			sign.verdict = verdictDelayed
		}
		if !stopped.Load() && coder.Send(conn, &sign) == nil {
			time.AfterFunc(pulse, beat)
		}
	}
	time.AfterFunc(pulse, beat)
	return func() { stopped.Store(true) }
}

func (s *server) answer(ctx context.Context, req *request) (r reply) {
	var err error
	switch req.verb {
	case verbFetch:
		r.record, err = s.handler.Fetch(ctx, req.key)
	case verbUpload:
		s.handler.Upload(req.key, req.record)
	case verbExecute:
		err = s.handler.Execute(ctx, req.action, req.delayed)
	case verbStatus:
		r.status = s.handler.Status(ctx)
		r.status.PID = os.Getpid()
	case verbFlush:
		err = s.handler.Flush(ctx)
	default:
		err = coder.ErrMalformed
	}
	if errors.Is(err, ErrMiss) {
		return reply{verdict: verdictMiss}
	} else if err != nil {
		return reply{verdict: verdictFault, fault: err.Error()}
	}
	return r
}

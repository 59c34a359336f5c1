package wire

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/warpcc/warpcc/cache/coder"
	"github.com/warpcc/warpcc/cache/private"
)

// A Client reaches the servers of one Config through their companion. Its
// methods are safe for goroutines. Any error but ErrMiss is a fault: do the
// work locally. Once a server or the companion has failed, calls that need it
// fail at once, in this process and in others.
//
// Until it is closed, a Client stands for one call of the compiler: all its
// waits for the shared cache together may cost 2 s more than the compiling they save.
type Client struct {
	cfg  Config
	id   int64
	name func() string

	mu     sync.Mutex
	idle   []*os.File // connections between calls
	broken error      // why the companion is out of reach
}

// NewClient does no I/O. The companion is found and started at first use.
func NewClient(cfg Config) *Client {
	return &Client{cfg: cfg, id: rand.Int64(), name: sync.OnceValue(func() string { return companionName(cfg) })}
}

// Fetch returns the marshalled record that the shared cache holds for key. The
// record's blobs are then verified and in the local cache; the record is not.
func (c *Client) Fetch(ctx context.Context, key [32]byte) (record []byte, err error) {
	if c.cfg.Remote == "" {
		return nil, ErrMiss
	}
	r, err := c.call(ctx, &request{verb: verbFetch, key: key})
	return r.record, err
}

// Upload queues a marshalled record, whose blobs are in the local cache, to
// replace what the shared cache holds for key; a manifest is merged with it.
// Flush reports failures.
func (c *Client) Upload(key [32]byte, record []byte) {
	if c.cfg.Remote == "" || c.cfg.ReadOnly {
		return
	}
	if _, err := c.call(context.Background(), &request{verb: verbUpload, key: key, record: record}); err != nil {
		// The companion never saw it, and so cannot report it.
		_ = os.WriteFile(filepath.Join(homePath(c.cfg.Dir), c.name()+unsentExt), []byte("uploads failed: "+err.Error()), 0o600)
	}
}

// Execute runs a on the executor, and writes its output. After an error that may still appear.
//
// It sets no limit to the wait. Instead it tells delayed, several times a second,
// whether the action has been kept from a worker for so long that this machine should step in.
func (c *Client) Execute(ctx context.Context, a Action, delayed func(bool)) error {
	_, err := c.call(ctx, &request{verb: verbExecute, action: a, delayed: delayed})
	return err
}

// Status has the companion contact its servers and report. An error is about
// the companion itself; the servers' faults are in the Status.
func (c *Client) Status(ctx context.Context) (Status, error) {
	r, err := c.call(ctx, &request{verb: verbStatus})
	return r.status, err
}

// Close drops the connections, so that the companion can go idle. A process
// that is about to exit need not call it.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.idle {
		_ = conn.Close()
	}
	c.idle = nil
}

func (c *Client) call(ctx context.Context, req *request) (reply, error) {
	conn, err := c.take()
	if err != nil {
		return reply{}, err
	}
	req.call = c.id
	r, err := exchange(ctx, conn, req)

	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.idle = append(c.idle, conn)
		return r, r.err()
	}
	_ = conn.Close()
	if ctx.Err() != nil {
		return reply{}, ctx.Err()
	}
	c.broken = noteFault(c.cfg.Dir, c.name(), err)
	return reply{}, err
}

// take returns a connection that no other call is using.
func (c *Client) take() (conn *os.File, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch last := len(c.idle) - 1; {
	case c.broken != nil:
	case last >= 0:
		conn, c.idle = c.idle[last], c.idle[:last]
	default:
		conn, c.broken = dial(c.cfg, c.name())
	}
	return conn, c.broken
}

// exchange sends req and waits for the answer. After an error conn is useless.
func exchange(ctx context.Context, conn *os.File, req *request) (reply, error) {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	_ = conn.SetWriteDeadline(time.Now().Add(Patience))
	err := coder.Send(conn, req)
	r := reply{verdict: verdictWorking}
	for err == nil && r.verdict >= verdictWorking {
		if req.delayed != nil {
			req.delayed(r.verdict == verdictDelayed)
		}
		r = reply{}
		_ = conn.SetReadDeadline(time.Now().Add(Patience))
		err = coder.Receive(conn, &r)
	}
	if !stop() {
		return reply{}, ctx.Err()
	}
	if err != nil {
		return reply{}, fmt.Errorf("%s stopped answering: %w", program, err)
	}
	return r, nil
}

func (r *reply) err() error {
	switch r.verdict {
	case verdictDone:
		return nil
	case verdictMiss:
		return ErrMiss
	default:
		return errors.New(r.fault)
	}
}

// Flush waits until this user's companions of the cache in dir have finished
// their uploads. It reports those that failed since the last Flush.
func Flush(ctx context.Context, dir string) error {
	h, err := private.Open(homePath(dir))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer h.Close()
	files, err := h.Readdirnames(0)
	errs := []error{err}
	for _, file := range files {
		if name, ok := strings.CutSuffix(file, socketExt); ok {
			errs = append(errs, flushCompanion(ctx, h, name))
		} else if strings.HasSuffix(file, lostExt) {
			if report, err := os.ReadFile(h.Path(file)); err == nil {
				errs = append(errs, errors.New(string(report)), os.Remove(h.Path(file)))
			}
		}
	}
	return errors.Join(errs...)
}

func flushCompanion(ctx context.Context, h private.Folder, name string) error {
	conn, err := h.Connect(name + socketExt)
	if isAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer conn.Close()
	r, err := exchange(ctx, conn, &request{verb: verbFlush})
	if err != nil {
		return err
	}
	return r.err()
}

package wire

import (
	"encoding/binary"
	"errors"
	"io"
)

// protocol is part of a companion's name, so that two versions never meet.
const protocol = 3

// maxFrame bounds a message.
const maxFrame = 128 << 20

var errMalformed = errors.New("malformed message")

// A message lists its fields once, for both directions.
type message interface{ code(*coder) }

type verb int

const (
	verbFetch verb = iota
	verbUpload
	verbExecute
	verbStatus
	verbFlush
)

type request struct {
	verb   verb
	call   int64 // the same in all requests of one Client
	key    [32]byte
	record []byte
	action Action
}

type verdict int

const (
	verdictDone verdict = iota
	verdictMiss
	verdictFault
	verdictWorking // a sign of life; another reply follows
)

type reply struct {
	verdict verdict
	fault   string
	record  []byte
	outcome Outcome
	status  Status
}

func (r *request) code(c *coder) {
	number(c, &r.verb)
	number(c, &r.call)
	key := r.key[:]
	text(c, &key)
	copy(r.key[:], key)
	text(c, &r.record)
	list(c, &r.action.Args, text)
	list(c, &r.action.Env, text)
	list(c, &r.action.Inputs, func(c *coder, in *Input) {
		text(c, &in.Name)
		text(c, &in.Path)
		flag(c, &in.Executable)
	})
	list(c, &r.action.Outputs, func(c *coder, out *Output) {
		text(c, &out.Name)
		text(c, &out.Path)
	})
}

func (r *reply) code(c *coder) {
	number(c, &r.verdict)
	text(c, &r.fault)
	text(c, &r.record)
	number(c, &r.outcome.Status)
	text(c, &r.outcome.Stdout)
	text(c, &r.outcome.Stderr)
	number(c, &r.status.PID)
	number(c, &r.status.Pending)
	number(c, &r.status.Failed)
	for _, h := range [...]*Health{&r.status.Remote, &r.status.Uploads, &r.status.Executor} {
		text(c, &h.Fault)
		text(c, &h.LastFault)
		number(c, &h.Faults)
		number(c, &h.RoundTrips)
	}
}

func (cfg *Config) code(c *coder) {
	text(c, &cfg.Dir)
	number(c, &cfg.MaxSize)
	text(c, &cfg.Remote)
	text(c, &cfg.Executor)
	text(c, &cfg.Instance)
	list(c, &cfg.Platform, text)
	flag(c, &cfg.ReadOnly)
}

// A coder appends fields to buf or, when reading, takes them from it.
type coder struct {
	buf     []byte
	reading bool
	bad     bool
}

func number[T ~int | ~int64](c *coder, v *T) {
	if !c.reading {
		c.buf = binary.AppendVarint(c.buf, int64(*v))
		return
	}
	x, n := binary.Varint(c.buf)
	if n <= 0 {
		c.bad = true
		return
	}
	*v, c.buf = T(x), c.buf[n:]
}

// length codes a count of things that each take at least a byte.
func length(c *coder, n int) int {
	number(c, &n)
	if c.reading && (c.bad || n < 0 || n > len(c.buf)) {
		c.bad = true
		return 0
	}
	return n
}

func text[T string | []byte](c *coder, v *T) {
	n := length(c, len(*v))
	if !c.reading {
		c.buf = append(c.buf, *v...)
	} else if n > 0 {
		*v, c.buf = T(c.buf[:n:n]), c.buf[n:]
	}
}

func flag(c *coder, v *bool) {
	n := 0
	if *v {
		n = 1
	}
	number(c, &n)
	if c.reading {
		*v = n != 0
	}
}

func list[T any](c *coder, v *[]T, element func(*coder, *T)) {
	n := length(c, len(*v))
	if c.reading && n > 0 {
		*v = make([]T, n)
	}
	for i := range *v {
		element(c, &(*v)[i])
	}
}

// frame returns m's fields, preceded by their length.
func frame(m message) []byte {
	c := coder{buf: make([]byte, 4, 256)}
	m.code(&c)
	binary.LittleEndian.PutUint32(c.buf, uint32(len(c.buf)-4))
	return c.buf
}

func send(w io.Writer, m message) error {
	_, err := w.Write(frame(m))
	return err
}

// receive reads one frame into m, which must be zero.
func receive(r io.Reader, m message) error {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return err
	}
	size := binary.LittleEndian.Uint32(head[:])
	if size > maxFrame {
		return errMalformed
	}
	c := coder{buf: make([]byte, size), reading: true}
	if _, err := io.ReadFull(r, c.buf); err != nil {
		return err
	}
	if m.code(&c); c.bad || len(c.buf) > 0 {
		return errMalformed
	}
	return nil
}

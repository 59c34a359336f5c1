// Package coder writes and reads the messages that pass between warpcc's own processes.
//
// A message lists its fields once, for both directions. Text is bytes, as a path is, and
// nothing is built at init. Both ends are one version of warpcc, so no message is stored.
package coder

import (
	"encoding/binary"
	"errors"
	"io"
)

// maxFrame bounds a message.
const maxFrame = 128 << 20

// ErrMalformed says that some bytes are no message.
var ErrMalformed = errors.New("malformed message")

// A Message hands each of its fields to the functions of this package.
type Message interface{ Code(*Coder) }

// A Coder appends fields to buf or, when reading, takes them from it.
type Coder struct {
	buf     []byte
	reading bool
	bad     bool
}

// Number codes an integer.
func Number[T ~int | ~int64](c *Coder, v *T) {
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
func length(c *Coder, n int) int {
	Number(c, &n)
	if c.reading && (c.bad || n < 0 || n > len(c.buf)) {
		c.bad = true
		return 0
	}
	return n
}

// Text codes any bytes.
func Text[T string | []byte](c *Coder, v *T) {
	n := length(c, len(*v))
	if !c.reading {
		c.buf = append(c.buf, *v...)
	} else if n > 0 {
		*v, c.buf = T(c.buf[:n:n]), c.buf[n:]
	}
}

// Flag codes a truth.
func Flag(c *Coder, v *bool) {
	n := 0
	if *v {
		n = 1
	}
	Number(c, &n)
	if c.reading {
		*v = n != 0
	}
}

// List codes a slice, by a function for its elements.
func List[T any](c *Coder, v *[]T, element func(*Coder, *T)) {
	n := length(c, len(*v))
	if c.reading && n > 0 {
		*v = make([]T, n)
	}
	for i := range *v {
		element(c, &(*v)[i])
	}
}

// Frame returns m's fields, preceded by their length.
func Frame(m Message) []byte {
	c := Coder{buf: make([]byte, 4, 256)}
	m.Code(&c)
	binary.LittleEndian.PutUint32(c.buf, uint32(len(c.buf)-4))
	return c.buf
}

// Send writes one frame.
func Send(w io.Writer, m Message) error {
	_, err := w.Write(Frame(m))
	return err
}

// Receive reads one frame into m, which must be zero.
func Receive(r io.Reader, m Message) error {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return err
	}
	size := binary.LittleEndian.Uint32(head[:])
	if size > maxFrame {
		return ErrMalformed
	}
	c := Coder{buf: make([]byte, size), reading: true}
	if _, err := io.ReadFull(r, c.buf); err != nil {
		return err
	}
	if m.Code(&c); c.bad || len(c.buf) > 0 {
		return ErrMalformed
	}
	return nil
}

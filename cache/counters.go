package cache

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// A tally is a small file of named numbers, rewritten in place under a lock.
type tally map[string]int64

const (
	countersFile = "counters"
	maxTallySize = 1 << 20
)

// Count adds to the named counters. A failure loses the counts and nothing else.
func (c *Cache) Count(deltas map[string]int64) {
	if len(deltas) == 0 {
		return
	}
	_ = c.updateTally(countersFile, func(t tally) {
		for name, delta := range deltas {
			t[name] += delta
		}
	})
}

// Counters returns all counters. After damage they start again from zero.
func (c *Cache) Counters() (map[string]int64, error) {
	t, err := c.readTally(countersFile)
	if errors.Is(err, errDamaged) {
		err = nil
	}
	return t, err
}

// ZeroCounters forgets all counters.
func (c *Cache) ZeroCounters() error {
	return c.updateTally(countersFile, func(t tally) { clear(t) })
}

// readTally returns an empty tally if the file is absent, and with any error.
func (c *Cache) readTally(name string) (tally, error) {
	f, err := openRegular(c.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return tally{}, nil
	}
	if err != nil {
		return tally{}, err
	}
	defer f.close()
	_ = f.lock(unix.LOCK_SH, lockPatience) // without it, the checksum still catches a torn read
	data, err := f.readSmall()
	if err != nil {
		return tally{}, err
	}
	return decodeTally(data)
}

// updateTally lets change alter a tally, which is empty if it was damaged.
func (c *Cache) updateTally(name string, change func(tally)) error {
	f, release, err := c.hold(name, lockPatience)
	if err != nil {
		return err
	}
	defer release()
	old, err := f.readSmall()
	if err != nil {
		return err
	}
	t, _ := decodeTally(old)
	change(t)
	data := t.encode()
	if len(data) > maxTallySize {
		return fmt.Errorf("%s is %w", f.path, errTooLarge)
	}
	if _, err := f.Write(data); err != nil || len(data) >= len(old) {
		return err
	}
	return pathError("truncate", f.path, unix.Ftruncate(f.fd, int64(len(data))))
}

// readSmall reads a tally's file, mostly with one system call.
func (f file) readSmall() ([]byte, error) {
	for size := 2 << 10; ; size *= 8 {
		data := make([]byte, size)
		if n, err := f.pread(data, 0); n < size || size > maxTallySize {
			return data[:n], err
		}
	}
}

func (t tally) encode() []byte {
	var b []byte
	for _, name := range slices.Sorted(maps.Keys(t)) {
		b = binary.LittleEndian.AppendUint64(appendString(b, name), uint64(t[name]))
	}
	return seal(b)
}

// decodeTally takes no data for an empty tally: its file is made before it is locked.
func decodeTally(sealed []byte) (tally, error) {
	b, ok := unseal(sealed)
	if !ok && len(sealed) > 0 {
		return tally{}, errDamaged
	}
	t := tally{}
	for len(b) > 0 {
		length, n := binary.Uvarint(b)
		if n <= 0 || len(b)-n < 8 || length > uint64(len(b)-n-8) {
			return tally{}, errDamaged
		}
		name, rest := b[n:][:length], b[n:][length:]
		t[string(name)], b = int64(binary.LittleEndian.Uint64(rest)), rest[8:]
	}
	return t, nil
}

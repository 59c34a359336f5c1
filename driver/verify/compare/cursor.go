package compare

import "encoding/binary"

// A cursor consumes bytes. Past the end it yields nothing.
type cursor []byte

func (c *cursor) take(n uint64) []byte {
	n = min(n, uint64(len(*c)))
	taken := (*c)[:n]
	*c = (*c)[n:]
	return taken
}

func (c *cursor) fixed(size uint64) (value uint64, field []byte) {
	var padded [8]byte
	field = c.take(size)
	copy(padded[:], field)
	return le.Uint64(padded[:]), field
}

func (c *cursor) leb128() (value uint64, field []byte) {
	size := 0
	for size < len(*c) && (*c)[size] >= 0x80 {
		size++
	}
	field = c.take(uint64(size) + 1)
	value, _ = binary.Uvarint(field)
	return value, field
}

package cache

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/zeebo/blake3"
)

// A Key names what was asked. It is salted with the format version.
type Key [32]byte

// String returns the key in hexadecimal.
func (k Key) String() string { return hex.EncodeToString(k[:]) }

// A Digest is the plain BLAKE3 hash of some content.
type Digest [32]byte

// String returns the digest in hexadecimal.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Sum returns the digest of data.
func Sum(data []byte) Digest { return blake3.Sum256(data) }

// A Hasher builds a [Key] from fields. Each is typed, labelled and prefixed
// with its length, so no two sequences of fields are hashed as the same bytes.
type Hasher struct{ fields []byte }

// NewHasher starts a key of the given kind. Keys of different kinds differ.
func NewHasher(kind string) *Hasher {
	h := &Hasher{fields: make([]byte, 0, 512)}
	return h.String("warpcc", formatVersion).String("kind", kind)
}

// String adds a string.
func (h *Hasher) String(label, v string) *Hasher {
	h.fields = appendString(h.begin('s', label), v)
	return h
}

// Strings adds a list of strings, in order.
func (h *Hasher) Strings(label string, vs []string) *Hasher {
	h.fields = binary.AppendUvarint(h.begin('l', label), uint64(len(vs)))
	for _, v := range vs {
		h.fields = appendString(h.fields, v)
	}
	return h
}

// Digest adds a content digest.
func (h *Hasher) Digest(label string, d Digest) *Hasher {
	h.fields = append(h.begin('d', label), d[:]...)
	return h
}

// Key returns the key of the fields added so far. More may be added afterwards.
func (h *Hasher) Key() Key { return blake3.Sum256(h.fields) }

func (h *Hasher) begin(fieldType byte, label string) []byte {
	return appendString(append(h.fields, fieldType), label)
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// A checksum guards a file against damage. It is cut from BLAKE3 because a CRC
// would first build its tables, on every hit.
type checksum [checksumSize]byte

const checksumSize = 8

func checksumOf(data []byte) checksum {
	d := Sum(data)
	return checksum(d[:checksumSize])
}

// seal appends the checksum of data to it.
func seal(data []byte) []byte {
	sum := checksumOf(data)
	return append(data, sum[:]...)
}

// unseal undoes seal, and reports whether the data is whole.
func unseal(sealed []byte) (data []byte, ok bool) {
	n := len(sealed) - checksumSize
	if n < 0 || checksumOf(sealed[:n]) != checksum(sealed[n:]) {
		return nil, false
	}
	return sealed[:n:n], true
}

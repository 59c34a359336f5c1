// Package container reads the files that hold GPU code: fatbins, clang's offload bundles and offload binaries, and archives.
//
// A reader that fails returns what came before the fault.
package container

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// The bytes with which each kind starts.
const (
	FatbinMagic  = "\x50\xed\x55\xba"
	BundleMagic  = "__CLANG_OFFLOAD_BUNDLE__"
	OffloadMagic = "\x10\xff\x10\xad"
	ArchiveMagic = "!<arch>\n"
)

// The faults of a container. Only ErrCut is sure to be one: what seems malformed may be of a later version.
var (
	ErrCut       = errors.New("the output is cut short")
	ErrMalformed = errors.New("malformed")
	ErrNoArchive = errors.New("not an archive")
)

// A header starts a container, and knows its length.
type header interface{ length() uint64 }

// series visits containers that stand end to end, as a linker leaves them in one section.
func series[H header](data []byte, magic string, visit func(h H, whole []byte) error) error {
	for len(data) > 0 {
		h, err := DecodeAt[H](data, 0)
		switch {
		case !bytes.HasPrefix(data, []byte(magic)):
			return ErrMalformed
		case err != nil || h.length() > uint64(len(data)):
			return ErrCut
		case h.length() < uint64(binary.Size(h)):
			return ErrMalformed
		}
		if err := visit(h, data[:h.length()]); err != nil {
			return err
		}
		data = bytes.TrimLeft(data[h.length():], "\x00")
	}
	return nil
}

// Span returns size bytes of data from offset, if there are that many.
func Span(data []byte, offset, size uint64) ([]byte, error) {
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil, ErrMalformed
	}
	return data[offset : offset+size], nil
}

// DecodeAt reads the fixed-size record at offset.
func DecodeAt[T any](data []byte, offset uint64) (record T, err error) {
	if offset > uint64(len(data)) {
		return record, ErrMalformed
	}
	_, err = binary.Decode(data[offset:], binary.LittleEndian, &record)
	return record, err
}

// CString returns the NUL-terminated string at offset.
func CString(data []byte, offset uint64) []byte {
	s, _, _ := bytes.Cut(data[min(offset, uint64(len(data))):], []byte{0})
	return s
}

package container

import "encoding/binary"

type fatbinHeader struct {
	Magic      [4]byte
	Version    uint16
	HeaderSize uint16
	Size       uint64 // of the entries
}

func (h fatbinHeader) length() uint64 { return uint64(h.HeaderSize) + h.Size }

// An EntryHeader holds the fixed fields before an image.
type EntryHeader struct {
	Kind, Version          uint16
	HeaderSize             uint32
	Size                   uint64 // of the padded image
	PackedSize             uint32
	OptionsAt              uint32 // of an (offset, size) pair, or zero
	Minor, Major           uint16
	Arch                   uint32
	NameAt, NameSize       uint32
	Flags                  uint64
	Scramble, UnpackedSize uint64
}

// The kinds of image.
const (
	PTX   = 1
	Cubin = 2
	LTO   = 8
)

// An Entry is one image of a fatbin.
type Entry struct {
	EntryHeader
	Header []byte // those fields, and the strings after them
	Stored []byte // the image, which may be packed
}

// A Fatbin is NVIDIA's container for the images of several architectures.
type Fatbin struct {
	Version uint16
	Entries []Entry
}

// Fatbins reads a series of them.
func Fatbins(data []byte) (all []Fatbin, err error) {
	err = series(data, FatbinMagic, func(h fatbinHeader, whole []byte) error {
		if int(h.HeaderSize) != binary.Size(h) {
			return ErrMalformed
		}
		entries, err := readEntries(whole[h.HeaderSize:])
		all = append(all, Fatbin{h.Version, entries})
		return err
	})
	return all, err
}

func readEntries(body []byte) (entries []Entry, _ error) {
	for len(body) > 0 {
		h, errHeader := DecodeAt[EntryHeader](body, 0)
		stored, err := Span(body, uint64(h.HeaderSize), h.Size)
		if errHeader != nil || err != nil || int(h.HeaderSize) < binary.Size(h) {
			return entries, ErrMalformed
		}
		entries, body = append(entries, Entry{h, body[:h.HeaderSize], stored}), body[int(h.HeaderSize)+len(stored):]
	}
	return entries, nil
}

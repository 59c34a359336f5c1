package container

import (
	"encoding/binary"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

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

// The flags of an image that is compressed.
const (
	flagLZ4, flagZstd = 0x2000, 0x8000
	Packed            = flagLZ4 | flagZstd
)

// MaxUnpacked bounds what a damaged header can make a reader allocate.
const MaxUnpacked = 1 << 31

// Image returns the entry's, unpacked.
func (e Entry) Image() ([]byte, error) {
	if e.Flags&Packed == 0 || e.Kind == LTO { // IR is scrambled after packing
		return e.Stored, nil
	}
	packed, err := Span(e.Stored, 0, uint64(e.PackedSize))
	if err != nil {
		return nil, err
	}
	if e.Flags&flagZstd != 0 {
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxUnpacked))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		return decoder.DecodeAll(packed, nil)
	}
	const maxLZ4Ratio = 255
	image := make([]byte, min(e.UnpackedSize, maxLZ4Ratio*uint64(len(packed))))
	n, err := lz4.UncompressBlock(packed, image)
	return image[:n], err
}

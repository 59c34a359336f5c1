package compare

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const fatbinMagic = "\x50\xed\x55\xba"

type fatbinHeader struct {
	Magic      [4]byte
	Version    uint16
	HeaderSize uint16
	Size       uint64 // of the entries
}

type entryHeader struct {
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

const (
	kindPTX   = 1
	kindCubin = 2
	kindLTO   = 8

	flagLZ4  = 0x2000
	flagZstd = 0x8000

	maxUnpacked = 1 << 31
)

type fatbinEntry struct {
	entryHeader
	name, options, image []byte
}

// fatbins adds a run of fatbins, as a linker leaves them in one section.
func (s scope) fatbins(data []byte) error {
	for n := 1; len(data) > 0; n++ {
		h, err := decodeAt[fatbinHeader](data, 0)
		if err != nil || string(h.Magic[:]) != fatbinMagic || int(h.HeaderSize) != binary.Size(h) {
			return errMalformed
		}
		body, err := span(data, uint64(h.HeaderSize), h.Size)
		if err != nil {
			return err
		}
		entries, err := readEntries(body)
		if err != nil {
			return err
		}
		fatbin := s.in(fmt.Sprintf("fatbin %d", n))
		fatbin.text(fmt.Appendf(nil, "version %d", h.Version))
		for _, e := range entries {
			fatbin.entry(e, entries)
		}
		data = bytes.TrimLeft(data[int(h.HeaderSize)+len(body):], "\x00")
	}
	return nil
}

func (s scope) entry(e fatbinEntry, siblings []fatbinEntry) {
	s = s.in(e.title())
	// Whether an image is worth compressing depends on the names in it.
	s.in("header").text(fmt.Appendf(nil, "version %d %d.%d\nflags %#x\nname %s\noptions %q\n",
		e.Version, e.Major, e.Minor, e.Flags&^(flagLZ4|flagZstd), stableNames(e.name), stableNames(e.options)))
	if e.Kind != kindLTO {
		s.file(e.image)
		return
	}
	s.add(part{
		data:     le.AppendUint64(slices.Clip(e.image), e.Scramble),
		randomID: s.randomID,
		hasTwin:  slices.ContainsFunc(siblings, func(o fatbinEntry) bool { return o.Kind == kindPTX && o.Arch == e.Arch }),
	})
}

func (h entryHeader) title() string {
	switch h.Kind {
	case kindPTX:
		return fmt.Sprintf("compute_%d PTX", h.Arch)
	case kindCubin:
		return fmt.Sprintf("sm_%d cubin", h.Arch)
	case kindLTO:
		return fmt.Sprintf("lto_%d IR", h.Arch)
	}
	return fmt.Sprintf("sm_%d image of kind %d", h.Arch, h.Kind)
}

func readEntries(body []byte) ([]fatbinEntry, error) {
	var entries []fatbinEntry
	for len(body) > 0 {
		h, err := decodeAt[entryHeader](body, 0)
		if err != nil || int(h.HeaderSize) < binary.Size(h) {
			return nil, errMalformed
		}
		stored, err := span(body, uint64(h.HeaderSize), h.Size)
		if err != nil {
			return nil, err
		}
		e := fatbinEntry{entryHeader: h}
		if e.name, e.options, err = h.strings(body[:h.HeaderSize]); err != nil {
			return nil, err
		}
		if e.image, err = h.unpack(stored); err != nil {
			return nil, err
		}
		entries = append(entries, e)
		body = body[int(h.HeaderSize)+len(stored):]
	}
	return entries, nil
}

// strings returns the entry's name, and as its options all else that follows
// the fixed fields, less the offsets that move with the name's length.
func (h entryHeader) strings(header []byte) (name, options []byte, err error) {
	header = bytes.Clone(header)
	inPlace, err := span(header, uint64(h.NameAt), uint64(h.NameSize))
	if err != nil {
		return nil, nil, err
	}
	name = bytes.Clone(inPlace)
	clear(inPlace)
	if pair, err := span(header, uint64(h.OptionsAt), 8); err == nil {
		clear(pair)
	}
	return name, bytes.Trim(header[binary.Size(h):], "\x00"), nil
}

func (h entryHeader) unpack(stored []byte) ([]byte, error) {
	if h.Flags&(flagLZ4|flagZstd) == 0 || h.Kind == kindLTO { // IR is scrambled after packing
		return stored, nil
	}
	packed, err := span(stored, 0, uint64(h.PackedSize))
	if err != nil {
		return nil, err
	}
	if h.Flags&flagZstd != 0 {
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxUnpacked))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		return decoder.DecodeAll(packed, nil)
	}
	const maxLZ4Ratio = 255
	image := make([]byte, min(h.UnpackedSize, maxLZ4Ratio*uint64(len(packed))))
	n, err := lz4.UncompressBlock(packed, image)
	return image[:n], err
}

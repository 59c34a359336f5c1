package compare

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/warpcc/warpcc/linkwrap"
)

const (
	bundleMagic  = "__CLANG_OFFLOAD_BUNDLE__"
	offloadMagic = "\x10\xff\x10\xad"
	archiveMagic = "!<arch>\n"
)

// bundle adds the work of clang-offload-bundler: one image for each target.
func (s scope) bundle(data []byte) error {
	type entry struct{ Offset, Size, TargetSize uint64 }
	at := uint64(len(bundleMagic))
	count, err := decodeAt[uint64](data, at)
	if err != nil {
		return err
	}
	at += 8
	var end uint64
	for range count {
		e, err := decodeAt[entry](data, at)
		if err != nil {
			return err
		}
		at += uint64(binary.Size(e))
		target, err := span(data, at, e.TargetSize)
		if err != nil {
			return err
		}
		at += e.TargetSize
		image, err := span(data, e.Offset, e.Size)
		if err != nil || e.Offset < max(at, end) {
			return errMalformed
		}
		s.in("bundle " + string(target)).file(image)
		end = e.Offset + e.Size
	}
	// A linker puts the bundles of several objects end to end.
	if rest := bytes.TrimLeft(data[max(at, end):], "\x00"); len(rest) > 0 {
		s.in("next").file(rest)
	}
	return nil
}

type offloadHeader struct {
	Magic                    [4]byte
	Version                  uint32
	Size, EntryAt, EntrySize uint64
}

type offloadEntry struct {
	ImageKind, OffloadKind uint16
	Flags                  uint32
	StringsAt, Strings     uint64
	ImageAt, ImageSize     uint64
}

// offloadBinaries adds the content of a .llvm.offloading section.
func (s scope) offloadBinaries(data []byte) error {
	for len(data) > 0 {
		h, err := decodeAt[offloadHeader](data, 0)
		if err != nil || string(h.Magic[:]) != offloadMagic || h.Version != 1 || h.Size == 0 || h.Size > uint64(len(data)) {
			return errMalformed
		}
		if err := s.offloadBinary(data[:h.Size], h.EntryAt); err != nil {
			return err
		}
		data = bytes.TrimLeft(data[h.Size:], "\x00")
	}
	return nil
}

func (s scope) offloadBinary(data []byte, entryAt uint64) error {
	e, err := decodeAt[offloadEntry](data, entryAt)
	if err != nil {
		return err
	}
	image, err := span(data, e.ImageAt, e.ImageSize)
	if err != nil {
		return err
	}
	header := fmt.Appendf(nil, "kinds %d %d, flags %#x\n", e.ImageKind, e.OffloadKind, e.Flags)
	title := "offload image"
	for i := range e.Strings {
		pair, err := decodeAt[[2]uint64](data, e.StringsAt+16*i)
		if err != nil {
			return err
		}
		key, value := cString(data, pair[0]), cString(data, pair[1])
		header = fmt.Appendf(header, "%s=%s\n", key, value)
		if string(key) == "arch" {
			title = "offload image " + string(value)
		}
	}
	s.in(title).in("header").text(header)
	s.in(title).file(image)
	return nil
}

// archive adds the members of a GNU archive, without the times, owners and modes that no linker reads.
func (s scope) archive(data []byte) error {
	return linkwrap.Members(bytes.NewReader(data), int64(len(data)), func(name string, content *io.SectionReader) {
		if _, at, size := content.Outer(); name != "" {
			s.in("member " + stableName(name)).file(data[at : at+size])
		} else {
			s.in("symbol index").text(nil) // follows from the members
		}
	})
}

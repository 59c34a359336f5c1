package container

import (
	"bytes"
	"cmp"
	"encoding/binary"
)

// An Image is what a bundle holds for one target.
type Image struct {
	Target string
	Data   []byte
}

// Bundle reads the work of clang-offload-bundler. A linker may have put the bundles of other objects after it.
func Bundle(data []byte) (images []Image, rest []byte, _ error) {
	type entry struct{ Offset, Size, TargetSize uint64 }
	at, end := uint64(len(BundleMagic)), uint64(0)
	count, err := DecodeAt[uint64](data, at)
	if at += 8; err != nil {
		return nil, nil, ErrCut
	}
	for range count {
		e, errEntry := DecodeAt[entry](data, at)
		at += uint64(binary.Size(e))
		target, errTarget := Span(data, at, e.TargetSize)
		image, err := Span(data, e.Offset, e.Size)
		if at += e.TargetSize; cmp.Or(errEntry, errTarget, err) != nil {
			return images, nil, ErrCut
		} else if e.Offset < max(at, end) {
			return images, nil, ErrMalformed
		}
		images, end = append(images, Image{string(target), image}), e.Offset+e.Size
	}
	return images, bytes.TrimLeft(data[max(at, end):], "\x00"), nil
}

type offloadHeader struct {
	Magic                    [4]byte
	Version                  uint32
	Size, EntryAt, EntrySize uint64
}

func (h offloadHeader) length() uint64 { return h.Size }

// An OffloadBinary is one image of clang's new offload driver, with a table of strings just after its header.
type OffloadBinary struct {
	Version uint32
	EntryAt uint64
	Data    []byte
}

// OffloadBinaries reads a series of them, such as a .llvm.offloading section.
func OffloadBinaries(data []byte) (all []OffloadBinary, err error) {
	err = series(data, OffloadMagic, func(h offloadHeader, whole []byte) error {
		all = append(all, OffloadBinary{h.Version, h.EntryAt, whole})
		return nil
	})
	return all, err
}

// An OffloadImage is what an offload binary holds.
type OffloadImage struct {
	ImageKind, OffloadKind uint16
	Flags                  uint32
	Strings                [][2]string // keys and values
	Arch                   string
	Data                   []byte
}

// Image reads a binary of version 1.
func (b OffloadBinary) Image() (image OffloadImage, _ error) {
	type entry struct {
		ImageKind, OffloadKind uint16
		Flags                  uint32
		StringsAt, Strings     uint64
		ImageAt, ImageSize     uint64
	}
	e, err := DecodeAt[entry](b.Data, b.EntryAt)
	if err != nil || b.Version != 1 {
		return image, ErrMalformed
	}
	image = OffloadImage{ImageKind: e.ImageKind, OffloadKind: e.OffloadKind, Flags: e.Flags}
	for i := range e.Strings {
		pair, err := DecodeAt[[2]uint64](b.Data, e.StringsAt+16*i)
		if err != nil {
			return image, err
		}
		key, value := string(CString(b.Data, pair[0])), string(CString(b.Data, pair[1]))
		if image.Strings = append(image.Strings, [2]string{key, value}); key == "arch" {
			image.Arch = value
		}
	}
	image.Data, err = Span(b.Data, e.ImageAt, e.ImageSize)
	return image, err
}

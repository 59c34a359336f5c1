package compare

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/warpcc/warpcc/linkwrap/container"
)

// bundle adds one image for each target.
func (s scope) bundle(data []byte) error {
	images, rest, err := container.Bundle(data)
	for _, image := range images {
		s.in("bundle " + image.Target).file(image.Data)
	}
	if len(rest) > 0 {
		s.in("next").file(rest)
	}
	return err
}

type offloadEntry struct {
	ImageKind, OffloadKind uint16
	Flags                  uint32
	StringsAt, Strings     uint64
	ImageAt, ImageSize     uint64
}

func (s scope) offloadBinaries(data []byte) error {
	all, err := container.OffloadBinaries(data)
	for _, b := range all {
		if b.Version != 1 {
			return container.ErrMalformed
		}
		err = cmp.Or(err, s.offloadBinary(b.Data, b.EntryAt))
	}
	return err
}

func (s scope) offloadBinary(data []byte, entryAt uint64) error {
	e, err := container.DecodeAt[offloadEntry](data, entryAt)
	if err != nil {
		return err
	}
	image, err := container.Span(data, e.ImageAt, e.ImageSize)
	if err != nil {
		return err
	}
	header := fmt.Appendf(nil, "kinds %d %d, flags %#x\n", e.ImageKind, e.OffloadKind, e.Flags)
	title := "offload image"
	for i := range e.Strings {
		pair, err := container.DecodeAt[[2]uint64](data, e.StringsAt+16*i)
		if err != nil {
			return err
		}
		key, value := container.CString(data, pair[0]), container.CString(data, pair[1])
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
	return container.Members(bytes.NewReader(data), int64(len(data)), func(name string, content *io.SectionReader) {
		if _, at, size := content.Outer(); name != "" {
			s.in("member " + stableName(name)).file(data[at : at+size])
		} else {
			s.in("symbol index").text(nil) // follows from the members
		}
	})
}

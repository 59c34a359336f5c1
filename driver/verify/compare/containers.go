package compare

import (
	"bytes"
	"fmt"
	"io"
	"strings"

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

func (s scope) offloadBinaries(data []byte) error {
	all, err := container.OffloadBinaries(data)
	for _, b := range all {
		image, errImage := b.Image()
		if errImage != nil {
			return errImage
		}
		header := fmt.Appendf(nil, "kinds %d %d, flags %#x\n", image.ImageKind, image.OffloadKind, image.Flags)
		for _, pair := range image.Strings {
			header = fmt.Appendf(header, "%s=%s\n", pair[0], pair[1])
		}
		in := s.in(strings.TrimSpace("offload image " + image.Arch))
		in.in("header").text(header)
		in.file(image.Data)
	}
	return err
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

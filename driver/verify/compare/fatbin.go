package compare

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/warpcc/warpcc/linkwrap/container"
)

// fatbins adds a series of fatbins.
func (s scope) fatbins(data []byte) error {
	all, err := container.Fatbins(data)
	for n, f := range all {
		fatbin := s.in(fmt.Sprintf("fatbin %d", n+1))
		fatbin.text(fmt.Appendf(nil, "version %d", f.Version))
		for _, entry := range f.Entries {
			err = cmp.Or(err, fatbin.entry(entry, f.Entries))
		}
	}
	return err
}

func (s scope) entry(e container.Entry, siblings []container.Entry) error {
	name, options, errStrings := stringsOf(e)
	image, err := e.Image()
	if err = cmp.Or(errStrings, err); err != nil {
		return err
	}
	s = s.in(titleOf(e))
	// Whether an image is worth compressing depends on the names in it.
	s.in("header").text(fmt.Appendf(nil, "version %d %d.%d\nflags %#x\nname %s\noptions %q\n",
		e.Version, e.Major, e.Minor, e.Flags&^container.Packed, stableNames(name), stableNames(options)))
	if e.Kind != container.LTO {
		s.file(image)
		return nil
	}
	s.add(part{
		data:     le.AppendUint64(slices.Clip(image), e.Scramble),
		randomID: s.randomID,
		hasTwin:  slices.ContainsFunc(siblings, func(o container.Entry) bool { return o.Kind == container.PTX && o.Arch == e.Arch }),
	})
	return nil
}

func titleOf(h container.Entry) string {
	switch h.Kind {
	case container.PTX:
		return fmt.Sprintf("compute_%d PTX", h.Arch)
	case container.Cubin:
		return fmt.Sprintf("sm_%d cubin", h.Arch)
	case container.LTO:
		return fmt.Sprintf("lto_%d IR", h.Arch)
	}
	return fmt.Sprintf("sm_%d image of kind %d", h.Arch, h.Kind)
}

// stringsOf returns the entry's name, and as its options all else that follows
// the fixed fields, less the offsets that move with the name's length.
func stringsOf(h container.Entry) (name, options []byte, err error) {
	header := bytes.Clone(h.Header)
	inPlace, err := container.Span(header, uint64(h.NameAt), uint64(h.NameSize))
	if err != nil {
		return nil, nil, err
	}
	name = bytes.Clone(inPlace)
	clear(inPlace)
	if pair, err := container.Span(header, uint64(h.OptionsAt), 8); err == nil {
		clear(pair)
	}
	return name, bytes.Trim(header[binary.Size(h.EntryHeader):], "\x00"), nil
}

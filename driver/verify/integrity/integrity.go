// Package integrity tells a finished output from one that was cut short.
//
// ptxas and fatbinary exit 0 when a write fails, as on a full disk, so a status
// proves nothing. There are two defences, and each covers a gap of the other:
// [Check] reads an output by its own format, and scratch.CheckRoom distrusts any step that
// ended beside a full disk, whatever its outputs look like.
package integrity

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/linkwrap/container"
)

// A format is a kind of file that shows whether it is complete.
type format struct {
	magic      string   // that starts it, if it is binary
	extensions []string // that no file of another format has
	complete   func(data []byte) bool
}

var formats = []format{
	{"\x7fELF", nil, elfIsWhole},
	{container.FatbinMagic, nil, func(data []byte) bool { _, err := container.Fatbins(data); return !errors.Is(err, container.ErrCut) }},
	{container.BundleMagic, nil, func(data []byte) bool { _, _, err := container.Bundle(data); return !errors.Is(err, container.ErrCut) }},
	{container.OffloadMagic, nil, func(data []byte) bool {
		_, err := container.OffloadBinaries(data)
		return !errors.Is(err, container.ErrCut)
	}},
	{"", []string{".ptx"}, ptxIsWhole},
	{"", []string{".fatbin.c", ".fatbin.c.real"}, fatbinTextIsWhole},
	// A binary that is cut inside its magic number matches none of the above.
	{"", []string{".o", ".cubin", ".fatbin", ".hipfb", ".ptxas", ".fatbinary", ".nvlink"}, func(data []byte) bool { return len(data) >= 32 }},
}

// Check returns an error unless the file at path exists and, as far as its format tells, is complete.
func Check(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// Mapped, a binary costs only the pages of its headers.
	var data []byte
	if info.Size() > 0 {
		if data, err = unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		defer func() { _ = unix.Munmap(data) }()
	}
	i := slices.IndexFunc(formats, func(f format) bool {
		return f.magic != "" && bytes.HasPrefix(data, []byte(f.magic)) ||
			slices.ContainsFunc(f.extensions, func(extension string) bool { return strings.HasSuffix(path, extension) })
	})
	if i >= 0 && !formats[i].complete(data) {
		return fmt.Errorf("%s: %w", path, container.ErrCut)
	}
	return nil
}

// field returns the little-endian number of size bytes at offset. Past the end of
// data it returns one that is larger than any file, and that sums cannot overflow.
func field(data []byte, offset, size uint64) uint64 {
	const beyond = 1 << 44
	if offset+size > uint64(len(data)) {
		return beyond
	}
	var number [8]byte
	copy(number[:], data[offset:offset+size])
	return min(binary.LittleEndian.Uint64(number[:]), beyond)
}

// elfIsWhole looks for the tables of sections and of segments. One of them ends
// every file that the tools write.
func elfIsWhole(data []byte) bool {
	const class, order, class32, bigEndian = 4, 5, 1, 2
	if field(data, order, 1) == bigEndian {
		return true // no GPU tool writes these
	}
	word := uint64(8)
	if field(data, class, 1) == class32 {
		word = 4
	}
	offsets, sizes := 24+word, 24+3*word+6
	segments := field(data, offsets, word) + field(data, sizes, 2)*field(data, sizes+2, 2)
	sectionsAt, sections := field(data, offsets+word, word), field(data, sizes+6, 2)
	if sections == 0 { // too many for the header, so the first section holds their number
		sections = field(data, sectionsAt+8+3*word, word)
	}
	size := uint64(len(data))
	return size >= sizes+10 && sectionsAt > 0 && max(segments, sectionsAt+field(data, sizes+4, 2)*sections) <= size
}

// ptxIsWhole asks for a header, and for a last line that is finished and ends no function
// halfway. A cut between two declarations cannot be seen; cicc fails on a write that does.
func ptxIsWhole(data []byte) bool {
	header, ended := bytes.Contains(data, []byte("\n.address_size ")), bytes.HasSuffix(data, []byte("\n"))
	return header && ended && bytes.LastIndex(data, []byte("\n{\n")) <= bytes.LastIndex(data, []byte("\n}"))
}

// fatbinTextIsWhole looks for the end of the array, and of the wrapper that follows it.
func fatbinTextIsWhole(data []byte) bool {
	tail := data[max(0, len(data)-4096):]
	_, wrapper, ok := bytes.Cut(tail, []byte("{ 0x466243b1,"))
	return ok && bytes.HasSuffix(bytes.TrimSpace(wrapper), []byte("}\n#endif"))
}

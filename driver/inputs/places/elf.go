package places

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/linkwrap/container"
)

var (
	le           = binary.LittleEndian
	errMalformed = errors.New("it is no ELF file of a known form")
)

// mostAlignment bounds the padding that a damaged file can ask for.
const mostAlignment = 1 << 16

// An object is a 64-bit, little-endian ELF file, taken apart as far as changing the size of a section needs.
type object struct {
	header   elf.Header64
	sections []*section
	segments []elf.Prog64
}

type section struct {
	elf.Section64
	name string
	data []byte
}

func decodeAll[T elf.Section64 | elf.Prog64](data []byte, at uint64, n uint16) ([]T, error) {
	list := make([]T, n)
	table, err := container.Span(data, at, uint64(binary.Size(list)))
	if err == nil && n > 0 {
		_, err = binary.Decode(table, le, list)
	}
	return list, err
}

// readObject shares data with what it returns.
func readObject(data []byte) (*object, error) {
	o := new(object)
	if _, err := binary.Decode(data, le, &o.header); err != nil || !bytes.HasPrefix(data, []byte(elf.ELFMAG+"\x02\x01")) || o.header.Shstrndx >= o.header.Shnum || o.header.Ehsize != 64 {
		return nil, errMalformed
	}
	headers, err := decodeAll[elf.Section64](data, o.header.Shoff, o.header.Shnum)
	segments, errSegments := decodeAll[elf.Prog64](data, o.header.Phoff, o.header.Phnum)
	names, errNames := container.Span(data, headers[o.header.Shstrndx].Off, headers[o.header.Shstrndx].Size)
	if err := cmp.Or(err, errSegments, errNames); err != nil {
		return nil, err
	}
	for _, h := range headers {
		s := &section{Section64: h, name: string(container.CString(names, uint64(h.Name)))}
		if h.Off > uint64(len(data)) || h.Addralign > mostAlignment {
			return nil, errMalformed
		} else if s.hasData() {
			if s.data, err = container.Span(data, h.Off, h.Size); err != nil {
				return nil, err
			}
		}
		o.sections = append(o.sections, s)
	}
	o.segments = segments
	return o, nil
}

// hasData is false also for the shared and global memory of a relocatable cubin, which have types of their own.
func (s *section) hasData() bool {
	return s.Type != uint32(elf.SHT_NOBITS) && s.Type != uint32(elf.SHT_NULL) && (s.Type < uint32(elf.SHT_LOPROC) ||
		!strings.Contains(s.name, ".nv.shared") && !strings.HasSuffix(s.name, ".nv.global") && !strings.Contains(s.name, ".nv.local"))
}

// Some builds of the GNU assembler compress debug sections unasked. Each then starts with its method, size and alignment.
const compressionHeader, sizeInHeader = 24, 8

func (s *section) isCompressed() bool { return s.Flags&uint64(elf.SHF_COMPRESSED) != 0 }

func (s *section) content() ([]byte, error) {
	if !s.isCompressed() {
		return s.data, nil
	} else if len(s.data) < compressionHeader || elf.CompressionType(le.Uint32(s.data)) != elf.COMPRESS_ZLIB {
		return nil, errors.New("its section " + s.name + " is compressed by another method than zlib")
	}
	r, err := zlib.NewReader(bytes.NewReader(s.data[compressionHeader:]))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func (s *section) setContent(data []byte) {
	if s.isCompressed() {
		compressed := bytes.NewBuffer(slices.Clone(s.data[:compressionHeader]))
		le.PutUint64(compressed.Bytes()[sizeInHeader:], uint64(len(data)))
		w := zlib.NewWriter(compressed)
		_, _ = w.Write(data) // into memory
		_ = w.Close()
		data = compressed.Bytes()
	}
	s.data = data
}

// A part is a stretch of the file.
type part struct {
	offset    *uint64
	old, size uint64 // before the change
	align     uint64
	data      []byte
}

// bytes lays the file out again in its old order, with the padding that alignment asks for and any other that it had.
func (o *object) bytes() []byte {
	headers, segments := make([]byte, 64*len(o.sections)), make([]byte, 56*len(o.segments))
	parts := []*part{{offset: &o.header.Shoff, size: uint64(len(headers)), align: 8, data: headers}}
	if len(segments) > 0 {
		parts = append(parts, &part{offset: &o.header.Phoff, size: uint64(len(segments)), align: 8, data: segments})
	}
	for _, s := range o.sections[1:] {
		p := &part{offset: &s.Off, align: max(s.Addralign, 1), data: s.data}
		if s.hasData() {
			p.size, s.Size = s.Size, uint64(len(s.data))
		}
		parts = append(parts, p)
	}
	for _, p := range parts {
		p.old = *p.offset
	}
	slices.SortStableFunc(parts, func(a, b *part) int {
		return cmp.Or(cmp.Compare(a.old, b.old), cmp.Compare(min(a.size, 1), min(b.size, 1)))
	})
	aligned := func(at, to uint64) uint64 { return (at + to - 1) / to * to }
	oldEnd, end := uint64(o.header.Ehsize), uint64(o.header.Ehsize)
	starts, ends := map[uint64]uint64{}, map[uint64]uint64{}
	for _, p := range parts {
		if p.old < oldEnd { // a second header for the same bytes
			*p.offset = starts[p.old]
			continue
		}
		*p.offset = aligned(end+p.old-min(p.old, aligned(oldEnd, p.align)), p.align)
		oldEnd, end = p.old+p.size, *p.offset+uint64(len(p.data))
		starts[p.old], ends[oldEnd] = *p.offset, cmp.Or(ends[oldEnd], end)
	}
	for i, s := range o.segments {
		if s.Off > 0 {
			o.segments[i].Off = starts[s.Off]
		}
		if s.Filesz > 0 {
			o.segments[i].Filesz = ends[s.Off+s.Filesz] - o.segments[i].Off
			o.segments[i].Memsz += o.segments[i].Filesz - s.Filesz
		}
	}
	file := make([]byte, end)
	_, _ = binary.Encode(file, le, o.header) // each has its room
	_, _ = binary.Encode(segments, le, o.segments)
	for i, s := range o.sections {
		_, _ = binary.Encode(headers[64*i:], le, s.Section64)
	}
	for _, p := range parts {
		copy(file[*p.offset:], p.data)
	}
	return file
}

// An edit puts other bytes in the place of some of a section's.
type edit struct {
	at, length int
	with       []byte
}

// shifted returns where an offset lies after some edits, which are in order.
func shifted(offset uint64, edits []edit) (_ uint64, ok bool) {
	now := offset
	for _, e := range edits {
		if offset <= uint64(e.at) {
			break
		} else if offset < uint64(e.at+e.length) {
			return 0, false
		}
		now += uint64(len(e.with) - e.length)
	}
	return now, true
}

// symbolsOf returns the table that some relocations use. The ptxas of CUDA 12.0 links them to another section.
func (o *object) symbolsOf(relocations *section) []byte {
	for _, s := range append([]*section{o.sections[relocations.Link]}, o.sections...) {
		if strings.HasSuffix(s.name, ".symtab") {
			return s.data
		}
	}
	return nil
}

// apply edits the section with an index, and all that refers to its bytes.
func (o *object) apply(index int, edits []edit) error {
	s, sound := o.sections[index], true
	shift := func(field []byte, base uint64) {
		from, okFrom := shifted(base, edits)
		to, okTo := shifted(base+le.Uint64(field), edits)
		sound = sound && okFrom && okTo
		le.PutUint64(field, to-from)
	}
	const symbolSize, withAddend = 24, 24
	for _, table := range o.sections {
		isRelocations := strings.HasPrefix(strings.TrimPrefix(table.name, mercury), ".rel") && table.Entsize >= 16 && int(table.Link) < len(o.sections)
		if !isRelocations {
			sound = sound && !strings.HasPrefix(table.name, ".crel")
			continue
		}
		symbols := o.symbolsOf(table)
		for entry := range slices.Chunk(table.data, int(table.Entsize)) {
			if len(entry) < int(table.Entsize) {
				return errMalformed
			}
			if int(table.Info) == index {
				shift(entry, 0)
			}
			symbol, err := container.Span(symbols, uint64(le.Uint32(entry[12:]))*symbolSize, symbolSize)
			if err != nil {
				return err
			} else if int(le.Uint16(symbol[6:])) != index {
				continue
			}
			if sound = sound && table.Entsize == withAddend; sound {
				shift(entry[16:], le.Uint64(symbol[8:]))
			}
		}
	}
	for _, table := range o.sections {
		for symbol := range slices.Chunk(table.data, symbolSize) {
			if table.Type != uint32(elf.SHT_SYMTAB) || len(symbol) < symbolSize {
				break
			} else if int(le.Uint16(symbol[6:])) == index {
				shift(symbol[8:], 0)
			}
		}
	}
	if !sound {
		return errors.New("what refers to " + s.name + " cannot be followed")
	}
	old, err := s.content()
	if err != nil {
		return err
	}
	var data []byte
	kept := 0
	for _, e := range edits {
		data, kept = append(append(data, old[kept:e.at]...), e.with...), e.at+e.length
	}
	s.setContent(append(data, old[kept:]...))
	return nil
}

package compare

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/warpcc/warpcc/linkwrap/container"
)

// A part is one piece of a file, in canonical form.
type part struct {
	where    string // such as "section .nv_fatbin: sm_80 cubin: symbols"
	data     []byte
	text     bool
	symbolAt func(offset uint64) string // optional; improves the message

	// For LTO IR only: the random name that it depends on, and
	// whether PTX of the same architecture stands beside it.
	randomID string
	hasTwin  bool
}

// A scope is a place within a file, to which parts are added.
type scope struct {
	parts    *[]part
	where    string
	depth    int
	randomID string // of the nearest enclosing ELF file
}

// maxDepth bounds the nesting of containers. The deepest real case is a cubin
// in a fatbin in an object in an archive.
const maxDepth = 16

var le = binary.LittleEndian

// outline takes a file apart.
func outline(data []byte) []part {
	var parts []part
	scope{parts: &parts}.file(data)
	return parts
}

func (s scope) in(name string) scope {
	if s.where != "" {
		name = s.where + ": " + name
	}
	s.where = name
	s.depth++
	return s
}

func (s scope) add(p part) {
	if p.where = s.where; p.where == "" {
		p.where = "content"
	}
	*s.parts = append(*s.parts, p)
}

func (s scope) text(data []byte) { s.add(part{data: data, text: true}) }

// file adds data in whatever format it has.
func (s scope) file(data []byte) {
	if s.nested(data) {
		return
	}
	switch text := bytes.TrimRight(data, "\x00"); {
	case isPTX(text):
		s.text(canonicalPTX(text))
	case isText(data):
		s.text(stableNames(data))
	default:
		s.add(part{data: data})
	}
}

// nested adds data if it is a well-formed container, and else nothing.
func (s scope) nested(data []byte) bool {
	read := readerFor(data)
	if read == nil || s.depth > maxDepth {
		return false
	}
	before := len(*s.parts)
	if err := read(s, data); err != nil {
		*s.parts = slices.Delete(*s.parts, before, len(*s.parts))
		return false
	}
	return true
}

func readerFor(data []byte) func(scope, []byte) error {
	for _, format := range [...]struct {
		magic string
		read  func(scope, []byte) error
	}{
		{elfMagic, scope.elf},
		{container.FatbinMagic, scope.fatbins},
		{container.BundleMagic, scope.bundle},
		{container.OffloadMagic, scope.offloadBinaries},
		{container.ArchiveMagic, scope.archive},
		{bitcodeMagic, scope.bitcode},
	} {
		if bytes.HasPrefix(data, []byte(format.magic)) {
			return format.read
		}
	}
	return nil
}

func isText(data []byte) bool { return bytes.IndexByte(data, 0) < 0 && utf8.Valid(data) }

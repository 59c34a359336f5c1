package compare

import (
	"debug/dwarf"
	"hash/fnv"
	"math"
	"strings"

	"github.com/warpcc/warpcc/linkwrap/container"
)

// Location expressions of optimized code hold offsets of entries. Each is
// overwritten, in place, with a checksum of the entry's label. At an unknown
// operation the rest is left as it is.

const listsHeaderSize = 12 // of .debug_loclists and .debug_rnglists

// Operands are spelled with a letter each:
//
//	1 2 4 8  that many bytes
//	v        a LEB128 number
//	b s      a block, after its length as LEB128 or as one byte
//	e        an expression, after its length as LEB128
//	A R T    an entry: 4 bytes from the section, 4 bytes or LEB128 from the unit
func operandsOf(op byte) (operands string, known bool) {
	for _, row := range operations {
		if row.first <= op && op <= row.last {
			return row.operands, true
		}
	}
	return "", false
}

var operations = [...]struct {
	first, last byte
	operands    string
}{
	{0x03, 0x03, "8"}, {0x06, 0x06, ""}, {0x08, 0x09, "1"}, {0x0a, 0x0b, "2"}, {0x0c, 0x0d, "4"},
	{0x0e, 0x0f, "8"}, {0x10, 0x11, "v"}, {0x12, 0x14, ""}, {0x15, 0x15, "1"}, {0x16, 0x22, ""},
	{0x23, 0x23, "v"}, {0x24, 0x27, ""}, {0x28, 0x28, "2"}, {0x29, 0x2e, ""}, {0x2f, 0x2f, "2"},
	{0x30, 0x6f, ""}, {0x70, 0x91, "v"}, {0x92, 0x92, "vv"}, {0x93, 0x93, "v"}, {0x94, 0x95, "1"},
	{0x96, 0x97, ""}, {0x99, 0x99, "R"}, {0x9a, 0x9a, "A"}, {0x9b, 0x9c, ""}, {0x9d, 0x9d, "vv"},
	{0x9e, 0x9e, "b"}, {0x9f, 0x9f, ""}, {0xa0, 0xa0, "Av"}, {0xa1, 0xa2, "v"}, {0xa3, 0xa3, "e"},
	{0xa4, 0xa4, "Ts"}, {0xa5, 0xa5, "vT"}, {0xa6, 0xa7, "1T"}, {0xa8, 0xa9, "T"},
	// GNU extensions
	{0xe0, 0xe0, ""}, {0xf0, 0xf0, ""}, {0xf2, 0xf2, "Av"}, {0xf3, 0xf3, "e"}, {0xf4, 0xf4, "Ts"},
	{0xf5, 0xf5, "vT"}, {0xf6, 0xf6, "1T"}, {0xf7, 0xf7, "T"}, {0xf9, 0xf9, "T"}, {0xfa, 0xfa, "R"},
	{0xfb, 0xfc, "v"}, {0xfd, 0xfd, "A"},
}

// listOperands holds the operands of each kind of DWARF 5 location list entry.
var listOperands = [...]string{1: "v", 2: "vve", 3: "vve", 4: "vve", 5: "e", 6: "8", 7: "88e", 8: "8ve"}

func checksum(label string) []byte {
	h := fnv.New64a()
	h.Write([]byte(label))
	return h.Sum(nil)
}

func (t *entryTree) patchExpression(c cursor, unit uint64) {
	for len(c) > 0 {
		operands, known := operandsOf(c.take(1)[0])
		if !known {
			return
		}
		t.patchOperands(&c, operands, unit)
	}
}

func (t *entryTree) patchOperands(c *cursor, operands string, unit uint64) {
	for _, operand := range operands {
		var value uint64
		var field []byte
		switch operand {
		case 'v', 'b', 'e', 'T':
			value, field = c.leb128()
		case 'A', 'R':
			value, field = c.fixed(4)
		case 's':
			value, field = c.fixed(1)
		default:
			c.take(uint64(operand - '0'))
		}
		switch operand {
		case 'b', 's':
			c.take(value)
		case 'e':
			t.patchExpression(c.take(value), unit)
		case 'A':
			copy(field, checksum(t.label(dwarf.Offset(value))))
		case 'R', 'T':
			copy(field, checksum(t.label(dwarf.Offset(unit+value))))
		}
	}
}

// patchLocationList patches the list that f points at, if it points at one.
func (t *entryTree) patchLocationList(e entry, f dwarf.Field) {
	const gnuLocViews = 0x2137
	if f.Attr == gnuLocViews || f.Class != dwarf.ClassLocListPtr && f.Class != dwarf.ClassLocList {
		return
	}
	unit := t.unitOf(e)
	version5 := le.Uint16(t.section.data[unit+4:]) >= 5
	lists := t.object.companion(t.section, ".debug_loc").data
	if version5 {
		lists = t.object.companion(t.section, ".debug_loclists").data
	}
	offset, ok := t.listOffset(f, lists)
	if !ok || t.patched[offset] || offset > uint64(len(lists)) {
		return
	}
	t.patched[offset] = true
	if version5 {
		t.patchList5(lists[offset:], unit)
	} else {
		t.patchList4(lists[offset:], unit)
	}
}

func (t *entryTree) listOffset(f dwarf.Field, lists []byte) (offset uint64, ok bool) {
	switch v := f.Val.(type) {
	case int64:
		return uint64(v), true
	case uint64: // an index, which gcc uses in split units only
		relative, err := container.DecodeAt[uint32](lists, listsHeaderSize+4*v)
		return listsHeaderSize + uint64(relative), err == nil && strings.HasSuffix(t.section.Name, ".dwo")
	}
	return 0, false
}

func (t *entryTree) patchList5(c cursor, unit uint64) {
	for kind, _ := c.fixed(1); kind != 0 && kind < uint64(len(listOperands)); kind, _ = c.fixed(1) {
		t.patchOperands(&c, listOperands[kind], unit)
	}
}

func (t *entryTree) patchList4(c cursor, unit uint64) {
	for {
		start, _ := c.fixed(8)
		end, _ := c.fixed(8)
		switch {
		case start == 0 && end == 0:
			return
		case start != math.MaxUint64: // else a new base address
			size, _ := c.fixed(2)
			t.patchExpression(c.take(size), unit)
		}
	}
}

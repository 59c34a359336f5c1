package compare

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/linkwrap/container"
)

// An entryTree is a .debug_info section. Entries refer to each other by
// offset; the listing refers to them by their number in it. Types that only
// qualify another are spelled out where they are used, since a generated
// variable can add one to the section or take one away.
type entryTree struct {
	object  *object
	section *section
	units   []uint64
	entries []entry
	index   map[dwarf.Offset]int
	labels  map[dwarf.Offset]string
	patched map[uint64]bool // location lists, by offset
	files   []string        // of the unit being listed
}

type entry struct {
	*dwarf.Entry
	depth  int
	number int // in the listing; zero when it is left out
}

func (o *object) listEntries(sec *section) ([]byte, error) {
	t := entryTree{
		object: o, section: sec,
		index: map[dwarf.Offset]int{}, labels: map[dwarf.Offset]string{}, patched: map[uint64]bool{},
	}
	var err error
	if t.units, err = units(sec.data); err != nil {
		return nil, err
	}
	d, err := o.openEntries(sec)
	if err != nil {
		return nil, err
	}
	if err := t.read(d.Reader()); err != nil {
		return nil, err
	}
	var out []byte
	for _, e := range t.entries {
		if e.Tag == dwarf.TagCompileUnit {
			t.readFiles(d, e)
		}
		if e.number != 0 {
			out = fmt.Appendf(out, "%d %s\n", e.depth, t.describe(e))
		}
	}
	return out, nil
}

func (o *object) openEntries(sec *section) (*dwarf.Data, error) {
	data := func(name string) []byte { return o.companion(sec, name).data }
	d, err := dwarf.New(data(".debug_abbrev"), nil, nil, sec.data, data(".debug_line"), nil, nil, data(".debug_str"))
	if err != nil {
		return nil, err
	}
	addresses, offsets, ranges := data(".debug_addr"), data(".debug_str_offsets"), data(".debug_rnglists")
	if strings.HasSuffix(sec.Name, ".dwo") {
		// A split unit names no table bases, and its addresses are in another
		// file: each stands for its own index.
		offsets, ranges = offsets[min(8, len(offsets)):], ranges[min(listsHeaderSize, len(ranges)):]
		for i := range uint64(len(sec.data)) {
			addresses = le.AppendUint64(addresses, i)
		}
	}
	for name, table := range map[string][]byte{
		".debug_addr": addresses, ".debug_str_offsets": offsets, ".debug_rnglists": ranges,
		".debug_line_str": data(".debug_line_str"),
	} {
		if err := d.AddSection(name, table); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (t *entryTree) read(r *dwarf.Reader) error {
	depth, listed := 0, 0
	for {
		raw, err := r.Next()
		if err != nil || raw == nil {
			return err
		}
		if raw.Tag == 0 {
			depth = max(depth-1, 0)
			continue
		}
		if len(t.entries) > len(t.section.data) {
			return container.ErrMalformed
		}
		e := entry{Entry: raw, depth: depth}
		if !isSpelledOut(raw.Tag) && !isGenerated(raw) {
			listed++
			e.number = listed
		}
		t.index[raw.Offset] = len(t.entries)
		t.entries = append(t.entries, e)
		if raw.Children {
			depth++
		}
	}
}

// readFiles leaves a unit that has no readable line table with file numbers.
func (t *entryTree) readFiles(d *dwarf.Data, unit entry) {
	t.files = nil
	if lines, err := d.LineReader(unit.Entry); err == nil && lines != nil {
		for _, file := range lines.Files() {
			t.files = append(t.files, stableName(cmp.Or(file, &dwarf.LineFile{}).Name))
		}
	}
}

func isSpelledOut(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagBaseType, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagPointerType,
		dwarf.TagArrayType, dwarf.TagSubrangeType:
		return true
	}
	return false
}

// isGenerated recognizes the variables that hold the fatbin and the module id.
func isGenerated(e *dwarf.Entry) bool {
	name, _ := e.Val(dwarf.AttrName).(string)
	return e.Tag == dwarf.TagVariable && slices.ContainsFunc(
		[]string{"fatbinData", "__fatDeviceText", "__fatbinwrap_", "__module_id_str", "def_module_id_str",
			"hostRefKernelArray", "hostRefDeviceArray", "hostRefConstantArray"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (t *entryTree) describe(e entry) string {
	out := []byte(e.Tag.String())
	for _, f := range e.Field {
		if t.overlooks(f.Attr) {
			continue
		}
		out = fmt.Appendf(out, " %#x=", uint32(f.Attr))
		if n, ok := f.Val.(int64); ok && (f.Attr == dwarf.AttrDeclFile || f.Attr == dwarf.AttrCallFile) && uint64(n) < uint64(len(t.files)) {
			out = append(out, t.files[n]...)
			continue
		}
		switch v := f.Val.(type) {
		case dwarf.Offset:
			out = append(out, t.label(v)...)
		case string:
			out = strconv.AppendQuote(out, stableName(v))
		case []byte:
			if f.Class == dwarf.ClassExprLoc {
				v = bytes.Clone(v)
				t.patchExpression(v, t.unitOf(e))
			}
			out = fmt.Appendf(out, "%x", v)
		default:
			t.patchLocationList(e, f)
			out = fmt.Append(out, v)
		}
	}
	return string(out)
}

func (t *entryTree) overlooks(attr dwarf.Attr) bool {
	const gnuDwoID = 0x2131 // a checksum of the split unit
	switch attr {
	case dwarf.AttrSibling, dwarf.AttrStmtList, gnuDwoID:
		return true
	case dwarf.AttrDeclColumn, dwarf.AttrCallColumn:
		return t.object.randomID
	}
	return false
}

// label is how the listing refers to the entry at offset.
func (t *entryTree) label(offset dwarf.Offset) string {
	i, ok := t.index[offset]
	if !ok {
		return fmt.Sprintf("@%#x", uint32(offset))
	}
	e := t.entries[i]
	if e.number != 0 {
		return "#" + strconv.Itoa(e.number)
	}
	if isGenerated(e.Entry) {
		return "generated"
	}
	if label, ok := t.labels[offset]; ok {
		return label
	}
	t.labels[offset] = "itself"
	label := t.describe(e)
	for _, child := range t.entries[i+1:] {
		if child.depth <= e.depth {
			break
		}
		label += t.label(child.Offset)
	}
	const maxLabel = 4096
	if len(label) > maxLabel {
		label = fmt.Sprintf("%x", checksum(label))
	}
	t.labels[offset] = "(" + label + ")"
	return t.labels[offset]
}

// unitOf returns the offset of the unit that holds e.
func (t *entryTree) unitOf(e entry) uint64 {
	i, _ := slices.BinarySearch(t.units, uint64(e.Offset))
	return t.units[max(i-1, 0)]
}

// A cursor consumes bytes. Past the end it yields nothing.
type cursor []byte

func (c *cursor) take(n uint64) []byte {
	n = min(n, uint64(len(*c)))
	taken := (*c)[:n]
	*c = (*c)[n:]
	return taken
}

func (c *cursor) fixed(size uint64) (value uint64, field []byte) {
	var padded [8]byte
	field = c.take(size)
	copy(padded[:], field)
	return le.Uint64(padded[:]), field
}

func (c *cursor) leb128() (value uint64, field []byte) {
	size := 0
	for size < len(*c) && (*c)[size] >= 0x80 {
		size++
	}
	field = c.take(uint64(size) + 1)
	value, _ = binary.Uvarint(field)
	return value, field
}

package compare

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/linkwrap/container"
)

// debugName is the section's name without the marks of a second set of debug sections.
func (sec *section) debugName() string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(sec.Name, mercuryPrefix), gccDebugPrefix), ".dwo")
}

func (sec *section) isDebug() bool { return strings.HasPrefix(sec.debugName(), ".debug_") }

func (sec *section) isDebugStrings() bool {
	return sec.debugName() == ".debug_str" || sec.debugName() == ".debug_line_str"
}

// companion finds the debug section called name that belongs with sec. A
// missing one is empty.
func (o *object) companion(sec *section, name string) *section {
	for _, full := range [...]string{strings.Replace(sec.Name, sec.debugName(), name, 1), name} {
		if i := slices.IndexFunc(o.sections, func(s *section) bool { return s.Name == full }); i >= 0 {
			return o.sections[i]
		}
	}
	return &section{}
}

// decodeDebugSections gives a listing to each debug section whose bytes move
// with the overlooked names. One that cannot be decoded keeps its bytes.
func (o *object) decodeDebugSections() {
	o.applyDebugRelocations()
	for _, sec := range o.sections {
		var err error
		switch sec.debugName() {
		case ".debug_line", ".nv_debug_line_sass":
			sec.listing, err = o.listLineTables(sec)
			sec.decoded = err == nil
		case ".debug_info":
			sec.listing, err = o.listEntries(sec)
			sec.decoded = err == nil
		}
	}
	for _, sec := range o.sections {
		switch sec.debugName() {
		case ".debug_abbrev", ".debug_str", ".debug_line_str", ".debug_str_offsets", // read through the entries
			".debug_aranges", ".debug_names", ".debug_pubnames", ".debug_pubtypes", // indexes of the entries
			".debug_gnu_pubnames", ".debug_gnu_pubtypes":
			sec.decoded = o.companion(sec, ".debug_info").decoded
		}
		// A source with no code has the strings and no entries. gcc orders them by their hashes.
		if sec.isDebugStrings() && o.isHostObject() && len(o.companion(sec, ".debug_info").data)+len(o.companion(sec, ".debug_line").data) == 0 {
			sec.listing, sec.decoded = []byte(strings.Join(slices.Sorted(strings.SplitSeq(string(sec.data), "\x00")), "\n")), true
		}
	}
}

// applyDebugRelocations fills in the offsets by which debug sections refer to
// each other. Other relocations stay in their tables, to be compared by name.
func (o *object) applyDebugRelocations() {
	for _, table := range o.sections {
		patched := o.section(table.Info)
		if !patched.isDebug() {
			continue
		}
		table.relocations = slices.DeleteFunc(table.relocations, func(r relocation) bool {
			to := r.symbol.section
			field, err := container.Span(patched.data, r.offset, 4)
			switch {
			case err != nil || to == nil || to.isDebugStrings() && patched.debugName() == ".debug_macro":
				return false
			case to.isDebug():
				le.PutUint32(field, le.Uint32(field)+uint32(o.target(r)))
				return true
			case patched.debugName() == ".debug_loc": // where an address of zero would end a list
				field[0] |= 1
			}
			return false
		})
	}
}

// units returns the offset of each unit in a 32-bit DWARF section, and then its end.
func units(data []byte) ([]uint64, error) {
	const minSize = 6 // the version and one offset
	bounds := []uint64{0}
	for at := uint64(0); at < uint64(len(data)); {
		size, err := container.DecodeAt[uint32](data, at)
		if at += 4 + uint64(size); err != nil || size < minSize || at > uint64(len(data)) {
			return nil, container.ErrMalformed
		}
		bounds = append(bounds, at)
	}
	return bounds, nil
}

// emptyUnit lets debug/dwarf read line tables that no entry refers to, as in a
// cubin made with -lineinfo.
const emptyUnit = "\x08\x00\x00\x00\x04\x00\x00\x00\x00\x00\x08\x00"

func (o *object) listLineTables(sec *section) ([]byte, error) {
	bounds, err := units(sec.data)
	if err != nil {
		return nil, err
	}
	d, err := dwarf.New(nil, nil, nil, []byte(emptyUnit), sec.data, nil, nil, o.companion(sec, ".debug_str").data)
	if err != nil {
		return nil, err
	}
	if err := d.AddSection(".debug_line_str", o.companion(sec, ".debug_line_str").data); err != nil {
		return nil, err
	}
	var out []byte
	for i, end := range bounds[1:] {
		lines, err := d.LineReader(&dwarf.Entry{
			Offset: dwarf.Offset(len(emptyUnit) - 1),
			Field:  []dwarf.Field{{Attr: dwarf.AttrStmtList, Val: int64(bounds[i])}},
		})
		if err != nil || lines == nil {
			return nil, container.ErrMalformed
		}
		if out, err = o.appendLineTable(out, lines, sec.data[bounds[i]:end]); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// appendLineTable names files and does not number them: a temporary file is
// listed once or twice, depending on how its path was spelled.
func (o *object) appendLineTable(out []byte, lines *dwarf.LineReader, table []byte) ([]byte, error) {
	varies := o.randomID
	names := map[*dwarf.LineFile]string{}
	for _, file := range lines.Files() {
		if file != nil {
			name := stableName(file.Name)
			varies = varies || name != file.Name
			names[file] = fmt.Sprintf("%s (%d bytes)", name, file.Length)
		}
	}
	out = fmt.Appendf(out, "%s\n", strings.Join(slices.Compact(slices.Sorted(maps.Values(names))), "\n"))
	var file *dwarf.LineFile
	for {
		var row dwarf.LineEntry
		if err := lines.Next(&row); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if names[row.File] != names[file] {
			out = fmt.Appendf(out, "in %s\n", names[row.File])
		}
		if file = row.File; o.randomID { // the id is spelled out in the lines that the host compiler reads
			row.Column = 0
		}
		out = fmt.Appendf(out, "%#x is line %d:%d, statement %t\n", row.Address, row.Line, row.Column, row.IsStmt)
	}

	// The bytes hold what debug/dwarf skips: checksums in the header, and
	// NVIDIA's records of inlining in the program.
	switch {
	case varies:
	case o.isHostObject():
		out = fmt.Appendf(out, "table %x\n", table)
	default:
		out = fmt.Appendf(out, "program %x\n", lineProgram(table))
	}
	return out, nil
}

// lineProgram returns what follows the header of a line table.
func lineProgram(table []byte) []byte {
	lengthAt := uint64(6)
	if le.Uint16(table[4:]) >= 5 {
		lengthAt = 8
	}
	length, _ := container.DecodeAt[uint32](table, lengthAt) // debug/dwarf has accepted the header
	return table[min(lengthAt+4+uint64(length), uint64(len(table))):]
}

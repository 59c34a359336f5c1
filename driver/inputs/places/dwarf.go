package places

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strings"
)

// mercury starts the names of a cubin's second set of sections, from sm_100 on.
const mercury = ".nv.merc"

// Object returns an object file or a cubin as it would be in the new place.
// A cubin's line tables also get the present times and sizes of their sources, as ptxas would give them.
func (m Move) Object(data []byte) ([]byte, error) {
	isCubin := len(data) > 20 && elf.Machine(le.Uint16(data[18:])) == elf.EM_CUDA
	if len(m.debug) == 0 || !isCubin && !m.Renames() {
		data, err := m.Unchanged(data)
		return m.symbols(data), err
	}
	o, err := readObject(data)
	if err != nil {
		return nil, err
	} else if !bytes.Equal(o.bytes(), data) {
		return nil, errors.New("its layout is not understood")
	}
	planned := make([][]edit, len(o.sections))
	for i, s := range o.sections {
		data, err := s.content()
		switch name := strings.TrimPrefix(s.name, mercury); {
		case err != nil:
		case name == ".debug_names", strings.HasPrefix(name, ".zdebug"), strings.HasPrefix(name, ".nv_debug_ptx_txt."):
			err = errors.New("its section " + name + " holds names as checksums")
		case name == ".debug_line":
			planned[i], err = m.lineTable(data, isCubin)
		case name == ".debug_line_str" && o.header.Type == uint16(elf.ET_REL):
			planned[i], err = editStrings(data, m.listed)
		case name == ".debug_str" && o.header.Type == uint16(elf.ET_REL):
			planned[i], err = editStrings(data, m.described)
		default:
			_, err = m.Unchanged(data)
		}
		if err != nil {
			return nil, err
		} else if len(data) != len(s.data) && slices.ContainsFunc(m.oldIDs, func(id string) bool { return bytes.Contains(data, []byte(id)) }) {
			return nil, errors.New("an id is compressed in " + s.name)
		}
	}
	for i, edits := range planned {
		if edits != nil {
			if err := o.apply(i, edits); err != nil {
				return nil, err
			}
		}
	}
	return m.symbols(o.bytes()), nil
}

// editStrings renames those of a table.
func editStrings(table []byte, rename func(string) (string, error)) (edits []edit, _ error) {
	at := 0
	for text := range bytes.SplitSeq(table, []byte{0}) {
		if bytes.IndexByte(text, '/') >= 0 {
			now, err := rename(string(text))
			if err != nil {
				return nil, err
			} else if now != string(text) {
				edits = append(edits, edit{at, len(text), []byte(now)})
			}
		}
		at += len(text) + 1
	}
	return edits, nil
}

// lineTable renames the folders and files in the header of a section's one table. From DWARF 5 on they stand among the strings.
func (m Move) lineTable(table []byte, dated bool) ([]edit, error) {
	const lengthAt, fieldsAt = 6, 10
	if len(table) == 0 {
		return nil, nil
	} else if len(table) < fieldsAt+6 || int(le.Uint32(table))+4 != len(table) {
		return nil, errors.New("it has several line tables")
	}
	version, end := le.Uint16(table[4:]), fieldsAt+int(le.Uint32(table[lengthAt:]))
	if version >= 5 {
		_, err := m.Unchanged(table)
		return nil, err
	}
	start := fieldsAt + 4 + int(version/4) // of the count of standard opcodes, whose lengths follow
	if start += int(table[start]); start > end || end > len(table) {
		return nil, errMalformed
	}
	names, err := m.fileTable(bytes.NewBuffer(table[start:end]), dated)
	grown := func(at int) edit {
		return edit{at, 4, le.AppendUint32(nil, le.Uint32(table[at:])+uint32(len(names)-(end-start)))}
	}
	return []edit{grown(0), grown(lengthAt), {start, end - start, names}}, err
}

// fileTable rewrites a list of folders, and then one of files, each with the number of its folder, a time and a size.
func (m Move) fileTable(in *bytes.Buffer, dated bool) (out []byte, err error) {
	next := func() (name string) {
		if err == nil {
			name, err = in.ReadString(0)
		}
		if err == nil && name != "\x00" {
			name, err = m.listed(name[:len(name)-1])
			name += "\x00"
		}
		if out = append(out, name...); err != nil {
			return ""
		}
		return name[:len(name)-1]
	}
	folders := []string{""}
	for folder := next(); folder != ""; folder = next() {
		folders = append(folders, folder+"/")
	}
	for file := next(); file != ""; file = next() {
		var fields [3]uint64
		for i := range fields {
			if fields[i], err = binary.ReadUvarint(in); err != nil || fields[0] >= uint64(len(folders)) {
				return nil, errMalformed
			}
		}
		if dated {
			fields[1], fields[2] = 0, 0
			if info, err := os.Stat(folders[fields[0]] + file); err == nil {
				fields[1], fields[2] = uint64(info.ModTime().Unix()), uint64(info.Size())
			}
		}
		for _, field := range fields {
			out = binary.AppendUvarint(out, field)
		}
	}
	if err != nil {
		return nil, err
	}
	rest, err := m.Unchanged(in.Bytes())
	return slices.Concat(out, rest), err
}

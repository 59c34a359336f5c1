package compare

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/linkwrap/container"
)

// target returns the offset in the symbol's section that r points at.
func (o *object) target(r relocation) uint64 {
	offset := r.symbol.Value + uint64(r.addend)
	if o.Machine == elf.EM_X86_64 && elf.R_X86_64(r.kind) == elf.R_X86_64_PC32 && r.addend != 0 {
		offset += 4 // counted from the end of the field
	}
	return offset
}

func (o *object) cutVaryingSections() {
	if o.Type != elf.ET_REL {
		return
	}
	for _, sec := range o.sections {
		sec.varies = readerFor(sec.data) != nil || sec.Type != elf.SHT_STRTAB && !sec.isDebug() && !sec.isIR() && sec.holdsNames()
	}
	cut := func(sec *section, at uint64) {
		if sec != nil && sec.varies {
			sec.cuts = append(sec.cuts, min(at, uint64(len(sec.data))))
		}
	}
	for _, sec := range o.sections {
		cut(sec, 0)
		for _, sym := range sec.symbols {
			cut(sym.section, sym.Value)
		}
		for _, r := range sec.relocations {
			if r.symbol.isSection() {
				cut(r.symbol.section, o.target(r))
			}
		}
	}
	for _, sec := range o.sections {
		slices.Sort(sec.cuts)
		sec.cuts = slices.Compact(sec.cuts)
	}
}

func (sec *section) holdsNames() bool { return !bytes.Equal(sec.data, stableNames(sec.data)) }

func (sym symbol) isSection() bool {
	return sym.section != nil && elf.ST_TYPE(sym.Info) == elf.STT_SECTION
}

// place names an offset in a way that does not depend on the lengths of names.
func (sec *section) place(offset uint64) string {
	if !sec.varies {
		return fmt.Sprintf("%s+%#x", sec.Name, offset)
	}
	i, exact := slices.BinarySearch(sec.cuts, offset)
	if !exact {
		i--
	}
	return fmt.Sprintf("%s[piece %d]+%#x", sec.Name, i, offset-sec.cuts[i])
}

func (o *object) addContent(s scope, sec *section) {
	switch {
	case sec.Type == elf.SHT_STRTAB && sec.Flags&elf.SHF_ALLOC == 0: // compared where each name is used
	case sec.Name == ".note.gnu.build-id": // a checksum of the rest
	case sec.isIR():
		s.add(part{data: sec.data, randomID: temporaryName(sec.data)})
	case sec.decoded:
		s.text(sec.listing)
	case sec.Name == ".note.nv.tkinfo":
		s.text(listToolNotes(sec.data))
	case strings.HasSuffix(sec.Name, "nv_debug_ptx_txt") && o.randomID:
		// The lines of debug data are left empty, and there is one for each few bytes of a name.
		lines := bytes.FieldsFunc(sec.data, func(r rune) bool { return r == 0 })
		s.text(stableNames(bytes.Join(lines, []byte("\n"))))
	case s.nested(sec.data):
	case sec.varies:
		var listing []byte
		for i, end := range slices.Concat(sec.cuts[1:], []uint64{uint64(len(sec.data))}) {
			piece := bytes.TrimRight(sec.data[sec.cuts[i]:end], "\x00") // padding varies too
			listing = fmt.Appendf(listing, "%q\n", stableNames(piece))
		}
		s.text(listing)
	default:
		s.add(part{data: stableNames(sec.data), symbolAt: func(offset uint64) string { return o.symbolAt(sec, offset) }})
	}
}

// listToolNotes lists the strings in which ptxas and nvlink record their
// versions and their arguments, temporary files among them.
func listToolNotes(notes cursor) []byte {
	const stringsAt = 24 // after a version and the offsets of five strings
	var out []byte
	for len(notes) > 0 {
		nameSize, _ := notes.fixed(4)
		size, _ := notes.fixed(4)
		out = fmt.Appendf(out, "note %q\n", notes.take(4+nameSize))
		note := cursor(notes.take(size))
		note.take(stringsAt)
		for text := range bytes.SplitSeq(bytes.Trim(note, "\x00"), []byte{0}) {
			// Files may be named without their folder, and warpcc numbers its temporary ones.
			text = patterns().numbered.ReplaceAll(withoutDriverTemps(text), []byte("$1$2"))
			out = fmt.Appendf(out, "%q\n", stableNames(text))
		}
	}
	return out
}

func (o *object) symbolAt(sec *section, offset uint64) string {
	for _, table := range o.sections {
		for _, sym := range table.symbols {
			if sym.section == sec && sec.Addr+offset-sym.Value < sym.Size {
				return sym.name
			}
		}
	}
	return ""
}

func (o *object) listSymbols(table *section) []byte {
	var out []byte
	for _, sym := range table.symbols {
		if sym.marksUnit() && o.Type != elf.ET_REL {
			continue // the linker has placed it by a hash of its name
		}
		place, size := fmt.Sprintf("%#x:%#x", sym.Shndx, sym.Value), sym.Size
		if sec := sym.section; sec != nil {
			place = sec.place(sym.Value)
			if content, err := container.Span(sec.data, sym.Value, size); err == nil && sec.varies {
				if size = uint64(len(stableNames(content))); readerFor(content) != nil {
					size = 0
				}
			}
		}
		out = fmt.Appendf(out, "symbol %s at %s, size %d, info %#x %#x\n", sym.name, place, size, sym.Info, sym.Other)
	}
	return out
}

func (o *object) listRelocations(table *section) []byte {
	var out []byte
	patched := o.section(table.Info)
	for _, r := range table.relocations {
		if !patched.decoded {
			out = append(out, patched.place(r.offset)...)
		}
		out = fmt.Appendf(out, " type %d to ", r.kind)
		switch to := r.symbol.section; {
		case to != nil && to.isDebugStrings():
			out = fmt.Appendf(out, "%q\n", stableNames(container.CString(to.data, o.target(r))))
		case r.symbol.isSection():
			out = fmt.Appendf(out, "%s\n", to.place(o.target(r)))
		default:
			out = fmt.Appendf(out, "%s%+d\n", r.symbol.name, r.addend)
		}
	}
	return out
}

func (o *object) listHeaders() []byte {
	var out []byte
	for _, sec := range o.sections {
		flags := sec.Flags
		if sec.isDebugStrings() || sec.debugName() == ".debug_line" { // the assembler compresses one if the paths in it make that pay
			flags &^= elf.SHF_COMPRESSED
		}
		out = fmt.Appendf(out, "%s: type %#x, flags %#x, address %#x, entry size %d, link %d, info %#x",
			sec.Name, uint32(sec.Type), uint32(flags), sec.Addr, sec.Entsize, sec.Link, sec.Info)
		if !sec.varies || !o.randomID { // gcc aligns an array by its length
			out = fmt.Appendf(out, ", align %d", sec.Addralign)
		}
		if sec.data == nil {
			out = fmt.Appendf(out, ", size %d", sec.Size)
		}
		out = append(out, '\n')
	}
	for _, p := range o.Progs {
		out = fmt.Appendf(out, "segment: type %#x, flags %#x, address %#x\n", uint32(p.Type), uint32(p.Flags), p.Vaddr)
	}
	return out
}

func (o *object) isHostObject() bool { return o.Type == elf.ET_REL && o.Machine != elf.EM_CUDA }

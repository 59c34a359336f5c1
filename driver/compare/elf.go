package compare

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
)

const elfMagic = "\x7fELF\x02\x01" // 64-bit and little-endian, like every CUDA and HIP target

// From sm_100 on, a cubin holds a second set of symbols, relocations and debug
// sections, under this prefix and with section types of NVIDIA's own.
const mercuryPrefix = ".nv.merc"

// An object is an ELF file being put in canonical form.
type object struct {
	*elf.File
	sections []*section
	randomID bool
}

type section struct {
	elf.SectionHeader // with a stable Name
	data              []byte
	symbols           []symbol     // of a symbol table
	relocations       []relocation // of a relocation section

	// A section that holds names of varying length is cut wherever something
	// points into it, and places in it are told by piece.
	varies bool
	cuts   []uint64

	// A debug section that was decoded has a listing in place of its data.
	decoded bool
	listing []byte
}

type symbol struct {
	elf.Sym64
	name    string
	section *section // nil when undefined, absolute or common
}

type relocation struct {
	offset uint64
	kind   uint32
	symbol symbol
	addend int64
}

func (s scope) elf(data []byte) error {
	o, err := readObject(data)
	if err != nil {
		return err
	}
	if id := randomID(data); id != "" {
		s.randomID, o.randomID = id, true
	}
	o.cutVaryingSections()
	o.decodeDebugSections()

	const flagsAt = 48 // debug/elf leaves out e_flags, which holds a cubin's architecture
	s.in("ELF header").text(fmt.Appendf(nil, "type %d, machine %d, ABI %d.%d, flags %#x, entry %#x",
		o.Type, o.Machine, o.OSABI, o.ABIVersion, le.Uint32(data[flagsAt:]), o.Entry))
	// Content goes first: it makes a better message than the sizes that follow from it.
	for _, sec := range o.sections {
		if !sec.isSymbols() && !sec.isRelocations() {
			o.addContent(s.in("section "+sec.Name), sec)
		}
	}
	for _, sec := range o.sections {
		if sec.isSymbols() {
			s.in("section " + sec.Name).text(o.listSymbols(sec))
		} else if sec.isRelocations() {
			s.in("section " + sec.Name).text(o.listRelocations(sec))
		}
	}
	s.in("section headers").text(o.listHeaders())
	return nil
}

func readObject(data []byte) (*object, error) {
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if len(f.Sections) == 0 {
		return nil, errMalformed
	}
	o := &object{File: f}
	for _, raw := range f.Sections {
		sec := &section{SectionHeader: raw.SectionHeader}
		sec.Name = stableName(sec.Name)
		if sec.hasBytes(f.Machine) {
			if sec.data, err = raw.Data(); err != nil {
				return nil, err
			}
		}
		o.sections = append(o.sections, sec)
	}
	for _, sec := range o.sections {
		if sec.isSymbols() {
			o.readSymbols(sec)
		}
	}
	for _, sec := range o.sections {
		if sec.isRelocations() {
			if err := o.readRelocations(sec); err != nil {
				return nil, err
			}
		}
	}
	return o, nil
}

func (sec *section) hasBytes(machine elf.Machine) bool {
	const cudaGlobal, cudaLocal, cudaShared, cudaReservedShared = 0x70000007, 0x70000009, 0x7000000a, 0x70000015
	switch sec.Type {
	case elf.SHT_NULL, elf.SHT_NOBITS:
		return false
	case cudaGlobal, cudaLocal, cudaShared, cudaReservedShared:
		return machine != elf.EM_CUDA
	}
	return true
}

func (sec *section) isSymbols() bool {
	return sec.Type == elf.SHT_SYMTAB || sec.Name == mercuryPrefix+".symtab"
}

// isRelocations is false for those of a linked program, which are plain content.
func (sec *section) isRelocations() bool {
	return (sec.Type == elf.SHT_RELA || sec.Type == elf.SHT_REL) && sec.Flags&elf.SHF_ALLOC == 0 ||
		strings.HasPrefix(sec.Name, mercuryPrefix+".rela")
}

// section returns the null section for an index that is out of range.
func (o *object) section(index uint32) *section {
	if int(index) >= len(o.sections) {
		return o.sections[0]
	}
	return o.sections[index]
}

func (o *object) readSymbols(table *section) {
	names := o.section(table.Link).data
	for record := range slices.Chunk(table.data, elf.Sym64Size) {
		raw, _ := decodeAt[elf.Sym64](record, 0) // a short tail names nothing
		sym := symbol{Sym64: raw, name: stableName(string(cString(names, uint64(raw.Name))))}
		if index := elf.SectionIndex(raw.Shndx); index != elf.SHN_UNDEF && index < elf.SHN_LORESERVE {
			sym.section = o.section(uint32(index))
		}
		table.symbols = append(table.symbols, sym)
	}
}

func (o *object) readRelocations(table *section) error {
	size := 24
	if table.Type == elf.SHT_REL {
		size = 16
	}
	symbols := o.section(table.Link).symbols
	for record := range slices.Chunk(table.data, size) {
		if len(record) < size {
			return errMalformed
		}
		info := le.Uint64(record[8:])
		if int(elf.R_SYM64(info)) >= len(symbols) {
			return errMalformed
		}
		r := relocation{offset: le.Uint64(record), kind: elf.R_TYPE64(info), symbol: symbols[elf.R_SYM64(info)]}
		if table.Type != elf.SHT_REL {
			r.addend = int64(le.Uint64(record[16:]))
		}
		table.relocations = append(table.relocations, r)
	}
	return nil
}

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
		sec.varies = readerFor(sec.data) != nil || sec.Type != elf.SHT_STRTAB && !sec.isDebug() && sec.holdsNames()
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
	case sec.decoded:
		s.text(sec.listing)
	case s.container(sec.data):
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
		place, size := fmt.Sprintf("%#x:%#x", sym.Shndx, sym.Value), sym.Size
		if sec := sym.section; sec != nil {
			place = sec.place(sym.Value)
			if content, err := span(sec.data, sym.Value, size); err == nil && sec.varies {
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
			out = fmt.Appendf(out, "%q\n", stableNames(cString(to.data, o.target(r))))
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
		out = fmt.Appendf(out, "%s: type %#x, flags %#x, address %#x, align %d, entry size %d, link %d, info %#x",
			sec.Name, uint32(sec.Type), uint32(sec.Flags), sec.Addr, sec.Addralign, sec.Entsize, sec.Link, sec.Info)
		if sec.data == nil {
			out = fmt.Appendf(out, ", size %d", sec.Size)
		}
		out = append(out, '\n')
	}
	for _, p := range o.Progs {
		out = fmt.Appendf(out, "segment: type %#x, flags %#x, address %#x, size %d\n", uint32(p.Type), uint32(p.Flags), p.Vaddr, p.Memsz)
	}
	return out
}

func (o *object) isHostObject() bool { return o.Type == elf.ET_REL && o.Machine != elf.EM_CUDA }

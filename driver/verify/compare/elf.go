package compare

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/linkwrap/container"
)

const elfMagic = "\x7fELF\x02\x01" // 64-bit and little-endian, like every CUDA and HIP target

// Offsets in the ELF header.
const versionAt, flagsAt = 20, 48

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
	o.unpackIR()
	o.cutVaryingSections()
	o.decodeDebugSections()

	s.in("ELF header").text(fmt.Appendf(nil, "type %d, machine %d, ABI %d.%d, version %d, flags %#x, entry %#x",
		o.Type, o.Machine, o.OSABI, o.ABIVersion, le.Uint32(data[versionAt:]), le.Uint32(data[flagsAt:]), o.Entry))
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
	f, err := container.ELF(data)
	if err != nil {
		return nil, err
	}
	if len(f.Sections) == 0 {
		return nil, container.ErrMalformed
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
		raw, _ := container.DecodeAt[elf.Sym64](record, 0) // a short tail names nothing
		sym := symbol{Sym64: raw, name: stableName(string(container.CString(names, uint64(raw.Name))))}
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
			return container.ErrMalformed
		}
		info := le.Uint64(record[8:])
		if int(elf.R_SYM64(info)) >= len(symbols) {
			return container.ErrMalformed
		}
		r := relocation{offset: le.Uint64(record), kind: elf.R_TYPE64(info), symbol: symbols[elf.R_SYM64(info)]}
		if table.Type != elf.SHT_REL {
			r.addend = int64(le.Uint64(record[16:]))
		}
		table.relocations = append(table.relocations, r)
	}
	return nil
}

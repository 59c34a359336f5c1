package compare

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/warpcc/warpcc/linkwrap/container"
)

const (
	bitcodeMagic   = "BC\xc0\xde"
	gccIRPrefix    = ".gnu.lto_"
	gccDebugPrefix = ".gnu.debuglto_"
)

type ltoPatterns struct{ temporary, gccSuffix, gccUnit *regexp.Regexp }

var lto = sync.OnceValue(func() ltoPatterns {
	return ltoPatterns{
		temporary: regexp.MustCompile(`tmpxft_[0-9a-f]{8}_[0-9a-f]{8}[-_]?\d*`),
		gccSuffix: regexp.MustCompile(`^(\.gnu\.lto_.+)\.[0-9a-f]{1,16}$`),
		gccUnit:   regexp.MustCompile(`^(.+)\.[0-9a-f]{8}$`),
	}
})

// temporaryName returns the first name in IR that nvcc has made up, or "".
func temporaryName(ir []byte) string { return string(lto().temporary.Find(ir)) }

// bitcode adds LLVM's IR, whose string table has the name of its source as plain bytes.
func (s scope) bitcode(data []byte) error {
	s.in("LLVM bitcode").add(part{data: data, randomID: temporaryName(data)})
	return nil
}

func (sec *section) isIR() bool { return strings.HasPrefix(sec.Name, gccIRPrefix) }

// unpackIR decompresses gcc's LTO sections, and takes the random parts out of the names that go with them.
func (o *object) unpackIR() {
	for _, sec := range o.sections {
		if sec.isIR() {
			sec.Name, sec.data = lto().gccSuffix.ReplaceAllString(sec.Name, "$1"), unpacked(sec.data)
		}
		for i := range sec.symbols {
			sec.symbols[i].dropChecksum()
		}
		for i := range sec.relocations {
			sec.relocations[i].symbol.dropChecksum()
		}
	}
}

// marksUnit reports whether gcc's LTO link finds a unit's debug information by sym.
// Its name ends in a checksum, which covers the names of temporary files.
func (sym symbol) marksUnit() bool {
	return sym.section != nil && sym.section.isDebug() && elf.ST_BIND(sym.Info) == elf.STB_WEAK
}

func (sym *symbol) dropChecksum() {
	if sym.marksUnit() {
		sym.name = lto().gccUnit.ReplaceAllString(sym.name, "$1")
	}
}

// unpacked returns the content of a section that gcc compressed, by zstd or zlib as it was
// built to, and any other section as it is.
func unpacked(data []byte) []byte {
	if plain, err := irDecoder().DecodeAll(data, nil); err == nil {
		return plain
	}
	if r, err := zlib.NewReader(bytes.NewReader(data)); err == nil {
		if plain, err := io.ReadAll(r); err == nil {
			return plain
		}
	}
	return data
}

var irDecoder = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(container.MaxUnpacked)) // fails only on a bad option
	return d
})

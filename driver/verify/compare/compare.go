// Package compare decides whether two compiler outputs are the same result.
//
// Each file is taken apart into a list of named parts in a canonical form, and
// the two lists must be equal. It reads ELF files (host objects, cubins, AMD
// code objects, executables), fatbins, clang's offload bundles and offload
// binaries, archives and PTX, nested in any order. What it cannot take apart
// it compares byte for byte, so an unknown format can cause a false alarm but
// never hides a difference.
//
// These are overlooked, together with the offsets, lengths and checksums that
// follow from them:
//
//   - the names and folders of temporary files;
//   - the random part of a module id, and of the names of gcc's LTO sections;
//   - source mtimes in device line tables;
//   - the order of debug strings, and whether the sections that hold paths are compressed;
//   - the debug records of the variables that nvcc generates.
//
// Clang's -cuid is not overlooked: give both sides the same one. Nor is the
// time stamp of gcc's --coverage: give both sides the same -frandom-seed. Module
// ids of different lengths can move the addresses in a linked program, and for
// sm_100 and later they can make cicc reorder device variables. Both are
// reported as differences, even between two bare compiles.
//
// NVIDIA's LTO IR is opaque, and holds the module id. When two objects have
// different random ids, their IR is judged by the PTX that the same cicc run
// put beside it. Without such PTX the answer is [ErrOpaque].
//
// The host compiler's LTO IR is opaque too, and holds the names of temporary
// files. Where those differ, so may the IR that has them, and the answer is
// [ErrOpaque]. That is all of clang's IR, and of gcc's the sections for
// declarations and for nvcc's stubs.
package compare

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"
)

// ErrOpaque means that two files agree in all that can be read, and differ in
// LTO IR that would differ anyway because of a random name: a module id, or
// that of a temporary file.
var ErrOpaque = errors.New("LTO IR with a random name in it cannot be compared")

// Files returns nil when the files at got and want are the same result, and
// otherwise an error that names the first difference.
func Files(got, want string) error {
	g, err := os.ReadFile(got)
	if err != nil {
		return err
	}
	w, err := os.ReadFile(want)
	if err != nil {
		return err
	}
	if err := contents(g, w); err != nil {
		return fmt.Errorf("%s differs from %s: %w", got, want, err)
	}
	return nil
}

var compileTime = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(Compile time = )[0-9.]+`)
})

// Diagnostics is [Files] for what two compiles printed. It also overlooks the
// times that ptxas reports.
func Diagnostics(got, want []byte) error {
	canonical := func(text []byte) []byte {
		return compileTime().ReplaceAll(stableNames(withoutDriverTemps(text)), []byte("${1}T"))
	}
	if g, w := canonical(got), canonical(want); !bytes.Equal(g, w) {
		return fmt.Errorf("diagnostics differ: %s", firstLine(g, w))
	}
	return nil
}

func contents(got, want []byte) error {
	if bytes.Equal(got, want) {
		return nil
	}
	gotParts, wantParts := outline(got), outline(want)
	var undecided error
	for i := range min(len(gotParts), len(wantParts)) {
		g, w := gotParts[i], wantParts[i]
		switch {
		case g.where != w.where:
			return fmt.Errorf("got %s, want %s", g.where, w.where)
		case bytes.Equal(g.data, w.data):
		case g.randomID != "" && w.randomID != "" && g.randomID != w.randomID:
			if !g.hasTwin {
				undecided = fmt.Errorf("%s: %w", g.where, ErrOpaque)
			}
		case g.text && w.text:
			return fmt.Errorf("%s: %s", g.where, firstLine(g.data, w.data))
		default:
			return fmt.Errorf("%s: %s", g.where, firstByte(g, w))
		}
	}
	if len(gotParts) > len(wantParts) {
		return fmt.Errorf("unexpected %s", gotParts[len(wantParts)].where)
	}
	if len(gotParts) < len(wantParts) {
		return fmt.Errorf("missing %s", wantParts[len(gotParts)].where)
	}
	return undecided
}

func commonPrefix(a, b []byte) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// firstLine shows the first line in which two texts differ.
func firstLine(got, want []byte) string {
	const before, after = 160, 100 // bytes shown around the difference
	at := commonPrefix(got, want)
	start := max(bytes.LastIndexByte(got[:at], '\n')+1, at-before)
	show := func(text []byte) string {
		if start == len(text) {
			return "nothing"
		}
		line := text[start:min(len(text), at+after)]
		if end := bytes.IndexByte(line, '\n'); end >= 0 {
			line = line[:end+1]
		}
		return fmt.Sprintf("%q", line)
	}
	return fmt.Sprintf("line %d: got %s, want %s", 1+bytes.Count(got[:at], []byte("\n")), show(got), show(want))
}

// firstByte shows the first bytes in which two binary parts differ.
func firstByte(got, want part) string {
	const shown = 12
	at := commonPrefix(got.data, want.data)
	place := fmt.Sprintf("offset %#x", at)
	if want.symbolAt != nil {
		if name := want.symbolAt(uint64(at)); name != "" {
			place += " in " + name
		}
	}
	show := func(data []byte) string {
		return fmt.Sprintf("[% x] of %d bytes", data[at:min(len(data), at+shown)], len(data))
	}
	return fmt.Sprintf("%s: got %s, want %s", place, show(got.data), show(want.data))
}

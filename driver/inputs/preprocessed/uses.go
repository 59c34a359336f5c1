package preprocessed

import (
	"bytes"
	"hash/crc32"
	"strconv"

	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// A LineUse is a line of code that holds its own number. If the same code has held another, __LINE__ is the cause.
type LineUse struct {
	File string `json:"-"`
	Line int32  `json:"line"`
	Code uint32 `json:"code"` // a hash of the rest
}

// LineUses returns those of a text, outside system headers.
func LineUses(text []byte) (uses []LineUse) {
	var (
		at     Marker
		number []byte
	)
	for line := range bytes.Lines(text) {
		if m, ok := ReadMarker(line); ok {
			if at.Line = m.Line; m.Name != nil {
				at = m
			}
			continue
		}
		if !bytes.Contains(at.Flags, []byte("3")) {
			number = strconv.AppendInt(number[:0], int64(at.Line), 10)
			if code, ok := hashWithout(line, number); ok {
				uses = append(uses, LineUse{at.File(), at.Line, code})
			}
		}
		at.Line++
	}
	return uses
}

// hashWithout leaves out each place where a number stands by itself, and reports whether there was one.
func hashWithout(line, number []byte) (hash uint32, found bool) {
	kept := 0
	for at := 0; ; at += len(number) {
		i := bytes.Index(line[at:], number)
		if i < 0 {
			if found {
				hash = crc32.Update(hash, crc32.IEEETable, line[kept:])
			}
			return hash, found
		}
		at += i
		if end := at + len(number); (at == 0 || !lex.IsDigit(line[at-1])) && (end == len(line) || !lex.IsDigit(line[end])) {
			hash, kept, found = crc32.Update(hash, crc32.IEEETable, line[kept:at]), end, true
		}
	}
}

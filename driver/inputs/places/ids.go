package places

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// symbols returns data with the new ids, where each stands in one piece.
func (m Move) symbols(data []byte) []byte {
	for i, old := range m.oldIDs {
		data = replace(data, old, m.ids[i])
	}
	return data
}

// spelledSymbols is symbols for generated text, which may break a long string or list its bytes.
func (m Move) spelledSymbols(text []byte) []byte {
	text = m.symbols(text)
	for i, old := range m.oldIDs {
		if now := m.ids[i]; old != now {
			text = replaceBroken(text, old, now)
			text = replaceListed(text, old, now, "%d")  // in PTX's debug sections
			text = replaceListed(text, old, now, "%#x") // in cudafe++'s list of the kernels that the host uses
		}
	}
	return text
}

// replaceBroken replaces what gcc has divided between two directives.
func replaceBroken(text []byte, old, now string) []byte {
	for _, gap := range []string{"\"\n\t.ascii\t\"", "\"\n\t.string\t\""} {
		for n, isThere := 1, bytes.Contains(text, []byte(gap)); n < len(old) && isThere; n++ {
			text = replace(text, old[:n]+gap+old[n:], now[:n]+gap+now[n:])
		}
	}
	return text
}

// replaceListed replaces a string that stands as a list of numbers in some format, and keeps what is between them.
func replaceListed(text []byte, old, now, format string) []byte {
	var replaced []byte
	kept, first := 0, fmt.Sprintf(format, old[0])
	for at := lex.IndexOrEnd(text, 0, first, 0); at < len(text); at = lex.IndexOrEnd(text, max(kept, at+1), first, 0) {
		for i, number := range listed(text, at, old) {
			replaced, kept = fmt.Appendf(append(replaced, text[kept:number[0]]...), format, now[i]), number[1]
		}
	}
	if replaced == nil {
		return text
	}
	return append(replaced, text[kept:]...)
}

// listed returns where each byte of a string stands, if a list of them starts at an offset.
func listed(text []byte, at int, s string) (numbers [][2]int) {
	if at > 0 && lex.IsWordByte(text[at-1]) {
		return nil
	}
	for i := range len(s) {
		word, _ := lex.CutWord(text[at:])
		if n, err := strconv.ParseUint(string(word), 0, 8); err != nil || byte(n) != s[i] {
			return nil
		}
		numbers, at = append(numbers, [2]int{at, at + len(word)}), skipSeparator(text, at+len(word))
	}
	return numbers
}

// skipSeparator returns where the next number of a list starts.
func skipSeparator(text []byte, at int) int {
	for {
		switch {
		case at < len(text) && strings.IndexByte(", \t\n", text[at]) >= 0:
			at++
		case lex.HasAt(text, at, "//"):
			at = lex.IndexOrEnd(text, at, "\n", 0)
		case lex.HasAt(text, at, ".b8"):
			at += len(".b8")
		case lex.HasAt(text, at, ".byte"):
			at += len(".byte")
		default:
			return at
		}
	}
}

// WithoutIDs returns generated text with a mark in the place of each of some ids.
func WithoutIDs(text []byte, ids []string) []byte {
	marks := make([]string, len(ids))
	for i, id := range ids {
		marks[i] = strings.Repeat("Q", len(id))
	}
	return Move{oldIDs: ids, ids: marks}.spelledSymbols(text)
}

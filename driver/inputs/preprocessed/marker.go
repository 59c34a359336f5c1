package preprocessed

import (
	"bytes"
	"iter"
	"slices"
	"strconv"

	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// A Marker is a line that says where the next one comes from: # NUMBER, and perhaps "NAME" and flags.
type Marker struct {
	Line int32
	// Name is the file as it is spelled between the quotes, or nil if it stays the same.
	Name  []byte
	Flags []byte
}

// ReadMarker reads a line, if that is a marker.
func ReadMarker(line []byte) (m Marker, ok bool) {
	if len(line) < 3 || line[0] != '#' || line[1] != ' ' || !lex.IsDigit(line[2]) {
		return m, false
	}
	rest := line[2:]
	for ; len(rest) > 0 && lex.IsDigit(rest[0]); rest = rest[1:] {
		m.Line = 10*m.Line + int32(rest[0]-'0')
	}
	if end := bytes.LastIndexByte(rest, '"'); bytes.HasPrefix(rest, []byte(` "`)) && end > 1 {
		m.Name, m.Flags = rest[2:end], bytes.TrimSpace(rest[end+1:])
		return m, true
	}
	return m, len(bytes.TrimSpace(rest)) == 0
}

// Markers yields those of a text that name a file, each with its offset. It skips from one # to the next.
func Markers(text []byte) iter.Seq2[int, Marker] {
	return func(yield func(int, Marker) bool) {
		for at := lex.IndexOrEnd(text, 0, "#", 0); at < len(text); {
			end := lex.IndexOrEnd(text, at, "\n", 1)
			if m, ok := ReadMarker(text[at:end]); ok && m.Name != nil && (at == 0 || text[at-1] == '\n') && !yield(at, m) {
				return
			}
			at = lex.IndexOrEnd(text, end, "#", 0)
		}
	}
}

// File returns the name without its escapes.
func (m Marker) File() string { return Unescape(m.Name) }

// Unescape returns the bytes of a file's name that a tool has put between quotes.
func Unescape(quoted []byte) string {
	var name []byte
	for {
		plain, rest, escaped := bytes.Cut(quoted, []byte(`\`))
		if !escaped || len(rest) == 0 {
			return string(name) + string(quoted)
		}
		c, _, tail, err := strconv.UnquoteChar(`\`+string(rest), '"')
		if err != nil {
			c, tail = '\\', string(rest)
		}
		name, quoted = append(append(name, plain...), byte(c)), []byte(tail)
	}
}

// Enters reports whether an included file starts here.
func (m Marker) Enters() bool { return slices.Contains(m.Flags, '1') }

// Returns reports whether an included file has ended.
func (m Marker) Returns() bool { return slices.Contains(m.Flags, '2') }

// IsSystem reports whether the file is a system header.
func (m Marker) IsSystem() bool { return slices.Contains(m.Flags, '3') }

// Package preprocessed reads what a preprocessor or cudafe++ wrote: its line markers, its pragmas, and what identifies it.
package preprocessed

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// A Text is what is known of preprocessed or generated C++, in which every directive
// starts a line. It sets the code apart from the line numbers that the code stands at.
type Text struct {
	// Its Code leaves out blank lines, and the line numbers of each file whose code does not ask for them. Its Detail is of all.
	ID

	files []string // as line markers spell them
	runs  []run
}

// A run is lines of code that follow each other in a file. It ends where the next one starts.
type run struct {
	ordinal int32 // of its first line, among all lines of code
	file    int32
	line    int32
}

// The choices of what becomes of code under "#if 0".
const (
	DropSwitchedOff = true
	KeepSwitchedOff = false
)

// Read is Parse for the content of a file.
func Read(path string, drop bool) (*Text, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(data, drop), nil
}

// Parse reads a text. It uses data as its buffer, since the code is never longer than the text so far.
func Parse(data []byte, drop bool) *Text {
	t := &Text{files: []string{""}}
	var (
		code    = data[:0]
		index   = map[string]int32{"": 0}
		raw     lex.RawStrings
		at      run    // the next line
		flags   []byte // of the marker that last named a file
		depth   int    // of conditions, inside an "#if 0"
		follows bool   // the next line continues a run
	)
	hasRaw := bytes.Contains(data, []byte(`R"`))
	for line := range bytes.Lines(data) {
		inString := hasRaw && raw.Cover(line)
		directive := line[0] == '#' && !inString
		m, isMarker := ReadMarker(line)
		switch {
		case depth > 0 && !directive:
		case depth > 0 && (depth > 1 || !bytes.HasPrefix(line, []byte("#el"))):
			if bytes.HasPrefix(line, []byte("#if")) {
				depth++
			} else if bytes.HasPrefix(line, []byte("#endif")) {
				depth--
			}
		case drop && directive && string(line) == "#if 0\n":
			depth = 1
		case directive && isMarker:
			// Whether a gap is bridged by blank lines or by a marker depends on its size.
			if m.Name != nil && (string(m.Name) != t.files[at.file] || !bytes.Equal(m.Flags, flags)) {
				file, known := index[string(m.Name)]
				if !known {
					file = int32(len(t.files))
					t.files = append(t.files, string(m.Name))
					index[t.files[file]] = file
				}
				// Of the flags, 1 and 2 tell of this marker alone, and 3 and 4 of the lines after it.
				at.file, flags = file, append(flags[:0], bytes.TrimLeft(m.Flags, "12 ")...)
				code = append(append(code, '#'), line[bytes.IndexByte(line, '"'):]...)
			}
			at.line, follows = m.Line, false
			continue
		case drop && directive && depth == 0 && string(line) == "#pragma GCC diagnostic pop\n":
			// cudafe++ puts it behind a kernel's body with no marker, so its line, which means nothing, follows the size of that.
			code = append(code, line...)
		case inString || len(bytes.TrimSpace(line)) > 0:
			if directive && t.Obstacle == "" {
				t.Obstacle = UnknownPragma(line)
			}
			if !follows {
				t.runs = append(t.runs, at)
			}
			// An "#else" that ends a dropped block is kept, and so sets the text apart from one without the block.
			code, depth, follows = append(code, line...), 0, true
			at.ordinal, at.line = at.ordinal+1, at.line+1
			continue
		}
		at.line, follows = at.line+1, false
	}
	t.runs = append(t.runs, run{ordinal: at.ordinal})

	askers, unknown := lineAskers(code)
	if t.Obstacle = cmp.Or(t.Obstacle, unknown); t.Obstacle == "" && HasOpenMPAttribute(code) {
		t.Obstacle = "an attribute of OpenMP"
	}
	digest := func(files func(string) bool, code cache.Digest) cache.Digest {
		return cache.Digest(cache.NewHasher("text").Digest("code", code).Digest("layout", t.Layout(files)).Key())
	}
	sum := cache.Sum(code)
	t.Detail, t.Code = digest(func(string) bool { return true }, sum), digest(func(file string) bool { return askers[file] }, sum)
	return t
}

// Layout returns the digest of where the code of some files stands.
func (t *Text) Layout(chosen func(file string) bool) cache.Digest {
	isChosen := make([]bool, len(t.files))
	for i, file := range t.files {
		isChosen[i] = chosen(file)
	}
	var places []byte
	for _, r := range t.runs {
		if isChosen[r.file] {
			places = binary.LittleEndian.AppendUint64(places, uint64(r.ordinal)<<32|uint64(uint32(r.line)))
		}
	}
	return cache.Sum(places)
}

// NamedIn returns the files whose line numbers some diagnostics may hold. Tools tidy
// a file's folder, so its last part decides. A marker's escapes may hide even that.
func (t *Text) NamedIn(diagnostics []byte) []string {
	return slices.DeleteFunc(slices.Clone(t.files), func(file string) bool {
		return len(diagnostics) == 0 || !strings.Contains(file, `\`) && !bytes.Contains(diagnostics, []byte(file[strings.LastIndexByte(file, '/')+1:]))
	})
}

// Renumber rewrites the line markers of other C++ that point into t's files: by
// ordinal if toOrdinals is set, and else back from an ordinal to its line in t.
func (t *Text) Renumber(other []byte, toOrdinals bool) (renumbered []byte, ok bool) {
	for line := range bytes.Lines(other) {
		m, isMarker := ReadMarker(line)
		file := int32(slices.Index(t.files, string(m.Name)))
		if isMarker && m.Name == nil {
			return nil, false
		}
		if !isMarker || file < 0 {
			renumbered = append(renumbered, line...)
			continue
		}
		found := false
		for i, r := range t.runs[:len(t.runs)-1] {
			from, to := r.ordinal, r.line
			if toOrdinals {
				from, to = to, from
			}
			if found = r.file == file && from <= m.Line && m.Line-from < t.runs[i+1].ordinal-r.ordinal; found {
				renumbered = fmt.Appendf(renumbered, "# %d %s", to+m.Line-from, line[bytes.IndexByte(line, '"'):])
				break
			}
		}
		if !found {
			return nil, false
		}
	}
	return renumbered, true
}

// An ID identifies preprocessed text by what a compiler can make of it. [Text] has that of a text which
// the compiler reads itself, and package headers makes one for a compiler that reads the sources again.
type ID struct {
	// Code covers all that can reach a result without messages.
	Code cache.Digest
	// Detail covers what Code leaves out, and a message may show: line numbers, or macros that are not used.
	Detail cache.Digest
	// Obstacle names the construct or option, if any, for which Code does not stand for the result.
	Obstacle string
}

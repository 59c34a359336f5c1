package nvcc

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/headers"
)

// A text is what is known of preprocessed or generated C++, in which every directive
// starts a line. It sets the code apart from the line numbers that the code stands at.
type text struct {
	// exact is the digest of the code and its line numbers.
	exact cache.Digest
	// loose leaves out blank lines, and the line numbers of each file whose code does not ask for them.
	loose cache.Digest
	// usesLines names what may ask for any line, if anything does. loose then stands for nothing.
	usesLines string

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
	dropSwitchedOff = true
	keepSwitchedOff = false
)

func readText(path string, drop bool) (*text, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return textOf(data, drop), nil
}

// textOf uses data as its buffer, since the code is never longer than the text so far.
func textOf(data []byte, drop bool) *text {
	t := &text{files: []string{""}}
	var (
		code    = data[:0]
		index   = map[string]int32{"": 0}
		raw     rawStrings
		at      run    // the next line
		flags   []byte // of the marker that last named a file
		depth   int    // of conditions, inside an "#if 0"
		follows bool   // the next line continues a run
	)
	hasRaw := bytes.Contains(data, []byte(`R"`))
	for line := range bytes.Lines(data) {
		inString := hasRaw && raw.cover(line)
		directive := line[0] == '#' && !inString
		number, name, newFlags, isMarker := cutMarker(line)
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
			if name != nil && (string(name) != t.files[at.file] || !bytes.Equal(newFlags, flags)) {
				file, known := index[string(name)]
				if !known {
					file = int32(len(t.files))
					t.files = append(t.files, string(name))
					index[t.files[file]] = file
				}
				// Of the flags, 1 and 2 tell of this marker alone, and 3 and 4 of the lines after it.
				at.file, flags = file, append(flags[:0], bytes.TrimLeft(newFlags, "12 ")...)
				code = append(append(code, '#'), line[bytes.IndexByte(line, '"'):]...)
			}
			at.line, follows = number, false
			continue
		case inString || len(bytes.TrimSpace(line)) > 0:
			if directive && t.usesLines == "" {
				t.usesLines = headers.UnknownPragma(line)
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
	if t.usesLines = cmp.Or(t.usesLines, unknown); t.usesLines == "" && headers.HasOpenMPAttribute(code) {
		t.usesLines = "an attribute of OpenMP"
	}
	digest := func(files func(string) bool, code cache.Digest) cache.Digest {
		return cache.Digest(cache.NewHasher("text").Digest("code", code).Digest("layout", t.layout(files)).Key())
	}
	sum := cache.Sum(code)
	t.exact, t.loose = digest(func(string) bool { return true }, sum), digest(func(file string) bool { return askers[file] }, sum)
	return t
}

// layout returns the digest of where the code of some files stands.
func (t *text) layout(chosen func(file string) bool) cache.Digest {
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

// namedIn returns the files whose line numbers some diagnostics may hold. Tools tidy
// a file's folder, so its last part decides. A marker's escapes may hide even that.
func (t *text) namedIn(diagnostics []byte) []string {
	return slices.DeleteFunc(slices.Clone(t.files), func(file string) bool {
		return len(diagnostics) == 0 || !strings.Contains(file, `\`) && !bytes.Contains(diagnostics, []byte(file[strings.LastIndexByte(file, '/')+1:]))
	})
}

// renumber rewrites the line markers of other C++ that point into t's files: by
// ordinal if toOrdinals is set, and else back from an ordinal to its line in t.
func (t *text) renumber(other []byte, toOrdinals bool) (renumbered []byte, ok bool) {
	for line := range bytes.Lines(other) {
		number, name, _, isMarker := cutMarker(line)
		file := int32(slices.Index(t.files, string(name)))
		if isMarker && name == nil {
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
			if found = r.file == file && from <= number && number-from < t.runs[i+1].ordinal-r.ordinal; found {
				renumbered = fmt.Appendf(renumbered, "# %d %s", to+number-from, line[bytes.IndexByte(line, '"'):])
				break
			}
		}
		if !found {
			return nil, false
		}
	}
	return renumbered, true
}

// cutMarker reads a line marker: # NUMBER, and perhaps "NAME" and flags.
func cutMarker(line []byte) (number int32, name, flags []byte, ok bool) {
	if len(line) < 3 || line[0] != '#' || line[1] != ' ' || line[2] < '0' || line[2] > '9' {
		return 0, nil, nil, false
	}
	rest := line[2:]
	for ; len(rest) > 0 && '0' <= rest[0] && rest[0] <= '9'; rest = rest[1:] {
		number = 10*number + int32(rest[0]-'0')
	}
	if end := bytes.LastIndexByte(rest, '"'); bytes.HasPrefix(rest, []byte(` "`)) && end > 1 {
		return number, rest[2:end], bytes.TrimSpace(rest[end+1:]), true
	}
	return number, nil, nil, len(bytes.TrimSpace(rest)) == 0
}

// rawStrings holds the endings of the raw strings that may be open. Whatever looks
// like the start of one counts as one, so that none is ever taken to be closed too early.
type rawStrings []string

// cover reports whether a line may start inside a raw string, and moves past it.
func (open *rawStrings) cover(line []byte) bool {
	inside := len(*open) > 0
	if inside {
		*open = slices.DeleteFunc(*open, func(end string) bool { return bytes.Contains(line, []byte(end)) })
	}
	for rest := line; ; {
		before, after, found := bytes.Cut(rest, []byte(`R"`))
		if !found {
			return inside
		}
		before, rest = bytes.TrimRight(before, "LuU8"), after
		inWord := len(before) > 0 && 'A' <= before[len(before)-1] && isWordByte(before[len(before)-1])
		if end, ok := rawEnd(after); ok && !inWord && !bytes.Contains(after, []byte(end)) {
			*open = append(*open, end)
		}
	}
}

// rawEnd returns what ends the raw string whose opening quote is followed by text.
func rawEnd(text []byte) (end string, ok bool) {
	const longestDelimiter = 16
	delimiter, _, ok := bytes.Cut(text[:min(len(text), longestDelimiter+1)], []byte("("))
	return ")" + string(delimiter) + `"`, ok
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

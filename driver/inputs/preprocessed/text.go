// Package preprocessed reads what a preprocessor or cudafe++ wrote: its line markers, its pragmas, and what identifies it.
package preprocessed

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// A Text is what is known of preprocessed or generated C++, in which every directive
// starts a line. It sets the code apart from the line numbers that the code stands at.
type Text struct {
	// Its Code leaves out blank lines, and the line numbers of each file whose code does not ask for them. Its Detail is of all.
	// Neither holds the names in line markers, but only their numbers in Files.
	ID
	// Files are those that line markers name, in order. Seen are those whose names code can ask for.
	Files, Seen []string

	// Directives holds those that are no markers or pragmas.
	Directives []byte

	code    []byte
	spelled []string // Files, with their escapes
	runs    []run
	askers  map[string]bool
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
	t := &Text{Files: []string{""}, spelled: []string{""}}
	var (
		code    = data[:0]
		index   = map[string]int32{"": 0}
		raw     lex.RawStrings
		at      run    // the next line
		name    []byte // and flags, of the marker that last named a file
		flags   []byte
		depth   int  // of conditions, inside an "#if 0"
		follows bool // the next line continues a run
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
			if m.Name != nil && (!bytes.Equal(m.Name, name) || !bytes.Equal(m.Flags, flags)) {
				file, known := index[m.File()]
				if !known {
					file = int32(len(t.Files))
					index[m.File()], t.Files, t.spelled = file, append(t.Files, m.File()), append(t.spelled, string(m.Name))
				}
				// Of the flags, 1 and 2 tell of this marker alone, and 3 and 4 of the lines after it.
				at.file, name, flags = file, append(name[:0], m.Name...), append(flags[:0], bytes.TrimLeft(m.Flags, "12 ")...)
				code = append(code, fileLine(file, m.Flags)...)
			}
			at.line, follows = m.Line, false
			continue
		case drop && directive && depth == 0 && string(line) == "#pragma GCC diagnostic pop\n":
			// cudafe++ puts it behind a kernel's body with no marker, so its line, which means nothing, follows the size of that.
			code = append(code, line...)
		case directive && bytes.HasPrefix(line, []byte(precompiledPragma)): // whoever hashes the header says which it is
			code = append(code, precompiledPragma+"\n"...)
		case inString || len(bytes.TrimSpace(line)) > 0:
			if directive && t.Obstacle == "" {
				t.Obstacle = UnknownPragma(line)
			}
			if directive && !bytes.HasPrefix(line, []byte("#pragma")) {
				// What a system header includes is one too.
				t.Directives = fmt.Appendf(t.Directives, "%s# 1 \"<directive>\" %s\n%s", strings.Repeat("#if 0\n", depth), flags, line)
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

	askers, unknown := lineAskers(code, t.Files)
	if t.Obstacle = cmp.Or(t.Obstacle, unknown); t.Obstacle == "" && HasOpenMPAttribute(code) {
		t.Obstacle = "an attribute of OpenMP"
	}
	t.Seen = slices.DeleteFunc(slices.Clone(t.Files), func(file string) bool { return unknown == "" && !askers[file] })
	t.code, t.askers = code, askers
	t.ID = t.identify(cache.Sum(code))
	return t
}

// precompiledPragma starts the line by which gcc's preprocessor says that it has read a precompiled header.
const precompiledPragma = "#pragma GCC pch_preprocess"

// fileLine stands for a marker in the code. It is never longer, since each has a line number and a name.
func fileLine(file int32, flags []byte) string {
	return "#\"" + strconv.FormatInt(int64(file), 36) + "\"" + string(flags) + "\n"
}

// fileOf reads such a line.
func fileOf(line []byte, files []string) (file string, flags []byte, ok bool) {
	rest, isMarker := bytes.CutPrefix(line, []byte(`#"`))
	number, flags, _ := bytes.Cut(rest, []byte(`"`))
	n, err := strconv.ParseUint(string(number), 36, 32)
	if !isMarker || err != nil || int(n) >= len(files) {
		return "", nil, false
	}
	return files[n], flags, true
}

// WithNames identifies the text with the names in its line markers.
func (t *Text) WithNames() ID {
	named, kept := make([]byte, 0, len(t.code)+len(t.code)/2), 0
	for at := lex.IndexOrEnd(t.code, 0, `#"`, 0); at < len(t.code); at = lex.IndexOrEnd(t.code, at+1, `#"`, 0) {
		end := lex.IndexOrEnd(t.code, at, "\n", 0)
		if name, flags, ok := fileOf(t.code[at:end], t.spelled); ok && (at == 0 || t.code[at-1] == '\n') {
			named = append(append(append(append(named, t.code[kept:at]...), `#"`...), name...), `" `...)
			named, kept = bytes.TrimSuffix(append(named, flags...), []byte(" ")), end
		}
	}
	return t.identify(cache.Sum(append(named, t.code[kept:]...)))
}

// identify adds the layout to a digest of the code.
func (t *Text) identify(code cache.Digest) ID {
	digest := func(files func(string) bool) cache.Digest {
		return cache.Digest(cache.NewHasher("text").Digest("code", code).Digest("layout", t.Layout(files)).Key())
	}
	return ID{Code: digest(func(file string) bool { return t.askers[file] }), Detail: digest(func(string) bool { return true }), Obstacle: t.Obstacle}
}

// Layout returns the digest of where the code of some files stands.
func (t *Text) Layout(chosen func(file string) bool) cache.Digest {
	isChosen := make([]bool, len(t.Files))
	for i, file := range t.Files {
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

// NamedIn returns the last part of the name of each file whose line numbers some diagnostics may hold, since tools tidy the rest.
// A name that needs escapes may hide even that.
func (t *Text) NamedIn(diagnostics []byte) (names []string) {
	for _, file := range t.Files {
		name := filepath.Base(file)
		isEscaped := strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' })
		if len(diagnostics) > 0 && (isEscaped || bytes.Contains(diagnostics, []byte(name))) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Renumber rewrites the line markers of other C++ that point into t's files: by
// ordinal if toOrdinals is set, and else back from an ordinal to its line in t.
func (t *Text) Renumber(other []byte, toOrdinals bool) (renumbered []byte, ok bool) {
	for line := range bytes.Lines(other) {
		m, isMarker := ReadMarker(line)
		file := int32(slices.Index(t.Files, m.File()))
		if isMarker && m.Name == nil {
			return nil, false
		}
		if !isMarker || file <= 0 {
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

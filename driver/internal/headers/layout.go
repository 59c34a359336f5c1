package headers

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/tools"
)

// Preprocessed text is not all that a compiler makes its result of. Columns reach debug
// records, and warnings go by indentation, by comments, and by which tokens come from macros.
// So the digest of a text also covers its layout: the lines of source that gave it, with
// comments blanked, and the definitions of the macros that they use.

// The options of a compiler proper, by their start, with which more of the sources reaches the result.
var (
	// With these, directives or whole lines do, and no text stands for the result.
	sourceOptions = []string{
		"-g3", "-ggdb3", "-gstabs3", "-debug-info-macro", "-fcoverage-mapping", "-fverbose-asm", "-fembed-bitcode", "-frecord-gcc-switches",
		"-Wimplicit-fallthrough=1", "-Werror=implicit-fallthrough=1", "-Wdocumentation", "-Werror=documentation", "-Weverything",
	}
	// With these, clang's debug records hold a checksum of each file that gave code.
	checksumOptions = []string{"-dwarf-version=5", "-dwarf-version=6", "-gcodeview", "-gembed-source"}
	columnOptions   = []string{
		"-g", "-debug-info-kind", "-fsanitize", "-fprofile", "-ftest-coverage", "-coverage", "-flto", "-emit-llvm", "-fopenmp", "-fopenacc",
		"-fcontracts", "-fstack-usage", "-stack-usage", "-fcallgraph-info", "-fauto-profile", "-fbranch-probabilities", "-serialize-diagnostic",
	}
	// lexicalWarnings are about comments or directives. gcc's -E may overlook a pragma that turns one on.
	lexicalWarnings = []string{"undef", "comment", "trigraphs", "macro", "fallthrough=", "documentation", "everything", "expansion-to-defined", "endif-labels", "bidi"}
)

// A layout is the state of digesting one pass.
type layout struct {
	*Tracker
	hash      *cache.Hasher
	files     map[facts.FileID]*liveFile
	columns   bool
	checksums bool
	refused   bool
	macros    map[string][]string // the definitions that are not yet known to be used
	code      [][]byte            // that may use them
}

// A liveFile says which lines of a file gave text.
type liveFile struct {
	lines  []int
	system bool
	// installed marks the system's own headers. They are not edited, so they count whole, and their lines are not noted.
	installed bool
}

// TextDigest digests the text of a pass that has been tracked, with its layout.
// It reports false where more of the sources can reach the result.
func (t *Tracker) TextDigest(p Pass) (cache.Digest, bool, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	given := func(options []string) bool {
		return slices.ContainsFunc(p.Args, func(arg string) bool { return arg != "-g0" && tools.HasAnyPrefix(arg, options) })
	}
	if given(sourceOptions) || !p.AssemblesUnseen && p.refuseAssemblerInputs() != nil { // Track has seen to the other case
		return cache.Digest{}, false, nil
	}
	l := layout{
		Tracker: t, hash: cache.NewHasher("text"), files: map[facts.FileID]*liveFile{}, macros: map[string][]string{},
		columns: given(columnOptions), checksums: given(checksumOptions),
	}
	if err := l.readText(p.Text); err != nil || l.refused {
		return cache.Digest{}, false, err
	}
	for _, define := range p.Defines {
		name, _ := cutWord(define)
		l.macros[name] = append(l.macros[name], define)
	}
	for i, path := range append([]string{p.Source}, p.Read...) {
		if err := l.addFile(path, i == 0); err != nil {
			return cache.Digest{}, false, err
		}
	}
	l.addUsedMacros()
	return cache.Digest(l.hash.Key()), true, nil
}

// readText digests the text, and follows its line markers.
func (l *layout) readText(path string) error {
	digest, err := cache.SumFile(path)
	if err != nil {
		return err
	}
	l.hash.Digest("text", digest)
	file, number, byName := new(liveFile), 0, map[string]*liveFile{}
	return l.inPieces(path, func(text []byte) error {
		l.columns = l.columns || bytes.Contains(text, []byte("_COLUMN")) || bytes.Contains(text, []byte("_source_location"))
		for len(text) > 0 {
			if file.installed {
				text = fromDirective(text)
			}
			end := indexOrEnd(text, 0, "\n", 1)
			line := text[:end]
			text = text[end:]
			if n, name, flags, ok := lineMarker(line); ok {
				if file, number = byName[string(name)], n; file == nil {
					file = l.fileNamed(name, bytes.Contains(flags, []byte("3")))
					byName[string(name)] = file
				}
				continue
			}
			if at := skipSpace(line, 0); at < len(line) && line[at] != '\n' {
				file.lines = append(file.lines, number)
				l.refused = l.refused || line[at] == '#' && turnsOnLexicalWarning(string(line))
			}
			number++
		}
		return nil
	})
}

// fromDirective returns text from the first line that may be a directive on.
func fromDirective(text []byte) []byte {
	before, _, found := bytes.Cut(text, []byte("#"))
	if !found {
		return nil
	}
	return text[bytes.LastIndexByte(before, '\n')+1:]
}

func lineMarker(line []byte) (number int, name, flags []byte, ok bool) {
	if len(line) < 3 || line[0] != '#' || !isDigit(line[2]) {
		return 0, nil, nil, false
	}
	digits, rest, _ := bytes.Cut(line[2:], []byte(" "))
	number, err := strconv.Atoi(string(digits))
	end := bytes.LastIndexByte(rest, '"') + 1
	return number, rest[:end], rest[end:], err == nil
}

func (l *layout) fileNamed(quoted []byte, system bool) *liveFile {
	name, _ := strconv.Unquote(string(quoted)) // a file that no marker is seen to name counts whole
	id := l.world.Stat(name).ID
	if l.files[id] == nil {
		l.files[id] = &liveFile{system: system, installed: system && strings.HasPrefix(name, "/usr/")}
	}
	return l.files[id]
}

func turnsOnLexicalWarning(pragma string) bool {
	return strings.Contains(pragma, "diagnostic") && !strings.Contains(pragma, "ignored") &&
		slices.ContainsFunc(lexicalWarnings, func(name string) bool { return strings.Contains(pragma, name) })
}

func (l *layout) addFile(path string, isSource bool) error {
	live := l.files[l.world.Stat(path).ID]
	if live == nil || live.installed || l.checksums && (isSource || len(live.lines) > 0) {
		l.hash.String("file", l.world.Observe(facts.File, path).Value)
	}
	if live == nil || live.installed {
		return nil
	}
	var err error
	if l.buffer, err = l.world.Read(path, l.buffer); err != nil {
		return err
	}
	slices.Sort(live.lines)
	code := l.codeOf(blankComments(l.buffer), live)
	l.hash.Digest("layout", cache.Sum(code))
	if !live.system {
		l.code = append(l.code, code)
	}
	return nil
}

// codeOf returns the lines of a file that are neither directives nor in a group that gave no text.
func (l *layout) codeOf(text []byte, live *liveFile) []byte {
	var code []byte
	group, groupLine, open, groupOpen := 0, 1, 0, 0 // where the group starts, and the parentheses that are open
	renumbered, number, outdent := false, 0, len(text)
	endGroup := func() {
		i, _ := slices.BinarySearch(live.lines, groupLine)
		// The arguments of a macro give their text on the line of its name.
		if gave := i < len(live.lines) && live.lines[i] <= number; !gave && groupOpen <= 0 && !renumbered {
			code, open = code[:group], groupOpen
		}
		group, groupLine, groupOpen = len(code), number, open
	}
	for len(text) > 0 {
		var line []byte
		line, text = cutLogicalLine(text)
		first := number + 1
		number += max(1, bytes.Count(line, []byte("\n")))
		indent := skipSpace(line, 0)
		rest := bytes.Trim(line, " \t\r\n"+comment)
		var name, operand []byte
		if len(rest) > 0 && rest[0] == '#' {
			name, operand = cutWord(bytes.TrimLeft(rest[1:], " \t"+comment))
		}
		switch directive := string(name); {
		case len(rest) > 0 && rest[0] != '#', directive == "pragma":
			// gcc takes a line that is indented less, whatever it holds, to excuse misleading indentation.
			code = binary.AppendUvarint(binary.AppendUvarint(code, uint64(first)), uint64(min(indent, outdent)))
			code = append(l.appendLine(append(code, ' '), bytes.TrimRight(line, " \t\r\n"+comment), indent), '\n')
			open, outdent = open+bytes.Count(line, []byte("("))-bytes.Count(line, []byte(")")), len(text)
			continue
		case strings.HasPrefix(directive, "if"), strings.HasPrefix(directive, "el"), directive == "endif":
			endGroup()
		case directive == "line", directive != "" && isDigit(directive[0]):
			renumbered = true
		case directive == "define" && !live.system:
			macro, _ := cutWord(bytes.TrimLeft(operand, " \t"+comment))
			l.macros[string(macro)] = append(l.macros[string(macro)], string(operand))
		}
		if len(bytes.TrimSpace(line)) > 0 {
			outdent = min(outdent, indent)
		}
	}
	endGroup()
	return code
}

// appendLine keeps a line's indentation, and its other blanks where columns matter.
func (l *layout) appendLine(code, line []byte, indent int) []byte {
	if l.columns {
		return append(code, line...)
	}
	code = append(code, line[:indent]...)
	for _, c := range line[indent:] {
		if c != ' ' && c != '\t' && c != comment[0] {
			code = append(code, c)
		} else if code[len(code)-1] != ' ' {
			code = append(code, ' ')
		}
	}
	return code
}

func cutLogicalLine(text []byte) (line, rest []byte) {
	end := indexOrEnd(text, 0, "\n", 1)
	for end < len(text) && (bytes.HasSuffix(text[:end], []byte("\\\n")) || bytes.HasSuffix(text[:end], []byte("\\\r\n"))) {
		end = indexOrEnd(text, end, "\n", 1)
	}
	return text[:end], text[end:]
}

// comment stands for each byte of one, other than white space at the start of a line.
const comment = "\x00"

// blankComments overwrites all comments but those that may tell gcc that a case falls through.
// It knows one dialect. If it is wrong, the tokens are in the text all the same.
func blankComments(text []byte) []byte {
	for at := 0; at < len(text); {
		end := at + 1
		switch c := text[at]; {
		case !stops[c]:
		case c == '"' && isRawPrefix(lastWord(text[:at])):
			end = source{text: text}.rawEnd(at)
		case c == '"', c == '\'' && (at == 0 || !isDigit(text[at-1])):
			end = at + quotedLength(text[at:])
		case hasAt(text, at, "/*"):
			end = commentEnd(text, at)
			blank(text[at:end])
		case hasAt(text, at, "//"):
			end = indexOrEnd(text, at, "\n", 0)
			blank(text[at:end])
		}
		at = max(end, at+1)
	}
	return text
}

func blank(text []byte) {
	if lower := bytes.ToLower(text); bytes.Contains(lower, []byte("fall")) && bytes.Contains(lower, []byte("thr")) {
		return
	}
	indenting := false
	for i, c := range text {
		if indenting = c == '\n' || indenting && (c == ' ' || c == '\t'); !indenting {
			text[i] = comment[0]
		}
	}
}

// addUsedMacros digests the definitions that the code names, and those that these name in turn.
func (l *layout) addUsedMacros() {
	for i := 0; i < len(l.code) && len(l.macros) > 0; i++ {
		for text := l.code[i]; len(text) > 0; {
			word, rest := cutWord(text)
			if text = rest; len(word) == 0 {
				text = rest[1:]
			} else if definitions, ok := l.macros[string(word)]; ok {
				delete(l.macros, string(word))
				l.hash.Strings("macro", definitions)
				l.code = append(l.code, []byte(strings.Join(definitions, "\n")))
			}
		}
	}
}

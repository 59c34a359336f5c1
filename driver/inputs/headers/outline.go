package headers

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/flags"
)

// An Outline is what the line markers and pragmas of preprocessed text tell.
type Outline struct {
	// Hides names what may make the compile see other code than that text, if anything does.
	Hides string
	// Prelude holds the user's files that were read before the source's own first line.
	Prelude []string

	files   map[facts.FileID]*liveFile
	named   map[string]string // the identifiers in pragmas, each with a pragma that has it
	warning string            // a pragma that turns on a warning which -E may not give
}

// A liveFile says which lines of a file gave text.
type liveFile struct {
	lines []int
	// installed marks the system's own headers. They are not edited, so they count whole, and their lines are not noted.
	installed bool
	ofGCC     bool
}

// An outliner is the state of reading a text.
type outliner struct {
	Outline
	*Tracker
	pass    Pass
	byName  map[string]*liveFile
	file    *liveFile
	line    int
	pushed  int // sets of gcc's options
	started bool
}

// Outline reads the text of a pass.
func (t *Tracker) Outline(p Pass) (*Outline, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := outliner{
		Outline: Outline{files: map[facts.FileID]*liveFile{}, named: map[string]string{}},
		Tracker: t, pass: p, byName: map[string]*liveFile{}, file: new(liveFile),
	}
	if slices.Contains(p.Args, "-include-pch") {
		o.Hides = "-include-pch" // to preprocess, clang reads the header again, with the macros of this command
	}
	return &o.Outline, t.inPieces(p.Text, o.read)
}

func (o *outliner) read(text []byte) error {
	for len(text) > 0 {
		if o.file.installed {
			text = fromDirective(text)
		}
		end := indexOrEnd(text, 0, "\n", 1)
		line := text[:end]
		text = text[end:]
		if number, name, flags, ok := lineMarker(line); ok {
			o.enter(number, name, flags)
			continue
		}
		if at := skipSpace(line, 0); at < len(line) && line[at] != '\n' {
			o.file.lines = append(o.file.lines, o.line)
		}
		if pragma, ok := cutPragma(line); ok && pragma != "" {
			o.follow(pragma)
		}
		o.line++
	}
	return nil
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

// enter follows a line marker. Its flag 2 tells of a return, and 3 of a system header.
func (o *outliner) enter(number int, quoted, flags []byte) {
	if o.file, o.line = o.byName[string(quoted)], number; o.file == nil {
		name, _ := strconv.Unquote(string(quoted)) // a file that no marker is seen to name counts whole
		info, system := o.world.Stat(name), bytes.Contains(flags, []byte("3"))
		if o.files[info.ID] == nil {
			ofGCC := system && (strings.Contains(name, "/lib/gcc") || strings.Contains(name, "/lib64/gcc/"))
			o.files[info.ID] = &liveFile{installed: ofGCC || system && strings.HasPrefix(name, "/usr/"), ofGCC: ofGCC}
			if !o.started && !system && info.What == facts.Present && name != o.pass.Source {
				o.Prelude = append(o.Prelude, name)
			}
		}
		o.file = o.files[info.ID]
		o.byName[string(quoted)] = o.file
	}
	o.started = o.started || bytes.Contains(flags, []byte("2")) && o.file == o.files[o.world.Stat(o.pass.Source).ID]
	if o.pushed > 0 && !o.file.ofGCC {
		o.Hides = cmp.Or(o.Hides, "#pragma GCC push_options")
	}
}

// follow takes in a pragma. gcc's own headers change its options only for their own text, which counts whole.
func (o *outliner) follow(pragma string) {
	kind, operands := classify(pragma)
	switch {
	case kind == inert, kind == setsOptions && o.file.ofGCC && o.pushed > 0:
	case kind == pushesOptions && o.file.ofGCC:
		o.pushed++
	case kind == popsOptions && o.file.ofGCC && o.pushed > 0:
		o.pushed--
	case kind != warns:
		o.Hides = cmp.Or(o.Hides, "#pragma "+pragma)
	case !o.showsInPreprocessor(pragma, operands):
		o.warning = cmp.Or(o.warning, "#pragma "+pragma)
	}
	for _, word := range identifiers(operands) {
		o.named[word] = pragma
	}
}

// showsInPreprocessor reports whether a pragma that turns on a warning is as good as its option. gcc's -E does not heed it before version 13.
func (o *outliner) showsInPreprocessor(pragma, operands string) bool {
	if !o.pass.ByClang() {
		return strings.HasPrefix(pragma, "clang") // which gcc never heeds
	}
	option := strings.Trim(operands, ` "`)
	return strings.HasPrefix(option, "-W") && !flags.EffectsOf([]string{"clang", "-cc1", option}).May(flags.Source)
}

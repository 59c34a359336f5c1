package headers

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/flags"
)

// An Outline is what the line markers and pragmas of preprocessed text tell.
type Outline struct {
	// Hides names what may make the compile see other code than that text, if anything does.
	Hides string
	// Again says that the text is clang's, which has read the header of a precompiled one again, with the macros of this command.
	Again bool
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
	o.Again = slices.Contains(p.Args, "-include-pch")
	return &o.Outline, t.inPieces(p.Text, o.read)
}

func (o *outliner) read(text []byte) error {
	for len(text) > 0 {
		if o.file.installed {
			text = fromDirective(text)
		}
		end := lex.IndexOrEnd(text, 0, "\n", 1)
		line := text[:end]
		text = text[end:]
		if m, ok := preprocessed.ReadMarker(line); ok && m.Name != nil {
			o.enter(m)
			continue
		}
		if at := lex.SkipSpace(line, 0); at < len(line) && line[at] != '\n' {
			o.file.lines = append(o.file.lines, o.line)
		}
		if pragma, ok := preprocessed.CutPragma(line); ok && pragma != "" {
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

func (o *outliner) enter(m preprocessed.Marker) {
	if o.file, o.line = o.byName[string(m.Name)], int(m.Line); o.file == nil {
		name := m.File() // a file that no marker is seen to name counts whole
		info, system := o.world.Stat(name), m.IsSystem()
		if o.files[info.ID] == nil {
			ofGCC := system && (strings.Contains(name, "/lib/gcc") || strings.Contains(name, "/lib64/gcc/"))
			o.files[info.ID] = &liveFile{installed: ofGCC || system && strings.HasPrefix(name, "/usr/"), ofGCC: ofGCC}
			if !o.started && !system && info.What == facts.Present && name != o.pass.Source {
				o.Prelude = append(o.Prelude, name)
			}
		}
		o.file = o.files[info.ID]
		o.byName[string(m.Name)] = o.file
	}
	o.started = o.started || m.Returns() && o.file == o.files[o.world.Stat(o.pass.Source).ID]
	if o.pushed > 0 && !o.file.ofGCC {
		o.Hides = cmp.Or(o.Hides, "#pragma GCC push_options")
	}
}

// follow takes in a pragma. gcc's own headers change its options only for their own text, which counts whole.
func (o *outliner) follow(pragma string) {
	kind, operands := preprocessed.Classify(pragma)
	switch {
	case kind == preprocessed.Inert, kind == preprocessed.SetsOptions && o.file.ofGCC && o.pushed > 0:
	case kind == preprocessed.PushesOptions && o.file.ofGCC:
		o.pushed++
	case kind == preprocessed.PopsOptions && o.file.ofGCC && o.pushed > 0:
		o.pushed--
	case kind != preprocessed.Warns:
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

// identifiers returns those of a text that are outside its literals.
func identifiers(text string) (words []string) {
	for text != "" {
		word, rest := lex.CutWord(text)
		switch {
		case text[0] == '"':
			rest = text[lex.QuotedLength([]byte(text)):]
		case word == "":
			rest = text[1:]
		case !lex.IsDigit(word[0]) && !slices.Contains(words, word):
			words = append(words, word)
		}
		text = rest
	}
	return words
}

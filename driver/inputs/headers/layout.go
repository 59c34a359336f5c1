package headers

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/flags"
)

// Preprocessed text is not all that a compiler makes its result of. Columns reach debug records and the names
// of lambdas, and warnings go by indentation, by comments, and by which tokens come from macros. So the digest
// of a text also covers the files that gave it, byte for byte, except for what is known to be harmless:
//
//   - a comment that no code follows on its line, unless it says that a case falls through;
//   - code in a conditional group that is surely switched off;
//   - the definition of a macro that no code names, nor could by pasting words together;
//   - the other directives of a file that has no code at all.
//
// The preprocessor's own warnings, about these too, are hashed beside it.

// A layout is the state of digesting one pass.
type layout struct {
	*Tracker
	*Outline
	hash       *cache.Hasher
	whole      bool
	checksums  bool
	listsFiles bool                // debug records name files that gave no code
	macros     map[string][]string // the definitions that are not yet known to be used
	code       [][]byte            // that may use them
	blanked    []byte
}

// A TextID identifies the text of a pass with its layout, apart from the names of its files.
type TextID struct {
	preprocessed.ID
	Text *preprocessed.Text
	// Layout is the part of Code that is not the text's.
	Layout cache.Digest
	// Whole names the construct or option, if any, for which every byte of the files and every macro counts.
	Whole string
	// Hides says that the compiler may expand __FILE__ where the text does not show it.
	Hides bool
}

// TextID identifies the text of a pass that has been tracked. With whole, nothing of its sources is left out.
func (t *Tracker) TextID(p Pass, o *Outline, whole bool) (id TextID, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if id.Obstacle = p.Effects.Cause(flags.CommandLine); id.Obstacle != "" {
		return id, nil
	}
	text, err := os.ReadFile(p.Text)
	switch option := p.Effects.Cause(flags.Offsets); {
	case err != nil:
		return id, err
	case !p.AssemblesUnseen && p.refuseAssemblerInputs(text) != nil: // Track has seen to the other case
		id.Obstacle = "assembly that may read a file"
		return id, nil
	case option != "" && recordsOffset(text):
		id.Obstacle = "inline assembly or a warning attribute under " + option
		return id, nil
	}
	hides := cmp.Or(o.Hides, t.macroInPragma(p, o))
	id.Whole, id.Hides = cmp.Or(o.Hides, p.Effects.Cause(flags.Source), o.warning, hides), hides != ""
	l := layout{
		Tracker: t, Outline: o, hash: cache.NewHasher("text"), whole: whole || id.Whole != "",
		macros: map[string][]string{}, checksums: p.Effects.May(flags.Checksums), listsFiles: slices.Contains(p.Args, "-debug-info-macro"),
	}
	options := macroOptions(p.Args)
	for _, option := range options {
		name, _ := lex.CutWord(option[len("-D"):])
		l.macros[name] = append(l.macros[name], "option "+option)
	}
	for i, path := range append([]string{p.Source}, p.Read...) {
		if err := l.addFile(path, i == 0); err != nil {
			return id, err
		}
	}
	if l.whole {
		l.hash.Strings("options", options)
	}
	l.addUsedMacros()
	unused := cache.NewHasher("unused").Strings("options", options)
	for _, name := range slices.Sorted(maps.Keys(l.macros)) {
		unused.Strings("macro", l.macros[name])
	}
	id.Text, id.Layout, id.Detail = preprocessed.Parse(text, preprocessed.KeepSwitchedOff), cache.Digest(l.hash.Key()), cache.Digest(unused.Key())
	id.Code = cache.Digest(cache.NewHasher("text").Digest("text", id.Text.Detail).Digest("layout", id.Layout).Key())
	return id, nil
}

// macroOptions returns each -D and -U, in order, and joined to its value.
func macroOptions(args []string) (options []string) {
	for i, arg := range args {
		if (arg == "-D" || arg == "-U") && i+1 < len(args) {
			options = append(options, arg+args[i+1])
		} else if strings.HasPrefix(arg, "-D") || strings.HasPrefix(arg, "-U") {
			options = append(options, arg)
		}
	}
	return options
}

// macroInPragma names a pragma with a word that any directive or option defines or undefines, or that the compiler may.
func (t *Tracker) macroInPragma(p Pass, o *Outline) string {
	if len(o.named) == 0 {
		return ""
	}
	macros := slices.DeleteFunc(slices.Sorted(maps.Keys(o.named)), func(word string) bool {
		return !strings.HasPrefix(word, "__has_") && (!strings.HasPrefix(word, "_") || word != strings.ToUpper(word))
	})
	note := func(name string) {
		if o.named[name] != "" {
			macros = append(macros, name)
		}
	}
	for _, option := range macroOptions(p.Args) {
		name, _ := lex.CutWord(option[len("-D"):])
		note(name)
	}
	for _, file := range t.summaries {
		for i := range file.macros {
			note(file.macros[i].name)
		}
		for _, name := range file.undefined {
			note(name)
		}
	}
	if len(macros) == 0 {
		return ""
	}
	name := slices.Min(macros)
	return fmt.Sprintf("the macro %s in #pragma %s", name, o.named[name])
}

func (l *layout) addFile(path string, isSource bool) (err error) {
	live := l.files[l.world.Stat(path).ID]
	whole := l.whole || live == nil || live.installed
	if !whole {
		if l.buffer, err = l.world.Read(path, l.buffer); err != nil {
			return err
		}
		slices.Sort(live.lines)
		l.blanked = blankComments(append(l.blanked[:0], l.buffer...))
		s := skeleton{live: live.lines, macros: l.macros}
		whole = !s.read(l.buffer, l.blanked) || l.checksums && (isSource || len(live.lines) > 0)
		if len(bytes.TrimSpace(s.code)) > 0 {
			l.hash.Digest("layout", cache.Sum(s.kept))
		}
		l.code = append(l.code, s.code)
	}
	if whole {
		l.hash.String("file", l.content(path, live, isSource))
	}
	return nil
}

// content returns the digest of a file. That of a list of includes, as CMake writes for a precompiled header, leaves out their folders.
func (l *layout) content(path string, live *liveFile, isSource bool) string {
	const shortList = 64 << 10
	exact := l.world.Observe(facts.File, path).Value
	if live != nil && live.installed || l.world.Stat(path).Size > shortList || l.checksums && (isSource || l.listsFiles) {
		return exact
	}
	text, err := l.world.Read(path, l.buffer)
	if l.buffer = text; err != nil || !bytes.Contains(text, []byte(fullInclude)) {
		return exact
	}
	for line := range bytes.Lines(blankComments(append(l.blanked[:0], text...))) {
		if line = bytes.TrimLeft(line, blanks); len(line) > 0 && line[0] != '#' {
			return exact
		}
	}
	var list []byte
	for line := range bytes.Lines(text) {
		if name, _, ok := bytes.Cut(bytes.TrimPrefix(line, []byte(fullInclude)), []byte(`"`)); ok && bytes.HasPrefix(line, []byte(fullInclude)) {
			list, line = append(list, fullInclude...), line[len(fullInclude)+bytes.LastIndexByte(name, '/')+1:]
		}
		list = append(list, line...)
	}
	return cache.Sum(list).String()
}

const fullInclude = `#include "/`

// addUsedMacros digests the definitions that the code names or may paste together, and those that these lead to in turn.
func (l *layout) addUsedMacros() {
	words := map[string]bool{}
	use := func(name string) {
		if definitions, ok := l.macros[name]; ok {
			delete(l.macros, name)
			l.hash.Strings("macro", definitions)
			l.code = append(l.code, []byte(strings.Join(definitions, "\n")))
		}
	}
	for len(l.code) > 0 && len(l.macros) > 0 {
		for ; len(l.code) > 0; l.code = l.code[1:] {
			for text := l.code[0]; len(text) > 0; {
				word, rest := lex.CutWord(text)
				if text = rest; len(word) == 0 {
					text = rest[1:]
				} else if !words[string(word)] {
					words[string(word)] = true
					use(string(word))
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(l.macros)) {
			if isMadeOf(name, words) {
				use(name)
			}
		}
	}
}

// isMadeOf reports whether a name is some words and digits in a row.
func isMadeOf(name string, words map[string]bool) bool {
	ends := []int{0} // of its starts that are
	for end := 1; end <= len(name); end++ {
		if slices.ContainsFunc(ends, func(start int) bool { return start == end-1 && lex.IsDigit(name[start]) || words[name[start:end]] }) {
			ends = append(ends, end)
		}
	}
	return ends[len(ends)-1] == len(name)
}

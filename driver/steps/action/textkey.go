package action

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/flags"
)

// A textKey knows a compile by its preprocessed text, and by the options that can still reach the result.
type textKey struct {
	steps.Record
	withoutText cache.Key
	// colours are the options that are left out for changing only how messages look.
	colours []string
	// unused is the digest of the macros that are left out. A message may still show one, as a suggestion.
	unused cache.Digest
	// renamed is the folder that is left out because options give it another name, if any.
	// A result that names it all the same holds only here.
	renamed string
}

// keyByText returns nil if more than the text and its layout can reach the result.
func (c *Compile) keyByText(j *steps.Job, outline *headers.Outline, warnings string) (*textKey, error) {
	pass, world, cwd := c.pass, c.Common.World, c.Common.World.Env.Dir
	text, err := c.Common.Tracker.TextID(pass, outline)
	if c.Common.Forgo("edits that leave the preprocessed text alone", text.Obstacle); text.Obstacle != "" || err != nil {
		return nil, err
	}
	isSource := func(word string) bool {
		return filepath.Base(word) == filepath.Base(pass.Source) && world.Stat(word).ID == world.Stat(pass.Source).ID
	}
	s := headers.AfterPreprocessor(c.Step, isSource, c.NamesOutput || c.Effects.May(flags.OutputName))
	k := &textKey{unused: text.Detail, colours: dropIdle(s, c.Effects), renamed: mappedFolder(world, s, pass.Text)}
	rest := c.Keys.anew()
	rest.step, rest.preprocessed = s, true
	h := cache.NewHasher("preprocessed").Digest("text", text.Code).String("warnings", warnings)
	if c.Naming != "" || c.Effects.May(flags.LaterLink) && !pass.ByClang() { // the compiler would tell the objects of two commands apart
		h.Strings("arguments", WithoutDirectory(c.Args, cwd))
	}
	if k.renamed != "" {
		hideFolder(s, k.renamed, cwd)
		h.String("below the mapped folder", strings.TrimPrefix(cwd, k.renamed))
	}
	if onlyDebugsElsewhere(s, c.Effects, cwd) {
		rest.SeesDirectory, k.renamed = false, cmp.Or(k.renamed, ".")
	}
	if id, err := rest.identify(); err != nil || id.doubt != nil {
		return nil, cmp.Or(err, id.doubt)
	}
	if k.withoutText, err = rest.Of("compile", c.Inputs, j.Digest); err != nil {
		return nil, err
	}
	h.Digest("step", cache.Digest(k.withoutText))
	for _, f := range c.included {
		if f.Kind == facts.File && headers.IsPrecompiled(f.Name) {
			h.String("precompiled", f.Value)
		}
	}
	k.Record = steps.Record{Key: h.Key(), Narrow: true}
	k.Outputs = slices.DeleteFunc(append([]string{}, c.Outputs...), func(path string) bool { return path == c.Named[plan.Rules] })
	return k, nil
}

// record returns where a result belongs. One with messages holds only for these colours and macros.
func (k *textKey) record(printed bool) steps.Record {
	r := k.Record
	if printed {
		r.Key = cache.NewHasher("with messages").Digest("text", cache.Digest(r.Key)).Strings("colours", k.colours).Digest("macros", k.unused).Key()
	}
	return r
}

// reuse restores the result of the same text.
func (k *textKey) reuse(ctx context.Context, j *steps.Job) (memo.Entry, bool) {
	if entry, ok := j.Reuse(ctx, k.record(false)); ok {
		return entry, true
	}
	return j.Reuse(ctx, k.record(true))
}

var (
	colourOptions = []string{"-fdiagnostics-color", "-fno-diagnostics-color", "-fcolor-diagnostics", "-fno-color-diagnostics"}
	linkOptions   = []string{"-L", "-Wl,"}
)

// dropIdle takes the options out of s that change no code, and returns those that colour messages.
// One that the compiler refuses has stopped its dry run by now.
func dropIdle(s *plan.Step, effects flags.Effects) (colours []string) {
	if effects.May(flags.LaterLink) {
		return nil
	}
	words := wordsOf(s)
	isColour := func(word string) bool { return flags.HasAnyPrefix(word, colourOptions) }
	for _, word := range words {
		if isColour(word) {
			colours = append(colours, word)
		}
	}
	s.Args = slices.DeleteFunc(s.Args, isColour)
	for i := range s.Expansion {
		s.Expansion[i] = slices.DeleteFunc(s.Expansion[i], isColour)
	}
	if !slices.Contains(words, "-cc1") { // clang warns that they are unused
		s.Args = slices.DeleteFunc(s.Args, func(word string) bool { return word != "-L" && flags.HasAnyPrefix(word, linkOptions) })
	}
	return colours
}

// hidden stands in a key for the folder that prefix maps rename.
const hidden = "\x00"

// mappedFolder returns the one folder around the working directory that the prefix maps of s rename. Its place
// cannot reach the result, unless a file is named by it: from elsewhere, that name would not be mapped.
func mappedFolder(world *facts.Observer, s *plan.Step, textPath string) (folder string) {
	for _, word := range wordsOf(s) {
		option, value, _ := strings.Cut(word, "=")
		if old, _, _ := strings.Cut(value, "="); strings.HasSuffix(option, "-prefix-map") && value != "" && strings.HasPrefix(world.Env.Dir, old) {
			if old == "" || folder != "" && folder != old {
				return ""
			}
			folder = old
		}
	}
	if folder == "" || world.Names(folder, nil, textPath) {
		return ""
	}
	return folder
}

// hideFolder takes the place of a folder out of the prefix maps of s, and out of the directories that clang's driver hands on.
func hideFolder(s *plan.Step, folder, cwd string) {
	for _, words := range append([][]string{s.Args}, s.Expansion...) {
		for i, word := range words {
			option, value, _ := strings.Cut(word, "=")
			switch {
			case strings.HasSuffix(option, "-prefix-map") && strings.HasPrefix(value, folder+"="),
				i > 0 && words[i-1] == "--debug-prefix-map" && option == folder,
				strings.HasSuffix(option, "-compilation-dir") && value == cwd:
				words[i] = strings.Replace(word, folder, hidden, 1)
			}
		}
	}
}

// onlyDebugsElsewhere reports whether s records its working directory only in debug records that can be searched, and under another name.
func onlyDebugsElsewhere(s *plan.Step, effects flags.Effects, cwd string) bool {
	renames := func(word string) bool {
		dir, isGiven := strings.CutPrefix(word, "-fdebug-compilation-dir=")
		return isGiven && dir != cwd && !strings.HasPrefix(dir, hidden) ||
			flags.HasAnyPrefix(word, []string{"-fdebug-prefix-map=" + hidden, "-ffile-prefix-map=" + hidden})
	}
	return effects.May(flags.DebugFolder) && !effects.May(flags.Folder) && slices.ContainsFunc(wordsOf(s), renames)
}

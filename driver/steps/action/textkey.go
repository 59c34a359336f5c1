package action

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/flags"
)

// A textKey knows a compile by its preprocessed text, and by the options that can still reach the result.
type textKey struct {
	headers.TextID
	key, withoutText cache.Key
	here             places.Place
	// rest is all of the key but the text.
	rest cache.Key
	// colours are the options that are left out for changing only how messages look.
	colours []string
}

// textAlone names the shortcut for explain.
const textAlone = "edits that leave the preprocessed text alone"

// keyByText returns nil if more than the text and the files that gave it can reach the result.
func (c *Compile) keyByText(ctx context.Context, j *steps.Job, outline *headers.Outline, warnings string) (k *textKey, err error) {
	pass, world := c.pass, c.Common.World
	precompiled, known := c.precompiledHeaders(ctx)
	if outline.Again && !known {
		c.Common.Forgo(textAlone, "-include-pch")
		return nil, nil
	}
	k = new(textKey)
	k.TextID, err = c.Common.Tracker.TextID(pass, outline, c.Precompiles)
	if c.Common.Forgo(textAlone, cmp.Or(k.Obstacle, k.Whole)); k.Obstacle != "" || err != nil {
		return nil, err
	}
	files, seen := slices.Concat(k.Text.Files, precompiled.files), k.Text.Seen
	// clang names a type that has no name after its file.
	if k.Hides || precompiled.sees || pass.ByClang() && k.Text.SpellsTypes(true) {
		seen = files
	}
	if k.here = c.PlaceOf(files, seen); c.Naming.Option != "" {
		k.here.IDs = []string{c.Naming.ID(c.name(j))}
	}
	isInput := func(word string) bool {
		return filepath.Base(word) == filepath.Base(pass.Source) && world.Stat(word).ID == world.Stat(pass.Source).ID || known && headers.IsPrecompiled(word)
	}
	namesOutput := c.NamesOutput || c.Effects.May(flags.OutputName)
	s := headers.AfterPreprocessor(c.Step, isInput, namesOutput)
	if !namesOutput && len(c.Placed) > 0 {
		s.Drop("-o" + c.Placed[0].To)
		s.Drop("--output=" + c.Placed[0].To)
	}
	for _, words := range append([][]string{s.Args}, s.Expansion...) { // no output holds the name of this one
		(&plan.Step{Args: words}).Set("--serialize-diagnostics", "")
		(&plan.Step{Args: words}).Set("-serialize-diagnostic-file", "")
	}
	k.colours = dropIdle(s, c.Effects)
	s.Set(c.Naming.Option, "")
	rest := c.Keys.For(s, k.here)
	if id, err := rest.identify(); err != nil || id.doubt != nil {
		return nil, cmp.Or(err, id.doubt)
	}
	if k.withoutText, err = rest.Of("compile", c.Inputs, j.Digest); err != nil {
		return nil, err
	}
	h := cache.NewHasher("preprocessed").Digest("step", cache.Digest(k.withoutText)).Strings("precompiled", precompiled.ids)
	if c.Effects.May(flags.LaterLink) && !pass.ByClang() { // the compiler would tell the objects of two commands apart
		h.Strings("arguments", WithoutDirectory(c.Args, world.Env.Dir))
	}
	for _, f := range c.included { // a macro that no code uses may follow from __has_include
		if f.Kind == facts.Entry && f.Value == facts.Present && (k.Whole != "" || c.Precompiles) {
			h.String("found", filepath.Base(f.Name))
		}
	}
	warnings = places.WithoutColour(escapesOf().link.ReplaceAllString(warnings, ""))
	k.rest = h.String("warnings", string(places.WithoutFolders([]byte(warnings), files))).Key()
	k.key = cache.NewHasher("by text").Digest("text", k.Code).Digest("rest", cache.Digest(k.rest)).Key()
	return k, nil
}

// blamePaths tells explain if the compile differs from an earlier one only in the paths that its code holds.
func (c *Compile) blamePaths(ctx context.Context) {
	text, held := c.text.Text.Pathless()
	c.BlamePaths(ctx, cache.NewHasher("paths").Digest("text", text.Detail).Digest("layout", c.text.Layout).Digest("rest", cache.Digest(c.text.rest)).Key(), held)
}

// record returns where a result without messages belongs.
func (c *Compile) record() steps.Record { return c.recordUnder(c.text.key, steps.Record{}) }

// recordWithMessages is record for a result that has some, in these colours. It holds only for these macros, since a message may suggest one.
func (c *Compile) recordWithMessages(colours []string, r steps.Record) steps.Record {
	return c.recordUnder(cache.NewHasher("with messages").Digest("text", cache.Digest(c.text.key)).Strings("colours", colours).Digest("macros", c.text.Detail).Key(), r)
}

func (c *Compile) recordUnder(key cache.Key, r steps.Record) steps.Record {
	r.Key, r.Narrow = key, true
	r.Outputs = slices.DeleteFunc(append([]string{}, c.Outputs...), func(path string) bool { return path == c.Named[plan.Rules] })
	if c.Kind == plan.Cc1 && strings.HasPrefix(c.Value("-triple"), "nvptx") && c.Has("-S") {
		return c.Anywhere(r, c.text.here, Texts(r.Outputs...))
	}
	if c.Naming.Option != "" {
		r.Finish = func(*memo.Entry) error { return c.holdsOwnID() }
	}
	return c.Anywhere(r, c.text.here, Objects(r.Outputs...))
}

// holdsOwnID returns an error if an object that is reused has kept the id of another.
func (c *Compile) holdsOwnID() error {
	object, err := os.ReadFile(c.Value("-o"))
	if symbol := c.Naming.Symbol; bytes.Contains(object, []byte(symbol)) && !bytes.Contains(object, []byte(symbol+c.text.here.IDs[0])) {
		return errors.New("the compiler has made its symbols otherwise of " + c.Naming.Option)
	}
	return err
}

// records returns where a result that has been made belongs. quoted holds the files that its messages may quote.
func (c *Compile) records(ctx context.Context, r steps.Result, quoted facts.Set) []steps.Record {
	switch {
	case !r.Printed():
		return []steps.Record{c.record()}
	case c.rich != nil:
		return []steps.Record{c.richRecord(ctx, c.hasLinks, slices.DeleteFunc(append(c.Dress(r), quoted...), func(f facts.Fact) bool { return f.Name == facts.Display }))}
	}
	return []steps.Record{c.recordWithMessages(c.text.colours, steps.Record{Facts: append(c.Dress(r), quoted...)})}
}

var linkOptions = []string{"-L", "-Wl,"}

// dropIdle takes the options out of s that change no code, and returns those that colour messages.
// One that the compiler refuses has stopped its dry run by now.
func dropIdle(s *plan.Step, effects flags.Effects) (colours []string) {
	if effects.May(flags.LaterLink) {
		return nil
	}
	proper, isColourOption := slices.Concat(s.Expansion...), func(word string) bool { return choosesLook(word, effects) }
	colours = slices.DeleteFunc(s.Words(), func(word string) bool { return !isColourOption(word) })
	s.Args = slices.DeleteFunc(s.Args, func(word string) bool {
		switch {
		case strings.HasPrefix(word, "-frandom-seed="): // clang's driver drops it
			return s.Expansion != nil && !slices.Contains(proper, word)
		case word == "-c":
			return slices.Contains(proper, "-fsyntax-only") && !s.Warns
		case word != "-L" && flags.HasAnyPrefix(word, linkOptions): // clang warns that they are unused
			return s.Expansion != nil && !slices.Contains(proper, "-cc1")
		}
		return isColourOption(word)
	})
	for i, words := range s.Expansion {
		s.Expansion[i] = slices.DeleteFunc(words, isColourOption)
	}
	return colours
}

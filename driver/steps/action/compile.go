package action

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/steps"
)

// A Compile is the action of a step that makes code of a source. It preprocesses first. That
// one run gives the headers, the search path, and a key that outlasts edits which leave the
// text alone. The compiler still reads the source itself, so that its columns and notes are its own,
// and nothing is stored unless it has read the same headers.
//
// The step's helper [plan.ForText] writes the text, lists the [plan.Headers], and prints its search path.
// It also writes the step's [plan.Rules], unless [plan.ForDepfile] does.
type Compile struct {
	*Source
	Naming Naming
	// ByText says that the result may be known by the text, and NamesOutput that the output's name reaches it.
	ByText, NamesOutput bool
	// IsWholeCall says that the step is the command as the user gave it, which its dry run was asked with.
	IsWholeCall bool
	// Precompiles says that the result is a precompiled header, of which only the origin is known by the text.
	Precompiles bool
	// Modules tells of the C++ modules of a pass that has been preprocessed. Optional.
	Modules func(context.Context, *steps.Job, headers.Pass) (Modules, error)

	modules  Modules
	pass     headers.Pass
	read     []string
	included facts.Set
	doubt    error
	text     *textKey // nil if no text stands for the result
	rich     []byte   // its messages, if they have a form that serves other calls
	hasLinks bool
}

// Modules are what a compile has to do with those of C++.
type Modules struct {
	Exports bool
	Files   []string // that it may import
	Facts   facts.Set
}

// A Naming is an option, if there is one, whose value must differ between objects that are not the same, or have other names.
type Naming struct {
	Option string
	// Value makes one of a digest of the arguments, the text and the inputs. ID returns what symbols hold of a value.
	Value func(cache.Key) string
	ID    func(value string) string
	// Symbol starts the name of one that holds the id, in an object that has any.
	Symbol string
}

// Run reuses the result of the same text, or compiles.
func (c *Compile) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	if memo := c.Common.Memo; !memo.ReadOnly || !memo.NoReuse && c.ByText || c.Naming.Option != "" {
		c.doubt = c.preprocess(ctx, j) // if it fails, the compiler will say why
	}
	if c.text != nil && !c.Precompiles {
		r, ok := c.reuse(ctx, j)
		if !ok && j.AwaitEqual(ctx, c.record().Key) {
			r, ok = c.reuse(ctx, j)
		}
		if ok {
			return r, nil
		}
		c.blamePaths(ctx)
	}
	c.Needs = c.needs
	s := c.askingAssembler()
	if c.Naming.Option != "" {
		s.Set(c.Naming.Option, c.name(j))
	}
	return c.executeRich(ctx, j, s)
}

// needs adds what the preprocessor has read.
func (c *Compile) needs(p *runner.Portable) error {
	if c.included == nil {
		return fmt.Errorf("its headers are not known: %w", c.doubt)
	} else if c.modules.Exports {
		return errors.New("it writes a module file")
	}
	p.Files = slices.Concat(p.Files, c.read, c.pass.Search.Quoted, c.pass.Search.Angled)
	AddHeaders(p, c.included)
	return nil
}

// name digests what the object is made of. Without a text the compile fails, whatever its name.
func (c *Compile) name(j *steps.Job) string {
	text, _ := cache.SumFile(c.Named[plan.Text])
	h := cache.NewHasher("name").Strings("arguments", WithoutDirectory(c.Args, c.Common.World.Env.Dir)).Digest("text", text)
	for _, input := range c.Inputs {
		digest, _ := j.Digest(input)
		h.Digest("input", digest)
	}
	return c.Naming.Value(h.Key())
}

func (c *Compile) preprocess(ctx context.Context, j *steps.Job) error {
	helper := c.Helper(plan.ForText)
	if helper == nil {
		return errors.New("the command cannot be made one that preprocesses")
	}
	r, err := c.Ask(ctx, j, string(plan.Preprocess), helper)
	if err != nil {
		return fmt.Errorf("preprocessing: %w", err)
	}
	c.pass = c.Source.pass()
	if c.pass.Search, err = dryrun.ReadSearchPath(string(r.Stderr)); err != nil {
		return err
	}
	outline, err := c.Common.Tracker.Outline(c.pass)
	if err != nil {
		return err
	}
	if c.Named[plan.CompiledHeaders] != "" {
		if c.pass.Hides = outline.Hides; outline.Again {
			c.pass.Hides = "-include-pch"
		}
	}
	if c.included, err = c.track(&c.pass, c.Named[plan.Headers]); err != nil {
		return err
	}
	c.read = append([]string{c.pass.Source}, c.pass.Read...)
	for _, path := range c.dated(ctx, outline) {
		c.included = append(c.included, c.Common.World.Observe(facts.Modified, path))
	}
	if c.Modules != nil {
		c.modules, err = c.Modules(ctx, j, c.pass)
		if c.included = append(c.included, c.modules.Facts...); err != nil {
			c.included = nil
			return err
		}
	}
	if c.modules.Exports || c.modules.Files != nil { // its depfile too is known only after the compile
		c.Common.Forgo(textAlone, "a C++ module")
	} else if c.ByText {
		c.text, err = c.keyByText(ctx, j, outline, dryrun.WithoutSearchPath(string(r.Stderr)))
	}
	return err
}

// Surroundings returns a key for all that the compile depends on but the content of its source and headers, if that is known.
func (c *Compile) Surroundings() (key cache.Key, known bool) {
	if c.doubt != nil || c.text == nil || c.text.Whole != "" {
		return key, false
	}
	others := slices.DeleteFunc(slices.Clone(c.included), func(f facts.Fact) bool { return f.Kind == facts.File && f.Value != facts.None })
	return cache.NewHasher("surroundings").Digest("step", cache.Digest(c.text.withoutText)).Strings("expansion", slices.Concat(c.Expansion...)).
		String("maps", fmt.Sprint(places.MapsIn(c.Args))).String("directory", c.text.here.Dir).Digest("found", others.Normal().Digest()).Key(), true
}

func (c *Compile) reuse(ctx context.Context, j *steps.Job) (steps.Result, bool) {
	start := time.Now()
	entry, ok := j.Reuse(ctx, c.record())
	for _, hasLinks := range []bool{true, false} {
		if !ok && c.sharesMessages() && (!hasLinks || c.GCC >= 10) {
			entry, ok = j.Reuse(ctx, c.richRecord(ctx, hasLinks, nil))
		}
	}
	if !ok {
		entry, ok = j.Reuse(ctx, c.recordWithMessages(c.text.colours, steps.Record{}))
	}
	if depend := c.Helper(plan.ForDepfile); ok && depend != nil {
		_, err := c.Ask(ctx, j, string(plan.Preprocess), depend)
		ok = err == nil
	}
	return steps.Result{
		Result: process.Result{Stdout: entry.Stdout, Stderr: entry.Stderr, CPU: entry.Took, Memory: j.Past().Memory},
		Start:  start, Took: time.Since(start), Outcome: journal.Reused, Saved: entry.Took,
	}, ok
}

// Discover adds to the headers what only the compile could show.
func (c *Compile) Discover(ctx context.Context, j *steps.Job, r steps.Result) steps.Findings {
	var assembled facts.Set
	var err error
	if r.Outcome != journal.Reused {
		assembled, err = c.assembled()
		err = cmp.Or(err, c.confirmHeaders(ctx, j, r))
		c.noteUndated()
	}
	quoted := slices.Concat(c.Quoted(r.Stderr), c.named(slices.Concat(r.Stdout, r.Stderr)))
	found := c.Findings(r, quoted, errors.Join(c.doubt, err, c.stillHolds()))
	switch {
	case c.text == nil || r.Outcome == journal.Reused || found.Doubt != nil:
	case !c.Precompiles:
		own, _ := c.Lookup(ctx, j) // which succeeded before
		found.Records = slices.Concat(own.Records, c.records(ctx, r, quoted))
	case j.Unchanged(c.included) == nil:
		c.noteOrigin()
	}
	if found.Discovered = slices.Concat(found.Discovered, c.included, assembled); c.Naming.Option != "" {
		found.Discovered = append(found.Discovered, c.Common.World.Observe(facts.Call, facts.Outputs))
	}
	return found
}

// named states each file that messages name, in whatever format, since they may quote any of it.
func (c *Compile) named(printed []byte) (found facts.Set) {
	for _, path := range c.read {
		if len(printed) > 0 && bytes.Contains(printed, []byte(filepath.Base(path))) {
			found = append(found, c.Common.World.Observe(facts.File, strings.TrimPrefix(path, "./")))
		}
	}
	return found
}

// stillHolds returns an error if the compiler may have found a header, or a date, that the preprocessor did not.
func (c *Compile) stillHolds() error {
	for _, f := range c.included {
		if (f.Kind == facts.Absent || f.Kind == facts.Call) && c.Common.World.Again(f) != f {
			return fmt.Errorf("%s changed during the compile", f.Name)
		}
	}
	return nil
}

// -E is not always what the compile sees, so the compile lists its own files as [plan.CompiledHeaders]. Where no option
// may be added for that, the helper [plan.ForHeaders] does. It parses the source again, and so runs only if the text may hide code.

// confirmHeaders returns an error unless the compile has read the files that the preprocessor did.
func (c *Compile) confirmHeaders(ctx context.Context, j *steps.Job, r steps.Result) error {
	list, parse, partial := c.Named[plan.CompiledHeaders], c.Helper(plan.ForHeaders), c.Named[plan.UsersHeaders]
	switch {
	case list == "", c.doubt != nil, r.Outcome == journal.Resumed: // only a text that hides nothing is warmed
		return nil
	case parse == nil:
	case c.pass.Hides != "" && c.modules.Exports: // the helper would write the module's file again
		return errors.New(c.pass.Hides + " hides which headers the module reads")
	case c.pass.Hides != "":
		if _, err := c.Ask(ctx, j, string(plan.Preprocess), parse); err != nil {
			return fmt.Errorf("listing the headers: %w", err)
		}
	case partial == "":
		return nil
	default:
		list = partial
	}
	compiled, err := c.headersIn(list, c.pass.Forced)
	if err != nil {
		return errors.New("the compile has left no list of its headers")
	}
	compiled = append(compiled, c.pass.Source)
	if path := c.firstNotIn(compiled, slices.Concat(c.read, c.modules.Files)); path != "" {
		return fmt.Errorf("the compile read %s, and the preprocessor did not", path)
	}
	if path := c.firstNotIn(c.read, compiled); path != "" && list != partial {
		return fmt.Errorf("the preprocessor read %s, and the compile did not", path)
	}
	return nil
}

func (c *Compile) firstNotIn(paths, others []string) string {
	world, known := c.Common.World, map[facts.FileID]bool{}
	for _, path := range others {
		known[world.Stat(path).ID] = true
	}
	if i := slices.IndexFunc(paths, func(path string) bool { return !known[world.Stat(path).ID] }); i >= 0 {
		return paths[i]
	}
	return ""
}

package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
)

// A host compiles what cudafe++ wrote: to assembly, with a placeholder, if the fatbin is embedded last, and else to the object.
//
// Its keys leave out the device code that cudafe++ switched off. That text includes a few of the toolkit's headers,
// and the keys hold those in the stead of the search path. So they serve in another checkout, and with another -I.
type host struct {
	*action.Source
	cudafe *cudafe
	whole  bool

	// These are set by Lookup.
	here         places.Place
	included     action.Included
	named        []string  // the files in its text's line markers
	exact, loose cache.Key // zero where that does not apply
	messageKey   messageKey
}

// askForIncludes gives a host step that reads cudafe++'s text the helper that finds its headers.
func askForIncludes(p *plan.Plan, s *plan.Step) {
	pass := headers.PassOf(s)
	// GNU's assembler may read files along the search path, and is asked only where it runs apart.
	if s.Wrapped || p.Producer(s.Source) == nil || len(pass.Forced) > 0 || assemblerOf(p, s) == nil && headers.Assembler(s) != nil {
		return
	}
	helper := s.Clone()
	helper.Source = action.Private(strings.TrimSuffix(s.Source, ".cudafe1.cpp"), ".includes")
	helper.Args[slices.Index(helper.Args, s.Source)] = helper.Source
	helper.Drop("-c")
	helper.Drop("-S")
	helper.Set("-o", helper.Source+".ii")
	helper.Args, helper.Outputs = slices.Concat(helper.Args, headers.ListOptions(helper.Source+".read"), []string{"-E", "-w", "-iquote", plan.Scratch}), []string{helper.Source + ".ii"}
	s.AddHelper(plan.ForIncludes, helper)
}

// preprocessFirst gives the host step of a C or C++ source the helper of an [action.Compile].
func preprocessFirst(s *plan.Step) {
	helper := s.Helper(plan.ForText)
	if helper == nil {
		return
	}
	helper.Drop("-w") // its warnings are part of the key
	if helper.Args = slices.Concat(helper.Args, s.Listing, []string{"-Xpreprocessor", "-v"}); !headers.PassOf(s).ByClang() {
		helper.Args = append(helper.Args, "-fpch-preprocess", "-fno-working-directory")
	}
	s.Name(plan.CompiledHeaders, action.PrivateTo(s, ".compiled"))
	s.Listing = headers.ListOptions(s.Named[plan.CompiledHeaders])
}

func newHost(common *action.Common, s *plan.Step, from *cudafe, take compiler.Shortcuts) steps.Action {
	source := action.NewSource(common, s)
	if s.Named[plan.CompiledHeaders] != "" {
		return &action.Compile{Source: source, ByText: take.Has(compiler.LooseKeys), NamesOutput: true}
	} else if from == nil {
		return source
	}
	h := &host{Source: source, cudafe: from, whole: assemblerOf(common.Plan, s) == nil}
	if !h.whole && abilitiesOf(common.Plan).warm && !source.Effects.May(flags.IncludeOrder) {
		source.Declare = func(w *runner.Work) {
			w.Resumable = action.Resumable(source.Tool, from.Value(sourcePath), s.Source)
			w.Compile = &runner.Compile{Key: source.Keys.Hasher("header").Key(), Input: s.Source, Output: s.Outputs[0], Files: s.Inputs, Lean: w.Args}
		}
	}
	return h
}

func (h *host) Node() steps.Node {
	node := h.Source.Node()
	node.Inputs = h.cudafe.summarized(node.Inputs)
	return node
}

// Lookup tries three keys. The first is for a result without diagnostics, wherever its
// code stands. The second holds every line number. The third is for a source whose lines
// have only moved, outside the files that the diagnostics name.
func (h *host) Lookup(ctx context.Context, j *steps.Job) (found steps.Findings, err error) {
	if found = h.Keys.Under(); found.Doubt != nil {
		return found, nil
	}
	if h.here.Files == nil {
		if err := h.makeKeys(ctx, j); err != nil {
			return found, err
		}
	}
	found.Declared = slices.Concat(found.Declared, h.included.Facts)
	if found.Records = h.records(nil, h.loose, h.exact); h.loose == (cache.Key{}) {
		return found, nil
	}
	if h.messageKey, err = h.cudafe.messageKey(ctx, j); err != nil {
		return found, err
	}
	h.messageKey.note = cache.NewHasher("host's pins").Digest("host", cache.Digest(h.loose)).Digest("source", cache.Digest(h.messageKey.note)).Key()
	if files, ok := h.messageKey.noted(ctx); ok {
		found.Records = append(found.Records, h.records(nil, h.withDiagnostics(files))...)
	}
	return found, nil
}

func (h *host) withDiagnostics(files []string) cache.Key {
	return h.messageKey.key(cache.NewHasher("host with diagnostics"), files)
}

func (h *host) makeKeys(ctx context.Context, j *steps.Job) error {
	s, isExact, err := h.cudafe.readSummary()
	if err != nil {
		return err
	}
	files, seen, err := h.cudafe.filesOf(s)
	if err != nil {
		return err
	}
	ids := h.cudafe.module.parts()
	hide := func(text []byte) []byte { return places.WithoutIDs(text, ids) }
	exact, loose := cache.NewHasher("host").Digest("input", s.Exact), cache.NewHasher("host without lines").Digest("input", s.Loose)
	add := func(text *preprocessed.Text) {
		exact.Digest("input", text.Detail)
		loose.Digest("input", text.Code)
		files, seen, s.UsesLines = append(files, text.Files...), append(seen, text.Seen...), s.UsesLines || text.Obstacle != ""
	}
	for _, path := range h.Inputs[1:] {
		if h.whole && path == h.Named[plan.FatbinText] { // which is long, and names no file
			digest, err := j.Digest(path)
			if exact.Digest("fatbin", digest); err != nil {
				return err
			}
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		add(preprocessed.Parse(hide(data), preprocessed.DropSwitchedOff))
	}
	fixed := h.Helper(plan.ForIncludes) == nil || h.Effects.NamesFiles()
	if !fixed {
		if h.included, err = h.Include(ctx, j, s.Directives, func(text []byte) []byte { return h.withoutMarkers(hide(text)) }); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if fixed = err != nil || len(h.included.Text.Seen) > 0; !fixed { // after an error, the compiler says why
			add(h.included.Text)
		}
	} else if h.Helper(plan.ForIncludes) != nil && h.Common.HasExecutor() {
		h.included, _ = h.Include(ctx, j, s.Directives, hide) // without them the step runs here
	}
	if headers.PassOf(h.Step).ByClang() && s.SpellsTypes { // it names a type that has no name after its file
		seen = files
	}
	h.named, h.here = files, h.PlaceOf(append(files, h.Source.Source), seen)
	if h.here.IDs, h.here.Fixed = ids, h.here.Fixed || fixed; s.SpellsOwnTypes { // an anonymous namespace is named after the id
		h.here.Seen = append(h.here.Seen, ids...)
	}
	keys, rest := h.Keys, cache.NewHasher("rest")
	if !h.here.Fixed {
		keys = keys.For(headers.WithoutSearch(h.Step, s.Idle), h.here)
		var contents []string
		for _, path := range h.included.Read {
			contents = append(contents, h.Common.World.Observe(facts.File, path).Value)
		}
		slices.Sort(contents)
		rest.Strings("headers", slices.Compact(contents))
	}
	step := cache.Digest(rest.Digest("step", cache.Digest(keys.Hasher("host").Key())).Key())
	if isExact {
		h.exact = exact.Digest("step", step).Key()
	}
	if !h.whole && !s.UsesLines && !h.Effects.May(flags.Lines) {
		h.loose = loose.Digest("step", step).Key()
	}
	return nil
}

// withoutMarkers takes those out of the text of the headers, unless debug records hold their names. gcc spells a
// system header by its shortest path, so with another name for the toolkit, it may enter one header twice.
func (h *host) withoutMarkers(text []byte) (code []byte) {
	if h.Effects.May(flags.DebugFolder) {
		return text
	}
	for line := range bytes.Lines(text) {
		if _, isMarker := preprocessed.ReadMarker(line); !isMarker && len(bytes.TrimSpace(line)) > 0 {
			code = append(code, line...)
		}
	}
	return code
}

// records returns one for each of some keys that applies. found is all that a result depends on beyond those, unless its place is fixed.
func (h *host) records(found facts.Set, keys ...cache.Key) []steps.Record {
	records, carry := []steps.Record{}, action.Texts(h.Outputs...)
	if h.whole {
		carry = action.Objects(h.Outputs...)
	}
	for _, key := range keys {
		if key != (cache.Key{}) {
			records = append(records, h.Anywhere(steps.Record{Key: key, Outputs: h.Outputs, Narrow: !h.here.Fixed, Facts: found}, h.here, carry))
		}
	}
	return records
}

func (h *host) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	if err := h.cudafe.writeText(ctx, j); err != nil {
		return steps.Result{}, err
	}
	if h.included.Facts != nil {
		h.Needs = func(p *runner.Portable) error {
			p.Files = slices.Concat(p.Files, h.named) // from which a warning quotes
			action.AddHeaders(p, h.included.Facts)
			return nil
		}
	}
	r, err := h.Source.Run(ctx, j)
	if err != nil || !h.Effects.NamesFiles() {
		return r, err
	}
	return r, action.Rewrite(h.Outputs, func(data []byte) ([]byte, error) {
		return bytes.ReplaceAll(data, []byte(plan.Scratch+"/"+nvccPrefix), []byte(scratchAlias+"/"+nvccPrefix)), nil
	})
}

// scratchAlias is the scratch folder where no prefix map reaches, as in coverage notes and a sanitizer's tables.
// It is as long as [plan.Scratch], and fits the patterns by which users filter out nvcc's temporary files.
const scratchAlias = "/tmp/tmpxft_00000"

func (h *host) Discover(ctx context.Context, j *steps.Job, r steps.Result) steps.Findings {
	found := h.Source.Discover(ctx, j, r)
	own := append(h.Dress(r), h.Quoted(r.Stderr)...)
	switch {
	case found.Doubt != nil, !h.here.Fixed && r.Outcome != journal.Resumed && !h.HasRead(h.included.Read):
		found.Records = []steps.Record{}
	case h.loose != (cache.Key{}) && r.Printed():
		found.Records = h.records(own, h.exact, h.withDiagnostics(h.messageKey.noteFiles(r)))
	default:
		found.Records = h.records(own, cmp.Or(h.loose, h.exact))
	}
	return found
}

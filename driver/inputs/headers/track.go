// Package headers works out what a preprocessor's result depends on.
//
// The compiler says which files it read. It does not say where it looked in vain,
// yet a header that appears there later changes the result. So each request for
// a header is replayed over the compiler's search path. The replay is checked
// against the compiler: a file that it read and that no request leads to is an
// error, as is anything else that cannot be worked out, and then nothing is stored.
//
// What a tool can tell is not guessed from sources. The assembler lists the files
// that it reads, and preprocessed text shows which uses of the clock are live.
// Sources are scanned for requests, where a needless one does no harm, and for the layout of the text.
package headers

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/flags"
)

// A Pass is one run of a preprocessor.
type Pass struct {
	Source  string
	Args    []string // of the compiler and of the programs that it starts
	Effects flags.Effects
	Forced  []string // headers named by -include and -imacros
	Defines []string // NAME or NAME=BODY
	Search  dryrun.SearchPath
	Read    []string // the files that the compiler says it read
	// Text is the path of the preprocessed text, which shows what is live. It is
	// empty only for a Source that is such text itself.
	Text string
	// Hides is that of the text's [Outline], where another run compiles the source.
	Hides string
	// AssemblesUnseen says that the text goes to an assembler which does not list what it reads.
	AssemblesUnseen bool
	// ForcedUnlisted says that Read may lack those of Forced that include nothing.
	ForcedUnlisted bool
	// Precompiled says that the compiler would prefer a precompiled header.
	Precompiled bool
	// Output is the file that the compiler writes. If it is a precompiled header, it is none to prefer.
	Output string
}

// ByClang reports whether the pass is clang's.
func (p Pass) ByClang() bool { return slices.Contains(p.Args, "-cc1") }

// A Tracker follows the passes of one call, and reads each header once for all of them.
type Tracker struct {
	world     *facts.Observer
	epoch     facts.Epoch
	mu        sync.Mutex // passes take turns, so that the later ones find the work done
	summaries map[facts.FileID]*summary
	folders   map[string]listing
	start     time.Time
	buffer    []byte
	constants map[string]bool // whether a source holds a string that looks like a time
}

// NewTracker returns a tracker for passes that run after epoch. busy are the
// folders that the build may write to meanwhile, of those that may be searched.
func NewTracker(world *facts.Observer, epoch facts.Epoch, busy []string) *Tracker {
	world.Survey(busy)
	return &Tracker{
		world: world, epoch: epoch, start: time.Now(),
		summaries: map[facts.FileID]*summary{}, folders: map[string]listing{}, constants: map[string]bool{},
	}
}

type sourceFile struct {
	path string
	*summary
}

// A replay is the state of tracking one pass.
type replay struct {
	*Tracker
	Pass
	files          []sourceFile
	macros         macroIndex
	skipsOwnFolder bool // gcc's -I-
	precompiled    bool // a precompiled header may have stood in for some
	read           map[facts.FileID]string
	sizes          map[int64]bool
	unread         []string // found, and perhaps passed over for a copy
	explained      map[facts.FileID]bool
	done           map[request]bool
	stated         map[facts.Fact]bool
	absent         map[string][]string // by folder; there can be one for each header in each folder
	err            error
}

// Track returns the facts on which a pass that has just run depends.
func (t *Tracker) Track(p Pass) (facts.Set, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.newReplay(p)
	for _, stage := range []func() error{
		r.refuseOptions, r.summarizeFiles, r.replayIncludes, r.checkText, r.refuseEmbeds, r.replayProbes, r.replayDependencies, r.checkExplained,
	} {
		if err := stage(); err != nil {
			return nil, err
		}
	}
	r.stateSearchPath()
	r.stateCopies()
	return r.facts(), r.err
}

func (t *Tracker) newReplay(p Pass) *replay {
	return &replay{
		Tracker: t, Pass: p, skipsOwnFolder: slices.Contains(values(p.Args, "-I"), "-") || slices.Contains(p.Args, "--include-barrier"),
		read: map[facts.FileID]string{}, sizes: map[int64]bool{},
		explained: map[facts.FileID]bool{}, done: map[request]bool{}, stated: map[facts.Fact]bool{}, absent: map[string][]string{},
	}
}

func (r *replay) facts() facts.Set {
	set := make(facts.Set, 0, len(r.stated))
	for f := range r.stated {
		set = append(set, f)
	}
	for dir, names := range r.absent {
		set = append(set, r.world.Lacks(dir, names...))
	}
	return set.Normal()
}

func (r *replay) summarizeFiles() error {
	// The command line's macros are read as a file of their own.
	var defines strings.Builder
	for _, define := range r.Defines {
		fmt.Fprintf(&defines, "#define %s\n", strings.Replace(define, "=", " ", 1))
	}
	r.files = []sourceFile{{"the command line", summarize([]byte(defines.String()))}}

	seen := map[string]bool{}
	for _, path := range slices.Concat([]string{r.Source}, r.Read, r.unlisted()) {
		if seen[path] {
			continue
		}
		seen[path] = true
		s, err := r.summaryOf(path)
		if err != nil {
			return err
		}
		info := r.world.Stat(path)
		r.files = append(r.files, sourceFile{path, s})
		r.read[info.ID], r.sizes[info.Size] = path, true
	}
	r.macros = macroIndex{r.files, map[string][]macro{}}
	return nil
}

func (t *Tracker) summaryOf(path string) (_ *summary, err error) {
	id := t.world.Stat(path).ID
	if t.summaries[id] == nil {
		if t.buffer, err = t.world.Read(path, t.buffer); err != nil {
			return nil, err
		}
		t.summaries[id] = summarize(t.buffer)
	}
	return t.summaries[id], nil
}

// unlisted returns the files that were read for -include, where the compiler does not say.
func (r *replay) unlisted() []string {
	if !r.ForcedUnlisted {
		return nil
	}
	var paths []string
	for _, name := range r.Forced {
		dirs := slices.Concat(r.searchOrder(forcedRequest(name))...)
		if i := slices.IndexFunc(dirs, func(dir string) bool { return r.has(dir, name) }); i >= 0 {
			paths = append(paths, dirs[i]+"/"+strings.TrimPrefix(name, "/"))
		}
	}
	return paths
}

func (r *replay) refuseOptions() error {
	if option := r.Effects.Surely(flags.OtherSearch); option != "" {
		return fmt.Errorf("headers cannot be worked out under %s", option)
	}
	return nil
}

func (r *replay) replayIncludes() error {
	r.found(r.Source)
	r.include(request{include: include{name: "stdc-predef.h"}}) // gcc reads it unasked
	for _, name := range r.Forced {
		r.include(forcedRequest(name))
	}
	if slices.Contains(r.Args, "-include-pch") && len(r.files) > 2 {
		// To preprocess, clang reads the header of which that was made, and lists it first.
		r.precompiled = true
		r.found(r.files[2].path)
	}
	var computers []string // the folders from which a computed name may be asked for
	for _, file := range r.files {
		for _, inc := range file.includes {
			r.include(request{include: inc, from: folderOf(file.path), first: file.path == r.Source})
		}
		for _, operand := range file.computed {
			from := folderOf(file.path)
			if r.alwaysAngled(operand) {
				from = ""
			}
			if !slices.Contains(computers, from) && !plan.InScratch(from+"/") {
				computers = append(computers, from)
			}
		}
	}
	r.replayComputed(computers)
	return nil
}

// alwaysAngled reports whether a computed include can only expand to <name>.
func (r *replay) alwaysAngled(operand string) bool {
	name, _ := lex.CutWord(operand)
	return name != "" && !slices.ContainsFunc(r.macros.named(name), func(m macro) bool { return !strings.HasPrefix(m.body, "<") })
}

// replayComputed stands in for macro expansion: any file that was read may have
// been asked for by any name that leads to it.
func (r *replay) replayComputed(computers []string) {
	if len(computers) == 0 {
		return
	}
	prefixes := map[string]bool{}
	for _, dir := range slices.Concat(computers, r.Search.Quoted, r.Search.Angled) {
		physical, _ := filepath.EvalSymlinks(dir) // gcc shortens the paths of system headers
		prefixes[strings.TrimSuffix(dir, "/")], prefixes[filepath.Clean(dir)], prefixes[physical] = true, true, true
	}
	for _, file := range r.files[2:] {
		path := file.path
		if !filepath.IsAbs(path) {
			path = "./" + path // compilers drop this from what they report
		}
		for i := 1; i < len(path); i++ {
			if path[i] != '/' || !prefixes[path[:i]] && !prefixes[strings.TrimPrefix(path[:i], "./")] {
				continue
			}
			for _, from := range computers {
				r.include(request{include: include{name: path[i+1:], quoted: from != ""}, from: from})
			}
		}
	}
}

func (r *replay) replayProbes() error {
	probes, err := findProbes(r.macros)
	for _, p := range probes {
		if p.quoted && p.asker == "" {
			for _, file := range r.files[1:] {
				r.probe(request{include: p.include, embed: p.embed, from: folderOf(file.path)})
			}
		} else {
			r.probe(request{include: p.include, embed: p.embed, from: folderOf(p.asker)})
		}
	}
	return err
}

func (r *replay) checkExplained() error {
	for id, path := range r.read {
		if !r.explained[id] && !plan.InScratch(path) {
			return fmt.Errorf("no include that can be worked out leads to %s", path)
		}
	}
	return nil
}

// stateSearchPath states why the compiler left folders out of its search path.
func (r *replay) stateSearchPath() {
	for _, dir := range slices.Concat(r.Search.Quoted, r.Search.Angled, r.Search.Missing, r.Forced) {
		r.stateAll(r.world.Given(dir))
	}
	for _, dir := range r.Search.Missing {
		r.state(facts.Entry, dir)
		if r.world.Stat(dir).What == facts.Folder {
			r.err = fmt.Errorf("%s appeared during the compile", dir)
		}
	}
	// Of two names for one folder, the compiler drops one, and not always the later.
	r.stateOfAll(facts.Alike, slices.Concat(r.Search.Quoted, r.Search.Angled, r.Search.Twins))
}

// stateCopies states which equal headers are one file, where #pragma once asks that. clang goes by their inodes, and gcc by their mtimes.
func (r *replay) stateCopies() {
	anyOnce := slices.ContainsFunc(r.files, func(file sourceFile) bool { return file.imports })
	byContent := map[string][]string{}
	for _, file := range r.files[1:] {
		if file.once || anyOnce {
			content := r.world.Observe(facts.File, file.path).Value
			byContent[content] = append(byContent[content], file.path)
		}
	}
	for _, path := range r.unread {
		if content := r.world.Observe(facts.File, path).Value; byContent[content] != nil {
			byContent[content] = append(byContent[content], path)
		}
	}
	kind := facts.Coeval
	if r.ByClang() {
		kind = facts.Alike
	}
	for _, paths := range byContent {
		r.stateOfAll(kind, paths)
	}
}

func (r *replay) stateOfAll(kind facts.Kind, paths []string) {
	paths = slices.DeleteFunc(paths, func(path string) bool { return plan.InScratch(path + "/") })
	slices.Sort(paths)
	if paths = slices.Compact(paths); len(paths) > 1 {
		r.state(kind, strings.Join(paths, facts.Separator))
	}
}

func (r *replay) stateAll(set facts.Set) {
	for _, f := range set {
		r.stated[f] = true
	}
}

func (r *replay) state(kind facts.Kind, name string) {
	if !plan.InScratch(name) {
		r.stated[r.world.Observe(kind, name)] = true
	}
}

// folderOf is filepath.Dir without its cleaning, which is wrong across links.
func folderOf(path string) string {
	if i := strings.LastIndexByte(path, '/'); i >= 0 {
		return path[:max(i, 1)]
	}
	return "."
}

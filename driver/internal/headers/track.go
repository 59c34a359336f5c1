// Package headers works out what a preprocessor's result depends on.
//
// The compiler says which files it read. It does not say where it looked in vain,
// yet a header that appears there later changes the result. So each request for
// a header is replayed over the compiler's search path. The replay is checked
// against the compiler: a file that it read and that no request leads to is an
// error, as is anything else that cannot be worked out, and then nothing is stored.
package headers

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// A Pass is one run of a preprocessor.
type Pass struct {
	Source  string
	Forced  []string // headers named by -include and -imacros
	Defines []string // NAME or NAME=BODY
	Search  toolchain.SearchPath
	Read    []string // the files that the compiler says it read
	// ForcedUnlisted says that Read may lack those of Forced that include nothing.
	ForcedUnlisted bool
	// Precompiled says that the compiler would prefer a precompiled header.
	Precompiled bool
}

// A Tracker follows the passes of one call, and reads each header once for all of them.
type Tracker struct {
	world     *facts.Observer
	epoch     facts.Epoch
	before    map[facts.FileID]facts.Names // what some folders held before any pass ran
	mu        sync.Mutex                   // passes take turns, so that the later ones find the work done
	summaries map[facts.FileID]*summary
	folders   map[string]listing
}

// NewTracker returns a tracker for passes that run after epoch. busy are the
// folders that the build may write to meanwhile, of those that may be searched.
func NewTracker(world *facts.Observer, epoch facts.Epoch, busy []string) *Tracker {
	t := &Tracker{
		world: world, epoch: epoch, before: map[facts.FileID]facts.Names{},
		summaries: map[facts.FileID]*summary{}, folders: map[string]listing{},
	}
	for _, dir := range busy {
		if info := world.Stat(dir); info.What == facts.Folder && t.before[info.ID] == nil {
			t.before[info.ID] = facts.NamesIn(dir)
		}
	}
	return t
}

type sourceFile struct {
	path string
	*summary
}

// A replay is the state of tracking one pass.
type replay struct {
	*Tracker
	Pass
	files     []sourceFile
	macros    map[string][]macro
	read      map[facts.FileID]string
	sizes     map[int64]bool
	explained map[facts.FileID]bool
	done      map[request]bool
	stated    map[facts.Fact]bool
	absent    map[string][]string // by folder; there can be one for each header in each folder
	err       error
}

// Track returns the facts on which a pass that has just run depends.
func (t *Tracker) Track(p Pass) (facts.Set, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := replay{
		Tracker: t, Pass: p, macros: map[string][]macro{}, read: map[facts.FileID]string{}, sizes: map[int64]bool{},
		explained: map[facts.FileID]bool{}, done: map[request]bool{}, stated: map[facts.Fact]bool{}, absent: map[string][]string{},
	}
	for _, stage := range []func() error{r.summarizeFiles, r.refuseVolatile, r.replayIncludes, r.replayProbes, r.checkExplained} {
		if err := stage(); err != nil {
			return nil, err
		}
	}
	r.stateSearchPath()
	set := make(facts.Set, 0, len(r.stated))
	for f := range r.stated {
		set = append(set, f)
	}
	for dir, names := range r.absent {
		set = append(set, r.world.Lacks(dir, names...))
	}
	return set.Normal(), r.err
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
		info := r.world.Stat(path)
		if r.summaries[info.ID] == nil {
			text, err := r.world.Read(path)
			if err != nil {
				return err
			}
			r.summaries[info.ID] = summarize(withoutOwnIncbin(path, text))
		}
		r.files = append(r.files, sourceFile{path, r.summaries[info.ID]})
		r.read[info.ID], r.sizes[info.Size] = path, true
	}
	for _, file := range r.files {
		for _, m := range file.macros {
			r.macros[m.name] = append(r.macros[m.name], m)
		}
	}
	return nil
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

// withoutOwnIncbin hides a placeholder's reference to the fatbin, which is an
// intermediate file and in the key of the step that reads it.
func withoutOwnIncbin(path string, text []byte) []byte {
	if !plan.InScratch(path) || !strings.HasSuffix(path, ".fatbin.c") {
		return text
	}
	return []byte(strings.Replace(string(text), `.incbin \"`+plan.Scratch, "", 1))
}

func (r *replay) refuseVolatile() error {
	for _, file := range r.files {
		for _, word := range file.volatile {
			// Reproducible builds redefine the time macros on the command line.
			if !slices.ContainsFunc(r.Defines, func(define string) bool { return strings.HasPrefix(define, word+"=") }) {
				return fmt.Errorf("%s uses %s", file.path, strings.TrimRight(word, ` \"`))
			}
		}
	}
	return nil
}

func (r *replay) replayIncludes() error {
	r.found(r.Source)
	r.include(request{include: include{name: "stdc-predef.h"}}) // gcc reads it unasked
	for _, name := range r.Forced {
		r.include(forcedRequest(name))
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
	name, _ := cutWord(operand)
	return name != "" && !slices.ContainsFunc(r.macros[name], func(m macro) bool { return !strings.HasPrefix(m.body, "<") })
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
	probes, err := findProbes(r.files, r.macros)
	for _, p := range probes {
		if p.quoted && p.asker == "" {
			for _, file := range r.files[1:] {
				r.probe(request{include: p.include, from: folderOf(file.path)})
			}
		} else {
			r.probe(request{include: p.include, from: folderOf(p.asker)})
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
	for _, dir := range r.Search.Missing {
		r.state(facts.Entry, dir)
		if r.world.Stat(dir).What == facts.Folder {
			r.err = fmt.Errorf("%s appeared during the compile", dir)
		}
	}
	kept := map[facts.FileID]string{}
	for _, dir := range slices.Concat(r.Search.Quoted, r.Search.Angled) {
		kept[r.world.Stat(dir).ID] = dir
	}
	for _, dir := range r.Search.Twins {
		if twin := kept[r.world.Stat(dir).ID]; twin != dir {
			r.state(facts.Twin, dir+facts.Separator+twin)
		}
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

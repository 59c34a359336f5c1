package headers

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
)

// A request is an include together with where it stands.
type request struct {
	include
	from    string // the includer's folder
	first   bool   // it may be the unit's first, which can be precompiled
	forced  bool
	probing bool
	embed   bool
}

// forcedRequest is the request that -include makes.
func forcedRequest(name string) request {
	return request{include: include{name: name, quoted: true}, from: ".", first: true, forced: true}
}

// places is searchOrder for a request that was not replayed before, and else nil.
func (r *replay) places(q request) [][]string {
	if !q.quoted {
		q.from = ""
	}
	if r.done[q] {
		return nil
	}
	r.done[q] = true
	return r.searchOrder(q)
}

// searchOrder returns the folders in which a request is looked for, in order.
func (r *replay) searchOrder(q request) [][]string {
	switch {
	case filepath.IsAbs(q.name):
		return [][]string{{""}}
	case q.embed:
		return [][]string{{cmp.Or(q.from, "."), "."}, values(r.Args, "--embed-dir"), r.Search.Quoted, r.Search.Angled}
	case q.quoted && r.skipsOwnFolder && !q.forced:
		return [][]string{r.Search.Quoted, r.Search.Angled}
	case q.quoted:
		return [][]string{{q.from}, r.Search.Quoted, r.Search.Angled}
	case q.next:
		return [][]string{r.Search.Quoted, r.Search.Angled}
	}
	return [][]string{r.Search.Angled}
}

// include replays an #include. One that leads to no file that was read was
// switched off by a condition, and nothing depends on it.
func (r *replay) include(q request) {
	var passed []string
	for _, dirs := range r.places(q) {
		for _, dir := range dirs {
			if r.Precompiled && q.first && r.findPrecompiled(dir, q.name) {
				r.passOver(passed, q.name)
			}
			if !r.has(dir, q.name) {
				passed = append(passed, dir)
				continue
			}
			path := dir + "/" + q.name
			info := r.world.Stat(path)
			if q.forced && r.read[info.ID] == "" && !r.precompiled {
				r.err = fmt.Errorf("%s was not reported as read", path)
			}
			// With #pragma once, gcc skips a file that equals one it has read. Nor does it list those of a precompiled header.
			if r.read[info.ID] != "" || r.sizes[info.Size] || r.precompiled {
				r.found(path)
				r.passOver(passed, q.name)
				passed = passed[:0]
			}
			if !q.next {
				return
			}
		}
	}
}

// passOver states that a file was looked for in vain in some folders.
func (r *replay) passOver(dirs []string, name string) {
	for _, dir := range dirs {
		r.stateAbsent(dir, name)
	}
}

// probe replays __has_include. Its _next form may start anywhere, so every place counts.
func (r *replay) probe(q request) {
	q.probing, q.next = true, true
	for _, dirs := range r.places(q) {
		for _, dir := range dirs {
			if path := dir + "/" + q.name; r.has(dir, q.name) {
				r.state(facts.Entry, path)
				if q.embed {
					r.state(facts.Size, path) // the answer tells whether it is empty
				}
				if r.read[r.world.Stat(path).ID] != "" {
					r.found(path) // some compilers report a probed file as read
				}
			} else if folder, name := r.stateAbsent(dir, q.name); name != "" && r.mayHaveHeld(folder, name) {
				r.err = fmt.Errorf("%s may have gone during the compile", path)
			}
		}
	}
}

// mayHaveHeld reports false only if a name that leads nowhere now did so for every
// pass. A header that was only probed leaves no other trace.
func (r *replay) mayHaveHeld(dir, name string) bool {
	const mostLinks = 40 // the kernel's limit
	for range mostLinks {
		if r.world.MayHaveHeld(dir, name, r.epoch) {
			return true
		}
		target, err := os.Readlink(dir + "/" + name)
		if err != nil {
			return false
		}
		if !filepath.IsAbs(target) {
			target = dir + "/" + target
		}
		for dir = target; r.world.Stat(dir).What != facts.Folder && dir != "."; {
			dir, name = folderOf(dir), baseName(dir)
		}
	}
	return true
}

// findPrecompiled states the precompiled forms of a header in a folder, and reports whether it has any.
func (r *replay) findPrecompiled(dir, name string) (found bool) {
	for _, name := range []string{name + ".gch", name + ".pch"} {
		path := strings.TrimPrefix(dir+"/"+strings.TrimPrefix(name, "/"), "./")
		switch what := r.world.Stat(path).What; {
		case baseName(path) == baseName(r.Output) && r.world.Stat(folderOf(path)).ID == r.world.Stat(folderOf(r.Output)).ID:
		case what == facts.None:
			r.stateAbsent(dir, name)
		case what == facts.Folder && r.Output != "" && r.world.Stat(folderOf(r.Output)).ID == r.world.Stat(path).ID:
			r.err = fmt.Errorf("%s is written to, and may be read", path)
		case what == facts.Folder:
			listing := r.world.Observe(facts.Listing, path+"/*")
			r.stateAll(facts.Set{listing, r.world.Observe(facts.Entry, path)})
			for entry := range strings.SplitSeq(listing.Value, facts.Separator) {
				r.state(facts.File, path+"/"+entry)
			}
			r.precompiled, found = true, true
		default:
			r.state(facts.File, path)
			r.precompiled, found = true, true
		}
	}
	return found
}

// IsPrecompiled reports whether path is named as a precompiled header is.
func IsPrecompiled(path string) bool {
	return strings.HasSuffix(path, ".gch") || strings.HasSuffix(folderOf(path), ".gch") || strings.HasSuffix(path, ".pch")
}

// found states the content of a header by the path that leads to it.
func (r *replay) found(path string) {
	if strings.HasPrefix(path, "//") {
		path = path[1:]
	}
	info := r.world.Stat(path)
	r.explained[info.ID] = true
	r.state(facts.File, strings.TrimPrefix(path, "./"))
	if r.read[info.ID] == "" {
		r.unread = append(r.unread, strings.TrimPrefix(path, "./"))
	}
	// The name that the compiler gave the file reaches depfiles and debug records.
	if known := r.read[info.ID]; known != "" && filepath.Clean(known) != filepath.Clean(path) && !plan.InScratch(known) {
		if a, b := folderOf(path), folderOf(known); !info.Link && r.world.Stat(a).ID == r.world.Stat(b).ID {
			path, known = a, b
		}
		r.state(facts.Twin, path+facts.Separator+known)
	}
}

// has reports whether a folder holds a header of this name.
func (r *replay) has(dir, name string) bool {
	first, _, _ := strings.Cut(name, "/")
	if !r.mayHold(dir, first) {
		return false
	}
	if r.world.Roots.InUse() && !slices.Contains(r.Forced, name) {
		r.stateAll(r.world.Reached(dir+"/"+strings.TrimPrefix(name, "/"), dir))
	}
	return r.world.Stat(dir+"/"+name).What == facts.Present
}

// stateAbsent states that a header is not in a folder, by the first part of its
// name that is missing: one absent "bits" covers all headers below it.
// It returns that part and its folder.
func (r *replay) stateAbsent(dir, name string) (folder, missing string) {
	if dir == plan.Scratch || plan.InScratch(dir) {
		return "", ""
	}
	for part := range strings.SplitSeq(name, "/") {
		var info facts.Info
		if r.mayHold(dir, part) {
			info = r.world.Stat(dir + "/" + part)
		}
		switch {
		case part == "":
			continue
		case info.What == facts.None && !info.Link && dir != "":
			r.absent[dir] = append(r.absent[dir], part)
			return dir, part
		case info.What != facts.Folder:
			r.state(facts.Entry, dir+"/"+part)
			return cmp.Or(dir, "/"), part
		}
		dir += "/" + part
	}
	r.state(facts.Entry, dir) // a folder that has the header's name
	return "", ""
}

// manyQuestions is how often a folder is asked for a name before it is listed.
// A long search path then costs a listing for each folder, and not a system
// call for each header in each folder.
const manyQuestions = 16

type listing struct {
	questions int
	names     facts.Names
}

// mayHold reports false only if a folder surely has no entry of this name.
func (t *Tracker) mayHold(dir, name string) bool {
	l := t.folders[dir]
	if l.names != nil {
		return l.names.MayHave(name)
	}
	if l.questions++; l.questions == manyQuestions {
		l.names = facts.NamesIn(dir)
	}
	t.folders[dir] = l
	return true
}

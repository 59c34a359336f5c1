package headers

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/plan"
)

// A request is an include together with where it stands.
type request struct {
	include
	from    string // the includer's folder
	first   bool   // it may be the unit's first, which can be precompiled
	forced  bool
	probing bool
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
			if r.Precompiled && q.first {
				r.refusePrecompiled(dir, q.name)
			}
			if !r.has(dir, q.name) {
				passed = append(passed, dir)
				continue
			}
			path := dir + "/" + q.name
			info := r.world.Stat(path)
			if q.forced && r.read[info.ID] == "" {
				r.err = fmt.Errorf("%s was not reported as read", path)
			}
			// With #pragma once, gcc skips a file that equals one it has read.
			if r.read[info.ID] != "" || r.sizes[info.Size] {
				r.found(path)
				for _, dir := range passed {
					r.stateAbsent(dir, q.name)
				}
				passed = passed[:0]
			}
			if !q.next {
				return
			}
		}
	}
}

// probe replays __has_include. Its _next form may start anywhere, so every place counts.
func (r *replay) probe(q request) {
	q.probing, q.next = true, true
	for _, dirs := range r.places(q) {
		for _, dir := range dirs {
			if path := dir + "/" + q.name; r.has(dir, q.name) {
				r.state(facts.Entry, path)
				if r.read[r.world.Stat(path).ID] != "" {
					r.found(path) // some compilers report a probed file as read
				}
			} else if folder, name := r.stateAbsent(dir, q.name); name != "" && r.mayHaveHeld(folder, name) {
				r.err = fmt.Errorf("%s may have gone during the compile", path)
			}
		}
	}
}

func (r *replay) refusePrecompiled(dir, name string) {
	for _, name := range []string{name + ".gch", name + ".pch"} {
		if r.world.Stat(dir+"/"+name).What != facts.None {
			r.err = fmt.Errorf("%s/%s is a precompiled header", dir, name)
		}
		r.stateAbsent(dir, name)
	}
}

// found states the content of a header by the path that leads to it.
func (r *replay) found(path string) {
	if strings.HasPrefix(path, "//") {
		path = path[1:]
	}
	info := r.world.Stat(path)
	r.explained[info.ID] = true
	r.state(facts.File, strings.TrimPrefix(path, "./"))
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
	return r.mayHold(dir, first) && r.world.Stat(dir+"/"+name).What == facts.Present
}

// stateAbsent states that a header is not in a folder, by the first part of its
// name that is missing: one absent "bits" covers all headers below it.
// It returns that part and its folder, if a part is missing.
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
			return "", ""
		}
		dir += "/" + part
	}
	r.state(facts.Entry, dir) // a folder that has the header's name
	return "", ""
}

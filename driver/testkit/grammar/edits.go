// Package grammar generates small C, C++ and CUDA projects, and edits of them, for comparing warpcc with the bare compiler.
//
// A project is a few constructs and options, each a template with choices in it. Text, layout, options, variables and
// file times are all such choices, and an edit takes another alternative at one of them.
//
// The edits change a project's text, options, variables and mtimes, and move it between checkouts and users. The test
// also fails if too few edits hit or take a shortcut. To cover something new, add a row to constructs.go or options.go.
//
// Each project is a subtest. This runs one again, and keeps each state up to the difference:
//
//	go test ./cmd/warpcc -run 'TheBareResult$/^gcc$/^17$' -artifacts -outputdir /tmp -v
package grammar

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Kind says what an edit changes.
type Kind string

// The kinds of edit.
const (
	Start    Kind = "new project"
	Nothing  Kind = "nothing"
	Back     Kind = "earlier state"
	Code     Kind = "code"
	Shape    Kind = "shape"
	Macro    Kind = "macro"
	Presence Kind = "header comes or goes"
	Blanks   Kind = "blanks"
	Comment  Kind = "comment"
	Lines    Kind = "lines"
	Filler   Kind = "line without code"
	Spot     Kind = "layout that may matter"
	Option   Kind = "option"
	Define   Kind = "-D or -U"
	Variable Kind = "variable"
	Time     Kind = "mtime"
	Inode    Kind = "inode"
	Move     Kind = "checkout or user"
)

// kinds favours edits that leave the preprocessed text alone, since the shortcuts apply to those.
var kinds = map[Kind]struct {
	weight int // among edits
	plain  int // the percentage of choices that are held to their first alternative in a new project
}{
	Nothing: {weight: 4}, Back: {weight: 8},
	Code: {weight: 10}, Shape: {weight: 2}, Macro: {weight: 10}, Presence: {weight: 4},
	Blanks: {4, 98}, Comment: {6, 97}, Lines: {4, 98}, Filler: {8, 60}, Spot: {20, 70},
	Option: {6, 60}, Define: {8, 20}, Variable: {6, 30}, Time: {6, 90}, Inode: {4, 100}, Move: {14, 0},
}

// An Edit tells how a state came about.
type Edit struct {
	Kind   Kind
	Detail string
}

func (e Edit) String() string { return strings.TrimSpace(fmt.Sprintf("edit: %s %s", e.Kind, e.Detail)) }

// A Compiler is what the grammar must know about one.
type Compiler struct {
	Traits  []string // "host" or "gpu", and "gcc", "clang" or "nvcc"
	Lean    []string // starts a command
	Full    []string // starts one that reads the toolkit's headers
	Archs   [2]string
	Prelude string // declares what a kernel needs
}

// A Project is a series of states.
type Project struct {
	compiler Compiler
	focus    string
	random   *rand.Rand
	seed     uint64
	history  []*State // of those that edits start from
	current  *State
}

// New returns a project that has no state yet. If focus names a construct that the compiler takes, it has only that one.
func New(c Compiler, focus string, random *rand.Rand) *Project {
	return &Project{compiler: c, focus: focus, random: random, seed: random.Uint64()}
}

// Next returns the next state. If the last did not compile, the edit mostly starts from the one before,
// since a failure is not cached and so tells little about the next.
func (p *Project) Next(lastCompiled bool) (*State, Edit) {
	if p.current != nil && (lastCompiled || len(p.history) > 0 && p.random.IntN(8) == 0) {
		p.history = append(p.history, p.current)
	}
	var edit Edit
	p.current, edit = p.edit()
	return p.current, edit
}

func (p *Project) edit() (*State, Edit) {
	if len(p.history) == 0 {
		p.seed++
		return p.derive(map[string]int{}), Edit{Kind: Start}
	}
	last := p.history[len(p.history)-1]
	for {
		kind := p.pickKind()
		switch kind {
		case Nothing:
			return last, Edit{Kind: kind}
		case Back:
			return p.history[len(p.history)-1-p.random.IntN(min(len(p.history), 10))], Edit{Kind: kind}
		}
		open := slices.DeleteFunc(slices.Clone(last.choices), func(c choice) bool { return c.kind != kind || len(c.alternatives) < 2 })
		if len(open) == 0 {
			continue
		}
		c, edited := open[p.random.IntN(len(open))], maps.Clone(last.edited)
		other := (c.taken + 1 + p.random.IntN(len(c.alternatives)-1)) % len(c.alternatives)
		if from, to := c.alternatives[c.taken], c.alternatives[other]; from != to {
			edited[c.path] = other
			return p.derive(edited), Edit{kind, fmt.Sprintf("at %s, from %q to %q", c.path, from, to)}
		}
	}
}

func (p *Project) pickKind() Kind {
	var lots []Kind
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		lots = append(lots, slices.Repeat([]Kind{kind}, kinds[kind].weight)...)
	}
	return lots[p.random.IntN(len(lots))]
}

package compiler

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

// Answers states what a plan depends on that no file or variable shows: which GPUs are at hand, and what a
// wrapper in the host compiler's place comes to. If there is any such thing, it belongs in the call's key.
func (t Task) Answers(p Planned, world *facts.Observer) (set facts.Set) {
	for name, answer := range p.Wrappers {
		set = append(set, world.Words("the command behind "+name, answer))
	}
	words, archs := []string{p.Notices}, []string{}
	for _, s := range p.Steps {
		words = slices.Concat(words, s.Args, s.Programs, s.Files, slices.Concat(s.Expansion...))
		if s.Arch != "" && !slices.Contains(archs, s.Arch) {
			archs = append(archs, s.Arch)
		}
	}
	// gcc hands on an option file in one of a random name. The request has the user's, but not one that a wrapper adds.
	if !slices.ContainsFunc(set, func(f facts.Fact) bool { return strings.Contains(f.Value, facts.Separator+"@") }) {
		random := "@" + filepath.Clean(t.Cmd.Env.TempDir()) + "/cc"
		words = slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, random) })
	}
	if t.Compiler.Native != nil && t.Compiler.Native(t.Cmd) {
		set = append(set, world.Words("the native architectures", archs...))
	}
	if len(set) == 0 {
		return nil
	}
	dryRun := world.Words("the dry run", words...)
	dryRun.Value = cache.Sum([]byte(dryRun.Value)).String() // they are too many to show
	return append(set, dryRun).Normal()
}

// Facts states the rest of what a plan depends on, or says why that cannot be listed.
func (t Task) Facts(p Planned, world *facts.Observer) (facts.Set, error) {
	basis := plan.Basis{Files: p.program.Parts}
	basis.Add(p.program.Basis)
	basis.Add(p.Basis)
	set := world.ObserveAll(basis)
	if p.Notices != "" && t.Cmd.Style == flags.Clang { // which colours them
		set = append(set, world.Observe(facts.Call, facts.Display))
	}
	if p.native {
		set = append(set, world.Observe(facts.Call, facts.Processor))
	}
	var err error
	switch {
	case p.program.Opaque:
		err = fmt.Errorf("the wrapper %s may read anything", p.program.Path)
	case basis.Doubt != "":
		err = errors.New(basis.Doubt)
	}
	return set, err
}

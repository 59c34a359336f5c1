// Package verify makes a call's result a second time, without the cache, and compares the two.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

// A Check is that of one result, whose files are in their places.
type Check struct {
	compiler.Task
	Planned compiler.Planned
	Ours    memo.Entry
	// InSteps makes the same files by the plan's own steps, with nothing reused.
	InSteps func() (process.Result, error)
}

// Run returns the difference, if there is one. The outputs are then removed, so that no build takes them for finished.
func (c Check) Run(ctx context.Context) (difference, fault error) {
	if repeats := c.Compiler.Repeats; repeats != nil && !repeats(c.Cmd, c.Planned.Plan) {
		return nil, nil
	}
	var outputs []output
	for i, target := range c.Targets {
		info, err := os.Stat(target)
		if err != nil && c.Cmd.Plain { // a side file need not be written
			continue
		}
		kept := fmt.Sprintf("%s/verify-%d", scratch.Private, i)
		if err := cmp.Or(err, scratch.Copy(kept, target)); err != nil {
			return nil, err
		}
		outputs = append(outputs, output{target, kept, info.Mode().Perm()})
	}
	if difference = c.againstReference(ctx, outputs); difference != nil && !errors.Is(difference, compare.ErrOpaque) {
		remove(outputs)
		return fmt.Errorf("verify: the result differs from that of %s: %w", c.Cmd.Path, difference), nil
	}
	for _, o := range outputs {
		fault = cmp.Or(fault, cache.WriteFile(o.path, o.mode, func(w io.Writer) error { return scratch.CopyTo(w, o.kept) }))
	}
	return nil, fault
}

// An output is a file of the result, and the copy that is kept while it is made again.
type output struct {
	path, kept string
	mode       os.FileMode
}

func (c Check) againstReference(ctx context.Context, outputs []output) error {
	bare, isBare := process.Command{Path: c.Cmd.Path, Args: c.Cmd.Args, Env: c.Cmd.Env, Terminal: true}, true
	if c.Compiler.Reference != nil {
		bare.Args, isBare = c.Compiler.Reference(c.Cmd, c.Planned.Plan)
	}
	// No command line gives the bare compiler the module ids of base directories or a device link, so its own steps must then stand for it.
	if isBare && !c.Move.Moves() && c.Cmd.Own == command.None {
		difference := c.against(ctx, outputs, func() (process.Result, error) { return process.Run(ctx, bare) })
		// Its random names are in its LTO IR, and their lengths can move code and data. It also sees an installer's own.
		hasOtherNames := errors.Is(difference, compare.ErrOpaque) || c.Ours.Facts.Has(facts.Call, facts.Site) || c.Move.InUse() ||
			slices.ContainsFunc(c.Planned.Steps, hashesTemporaryName)
		if difference == nil || ctx.Err() != nil || !hasOtherNames {
			return difference
		}
	}
	return c.against(ctx, outputs, c.InSteps)
}

// hashesTemporaryName reports whether clang instruments an intermediate file, and so knows its static functions by a hash of that file's name.
func hashesTemporaryName(s *plan.Step) bool {
	return plan.InScratch(s.Source) && slices.ContainsFunc(slices.Concat(s.Expansion...), func(word string) bool { return strings.HasPrefix(word, "-fprofile-instrument=") })
}

// against compares our outputs and diagnostics with those of another compile.
func (c Check) against(ctx context.Context, outputs []output, compile func() (process.Result, error)) error {
	remove(outputs) // an archiver would add to them
	reference, err := compile()
	if err != nil {
		return fmt.Errorf("the compiler failed where warpcc did not: %w\n%s", err, reference.Stderr)
	}
	var undecided error
	for _, o := range outputs {
		err := compare.Files(o.kept, o.path)
		if errors.Is(err, compare.ErrOpaque) {
			err = compareCode(ctx, c.Cmd.Env, c.Planned.Plan, o.kept, o.path)
		}
		if errors.Is(err, compare.ErrOpaque) {
			undecided = err
		} else if err != nil {
			return fmt.Errorf("%s: %w", o.path, err)
		}
	}
	shown := func(text []byte) []byte { return []byte(c.Move.Actual(string(text))) }
	return cmp.Or(compare.Diagnostics(shown(c.Ours.Stderr), shown(reference.Stderr)), compare.Diagnostics(shown(c.Ours.Stdout), shown(reference.Stdout)), undecided)
}

func remove(outputs []output) {
	for _, o := range outputs {
		_ = os.Remove(o.path)
	}
}

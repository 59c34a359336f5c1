package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/driver/verify"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

// verifyResult compiles again without the cache, and fails the call on any difference.
// The outputs are then removed, so that no build takes them for finished.
func verifyResult(ctx context.Context, t task, m means, dir *scratch.Dir, ours memo.Entry) error {
	all := t
	t.targets = slices.DeleteFunc(slices.Clone(t.targets), func(path string) bool { // a side file need not be written
		_, err := os.Stat(path)
		return err != nil && t.cmd.Plain
	})
	kept := make([]string, len(t.targets))
	modes := make([]os.FileMode, len(t.targets))
	for i, target := range t.targets {
		kept[i] = fmt.Sprintf("%s/verify-%d", scratch.Private, i)
		info, err := os.Stat(target)
		if err == nil {
			modes[i] = info.Mode().Perm()
			err = copyTo(kept[i], 0o600, target)
		}
		if err != nil {
			return err
		}
	}
	dir.Empty()
	p, err := planOf(ctx, all, m.observer(t))
	if err != nil || t.front.Repeats != nil && !t.front.Repeats(t.cmd, p.Plan) {
		return err
	}
	inSteps := func() (process.Result, error) {
		out, err := runPlan(ctx, t, m.uncached(), p, steps.Config{World: m.observer(t)}, compiler.Shortcuts{})
		if err == nil {
			err = all.publishFiles(p.products)
		}
		return process.Result{Stdout: out.Stdout, Stderr: out.Stderr}, err
	}
	judge := func(i int) error {
		difference := compare.Files(kept[i], t.targets[i])
		if errors.Is(difference, compare.ErrOpaque) { // host LTO IR is judged by the code that it gives
			return verify.Compare(ctx, p.Plan, kept[i], t.targets[i])
		}
		return difference
	}
	args, isBare := reference(t, p.Plan)
	again := inSteps
	if isBare {
		again = func() (process.Result, error) {
			return process.Run(ctx, process.Command{Path: t.cmd.Path, Args: args, Terminal: true})
		}
	}
	difference := differs(t, ours, again, judge)
	// The bare compiler's random names are in its LTO IR, and their lengths can move code and data. It also sees an installer's own.
	hasOtherNames := errors.Is(difference, compare.ErrOpaque) || ours.Facts.Has(facts.Call, facts.Outputs) || t.roots.InUse()
	if difference != nil && isBare && ctx.Err() == nil && hasOtherNames {
		difference = differs(t, ours, inSteps, judge)
	}
	if difference != nil && !errors.Is(difference, compare.ErrOpaque) {
		for _, target := range t.targets {
			_ = os.Remove(target)
		}
		return RefusalError{fmt.Errorf("verify: the result differs from that of %s: %w", t.cmd.Path, difference)}
	}
	for i, target := range t.targets {
		if err := copyTo(target, modes[i], kept[i]); err != nil {
			return err
		}
	}
	return nil
}

// differs compares our outputs and diagnostics with those of another compile.
func differs(t task, ours memo.Entry, compile func() (process.Result, error), judge func(target int) error) error {
	for _, target := range t.targets {
		_ = os.Remove(target) // an archiver would add to it
	}
	reference, err := compile()
	if err != nil {
		return fmt.Errorf("the compiler failed where warpcc did not: %w\n%s", err, reference.Stderr)
	}
	var undecided error
	for i, target := range t.targets {
		if err := judge(i); errors.Is(err, compare.ErrOpaque) {
			undecided = err
		} else if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
	}
	shown := func(text []byte) []byte { return []byte(t.roots.Actual(string(text))) }
	return cmp.Or(compare.Diagnostics(shown(ours.Stderr), shown(reference.Stderr)), compare.Diagnostics(shown(ours.Stdout), shown(reference.Stdout)), undecided)
}

// reference returns the arguments with which the bare compiler gives the task's result.
// No command line gives it base directories or a device link, so its own steps must then stand for it.
func reference(t task, p *plan.Plan) (args []string, ok bool) {
	args, ok = t.cmd.Args, true
	if t.front.Reference != nil {
		args, ok = t.front.Reference(t.cmd, p)
	}
	return args, ok && !t.roots.Moves() && t.cmd.Own == command.None
}

func copyTo(path string, perm os.FileMode, from string) error {
	return cache.WriteFile(path, perm, func(w io.Writer) error { return copyFile(w, from) })
}

package driver

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/compare"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/memo"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/internal/scratch"
	"github.com/warpcc/warpcc/driver/internal/steps"
)

// verify compiles again without the cache, and fails the call on any difference.
// The outputs are then removed, so that no build takes them for finished.
func (w *workshop) verify() error {
	ours := make([]string, len(w.targets))
	modes := make([]os.FileMode, len(w.targets))
	for i, target := range w.targets {
		ours[i] = fmt.Sprintf("%s/verify-%d", scratch.Private, i)
		info, err := os.Stat(target)
		if err == nil {
			modes[i] = info.Mode().Perm()
			err = copyTo(ours[i], 0o600, target)
		}
		if err != nil {
			return err
		}
	}
	difference := w.differs(ours, w.compileAgain)
	if difference != nil && w.ctx.Err() == nil && w.result.Facts.Has(facts.Call, facts.Outputs) {
		// The bare compiler's random module id has another length, which can move code and data.
		difference = w.differs(ours, w.runPlainSteps)
	}
	if difference != nil {
		for _, target := range w.targets {
			_ = os.Remove(target)
		}
		return refusal{fmt.Errorf("verify: the result differs from that of %s: %w", w.cmd.path, difference)}
	}
	for i, target := range w.targets {
		if err := copyTo(target, modes[i], ours[i]); err != nil {
			return err
		}
	}
	return nil
}

// differs compares our outputs and diagnostics with those of another compile.
func (w *workshop) differs(ours []string, compile func() (process.Result, error)) error {
	for _, target := range w.targets {
		_ = os.Remove(target) // an archiver would add to it
	}
	reference, err := compile()
	if err != nil {
		return fmt.Errorf("the compiler failed where warpcc did not: %w\n%s", err, reference.Stderr)
	}
	for i, target := range w.targets {
		if err := compare.Files(ours[i], target); err != nil && !errors.Is(err, compare.ErrOpaque) {
			return fmt.Errorf("%s: %w", target, err)
		}
	}
	return errors.Join(compare.Diagnostics(w.result.Stderr, reference.Stderr), compare.Diagnostics(w.result.Stdout, reference.Stdout))
}

// compileAgain writes the call's targets as the bare compiler does.
func (w *workshop) compileAgain() (process.Result, error) {
	args := w.cmd.args
	ownCUID := w.choosesCUID()
	// No command line gives the compiler these changes, so its own steps stand for it:
	// base folders, a device link, a cuid for each of several sources.
	if w.roots.InUse() || w.cmd.own != none || ownCUID && len(w.sources()) > 1 {
		return w.runPlainSteps()
	}
	if ownCUID {
		args = append(slices.Clone(args), "-cuid="+w.cuid(0))
	}
	return process.Run(w.ctx, process.Command{Path: w.cmd.path, Args: args, Env: []string{"TMPDIR=" + scratch.Private}, Terminal: true})
}

// runPlainSteps carries out the plan with no cache and no shortcut.
func (w *workshop) runPlainSteps() (process.Result, error) {
	w.startOver()
	p, err := w.plan()
	if err != nil {
		return process.Result{}, err
	}
	config := w.config(request{})
	config.Memo = &memo.Memo{Local: w.memo.Local, Blind: true, Mute: true}
	config.Shortcuts, config.Fingerprint, config.Executor = false, false, nil
	out, err := steps.Run(w.ctx, p, config)
	if err != nil {
		return process.Result{}, err
	}
	_, err = w.publishProducts(p)
	return process.Result{Stdout: out.Stdout, Stderr: out.Stderr}, err
}

func copyTo(path string, perm os.FileMode, from string) error {
	return cache.WriteFile(path, perm, func(w io.Writer) error { return copyFile(w, from) })
}

// Package remote runs hermetic steps on the executor. The tool goes along as an input, so a worker needs no toolkit.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
)

// remoteScratch stands for the scratch folder in the root of a remote action.
const remoteScratch = "warpcc-scratch"

// shortStep is the cost below which a step is not worth sending.
const shortStep = 200 * time.Millisecond

// A Runner hands work to warpcc-remote.
type Runner struct {
	Client *wire.Client
	Count  func(counter string)
}

// Place implements [runner.Runner].
func (Runner) Place(w runner.Work) runner.Place {
	if w.Hermetic == nil || len(w.Inputs) == 0 || w.Past < shortStep && (w.Past > 0 || !w.Hermetic.Slow) {
		return runner.Nowhere
	}
	return runner.Elsewhere
}

// Run declines after a fault and after a failure of the tool. It also leaves diagnostics to a run here, if they would get a terminal's colours.
func (r Runner) Run(ctx context.Context, w runner.Work) (result runner.Result, _ error) {
	action, err := actionOf(w)
	if err != nil {
		return result, runner.ErrDeclined
	}
	outcome, err := r.Client.Execute(ctx, action)
	if err != nil && ctx.Err() == nil {
		r.Count("remote/errors")
	}
	if err != nil || outcome.Status != 0 || len(outcome.Stderr) > 0 && process.OnTerminal() {
		return result, runner.ErrDeclined
	}
	r.Count("remote/executed")
	for _, path := range w.Hermetic.Texts {
		text, err := os.ReadFile(path)
		if cmp.Or(err, os.WriteFile(path, localize(text), 0o600)) != nil {
			return result, runner.ErrDeclined
		}
	}
	result.Stdout, result.Stderr = localize(outcome.Stdout), localize(outcome.Stderr)
	return result, nil
}

// localize spells the scratch folder, in text from the executor, as it is spelled here.
func localize(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte(remoteScratch+"/"), []byte(plan.Scratch+"/"))
}

// actionOf names files by their true paths, since warpcc-remote has neither this process's descriptors nor its working directory.
func actionOf(w runner.Work) (wire.Action, error) {
	folder, errFolder := os.Readlink(plan.Scratch)
	program, err := filepath.EvalSymlinks(w.Path)
	if err = cmp.Or(errFolder, err); err != nil {
		return wire.Action{}, err
	}
	there := strings.NewReplacer(scratch.Private+"/", remoteScratch+"/aside-", plan.Scratch, remoteScratch).Replace
	here := strings.NewReplacer(plan.Scratch, folder).Replace
	tool := "toolkit/bin/" + w.Hermetic.Name
	action := wire.Action{Args: []string{tool}, Env: w.Hermetic.Vars, Inputs: []wire.Input{{Name: tool, Path: w.Env.Abs(program), Executable: true}}}
	for _, arg := range w.Args {
		action.Args = append(action.Args, there(arg))
	}
	for _, name := range slices.Sorted(maps.Keys(w.Hermetic.Files)) {
		action.Inputs = append(action.Inputs, wire.Input{Name: name, Path: w.Env.Abs(w.Hermetic.Files[name])})
	}
	for _, input := range w.Inputs {
		action.Inputs = append(action.Inputs, wire.Input{Name: there(input), Path: here(input)})
	}
	for _, output := range w.Outputs {
		if slices.Contains(w.Args, output) {
			action.Outputs = append(action.Outputs, wire.Output{Name: there(output), Path: here(output)})
		}
	}
	return action, nil
}

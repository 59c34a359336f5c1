package action

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/steps"
)

// remoteScratch stands for the scratch folder in the root of a remote action.
const remoteScratch = "warpcc-scratch"

// shortStep is the cost below which a step is not worth the trip.
const shortStep = 200 * time.Millisecond

// A Trip is what a program needs on the executor besides itself and its inputs.
type Trip struct {
	Long   bool // it is likely to be worth the trip, where no cost is recorded
	Env    []string
	Inputs []wire.Input
}

// Remotely runs s, the step or a variant of it, on the executor, with its program as an
// input so that a worker needs no toolkit. It takes no job slot. It reports false after a
// fault and after a failure of the tool, and the caller then runs s here.
func (t *Tool) Remotely(ctx context.Context, j *steps.Job, s *plan.Step, trip Trip) (steps.Result, bool) {
	past := j.Past()
	if t.Site.Executor == nil || len(s.Inputs) == 0 || len(t.NamedFiles()) > 0 || t.program.Opaque || len(t.program.Parts) > 1 ||
		past.CPU < shortStep && (past.CPU > 0 || !trip.Long) {
		return steps.Result{}, false
	}
	action, err := t.remoteAction(s, trip)
	if err != nil {
		return steps.Result{}, false
	}
	var status int
	r, err := j.Unlimited(ctx, func() (process.Result, error) {
		outcome, err := t.Site.Executor.Execute(ctx, action)
		status = outcome.Status
		return process.Result{Stdout: Localize(outcome.Stdout), Stderr: Localize(outcome.Stderr), Memory: past.Memory}, err
	})
	if err != nil && ctx.Err() == nil {
		t.Site.Memo.Count("remote/errors")
	}
	// Diagnostics are left to a run here, where they get this terminal's colours.
	if err != nil || status != 0 || len(r.Stderr) > 0 && !strings.HasPrefix(process.Display(), "no terminal") {
		return steps.Result{}, false
	}
	r.CPU, r.Outcome = r.Took, journal.Executed
	t.Site.Memo.Count("remote/executed")
	return r, true
}

// Localize spells the scratch folder, in text from the executor, as it is spelled here.
func Localize(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte(remoteScratch+"/"), []byte(plan.Scratch+"/"))
}

func (t *Tool) remoteAction(s *plan.Step, trip Trip) (wire.Action, error) {
	folder, err := os.Readlink(plan.Scratch) // the companion does not have the descriptor
	if err != nil {
		return wire.Action{}, err
	}
	program, err := Physical(t.program.Path)
	if err != nil {
		return wire.Action{}, err
	}
	there := strings.NewReplacer(scratch.Private+"/", remoteScratch+"/aside-", plan.Scratch, remoteScratch).Replace
	here := strings.NewReplacer(plan.Scratch, folder).Replace
	tool := "toolkit/bin/" + string(s.Kind)
	action := wire.Action{Args: []string{tool}, Env: trip.Env, Inputs: append([]wire.Input{{Name: tool, Path: program, Executable: true}}, trip.Inputs...)}
	for _, arg := range s.Args {
		action.Args = append(action.Args, there(arg))
	}
	for _, variable := range t.Site.Variables {
		action.Env = append(action.Env, variable.Name+t.Site.Roots.Actual(variable.Value))
	}
	for _, input := range s.Inputs {
		action.Inputs = append(action.Inputs, wire.Input{Name: there(input), Path: here(input)})
	}
	for _, output := range s.Outputs {
		if s.Has(output) {
			action.Outputs = append(action.Outputs, wire.Output{Name: there(output), Path: here(output)})
		}
	}
	return action, nil
}

// Physical returns the path by which another process finds a file.
func Physical(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

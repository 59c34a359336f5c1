package steps

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/internal/journal"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/plan"
)

const (
	// remoteScratch stands for the scratch folder in an action's root.
	remoteScratch = "warpcc-scratch"
	// A step stays local if it took less than shortStep, or, where that is not
	// known, if it is ptxas on less PTX than smallPTX.
	shortStep = 200 * time.Millisecond
	smallPTX  = 32 << 10
)

// worthTheTrip reports whether s can run on the executor, and is long enough to.
func (j *job) worthTheTrip(s *plan.Step) bool {
	if j.Executor == nil || s.Kind != plan.Cicc && s.Kind != plan.Ptxas || len(s.Inputs) == 0 {
		return false
	}
	// These put the working directory, or what they find of the sources, in their output.
	if s.Has(generateID, "-lto", "-olto") || hasLineTables(s) || len(j.namedFiles()) > 0 {
		return false
	}
	tool, err := j.tool(j.Tool)
	if err != nil || tool.Opaque || len(tool.Parts) > 1 {
		return false
	}
	if s.Kind == plan.Ptxas {
		if files, err := lineFiles(s.Inputs[0]); err != nil || len(files) > 0 {
			return false
		}
	}
	if known, ok := j.costs[j.label()]; ok {
		return known.CPU >= shortStep
	}
	return s.Kind == plan.Cicc || j.World.Stat(s.Inputs[0]).Size >= smallPTX
}

// executeRemotely reports whether the executor made the outputs of s. It takes no
// job slot. After a fault, and after a failure of the tool, s runs here.
func (j *job) executeRemotely(ctx context.Context, s *plan.Step) bool {
	if !j.worthTheTrip(s) {
		return false
	}
	j.decide()
	start := time.Now()
	action, err := j.action(s)
	if err != nil {
		return false
	}
	outcome, err := j.Executor.Execute(ctx, action)
	if err != nil && ctx.Err() == nil {
		j.Memo.Count("remote/errors")
	}
	// Diagnostics are left to a run here, where they get this terminal's colours.
	if err != nil || outcome.Status != 0 || len(outcome.Stderr) > 0 && !strings.HasPrefix(process.Display(), "no terminal") {
		return false
	}
	local := func(text []byte) []byte {
		return bytes.ReplaceAll(text, []byte(remoteScratch+"/"), []byte(plan.Scratch+"/"))
	}
	if stub := s.Value(stubFile); s.Kind == plan.Cicc && slices.Contains(s.Outputs, stub) {
		// A stub names itself in a line marker.
		if text, err := os.ReadFile(stub); err != nil || os.WriteFile(stub, local(text), 0o600) != nil {
			return false
		}
	}
	took := time.Since(start)
	j.adopt(execution{process.Result{Stdout: local(outcome.Stdout), Stderr: local(outcome.Stderr), CPU: took, Memory: j.cost.Memory}, start, took})
	j.report.Outcome = journal.Executed
	j.Memo.Count("remote/executed")
	return true
}

// action describes s with its tool as an input, so that a worker needs no toolkit.
func (j *job) action(s *plan.Step) (wire.Action, error) {
	folder, err := os.Readlink(plan.Scratch) // the companion does not have the descriptor
	if err != nil {
		return wire.Action{}, err
	}
	program, err := filepath.EvalSymlinks(j.program)
	if err != nil {
		return wire.Action{}, err
	}
	there := strings.NewReplacer(plan.Scratch+"/private/", remoteScratch+"/aside-", plan.Scratch, remoteScratch).Replace
	here := strings.NewReplacer(plan.Scratch, folder).Replace
	tool := "toolkit/bin/" + string(s.Kind)
	action := wire.Action{Args: []string{tool}, Inputs: []wire.Input{{Name: tool, Path: absolute(program), Executable: true}}}
	for _, arg := range s.Args {
		action.Args = append(action.Args, there(arg))
	}
	for _, library := range j.Files {
		if physical, err := filepath.EvalSymlinks(library); err == nil {
			action.Env = []string{"NVVMIR_LIBRARY_DIR=toolkit/libdevice"}
			action.Inputs = append(action.Inputs, wire.Input{Name: "toolkit/libdevice/" + filepath.Base(library), Path: absolute(physical)})
		}
	}
	for _, variable := range j.Environment {
		action.Env = append(action.Env, variable.Name+j.Roots.Actual(variable.Value))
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

// absolute is for a path without links, which can be cleaned.
func absolute(path string) string {
	path, _ = filepath.Abs(path) // fails only where the working directory is gone
	return path
}

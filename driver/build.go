package driver

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/relocate"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/driver/verify"
)

// build runs the steps of the plan, publishes their outputs and stores them, unless a shortcut is refuted.
func (c *call) build() (_ outcome, refuted compiler.Shortcuts) {
	p := *c.planned
	config := steps.Config{Memo: c.memo, World: c.request.world, Epoch: c.work.epoch, History: c.request.history}
	config.Slots, config.Spare, config.Away = c.limits().slots, c.limits().spare, c.yieldTurn
	run, err := c.Run(c.work.ctx, p, config, c.runners)
	c.event.Steps, c.event.Causes, c.event.Moved, c.event.Warm = append(c.event.Steps, run.Steps...), run.Causes, run.Moved, c.warms
	c.event.Placed = relocate.RecordsPlace(p.Plan)
	named := slices.IndexFunc(p.Products, func(product plan.Product) bool { return bytes.Contains(run.Stderr, []byte(product.From)) })
	switch {
	case run.Refuted != 0:
		return outcome{}, run.Refuted
	case named >= 0 && c.Cmd.Own == command.None:
		return passThrough(fmt.Errorf("a message names %s by its temporary name", p.Products[named].To)), 0
	case err != nil:
		return c.failed(run, err), 0
	}
	if err := c.publishFiles(c.Targets, p.Files); err != nil {
		return passThrough(err), 0
	}
	if c.event.Outcome = journal.Miss; slices.ContainsFunc(run.Steps, journal.Step.WasReused) {
		c.event.Outcome = journal.Partial
	}
	if run.Refusal != nil {
		c.event.Refusal = run.Refusal.Error()
	}
	o := outcome{end: built, Entry: memo.Entry{Stdout: run.Stdout, Stderr: run.Stderr, Facts: run.Facts, Took: run.CPU}}
	if !c.memo.ReadOnly {
		if err := c.store(&o.Entry, run); err != nil {
			c.event.Detail = err.Error()
		}
	}
	return o, 0
}

// failed ends a call whose steps have not all succeeded. If the compiler would have said the same, it leaves what that would have left.
func (c *call) failed(run compiler.Run, cause error) outcome {
	o := outcome{end: passedThrough, cause: cause, stepsFailed: true, Entry: memo.Entry{Stdout: run.Stdout, Stderr: run.Stderr}}
	rejection := c.Judge(*c.planned, run, cause)
	if rejection == nil {
		return o
	}
	for _, product := range rejection.Left {
		if product.From == "" {
			_ = os.Remove(product.To) // it need not be there
		} else if c.publishFiles([]string{product.To}, []string{product.From}) != nil {
			return o
		}
	}
	o.end, o.status, o.cause = rejected, rejection.Status, fmt.Errorf("the compiler found an error (%w)", cause)
	return o
}

// store completes the facts of the call's result, and saves it unless they are in doubt.
func (c *call) store(entry *memo.Entry, run compiler.Run) error {
	p, request, local := *c.planned, c.request, c.memo.Local
	ofPlan, doubtOfPlan := c.Facts(p, request.world)
	for _, depfile := range c.Cmd.Depfiles() {
		if i := slices.Index(c.Targets, depfile); i >= 0 && p.Files[i] != "" {
			doubtOfPlan = cmp.Or(doubtOfPlan, c.Move.StoreDepfile(p.Files[i], c.Compiler.DepfileEscapes))
		}
	}
	entry.Stderr = c.Move.Messages(p.Plan, entry.Stderr)
	made := slices.DeleteFunc(slices.Clone(p.Files), func(file string) bool { return file == "" })
	entry.Facts = c.Move.Facts(request.world, slices.Concat(entry.Facts, ofPlan), relocate.Result{
		Plan: p.Plan, Printed: slices.Concat(entry.Stdout, entry.Stderr), Files: made, Seen: run.Seen,
	})
	// explain compares these two with those of other calls, and says so if either is missing.
	_, _ = local.PutBytes(request.facts.Encode())
	found, _ := local.PutBytes(entry.Facts.Encode())
	if c.event.Request, c.event.Facts, c.event.Links = request.facts.Digest().String(), found.String(), c.Cmd.Links(); c.event.Links {
		return nil
	}
	if request.changed {
		doubtOfPlan = errors.New("an input changed during the compile")
	}
	if err := errors.Join(run.Doubt, doubtOfPlan, request.world.Unchanged(slices.Concat(request.facts, entry.Facts), c.work.epoch)); err != nil {
		return err
	}
	for _, file := range p.Files {
		digest, err := local.PutFile(file)
		if err != nil {
			return err
		}
		entry.Outputs = append(entry.Outputs, digest)
	}
	_, err := c.memo.Save(request.key(), *entry, request.world)
	return err
}

// verified returns the outcome of a call whose result has been held against the compiler's own.
func (c *call) verified(o outcome) outcome {
	if err := c.open(); err != nil {
		return passThrough(err)
	}
	check, ctx := verify.Check{Task: c.Task, Ours: o.Entry}, c.work.ctx
	check.Take &= compiler.KeptIDs // which is part of the result
	check.InSteps = func() (process.Result, error) {
		run, err := check.Task.Run(ctx, check.Planned, steps.Config{Memo: c.uncached().memo, Slots: c.limits().slots, World: c.observer()}, nil)
		if err == nil {
			err = c.publishFiles(c.Targets, check.Planned.Files)
		}
		return process.Result{Stdout: run.Stdout, Stderr: run.Stderr}, err
	}
	var err error
	if check.Planned, err = c.Plan(ctx, c.observer()); err != nil {
		return passThrough(err)
	} else if check.Planned.IsWrapper {
		return outcome{end: wrapped}
	}
	switch difference, fault := check.Run(ctx); {
	case fault != nil:
		return passThrough(fault)
	case difference != nil:
		return outcome{end: rejected, cause: difference}
	}
	return o
}

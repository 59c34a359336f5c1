package steps

import (
	"cmp"
	"context"

	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// An Added is a step that an action added to the run.
type Added struct {
	job    *Job
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// Add starts a step beside the graph, at this job's priority, or at the lowest once
// this job's outputs are handed on. Its result, diagnostics and error are for the
// caller alone. The job does not end before it, and cancels it on a failure or on reuse.
func (j *Job) Add(ctx context.Context, kind string, run func(context.Context, *Job) (Result, error)) *Added {
	ctx, cancel := context.WithCancel(ctx)
	a := &Added{job: j.schedule.newJob(Func(Node{Kind: kind, Arch: j.node.Arch, Outputs: j.node.Outputs}, run)), cancel: cancel, done: make(chan struct{})}
	a.job.first, a.job.decide = j.first, j.decide // it costs what this job does, and asks for a slot in its stead
	if len(j.node.Outputs) == 0 || !j.schedule.files[j.node.Outputs[0]].isReady() {
		a.job.priority = j.priority
	}
	j.added = append(j.added, a)
	go func() {
		defer close(a.done)
		a.err = process.Recover(func() (err error) {
			a.job.result, err = run(ctx, a.job)
			return err
		})
	}()
	return a
}

// Wait returns the step's result. An action that returns it as its own is reported in the step's place.
func (a *Added) Wait() (Result, error) {
	<-a.done
	return a.job.result, a.err
}

// Cancel stops the step, and returns when it has ended.
func (a *Added) Cancel() {
	a.cancel()
	<-a.done
}

// reports returns the job's entries for the journal: its own, and those of the steps it added.
func (j *Job) reports() []journal.Step {
	var steps []journal.Step
	report := func(of *Job) {
		if r := of.result; of.node.Kind != "" && !r.Start.IsZero() && (of == j || r.Start != j.result.Start) {
			steps = append(steps, journal.Step{
				Kind: of.node.Kind, Arch: of.node.Arch, Outcome: cmp.Or(r.Outcome, journal.Ran),
				Start: r.Start.UnixNano(), Took: r.Took, Saved: r.Saved, Aside: of != j,
				Memory: r.Memory, Waited: r.Waited, Restarts: r.Restarts,
			})
		}
	}
	report(j)
	for _, a := range j.added {
		report(a.job)
	}
	return steps
}

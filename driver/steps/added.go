package steps

import (
	"context"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// An Added is a step that an action added to the run.
type Added struct {
	job    *Job
	cancel context.CancelFunc
	done   chan struct{}
	err    error
	whole  bool // it is a step of the call, and no helper
}

// Add starts a step beside the graph, at this job's priority, or at the lowest once
// this job's outputs are handed on. Its result, diagnostics and error are for the
// caller alone. The job does not end before it, and cancels it on a failure or on reuse.
func (j *Job) Add(ctx context.Context, kind string, run func(context.Context, *Job) (Result, error)) *Added {
	a := &Added{job: j.schedule.newJob(Func(Node{Kind: kind, Arch: j.node.Arch, Outputs: j.node.Outputs}, run))}
	a.job.first, a.job.decide = j.first, j.decide // it costs what this job does, and asks for a slot in its stead
	if len(j.node.Outputs) == 0 || !j.schedule.files[j.node.Outputs[0]].isReady() {
		a.job.priority = j.priority
	}
	return j.start(ctx, a, func(ctx context.Context) (err error) {
		a.job.result, err = run(ctx, a.job)
		return err
	})
}

// Include is Add for a whole action, which is looked up and stored. Its node names no file, so its records name its outputs.
func (j *Job) Include(ctx context.Context, action Action) *Added {
	a := &Added{job: j.schedule.newJob(action), whole: true}
	a.job.priority = j.priority
	return j.start(ctx, a, a.job.do)
}

func (j *Job) start(ctx context.Context, a *Added, run func(context.Context) error) *Added {
	ctx, a.cancel = context.WithCancel(ctx)
	a.done, j.added = make(chan struct{}), append(j.added, a)
	go func() {
		defer close(a.done)
		a.err = process.Recover(func() error { return run(ctx) })
	}()
	return a
}

// Findings returns what an included action, which has ended, depends on.
func (a *Added) Findings() Findings { return a.job.found }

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

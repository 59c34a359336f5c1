package steps

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/slots"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/driver/verify/integrity"
)

// A Job is one action in a run, and that action's way to the scheduler.
type Job struct {
	schedule *schedule
	action   Action
	first    Node // of the action that the graph has here; other jobs may read it
	node     Node // of the action in hand, which may be a plainer one
	priority time.Duration
	// decided is closed, by decide, once the job has asked for a slot or needs none.
	decided chan struct{}
	decide  func()

	result  Result
	found   Findings
	refusal error
	stored  bool
	added   []*Added
	claims  []func()
	refused []cache.Key // by a record's Finish
	// unstored waits for the end of the run, when no file in the folder is half written.
	unstored []Record
}

func (s *schedule) newJob(a Action) *Job {
	decided, node := make(chan struct{}), a.Node()
	return &Job{schedule: s, action: a, first: node, node: node, decided: decided, decide: sync.OnceFunc(func() { close(decided) })}
}

// do takes the action, or else a plainer one, to its end, with all that it added.
func (j *Job) do(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := process.Recover(func() error { return j.perform(ctx) })
	for errors.Is(err, ErrRefused) && j.node.Plainer != nil && ctx.Err() == nil {
		j.refusal, j.action, j.result = err, j.node.Plainer, Result{}
		j.node = j.action.Node()
		err = process.Recover(func() error { return j.perform(ctx) })
	}
	if j.decide(); err != nil {
		cancel()
	}
	for _, a := range j.added {
		<-a.done
	}
	return err
}

func (j *Job) perform(ctx context.Context) (err error) {
	defer func() {
		for _, release := range j.claims {
			release()
		}
	}()
	if err := j.action.Prepare(ctx, j); err != nil {
		return err
	}
	if err := j.Await(ctx, j.node.Inputs...); err != nil {
		return err
	}
	if reused, err := j.lookUp(ctx); reused || err != nil {
		return err
	}
	if j.AwaitEqual(ctx, j.found.work()) {
		if reused, err := j.lookUp(ctx); reused || err != nil {
			return err
		}
	}
	if j.result, err = j.action.Run(ctx, j); err != nil {
		return err
	}
	for _, output := range j.node.Outputs {
		if err := integrity.Check(output); err != nil {
			return err
		}
	}
	j.Release(j.node.Outputs...)
	if j.schedule.config.Memo.ReadOnly {
		return nil
	}
	records := j.found.Records[:min(len(j.found.Records), 1)]
	found := j.action.Discover(ctx, j, j.result)
	if found.Records != nil {
		records = found.Records
	}
	j.found = found
	switch {
	case ctx.Err() != nil:
	case j.schedule.refuseStrayFiles() == nil:
		j.store(records)
	default:
		// A reused action writes no side file, so one that may have written any is not stored.
		j.unstored = records
	}
	return context.Cause(ctx)
}

func (j *Job) lookUp(ctx context.Context) (reused bool, err error) {
	if j.found, err = j.action.Lookup(ctx, j); err != nil {
		return false, err
	}
	for _, record := range j.found.Records {
		start := time.Now()
		if entry, ok := j.Reuse(ctx, record); ok {
			past := j.Past()
			j.found.Discovered = entry.Facts
			j.result = Result{Start: start, Took: time.Since(start), Outcome: journal.Reused, Saved: entry.Took}
			j.result.Result = process.Result{Stdout: entry.Stdout, Stderr: entry.Stderr, CPU: entry.Took, Memory: past.Memory}
			j.Release(j.node.Outputs...)
			return true, nil
		}
	}
	return false, nil
}

// AwaitEqual waits, without a slot, for another job of this machine that is doing the same work, and reports whether
// there was one. If not, others wait for this job until it has stored its result.
func (j *Job) AwaitEqual(ctx context.Context, work cache.Key) (waited bool) {
	c := j.schedule.config
	if work == (cache.Key{}) || c.Memo.NoReuse || c.Memo.ReadOnly {
		return false
	}
	release, waited := c.Slots.Claim(ctx, work, j.decide)
	j.claims = append(j.claims, release)
	return waited
}

// Reuse restores the outputs of a record, if it is known and they are whole.
func (j *Job) Reuse(ctx context.Context, r Record) (memo.Entry, bool) {
	c, paths, key := j.schedule.config, j.outputsOf(r), j.keyOf(r)
	entry, ok := c.Memo.Find(ctx, key, c.World, len(paths), func(e memo.Entry) error {
		for _, a := range j.added {
			a.Cancel() // it may be writing the same files
		}
		for i, path := range paths {
			if err := c.Memo.Local.Restore(e.Outputs[i], path, 0o600); err != nil {
				return err
			}
			if err := integrity.Check(path); err != nil { // a record may have been made beside a full disk
				return err
			}
		}
		return nil
	})
	if !ok || r.Finish == nil || r.Finish(&entry) == nil {
		return entry, ok
	}
	if j.refused = append(j.refused, key); j.keyOf(r) != key {
		return j.Reuse(ctx, r)
	}
	return memo.Entry{}, false
}

func (j *Job) keyOf(r Record) cache.Key {
	if slices.Contains(j.refused, r.Key) {
		return cmp.Or(r.Bound, r.Key)
	}
	return r.Key
}

func (j *Job) outputsOf(r Record) []string {
	if r.Outputs == nil {
		return j.node.Outputs
	}
	return r.Outputs
}

// store saves the result, unless an input changed under it. A cache that cannot be written to is no error.
func (j *Job) store(records []Record) {
	c := j.schedule.config
	if len(records) == 0 || j.found.Doubt != nil {
		return
	}
	if j.found.Doubt = j.Unchanged(slices.Concat(j.found.Declared, j.found.Discovered)); j.found.Doubt != nil {
		return
	}
	for _, r := range records {
		entry := memo.Entry{Stdout: j.result.Stdout, Stderr: j.result.Stderr, Took: j.result.CPU, Facts: j.found.Discovered}
		if r.Narrow {
			entry.Facts = r.Facts
		}
		if r.Start != nil && r.Start(&entry) != nil {
			continue
		}
		for _, output := range j.outputsOf(r) {
			digest, err := c.Memo.Local.PutFile(output)
			if err != nil {
				return
			}
			entry.Outputs = append(entry.Outputs, digest)
		}
		_, _ = c.Memo.Save(j.keyOf(r), entry, c.World)
		j.stored = true
	}
}

// Unchanged returns an error if a file of some facts has changed since the run began.
func (j *Job) Unchanged(s facts.Set) error {
	return j.schedule.config.World.Unchanged(s, j.schedule.config.Epoch)
}

// Await waits until other actions have handed on these files.
func (j *Job) Await(ctx context.Context, paths ...string) error {
	for _, path := range paths {
		if !j.Ready(path) && j.hasInputs() {
			j.decide() // the file's writer may be giving way to this job
		}
		select {
		case <-j.schedule.files[path].ready:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Ready reports whether a file has been handed on.
func (j *Job) Ready(path string) bool { return j.schedule.files[path].isReady() }

// Digest returns that of a file which is ready. It is read once for all actions.
func (j *Job) Digest(path string) (cache.Digest, error) { return j.schedule.files[path].digest() }

// Release hands on some of the action's outputs, which must not change any more.
// The scheduler does so for all when Run returns.
func (j *Job) Release(paths ...string) {
	j.decide()
	for _, path := range paths {
		if f := j.schedule.files[path]; !f.isReady() {
			close(f.ready)
		}
	}
}

// InSlot calls work when the limits on jobs and memory allow, and again if it has had to give way. Its error is a [ToolError].
func (j *Job) InSlot(ctx context.Context, work func(context.Context) (process.Result, error)) (r Result, _ error) {
	j.giveWay()
	kind, _, _ := strings.Cut(j.node.Kind, " ") // less the purpose of a helper
	request := slots.Request{Priority: j.priority, Memory: j.Past().Memory, Kind: cmp.Or(kind, "step"), Once: j.first.Once, Queued: j.decide}
	usage, err := j.schedule.config.Slots.Run(ctx, request, func(ctx context.Context) (_ int64, err error) {
		r, err = j.Unlimited(ctx, work)
		return r.Memory, err
	}, func(peak int64) { j.schedule.learn(j.first.label(), peak) })
	r.Memory, r.Waited, r.Restarts = usage.Peak, usage.Waited, usage.Restarts
	return r, err
}

// Elsewhere is Unlimited for work that another machine does, and that may take long.
func (j *Job) Elsewhere(ctx context.Context, work func(context.Context) (process.Result, error)) (Result, error) {
	if away := j.schedule.config.Away; away != nil {
		away()
	}
	return j.Unlimited(ctx, work)
}

// WhenIdle calls work, which is also being done elsewhere, once this machine can spare a core for it, unless ctx ends first.
func (j *Job) WhenIdle(ctx context.Context, work func()) {
	if release, err := j.schedule.config.Spare.Acquire(ctx, slots.Request{Priority: j.priority}); err == nil {
		defer release()
		work()
	}
}

// Unlimited is InSlot for work that needs no slot of this machine's.
func (j *Job) Unlimited(ctx context.Context, work func(context.Context) (process.Result, error)) (Result, error) {
	j.decide()
	start := time.Now()
	result, err := work(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if err != nil {
		err = &ToolError{Result: result, Own: result.Stderr, Kind: j.node.Kind, Outputs: j.node.Outputs, Cause: err}
	}
	return Result{Result: result, Start: start, Took: time.Since(start)}, err
}

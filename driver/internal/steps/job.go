package steps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/journal"
	"github.com/warpcc/warpcc/driver/internal/memo"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/internal/scratch"
	"github.com/warpcc/warpcc/driver/internal/slots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/linkwrap/embed"
)

// A job is one step of a run.
type job struct {
	*run
	*plan.Step
	priority time.Duration
	// decided is closed, by decide, once the job has asked for a slot or needs none.
	decided chan struct{}
	decide  func()

	program  string    // the path of Tool
	declared facts.Set // the tools and the user's files that are in the key
	base     cache.Key // the key without the intermediate inputs
	doubt    error     // why the step cannot be stored
	// unstored holds the keys of a result that waits for the end of the run to be stored.
	unstored []cache.Key

	entry  memo.Entry
	cost   cost
	report journal.Step

	ahead       *ahead
	fingerprint *fingerprint
}

// cached reports whether a step's outputs are worth storing. Preprocessed text
// is not: it is large, and it is asked for only when something has changed.
func (j *job) cached() bool {
	return !slices.Contains([]plan.Kind{plan.Preprocess, plan.Depfile, plan.Write, plan.Template, plan.Assemble, plan.Link}, j.Kind)
}

func (j *job) do(ctx context.Context) error {
	j.report = journal.Step{Kind: string(j.Kind), Arch: j.Arch, Outcome: journal.Ran}
	j.cost = j.costs[j.label()]
	defer j.decide()
	if err := j.findTool(); err != nil {
		return err
	}
	// Hashing a tool for the first time takes long, and only a key must wait for it.
	identify := sync.OnceValue(j.identify)
	if j.cached() {
		if err := identify(); err != nil {
			return err
		}
	}
	if j.Kind == plan.Cicc {
		defer j.stopAhead()
		if err := j.startAhead(ctx); err != nil {
			return err
		}
	}
	if err := j.await(ctx, j.Inputs...); err != nil {
		return err
	}
	if id := j.pending[j.Value(idFile)]; j.Kind == plan.Cicc && j.cost.Probe == 0 && id != nil && id.isReady() {
		j.cost.Probe = id.cost // until one has run, a probe is taken to cost what cudafe++ did
	}
	keys, err := j.keys()
	if err != nil {
		return err
	}
	if j.reuse(ctx, keys) {
		j.release(j.Outputs...)
		return nil
	}
	if err := j.produce(ctx); err != nil {
		return err
	}
	for _, output := range j.Outputs {
		if _, err := os.Stat(output); err != nil {
			return err
		}
	}
	j.release(j.Outputs...)
	if err := identify(); err != nil {
		return err
	}
	j.discover(ctx)
	// A step that is reused writes no side file, so one that may have written any is not
	// stored. Until all have ended, what is found may be another tool's unfinished output.
	if j.refuseStrayFiles() == nil {
		j.store(ctx, keys)
	} else {
		j.unstored = keys
	}
	return context.Cause(ctx)
}

func (j *job) release(paths ...string) {
	j.decide()
	for _, path := range paths {
		if f := j.pending[path]; !f.isReady() {
			f.cost = j.cost.CPU
			close(f.ready)
		}
	}
}

func (j *job) reuse(ctx context.Context, keys []cache.Key) bool {
	start := time.Now()
	for _, key := range keys {
		entry, ok := j.Memo.Find(ctx, key, j.World, len(j.Outputs), func(e memo.Entry) error {
			j.stopAhead()
			return j.restore(e, j.Outputs)
		})
		if ok {
			j.entry = entry
			j.cost.CPU = entry.Took
			j.report.Outcome, j.report.Saved = journal.Reused, entry.Took
			j.report.Start, j.report.Took = start.UnixNano(), time.Since(start)
			return true
		}
	}
	return false
}

func (j *job) restore(e memo.Entry, paths []string) error {
	for i, path := range paths {
		if err := j.Memo.Local.Restore(e.Outputs[i], path, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// produce makes the step's outputs.
func (j *job) produce(ctx context.Context) error {
	switch j.Kind {
	case plan.Depfile:
		return j.writeDepfile()
	case plan.Write:
		return os.WriteFile(j.Outputs[0], []byte(j.Text), 0o700)
	case plan.Cicc:
		return j.runCicc(ctx)
	case plan.Cudafe:
		return j.runFrontEnd(ctx, j.Step)
	case plan.Template:
		if err := j.runTool(ctx, j.Step); err != nil {
			return shortcut(err)
		}
		return shortcut(embed.Placeholder(j.Outputs[0]))
	case plan.Assemble:
		if err := embed.Check(j.Step); err != nil {
			return shortcut(err)
		}
		if err := j.runTool(ctx, j.Step); err != nil || !j.printed() {
			return err
		}
		return shortcut(errors.New("the assembler has a warning, whose line may be that of an earlier source"))
	}
	return j.runTool(ctx, j.withReadList())
}

func shortcut(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrShortcut, err)
}

// runTool runs s, which is the job's step or a variant of it, as the job's result.
func (j *job) runTool(ctx context.Context, s *plan.Step) error {
	if j.executeRemotely(ctx, s) {
		return nil
	}
	ran, err := j.execute(ctx, s, j.priority)
	j.adopt(ran)
	return err
}

// An execution is one finished run of a tool.
type execution struct {
	process.Result
	start time.Time
	took  time.Duration
}

func (j *job) adopt(e execution) {
	j.entry.Stdout, j.entry.Stderr, j.entry.Took = e.Stdout, e.Stderr, e.CPU
	j.cost.CPU, j.cost.Memory = e.CPU, e.Memory
	j.report.Start, j.report.Took = e.start.UnixNano(), e.took
}

// execute runs s in a job slot.
func (j *job) execute(ctx context.Context, s *plan.Step, priority time.Duration) (execution, error) {
	// A linker may be a compiler cache that wants slots itself.
	if s.Kind != plan.Link {
		j.giveWay()
		release, err := j.Slots.Acquire(ctx, slots.Request{Priority: priority, Memory: j.costs[j.label()].Memory})
		if err != nil {
			return execution{}, err
		}
		defer release()
	}
	start := time.Now()
	result, err := process.Run(ctx, j.command(s.Args, true))
	if err != nil && ctx.Err() == nil {
		err = &ToolError{result, s.Kind, err}
	}
	return execution{result, start, time.Since(start)}, err
}

func (j *job) command(args []string, terminal bool) process.Command {
	return process.Command{
		Path: j.program, Name: j.Tool, Args: args,
		Env: append(slices.Clone(j.plan.Env), "TMPDIR="+scratch.Private), Terminal: terminal,
	}
}

func (j *job) writeDepfile() error {
	rule := j.Rule(j.Source)
	for _, path := range j.Inputs {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		err = rule.Add(f)
		_ = f.Close()
		if err != nil {
			return err
		}
	}
	return os.WriteFile(j.Outputs[0], []byte(j.Roots.Portable(rule.String())), 0o600)
}

// printed reports whether the step has diagnostics.
func (j *job) printed() bool { return len(j.entry.Stdout)+len(j.entry.Stderr) > 0 }

// tieToLocation adds a fact for each base folder whose place the step's result spells out.
func (j *job) tieToLocation() error {
	aliases, err := j.Roots.Leaks(bytes.NewReader(slices.Concat(j.entry.Stdout, j.entry.Stderr)))
	for _, output := range j.Outputs {
		// Preprocessed text matters only through the steps that read it.
		if err == nil && j.Kind != plan.Preprocess {
			var more []string
			more, err = j.Roots.FileLeaks(output)
			aliases = append(aliases, more...)
		}
	}
	for _, alias := range aliases {
		j.state(facts.Root, alias)
	}
	return err
}

func (j *job) state(kind facts.Kind, name string) {
	j.entry.Facts = append(j.entry.Facts, j.World.Observe(kind, name))
}

// store saves the step's result, unless an input changed under it.
func (j *job) store(ctx context.Context, keys []cache.Key) {
	if len(keys) == 0 || j.doubt != nil || j.Memo.Mute || ctx.Err() != nil {
		return
	}
	if j.doubt = j.World.Unchanged(slices.Concat(j.declared, j.entry.Facts), j.Epoch); j.doubt != nil {
		return
	}
	j.entry.Outputs = make([]cache.Digest, len(j.Outputs))
	for i, output := range j.Outputs {
		var err error
		if j.entry.Outputs[i], err = j.Memo.Local.PutFile(output); err != nil {
			return
		}
	}
	// Diagnostics hold line numbers, which only the last key covers.
	key := keys[0]
	if j.printed() {
		key = keys[len(keys)-1]
	}
	if _, err := j.Memo.Save(key, j.entry, j.World); err == nil && j.Kind == plan.Cicc {
		j.noteCicc(ctx)
	}
}

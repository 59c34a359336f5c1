// Package steps runs a graph of actions, and reuses those whose results are known.
// It is the one scheduler and the one step cache, and knows no compiler.
//
// Its rules:
//
//   - Each action is a goroutine. It waits for its inputs, looks itself up, waits for an equal one, and else runs.
//   - An action hands on its outputs once they are whole, and before it is stored.
//   - The graph is in the order in which one process would run it, and behaves as if it
//     did: diagnostics come in that order, and the failure that counts is the earliest.
//   - Nothing is stored that may have read a file while it changed, or written one that the graph does not name.
package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/slots"
	"github.com/warpcc/warpcc/driver/steps/memo"
)

var (
	// ErrRefused says that a shortcut's guard refused it.
	ErrRefused = errors.New(journal.Refused)
	// ErrSideFile says that an action wrote a file which the graph does not name.
	ErrSideFile = journal.Bypass("side-files", "a tool wrote a file of its own")
)

// A ToolError is the error of a program that an action ran, as opposed to a fault of warpcc.
type ToolError struct {
	// Result holds what the program printed. When [Run] returns the failure, what the earlier actions printed is in front.
	process.Result
	Own     []byte // the part of Stderr that is the program's
	Kind    string
	Outputs []string // that the action was to write
	Cause   error
}

func (f *ToolError) Error() string { return f.Cause.Error() }
func (f *ToolError) Unwrap() error { return f.Cause }

// Reason is for [journal.ReasonOf].
func (f *ToolError) Reason() string { return journal.CompileFailed }

// Config is where a graph runs.
type Config struct {
	Memo  *memo.Memo
	World *facts.Observer
	Epoch facts.Epoch
	Slots *slots.Pool
	// Spare limits the steps that run here although they have been sent elsewhere. Away, if it is set, is called as each is sent.
	Spare *slots.Pool
	Away  func()
	// History names the record of what these actions cost the last time.
	History cache.Key
	// Folder, if it is set, must hold no file but those that the graph names.
	Folder string
}

// An Outcome is what a run leaves besides its files.
type Outcome struct {
	Stdout, Stderr []byte
	Steps          []journal.Step
	// CPU is what the actions took, or those that were reused once took.
	CPU time.Duration
	// Facts are what all actions depend on together, unless Doubt says why they are not all.
	Facts facts.Set
	Doubt error
	// Made holds the outputs of the actions that precede a failure.
	Made []string
	// Refusal says why a plainer action ran, if one did.
	Refusal error
}

// A schedule is what the jobs of one run share. Only its files, and what it learns, change once they have started.
type schedule struct {
	config Config
	jobs   []*Job
	files  map[string]*file
	costs  history

	mu     sync.Mutex
	learnt history
}

// Run carries out the actions. After a [ToolError] the outcome tells of those that ran.
func Run(ctx context.Context, actions []Action, c Config) (Outcome, error) {
	s := &schedule{config: c, files: map[string]*file{}, costs: loadHistory(ctx, c)}
	contexts, cancels := make([]context.Context, len(actions)), make([]context.CancelFunc, len(actions))
	for i, a := range actions {
		s.jobs = append(s.jobs, s.newJob(a))
		for _, path := range s.jobs[i].node.Outputs {
			s.files[path] = newFile(path)
		}
		contexts[i], cancels[i] = context.WithCancel(ctx)
		defer cancels[i]()
	}
	s.prioritize()

	errs := make([]error, len(actions))
	var group sync.WaitGroup
	for i, j := range s.jobs {
		group.Go(func() {
			if errs[i] = j.do(contexts[i]); errs[i] == nil || contexts[i].Err() != nil {
				return
			}
			// An earlier action may yet fail, or warn. After a fault of our own, none is worth waiting for.
			doomed := cancels
			if errors.As(errs[i], new(*ToolError)) {
				doomed = cancels[i+1:]
			}
			for _, cancel := range doomed {
				cancel()
			}
		})
	}
	group.Wait()
	if ctx.Err() != nil {
		return Outcome{}, context.Cause(ctx)
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil && !errors.Is(err, context.Canceled) }); i >= 0 {
		return s.failed(i, errs)
	}
	if err := s.refuseStrayFiles(); err != nil {
		return Outcome{}, err
	}
	for _, j := range s.jobs {
		j.store(j.unstored)
	}
	s.saveHistory()
	return outcomeOf(s.jobs), nil
}

// failed returns the end of a run in which job i was the earliest to fail.
func (s *schedule) failed(i int, errs []error) (Outcome, error) {
	failure, ok := errors.AsType[*ToolError](errs[i])
	if !ok {
		return Outcome{}, errs[i]
	}
	if err := errors.Join(errs[:i]...); err != nil {
		return Outcome{}, err // a fault of a later job cut them short
	}
	out := outcomeOf(s.jobs[:i+1])
	failure.Stdout, failure.Stderr = out.Stdout, out.Stderr
	out.Steps = reports(s.jobs)
	for _, j := range s.jobs[:i] {
		out.Made = append(out.Made, j.node.Outputs...)
	}
	return out, errs[i]
}

func outcomeOf(jobs []*Job) Outcome {
	var out Outcome
	for i, j := range jobs {
		superseded := slices.ContainsFunc(jobs[i+1:], func(later *Job) bool {
			return len(j.node.Outputs) > 0 && slices.Contains(later.node.Supersedes, j.node.Outputs[0])
		})
		if !superseded {
			out.Stdout, out.Stderr = append(out.Stdout, j.result.Stdout...), append(out.Stderr, j.result.Stderr...)
		}
		out.Facts = append(append(out.Facts, j.found.Declared...), j.found.Discovered...)
		out.Doubt, out.Refusal = cmp.Or(out.Doubt, j.found.Doubt), cmp.Or(out.Refusal, j.refusal)
		out.CPU += j.result.CPU
	}
	out.Steps = reports(jobs)
	return out
}

// refuseStrayFiles catches options not known to write side files. Programs put those
// beside their output, which here is in the folder, where they would be lost.
func (s *schedule) refuseStrayFiles() error {
	if s.config.Folder == "" {
		return nil
	}
	entries, err := os.ReadDir(s.config.Folder)
	for _, entry := range entries {
		path := s.config.Folder + "/" + entry.Name()
		isByproduct := func(j *Job) bool { return slices.Contains(j.first.Byproducts, path) }
		// A dry run may have made folders for temporary files.
		if s.files[path] == nil && !entry.IsDir() && !slices.ContainsFunc(s.jobs, isByproduct) {
			return fmt.Errorf("%w: %s", ErrSideFile, entry.Name())
		}
	}
	return err
}

// A file is an output that will exist.
type file struct {
	ready  chan struct{}
	digest func() (cache.Digest, error)
}

func newFile(path string) *file {
	return &file{ready: make(chan struct{}), digest: sync.OnceValues(func() (cache.Digest, error) { return cache.SumFile(path) })}
}

func (f *file) isReady() bool {
	select {
	case <-f.ready:
		return true
	default:
		return false
	}
}

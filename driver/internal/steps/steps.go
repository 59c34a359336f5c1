// Package steps carries out a plan. It is the one scheduler and the one step
// cache, for every compiler.
//
// Each step is a goroutine that waits for its inputs, looks itself up by their
// content, and else takes a job slot and runs. It hands on its outputs before it
// stores them. The first failure stops all steps; what to do then is the
// caller's choice.
package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/guard"
	"github.com/warpcc/warpcc/driver/internal/headers"
	"github.com/warpcc/warpcc/driver/internal/journal"
	"github.com/warpcc/warpcc/driver/internal/memo"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/internal/roots"
	"github.com/warpcc/warpcc/driver/internal/scratch"
	"github.com/warpcc/warpcc/driver/internal/slots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/toolchain"
)

var (
	// ErrShortcut says that a shortcut's guard refused it. The plain plan will do.
	ErrShortcut = errors.New("a shortcut does not apply")
	// ErrSideFile says that a tool wrote a file which the plan does not name.
	ErrSideFile = errors.New("a tool wrote a file of its own")
)

// A ToolError is the error of a real tool, as opposed to one of warpcc.
type ToolError struct {
	process.Result // under a Link step's error, with what all steps before it printed
	Kind           plan.Kind
	Cause          error
}

func (e *ToolError) Error() string { return e.Cause.Error() }
func (e *ToolError) Unwrap() error { return e.Cause }

// Config is all that a run needs besides the plan.
type Config struct {
	Memo     *memo.Memo
	World    *facts.Observer
	Epoch    facts.Epoch
	Roots    *roots.Roots
	Slots    *slots.Pool
	Executor *wire.Client // nil without one

	// History names the record of what these steps cost the last time.
	History cache.Key
	// Environment holds the variables that any tool may read.
	Environment facts.Set
	OptionFiles []string
	// Rule returns the empty depfile of a source, for nvcc.
	Rule func(source string) headers.Rule

	Shortcuts   bool // start steps ahead of their inputs
	Fingerprint bool // reuse cicc's back end
}

// An Outcome is what a successful run leaves besides its files.
type Outcome struct {
	Stdout, Stderr []byte
	Steps          []journal.Step
	// Facts are what all steps depend on together, unless Doubt says why they are not all.
	Facts facts.Set
	Doubt error
}

// A run is one plan being carried out.
type run struct {
	Config
	plan    *plan.Plan
	jobs    []*job
	pending map[string]*file
	costs   history
	tracker *headers.Tracker
	tools   shared[*toolchain.Tool]
	paths   shared[toolchain.SearchPath]
}

// Run carries out p in the scratch folder.
func Run(ctx context.Context, p *plan.Plan, c Config) (*Outcome, error) {
	r := &run{Config: c, plan: p, pending: map[string]*file{}, tracker: headers.NewTracker(c.World, c.Epoch, userFolders(p))}
	r.costs = loadHistory(ctx, c)
	jobs := make([]*job, len(p.Steps))
	for i, s := range p.Steps {
		decided := make(chan struct{})
		jobs[i] = &job{run: r, Step: s, decided: decided, decide: sync.OnceFunc(func() { close(decided) })}
		for _, path := range s.Outputs {
			r.pending[path] = newFile(path)
		}
	}
	r.jobs = jobs
	r.prioritize()

	group, groupCtx := errgroup.WithContext(ctx)
	for _, j := range jobs {
		group.Go(func() error { return guard.Call(func() error { return j.do(groupCtx) }) })
	}
	if err := group.Wait(); err != nil {
		if failed := (*ToolError)(nil); errors.As(err, &failed) && failed.Kind == plan.Link {
			failed.Stdout, failed.Stderr = r.diagnostics()
		}
		return nil, err
	}
	if err := r.refuseStrayFiles(); err != nil {
		return nil, err
	}
	for _, j := range jobs {
		j.store(ctx, j.unstored)
	}
	r.saveHistory()

	out := &Outcome{}
	out.Stdout, out.Stderr = r.diagnostics()
	for _, j := range jobs {
		out.Facts = append(append(out.Facts, j.declared...), j.entry.Facts...)
		out.Doubt = cmp.Or(out.Doubt, j.doubt)
		if j.Tool != "" {
			out.Steps = append(out.Steps, j.report)
		}
	}
	return out, nil
}

// diagnostics returns all that the compiler's driver and its steps printed, in the compiler's order.
func (r *run) diagnostics() (stdout, stderr []byte) {
	stderr = []byte(r.plan.Notices)
	for _, j := range r.jobs {
		stdout, stderr = append(stdout, j.entry.Stdout...), append(stderr, j.entry.Stderr...)
	}
	return stdout, stderr
}

// refuseStrayFiles catches options not known to write side files. Tools put those
// beside their output, which here is in the scratch folder, where they would be lost.
func (r *run) refuseStrayFiles() error {
	entries, err := os.ReadDir(plan.Scratch)
	for _, entry := range entries {
		path := plan.Scratch + "/" + entry.Name()
		named := func(s *plan.Step) bool { return s.Kind == plan.Cicc && s.Has(path) }
		// clang makes folders for its temporary files already when it plans.
		if r.pending[path] == nil && !entry.IsDir() && !slices.ContainsFunc(r.plan.Steps, named) {
			return fmt.Errorf("%w: %s", ErrSideFile, entry.Name())
		}
	}
	return err
}

// private returns a path for a file that belongs with another but is no step's output.
func private(path, suffix string) string {
	return scratch.Private + "/" + filepath.Base(path) + suffix
}

// A file is an intermediate file that will exist.
type file struct {
	ready  chan struct{}
	cost   time.Duration // of the step that wrote it; set before it is ready
	digest func() (cache.Digest, error)
}

func newFile(path string) *file {
	f := &file{ready: make(chan struct{})}
	f.digest = sync.OnceValues(func() (cache.Digest, error) { return cache.SumFile(path) })
	return f
}

func (f *file) isReady() bool {
	select {
	case <-f.ready:
		return true
	default:
		return false
	}
}

func (r *run) await(ctx context.Context, paths ...string) error {
	for _, path := range paths {
		select {
		case <-r.pending[path].ready:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// shared holds answers that several steps need, and works out each once.
type shared[T any] struct {
	mu      sync.Mutex
	answers map[string]func() (T, error)
}

func (s *shared[T]) get(question string, answer func() (T, error)) (T, error) {
	s.mu.Lock()
	if s.answers == nil {
		s.answers = map[string]func() (T, error){}
	}
	if s.answers[question] == nil {
		s.answers[question] = sync.OnceValues(answer)
	}
	once := s.answers[question]
	s.mu.Unlock()
	return once()
}

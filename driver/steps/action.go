package steps

import (
	"cmp"
	"context"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/steps/memo"
)

// An Action is one step of a graph. The scheduler calls its methods in the order
// in which they stand here, all on one goroutine. Only Lookup may be called twice.
type Action interface {
	// Node places the action in the graph.
	Node() Node
	// Prepare does what need not wait for the inputs.
	Prepare(ctx context.Context, j *Job) error
	// Lookup is called once the inputs are there. It returns the keys under which the
	// result may be known, the widest first. With none, the action runs and is not stored.
	Lookup(ctx context.Context, j *Job) (Findings, error)
	// Run makes the outputs. It wraps its error in [ErrRefused] to call for the plainer action.
	Run(ctx context.Context, j *Job) (Result, error)
	// Discover says all that the run depended on. The outputs have been handed on by then,
	// so no other action waits for it.
	Discover(ctx context.Context, j *Job, r Result) Findings
}

// A Node is what the scheduler knows of an action beforehand. Edges follow from the names of files.
type Node struct {
	Kind, Arch      string // for people; an action of no kind is not reported
	Inputs, Outputs []string
	Byproducts      []string      // files that it may write, and that no action needs
	Guess           time.Duration // its cost, until one has been recorded
	// Once says that it has effects beyond its outputs, and so never gives way.
	Once bool
	// Plainer makes the same outputs without this action's shortcut. It may have inputs of its own.
	Plainer Action
	// Supersedes names the files whose writers' diagnostics this action prints again.
	Supersedes []string
}

// Findings are what a result depends on.
type Findings struct {
	// Records are where to look, or where to store. If Discover names none, the first of Lookup's is used.
	Records []Record
	// Work is the same for actions that would store the same result, if the first of Records is not.
	Work cache.Key
	// Declared facts are covered by the key. Discovered ones are stored with the result.
	Declared, Discovered facts.Set
	// Doubt says why there may be more. Nothing is then stored.
	Doubt error
}

func (f Findings) work() cache.Key {
	if len(f.Records) == 0 {
		return f.Work
	}
	return cmp.Or(f.Work, f.Records[0].Key)
}

// A Record is a key, and the outputs that it leads to.
type Record struct {
	Key     cache.Key
	Outputs []string // nil is all of the action's
	// Narrow says that the key covers all discovered facts but Facts.
	Narrow bool
	Facts  facts.Set
	// Finish makes the action's own outputs and messages of those, once they are restored. Its error is a miss. Optional.
	Finish func(*memo.Entry) error
	// Bound takes the place of Key once Finish has refused that, so that each of two results keeps its record. Optional.
	Bound cache.Key
	// Start is the reverse of Finish, before the result is stored. After its error, the result is not. Optional.
	Start func(*memo.Entry) error
}

// A Result is what running an action gave besides its outputs.
type Result struct {
	process.Result
	Start time.Time
	Took  time.Duration
	// Outcome and Saved are set where the work was not all done here.
	Outcome journal.Outcome
	Saved   time.Duration
	// Waited is the time that it lacked only memory. Restarts counts the tries that lack has cost.
	Waited   time.Duration
	Restarts int
}

// Printed reports whether there are diagnostics.
func (r Result) Printed() bool { return len(r.Stdout)+len(r.Stderr) > 0 }

// Func returns an action that only runs, and that depends on nothing but its inputs.
func Func(node Node, run func(context.Context, *Job) (Result, error)) Action {
	return function{node, run}
}

type function struct {
	node Node
	run  func(context.Context, *Job) (Result, error)
}

func (f function) Node() Node                                      { return f.node }
func (function) Prepare(context.Context, *Job) error               { return nil }
func (function) Lookup(context.Context, *Job) (Findings, error)    { return Findings{}, nil }
func (f function) Run(ctx context.Context, j *Job) (Result, error) { return f.run(ctx, j) }
func (function) Discover(context.Context, *Job, Result) Findings   { return Findings{} }

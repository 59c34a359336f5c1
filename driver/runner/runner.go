// Package runner keeps where a step runs apart from what it is.
//
// A step declares its [Work], and each [Runner] says from that alone whether it can take it.
// They are asked in order, and [Local] is the last. The packages below this one hold
// the other runners, and the processes, job slots and folders that all of them use.
package runner

import (
	"context"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// A Runner is a way of running a tool. It must give what [Local] would.
type Runner interface {
	// Place says where the work would run, if the runner can take it and is likely to gain by that.
	Place(Work) Place
	// Run does the work. Elsewhere it may return a [DeclinedError], which leaves it to this machine after all.
	Run(context.Context, Work) (Result, error)
}

// A Place is where work runs.
type Place int

// The places.
const (
	Nowhere   Place = iota
	Here            // in one of this machine's job slots
	Elsewhere       // in none
)

// A DeclinedError is no failure of the tool.
type DeclinedError struct{ Cause error }

func (d DeclinedError) Error() string { return d.Cause.Error() }

// Work is one run of one tool.
type Work struct {
	process.Command
	// Inputs and Outputs are the intermediate files that it reads and writes.
	Inputs, Outputs []string
	// Past is the processor time that it took in the last build, or 0.
	Past time.Duration
	// Delayed is told again and again, by a runner elsewhere, whether the work is being kept waiting.
	Delayed func(bool)

	// A step declares these only if they hold for it.
	Portable  *Portable
	Resumable *Resumable
	Compile   *Compile // only with Resumable
}

// Portable lists what a tool is known to need besides its inputs, so that it can run on another machine.
// A file that is missing here costs the trip, and no result.
type Portable struct {
	// Programs are the tool and those that it starts, and Data is what they load.
	Programs, Data []string
	// Files are the user's. Any that is a folder, or is not there, stands for the way to it, as each of Folders does.
	Files, Folders []string
	Vars           []string // its whole environment
	// Placed are the files that it may write outside the scratch folder, and Unwanted those inside that nobody reads.
	Placed, Unwanted []string
	// Quick says that it is likely to end at once, where Past does not tell.
	Quick bool
	// Fresh says that an earlier run with the same files will not do, as when it may read the clock.
	Fresh bool
}

// Resumable says that a tool reads one preprocessed text in order, so that the start need not be read again after an edit.
type Resumable struct {
	ID     cache.Key // the same for this step of this file across edits
	Source string    // the user's file, and
	Label  string    // the step's name, for people
	Text   string
}

// Compile says that the tool is gcc, on C++.
type Compile struct {
	Key cache.Key // covers the compiler, its arguments and its environment
	// Input is the text itself if cudafe++ wrote that, and else the user's source.
	Input, Output string
	Files         []string // the intermediate files that it reads, with the text
	// Lean are the arguments without those that write a file of the user's besides Output, which follows "-o".
	Lean []string
	// Complete writes those other files after a run with Lean. Optional.
	Complete func(context.Context) error
}

// A Result is that of a plain run, however it came about.
type Result struct {
	process.Result
	// Saved is the processor time that was not spent again. It is 0 for a run from the start.
	Saved time.Duration
	// NotResumed says why a tool that may be parked has run from the start.
	NotResumed string
	// Deliver writes the outputs of a run elsewhere, which has touched none.
	Deliver func() error
}

// Local runs any tool as a child of this process.
type Local struct{}

// Place implements [Runner].
func (Local) Place(Work) Place { return Here }

// Run implements [Runner].
func (Local) Run(ctx context.Context, w Work) (Result, error) {
	result, err := process.Run(ctx, w.Command)
	return Result{Result: result}, err
}

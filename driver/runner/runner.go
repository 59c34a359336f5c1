// Package runner keeps where a step runs apart from what it is.
//
// A step declares its [Work], and each [Runner] says from that alone whether it can take it.
// They are asked in order, and [Local] is the last. The packages below this one hold
// the other runners, and the processes, job slots and folders that all of them use.
package runner

import (
	"context"
	"errors"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// A Runner is a way of running a tool. It must give what [Local] would.
type Runner interface {
	// Place says where the work would run, if the runner can take it and is likely to gain by that.
	Place(Work) Place
	// Run does the work. It returns ErrDeclined to leave it to the next runner after all.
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

// ErrDeclined is no failure of the tool.
var ErrDeclined = errors.New("the runner has declined the work")

// Work is one run of one tool.
type Work struct {
	process.Command
	// Inputs and Outputs are the intermediate files that it reads and writes.
	Inputs, Outputs []string
	// Past is the processor time that it took in the last build, or 0.
	Past time.Duration

	// A step declares these only if they hold for it.
	Hermetic  *Hermetic
	Resumable *Resumable
	Compile   *Compile // only with Resumable
}

// Hermetic says that a tool is one file, and needs nothing but its inputs and what is listed here.
type Hermetic struct {
	Name string   // of the tool
	Vars []string // its whole environment
	// Files gives the path of each data file by its name in Vars.
	Files map[string]string
	// Texts are the outputs that spell out the scratch folder.
	Texts []string
	// Slow says that it is likely to take long, where Past does not tell.
	Slow bool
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

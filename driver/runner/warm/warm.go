// Package warm spares an edited file the parsing of the headers that did not change.
//
// A front end that reads its input in order is parked at the end of the unchanged
// prefix, and forked for each edit. A host compiler gets a precompiled header.
//
// The rules:
//   - Only a step whose text has changed since its last run is warmed (edits.go).
//   - A parked tool is resumed only for a caller that would have started it alike
//     (front.go), and only if all that it has looked at is unchanged (parked.go).
//   - A precompiled header is used only after it has given the plain step's output
//     once, and a run with it counts only if it is silent (host.go, builder.go).
//   - On any doubt or fault the plain step runs, and the cause is left for doctor.
//
// Alike means the same arguments, working directory and kind of terminal, the few variables that
// the tool is given, and the limits, namespaces and niceness that it would inherit. What it has looked
// at is its own file, every file that it has opened or looked for, and every byte of its input that it has read.
// Each of its system calls is followed up to the prefix's end, and it is parked earlier at the first
// whose effect cannot be recorded. What it printed for the prefix is printed again.
//
// In CUDA 12.8 and 13.0, the input's size and date reach no output, the module id is made after the
// parse, and debug information, -rdc and -dlto make no difference. The front ends open their input anew
// to quote it, so a pipe could not replace tracing.
//
// gcc does not keep the state of pragmas in a precompiled header. So the prefix never ends inside a pushed
// pragma, nor after one such as pack(1) or GCC diagnostic error. For plain C++, g++ still reads
// the source itself, so its includes must do nothing when they are repeated, which is checked.
//
// There is no central server. Each parked tool has a keeper, and each header a builder:
// warpcc under another name, which inherits its limits and namespaces from the
// build that needed it, and which ends when its entry in the home folder is removed.
package warm

import (
	"context"
	"os"
	"time"

	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// Idle is how long a parked tool waits for the next edit.
const Idle = 30 * time.Minute

// A Runner says where warm state lives and how much of it there may be.
type Runner struct {
	dir   string        // the cache's folder
	limit int64         // the memory of all parked tools, and again the disk space of all headers
	idle  time.Duration // after which a parked tool ends
}

// New returns nil if nothing is to be warmed, or if this program cannot play the roles.
func New(cacheDir string, limit int64) *Runner {
	if limit == 0 || !playsRoles {
		return nil
	}
	return &Runner{cacheDir, limit, Idle}
}

// Place implements [runner.Runner].
func (Runner) Place(w runner.Work) runner.Place {
	if w.Resumable == nil {
		return runner.Nowhere
	}
	return runner.Here
}

// Run never declines: what it cannot warm, it runs from the start, and learns from that.
func (c Runner) Run(ctx context.Context, w runner.Work) (runner.Result, error) {
	s := step{w.Command, *w.Resumable}
	if w.Compile == nil {
		return c.frontEnd(ctx, s)
	}
	r, err := c.host(ctx, hostStep{s, *w.Compile})
	if err == nil && r.Saved > 0 && w.Compile.Complete != nil {
		err = w.Compile.Complete(ctx)
	}
	return r, err
}

// A step is a run of a tool that may be warmed. Its files are in the scratch folder.
type step struct {
	process.Command
	runner.Resumable
}

func plain(ctx context.Context, c process.Command) (runner.Result, error) {
	return runner.Local{}.Run(ctx, runner.Work{Command: c})
}

// These are the names under which warpcc starts itself.
const (
	standInRole = "warpcc-resume"
	keeperRole  = "warpcc-keeper"
	builderRole = "warpcc-header"
)

var playsRoles bool

// Main does the work of a process that this package started, and exits.
// In any other process it returns at once.
func Main() {
	playsRoles = true
	switch os.Args[0] {
	case standInRole:
		os.Exit(standIn(os.Args[1:]))
	case keeperRole:
		keep(os.Args[1:])
		os.Exit(0)
	case builderRole:
		build(os.Args[1:])
		os.Exit(0)
	}
}

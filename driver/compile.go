package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/compiler/clang"
	"github.com/warpcc/warpcc/driver/compiler/known"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/runner/slots"
	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/steps/memo"
)

// A task is an admitted command. It does not change.
type task struct {
	cmd     command.Command
	front   *compiler.Compiler
	roots   *roots.Roots
	targets []string // the files that it writes
}

// means are the caches, servers and limits that the settings give a call.
type means struct {
	memo        *memo.Memo
	slots       *slots.Pool
	executor    *wire.Client // nil without one
	warm        *warm.Config // nil unless the setting is on
	fingerprint bool
	distinctIDs bool
}

// A result is what a call has come to, as far as it got.
type result struct {
	memo.Entry
	event journal.Event
}

// A RefusalError is an error for which the real compiler is no remedy.
type RefusalError struct{ error }

// ErrWrapper says that a command's program has a compiler's name and is none. Nothing has been run or counted.
var ErrWrapper = errors.New("the program is no compiler itself")

// Run carries out a command, and returns its exit status. It does not return if
// the real compiler takes over this process, nor if a signal ends it.
func compile(s *settings.Settings, cmd command.Command, start time.Time) (status int, err error) {
	t, m := taskOf(s, cmd), meansOf(s)
	var r result
	err = process.Recover(func() (err error) {
		if r, err = carryOut(t, m, s.Verify, start); errors.Is(err, errShortened) {
			t.roots = rootsOf(s, cmd)
			r, err = carryOut(t, m, s.Verify, start)
		}
		if m.distinctIDs = errors.Is(err, compiler.ErrSharedID); m.distinctIDs {
			r, err = carryOut(t, m, s.Verify, start)
		}
		if err == nil {
			show(t.roots, r.Stdout, r.Stderr)
		}
		return err
	})
	if stopped, ok := errors.AsType[process.SignalError](err); ok {
		return process.Die(stopped.Signal), nil
	}
	if errors.Is(err, ErrWrapper) {
		return 1, err
	}
	record(m.memo, s.Log, eventOf(t, r, start, err), r.Took)
	if err != nil {
		return fail(t, m.slots, err)
	}
	return 0, nil
}

// carryOut makes the task's outputs.
func carryOut(t task, m means, verifies bool, start time.Time) (r result, err error) {
	if err := admit(t.cmd, t.targets); err != nil {
		if m, err = withoutCache(t.cmd, m, err); err != nil {
			return r, err
		}
	}
	if r = restore(t, m); r.event.Outcome == journal.Hit && !verifies {
		return r, nil
	}
	err = inScratch(t.roots, func(ctx context.Context, dir *scratch.Dir) (err error) {
		if said, linked := clang.LinksAsItIs(ctx, t.cmd); linked {
			r.Stdout, r.Stderr = said.Stdout, said.Stderr
			return nil
		}
		epoch := facts.NewEpoch(start)
		if r.event.Outcome != journal.Hit {
			r, err = build(ctx, t, m, epoch, r.event.Request)
		}
		if err == nil && verifies {
			err = verifyResult(ctx, t, m, dir, r.Entry)
		}
		return err
	})
	return r, err
}

// Plan returns the steps that Run would take.
func Plan(s *settings.Settings, cmd command.Command) (p *plan.Plan, err error) {
	t, m := taskOf(s, cmd), meansOf(s)
	if _, err := withoutCache(cmd, m, admit(cmd, t.targets)); err != nil {
		return nil, err
	}
	err = inScratch(t.roots, func(ctx context.Context, _ *scratch.Dir) error {
		planned, err := planOf(ctx, t, m.observer(t))
		if err == nil {
			_, err = withoutCache(cmd, m, admitSteps(cmd, planned.Plan))
		}
		if p = planned.Plan; err == nil && t.front.Shorten != nil && planned.wrappers.leaveAssembler(p) {
			p = t.front.Shorten(p)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

func taskOf(s *settings.Settings, cmd command.Command) task {
	t := task{cmd: cmd, front: known.Named(cmd.Compiler), roots: rootsOf(s, cmd), targets: targetsOf(cmd)}
	// Device code keeps the names under which the first release stored it.
	if cmd.Plain && t.roots.Moves() && t.namesOnlyFullPaths() {
		t.roots.Shorten()
	}
	return t
}

// meansOf does no I/O.
func meansOf(s *settings.Settings) means {
	store := &memo.Memo{
		Local:   cache.Open(s.Dir, cache.Options{MaxSize: s.MaxSize, ReadOnly: s.ReadOnly || s.Disable}),
		NoReuse: s.Recache || s.Disable, ReadOnly: s.ReadOnly || s.Disable || s.Dir == "",
	}
	m, slotDir := means{memo: store, fingerprint: s.Fingerprint}, ""
	if !store.ReadOnly {
		slotDir, m.warm = filepath.Join(s.Dir, "slots"), warm.New(s.Dir, s.Warm)
	}
	m.slots = slots.New(slotDir, s.Jobs, os.Getenv("MAKEFLAGS"))
	if (s.Remote != "" || s.Executor != "") && !store.ReadOnly {
		companion := Companion(s)
		if s.Remote != "" {
			store.Remote = companion
		}
		if s.Executor != "" {
			m.executor = companion
		}
	}
	return m
}

// Companion returns a client for the servers that the settings name.
func Companion(s *settings.Settings) *wire.Client {
	return wire.NewClient(wire.Config{
		Dir: s.Dir, MaxSize: s.MaxSize, Remote: s.Remote, Executor: s.Executor,
		Instance: s.RemoteInstance, Platform: s.ExecutorPlatform, ReadOnly: s.RemoteReadOnly,
	})
}

// uncached returns the means by which every step runs here, and none is stored.
func (m means) uncached() means {
	return means{memo: &memo.Memo{Local: m.memo.Local, NoReuse: true, ReadOnly: true}, slots: m.slots, distinctIDs: m.distinctIDs}
}

// observer returns a fresh view of the world, which remembers what it sees.
func (m means) observer(t task) *facts.Observer {
	world := facts.NewObserver(m.memo.Local, t.roots, t.targets)
	world.Fingerprint = m.fingerprint
	return world
}

// inScratch calls work with a scratch folder, and leaves none behind, even on a signal.
func inScratch(r *roots.Roots, work func(context.Context, *scratch.Dir) error) (err error) {
	ctx, stop := process.Interruptible()
	defer func() {
		stop()
		if cause := context.Cause(ctx); errors.As(cause, &process.SignalError{}) {
			err = cause
		}
	}()
	dir, err := scratch.Open()
	if err != nil {
		return err
	}
	defer dir.Close()
	defer r.Close()
	if err := r.Open(dir.Hold); err != nil {
		return err
	}
	debug.SetGCPercent(300) // the heap is small, and its collection would compete with the tools
	return work(ctx, dir)
}

// show replays the compiler's diagnostics.
func show(r *roots.Roots, stdout, stderr []byte) {
	for i, to := range [...]*os.File{os.Stderr, os.Stdout} {
		if text := [...][]byte{stderr, stdout}[i]; len(text) > 0 {
			signal.Ignore(unix.SIGPIPE) // the outputs are whole, whoever listens
			fmt.Fprint(to, r.Actual(string(text)))
		}
	}
}

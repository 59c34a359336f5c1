// Package driver takes one call of a compiler from end to end.
//
// A call ends in one of three ways. Its result is known, and is restored with no
// process started. Or the compiler's own plan is carried out step by step, and
// the result stored. Or, on any doubt, fault or failure, this process becomes the
// real compiler with the command as it was: so a failure is always the
// compiler's own, in its own words.
package driver

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/internal/guard"
	"github.com/warpcc/warpcc/driver/internal/journal"
	"github.com/warpcc/warpcc/driver/internal/memo"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/internal/roots"
	"github.com/warpcc/warpcc/driver/internal/steps"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/flags"
)

// Role is what warpcc stands in for.
type Role int

// The roles.
const (
	Launcher Role = iota // in front of Call.Program
	Shim                 // a link named Call.Program
	Compiler             // the CUDA compiler itself
	CC                   // the C compiler
	CXX                  // the C++ compiler
)

// A Call is a command line for a compiler.
type Call struct {
	Role    Role
	Program string
	Args    []string
}

// Run carries out a call and returns its exit status. executable is warpcc's path
// as it was called. Run does not return if the real compiler takes over this
// process, nor if a signal ends it.
func Run(executable string, call Call) (status int, err error) {
	start, environ, s := time.Now(), os.Environ(), new(settings.Settings)
	defer func() {
		if cause := recover(); cause != nil {
			status, err = rescue(s, call, environ, fmt.Errorf("panic: %v", cause))
		}
	}()
	if s, err = settings.Load(executable); err != nil {
		return 2, err
	}
	cmd, err := resolve(s, call)
	if err != nil {
		return 1, err
	}
	if cmd.foreign || s.Disable && cmd.own == none {
		return cmd.exec()
	}
	c := newCompile(s, cmd, start)
	err = guard.Call(c.run)

	var stopped process.SignalError
	var refused refusal
	switch {
	case errors.As(err, &stopped):
		if stopped.Signal != unix.SIGQUIT { // to which Go would answer with its stacks
			_ = unix.Kill(os.Getpid(), stopped.Signal)
			time.Sleep(time.Second) // the signal may land on another thread
		}
		return 128 + int(stopped.Signal), nil
	case errors.As(err, &refused):
		c.record(err)
		return 1, refused
	}
	if c.record(err); err != nil {
		return c.fail(err)
	}
	return 0, nil
}

// fail ends a call that warpcc did not complete.
func (c *compile) fail(cause error) (status int, err error) {
	var tool *steps.ToolError
	var exit *exec.ExitError
	toolSaidNo := errors.As(cause, &tool) && errors.As(cause, &exit) && exit.Exited()
	switch {
	// nvcc adds nothing to the linker's words, and would compile everything again to get them.
	case toolSaidNo && (c.cmd.own != none || c.cmd.style == flags.NVCC && tool.Kind == plan.Link &&
		!c.cmd.inv.Deps.Enabled && bytes.Contains(tool.Stderr, []byte("undefined reference"))):
		c.result.Stdout, c.result.Stderr = tool.Stdout, tool.Stderr
		c.print()
		return exit.ExitCode(), nil
	case c.cmd.own == none, c.cmd.own == completeLink && !c.cmd.surelyNeedsDeviceLink():
		return c.cmd.exec()
	}
	return 1, cause
}

// A refusal is an error for which the real compiler is no remedy.
type refusal struct{ error }

// A compile is the state of one call that warpcc may cache.
type compile struct {
	*settings.Settings
	cmd   *command
	start time.Time
	roots *roots.Roots
	memo  *memo.Memo
	// companion reaches the shared cache and the executor, if there is either.
	companion *wire.Client

	targets []string   // the files that the call writes
	result  memo.Entry // once it is known
	event   journal.Event
}

func newCompile(s *settings.Settings, cmd *command, start time.Time) *compile {
	c := &compile{Settings: s, cmd: cmd, start: start, roots: roots.New(s.BaseDir)}
	c.memo = &memo.Memo{
		Local: cache.Open(s.Dir, cache.Options{MaxSize: s.MaxSize, ReadOnly: s.ReadOnly || s.Disable}),
		Blind: s.Recache || s.Disable, Mute: s.ReadOnly || s.Disable || s.Dir == "",
	}
	if (s.Remote != "" || s.Executor != "") && !c.memo.Mute {
		c.companion = Companion(s)
	}
	if s.Remote != "" {
		c.memo.Remote = c.companion
	}
	return c
}

// Companion returns a client for the servers that the settings name.
func Companion(s *settings.Settings) *wire.Client {
	return wire.NewClient(wire.Config{
		Dir: s.Dir, MaxSize: s.MaxSize, Remote: s.Remote, Executor: s.Executor,
		Instance: s.RemoteInstance, Platform: s.ExecutorPlatform, ReadOnly: s.RemoteReadOnly,
	})
}

// run makes the call's outputs and prints its diagnostics. After an error, the real compiler must.
func (c *compile) run() error {
	if err := c.admit(); err != nil {
		return err
	}
	if hit := c.restore(); !hit || c.Verify {
		if err := c.withScratch(func(w *workshop) error { return w.work(hit) }); err != nil {
			return err
		}
	}
	c.print()
	return nil
}

// print replays the compiler's diagnostics.
func (c *compile) print() {
	for _, stream := range []struct {
		to   *os.File
		text []byte
	}{{os.Stderr, c.result.Stderr}, {os.Stdout, c.result.Stdout}} {
		if len(stream.text) > 0 {
			signal.Ignore(unix.SIGPIPE) // the outputs are whole, whoever listens
			fmt.Fprint(stream.to, c.roots.Actual(string(stream.text)))
		}
	}
}

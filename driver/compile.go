package driver

import (
	"cmp"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/compiler/known"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan/relocate"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/steps/memo"
)

// An end is how a call ends.
type end int

const (
	undecided     end = iota
	restored          // its result was known
	built             // its steps have run, or were reused
	rejected          // it fails: the compiler has objected, or warpcc must refuse it
	passedThrough     // the real compiler must take it
	ranWhole          // the real compiler has taken it, in a job slot
	wrapped           // its program is no compiler, and nothing has been run or counted
)

// An outcome is what a call has come to.
type outcome struct {
	end
	memo.Entry // with what it prints
	// cause says why it is rejected or passed through.
	cause error
	// status is the compiler's. If a rejected call has none, the cause is warpcc's own error.
	status int
	// stepsFailed says that it passes through after its steps were started.
	stepsFailed bool
}

func passThrough(cause error) outcome { return outcome{end: passedThrough, cause: cause} }

// A call is one compile on its way.
type call struct {
	compiler.Task
	means
	settings *settings.Settings
	start    time.Time
	event    journal.Event

	limits    func() limits
	held      []func() // each releases something that the call has of those
	hasWaited bool
	endTurn   func() // set once it has had its turn

	// These belong to one attempt. The last two are nil until a look-up has missed.
	request request
	work    *workspace
	planned *compiler.Planned
}

func newCall(s *settings.Settings, cmd command.Command, start time.Time) *call {
	if process.TaskLimit() < scarceTasks { // which, unlike a cgroup's limit, even a hit can afford to read
		runtime.GOMAXPROCS(1)
	}
	outside := cmd.Env
	c := &call{means: meansOf(s, outside), settings: s, start: start, limits: sync.OnceValue(func() limits { return limitsOf(s, outside) })}
	cmd.Env = outside.With(resolve.Inside)
	c.Task = compiler.Task{Cmd: cmd, Compiler: known.Named(cmd.Compiler), Targets: compiler.TargetsOf(cmd), Take: shortcutsOf(s)}
	c.Move = relocate.New(s, cmd)
	return c
}

// carryOut takes a call to its outcome, and counts it. A panic is one more cause of passing through.
func (c *call) carryOut() (o outcome) {
	counted := c.memo // which has the counters, even if the call goes on uncached
	fault := process.Recover(func() error {
		if o = c.compile(); c.settings.Verify && c.event.Outcome != "" {
			o = c.verified(o)
		}
		signal := c.close()
		if signal == nil && (o.end == restored || o.end == built) {
			c.show(o.Stdout, o.Stderr)
		}
		return signal
	})
	if fault = cmp.Or(c.close(), fault); fault != nil {
		o = passThrough(fault)
	}
	if o.end == passedThrough && c.mayRunWhole(o.cause) {
		_ = process.Recover(func() error { // the fault may have been the scheduler's own
			o = c.runWhole(o)
			return nil
		})
	}
	_ = process.Recover(func() error {
		c.release()
		return nil
	})
	if o.end != wrapped && !errors.As(o.cause, &process.SignalError{}) {
		c.event.Outputs, c.event.Host = c.Targets, c.Cmd.Plain
		record(c.settings, c.Cmd.Env, counted, c.event, c.start, o)
	}
	return o
}

// compile is the one way through a call. It goes round again only after waiting for an equal call,
// if the dry run has added to the key, or if a shortcut has not held.
func (c *call) compile() outcome {
	if o := c.heed(c.Admit()); o.end != undecided {
		return o
	}
	if c.Cmd.MayLinkAsItIs() {
		if o := c.tryLink(); o.end != undecided {
			return o
		}
	}
	for {
		if o := c.restore(); o.end != undecided {
			return o
		}
		if c.planned == nil {
			if c.awaitEqual() {
				continue
			}
			c.awaitTurn()
			if o := c.plan(); o.end != undecided {
				return o
			}
			if answers := c.Answers(*c.planned, c.request.world); answers != nil && !c.Cmd.Links() {
				c.request.facts = append(c.request.facts, answers...)
				continue
			}
		}
		o, refuted := c.build()
		if refuted == 0 {
			return o
		}
		if err := c.close(); err != nil {
			return passThrough(err)
		}
		c.Take &^= refuted
		c.planned, c.event = nil, journal.Event{}
	}
}

// heed acts on a verdict.
func (c *call) heed(verdict compiler.Verdict, cause error) outcome {
	switch verdict {
	case compiler.PassThrough:
		return passThrough(cause)
	case compiler.Refused:
		return outcome{end: rejected, cause: cause}
	case compiler.Uncached:
		c.means, c.Take = c.uncached(), c.Take&^compiler.Fingerprint
	}
	return outcome{}
}

// tryLink ends a link that turns out to need no step of warpcc's.
func (c *call) tryLink() outcome {
	if err := c.open(); err != nil {
		return passThrough(err)
	}
	link := c.Cmd.AsItIs()
	link.Terminal = true
	if said, err := process.Run(c.work.ctx, link); err == nil {
		return outcome{end: built, Entry: memo.Entry{Stdout: said.Stdout, Stderr: said.Stderr}}
	}
	return outcome{}
}

// plan asks the compiler for its plan.
func (c *call) plan() outcome {
	if err := c.open(); err != nil {
		return passThrough(err)
	}
	// Only what is seen after the epoch can be held against it.
	c.work.epoch = facts.NewEpoch(c.start)
	c.request = c.newRequest()
	c.request.changed = c.request.facts.Digest().String() != c.event.Request
	p, err := c.Plan(c.work.ctx, c.request.world)
	c.planned, c.event.Steps = &p, p.DryRuns
	switch {
	case err != nil:
		return passThrough(err)
	case p.IsWrapper:
		return outcome{end: wrapped}
	}
	return c.heed(c.AdmitSteps(p.Plan))
}

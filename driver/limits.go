package driver

import (
	"context"
	"path/filepath"
	"runtime"

	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/slots"
	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/driver/settings"
)

// limits are what a call shares with the others of its machine. A hit needs none.
type limits struct {
	// slots are for steps. calls are for whole calls, of which more would only hold memory and threads while they wait.
	slots, calls *slots.Pool
	// spare are for steps that the executor keeps waiting. They leave a slot to the preprocessors, which feed the executor.
	spare *slots.Pool
}

const (
	// scarceTasks is the limit on processes and threads below which a call spends as few as it can.
	scarceTasks = 1024
	// tasksPerCall is twice what a call and its tools need. The other half is left to those that wait.
	tasksPerCall = 32
	// A call cannot give way, so it counts as several times what it holds in warpcc itself and in a scratch folder on a tmpfs.
	memoryOfPlainCall, memoryOfGPUCall = 64 << 20, 256 << 20
	// roomToYield is the memory that waiting calls leave to the steps that run here.
	roomToYield = 1 << 30
)

func limitsOf(s *settings.Settings, env process.Env) limits {
	steps := slots.Options{Jobs: s.Jobs, ReadOnly: isReadOnly(s), Makeflags: env.Get("MAKEFLAGS")}
	calls := slots.Options{Jobs: 2 * s.Jobs, ReadOnly: steps.ReadOnly}
	spare := slots.Options{Jobs: s.Jobs - 1, ReadOnly: steps.ReadOnly}
	// A call inside a step has that step's slot.
	if s.Dir != "" && !resolve.IsInside(env) {
		steps.Dir, steps.Relieve = filepath.Join(s.Dir, "slots"), func() bool { return warm.Evict(s.Dir) }
		calls.Dir, spare.Dir = filepath.Join(steps.Dir, "calls"), filepath.Join(steps.Dir, "spare")
	}
	if tasks := int(min(slots.TaskLimit(), scarceTasks)); tasks < scarceTasks {
		process.ShedThreads()
		calls.Jobs = min(calls.Jobs, tasks/tasksPerCall)
		steps.Jobs, steps.Frugal, calls.Frugal, spare.Frugal = min(steps.Jobs, calls.Jobs), true, true, true
	} else {
		runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 4)) // the collector would start a thread for each
	}
	return limits{slots.New(steps), slots.New(calls), slots.New(spare)}
}

// awaitEqual waits for a call with the same key that is running on this machine, and reports whether there was one.
// If not, others wait for this one.
func (c *call) awaitEqual() (waited bool) {
	if c.memo.NoReuse || c.memo.ReadOnly || c.Cmd.Links() || c.hasWaited {
		return false
	}
	release, waited := c.limits().slots.Claim(context.Background(), c.request.key(), func() {})
	c.held, c.hasWaited = append(c.held, release), true
	return waited
}

// awaitTurn waits until the call may begin. Until then it has nothing to clean up, and a signal simply ends it.
func (c *call) awaitTurn() {
	if c.endTurn == nil {
		request := slots.Request{Memory: memoryOfGPUCall}
		if c.Cmd.Plain {
			request.Memory = memoryOfPlainCall
		}
		c.endTurn, _ = c.limits().calls.Acquire(context.Background(), request) // only a context fails it
		c.held = append(c.held, c.endTurn)
	}
}

// yieldTurn lets another call begin while this one waits for another machine, if there is room for more that wait.
func (c *call) yieldTurn() {
	if !c.limits().calls.Frugal && slots.AvailableMemory() > roomToYield {
		c.endTurn()
	}
}

func (c *call) release() {
	for _, release := range c.held {
		release()
	}
}

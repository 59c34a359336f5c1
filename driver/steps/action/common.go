package action

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// Common is what the actions of one plan share.
type Common struct {
	Plan    *plan.Plan
	Memo    *memo.Memo
	World   *facts.Observer
	Tracker *headers.Tracker
	// Runners are offered each step before it is run here.
	Runners []runner.Runner
	// Variables start those that the compiler reads.
	Variables []string
	// Native says that a dry run told of -march=native.
	Native bool
	// Call is the same for every build of this command.
	Call cache.Key
	// Moved is set by [Tool.BlamePaths].
	Moved atomic.Pointer[journal.Paths]

	programs   once[*toolchain.Tool]
	paths      once[dryrun.SearchPath]
	assemblers once[bool]   // whether each is GNU's
	markers    once[string] // each gcc's for an empty source
	causes     sync.Map
	seen       sync.Map // names of files
}

// Blame notes, for explain, why a call costs more than it might. The first word on a subject stands.
func (c *Common) Blame(subject, rest string) { c.causes.LoadOrStore(subject, subject+" "+rest) }

// Forgo blames what keeps the call from a shortcut. With no cause it does nothing.
func (c *Common) Forgo(shortcut, cause string) {
	if cause != "" {
		c.Blame("no shortcut for "+shortcut+",", "because of "+cause)
	}
}

// Causes returns a line for each subject.
func (c *Common) Causes() []string { return sorted(&c.causes) }

// See notes the names of files that code has asked for.
func (c *Common) See(names []string) {
	for _, name := range names {
		c.seen.Store(name, name)
	}
}

// Seen returns those.
func (c *Common) Seen() []string { return sorted(&c.seen) }

func sorted(m *sync.Map) (texts []string) {
	for _, text := range m.Range {
		texts = append(texts, text.(string))
	}
	slices.Sort(texts)
	return texts
}

// runner returns the first that would run some work in a place, or nil.
func (c *Common) runner(w runner.Work, place runner.Place) runner.Runner {
	if i := slices.IndexFunc(c.Runners, func(r runner.Runner) bool { return r.Place(w) == place }); i >= 0 {
		return c.Runners[i]
	}
	return nil
}

// HasExecutor reports whether it is worth working out what a step needs elsewhere.
func (c *Common) HasExecutor() bool {
	return c.runner(runner.Work{Portable: new(runner.Portable)}, runner.Elsewhere) != nil
}

func (c *Common) program(name string) (*toolchain.Tool, error) {
	return c.programs.get(name, func() (*toolchain.Tool, error) { return toolchain.Identify(c.World.Env, name, c.Plan.Env...) })
}

// once holds answers that several steps need, and works out each a single time.
type once[T any] struct{ answers sync.Map }

func (o *once[T]) get(question string, answer func() (T, error)) (T, error) {
	first, _ := o.answers.LoadOrStore(question, sync.OnceValues(answer))
	return first.(func() (T, error))()
}

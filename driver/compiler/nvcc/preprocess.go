package nvcc

import (
	"context"
	"sync"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
)

// A pass preprocesses a source, for the host or for one architecture.
//
// The passes of a source read much the same headers. So the first runs here, and the others can run
// on the executor with what it has read. They do on a first build, where cicc must wait for cudafe++ anyway.
type pass struct {
	*action.Source
	first *pass

	once      sync.Once
	reachable []string
}

func newPass(common *action.Common, s *plan.Step, firsts map[string]*pass) *pass {
	p := &pass{Source: action.NewSource(common, s), first: firsts[s.Source]}
	p.Kept = false // its text is large, and is asked for only when something has changed
	if p.first == nil {
		firsts[s.Source] = p
	}
	return p
}

func (p *pass) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	if p.first != nil && p.Common.HasExecutor() && j.Past().CPU == 0 && !p.Wrapped {
		if err := j.Await(ctx, p.first.Outputs...); err != nil {
			return steps.Result{}, err
		}
		if files := p.first.reach(ctx, j); files != nil {
			p.Needs = func(portable *runner.Portable) error {
				portable.Files = append(portable.Files, files...)
				return nil
			}
		}
	}
	return p.Source.Run(ctx, j)
}

// reach returns the files for the other passes, or nil if they are not known.
func (p *pass) reach(ctx context.Context, j *steps.Job) []string {
	p.once.Do(func() { p.reachable, _ = p.Reachable(ctx, j) })
	return p.reachable
}

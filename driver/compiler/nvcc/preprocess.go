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
// The passes of a source read much the same headers. So the host's runs here, and the others can run on the
// executor with what that has read. They do on a first build, where cicc must wait for cudafe++ anyway.
type pass struct {
	*action.Source
	hosts map[string]*pass // by their sources

	// The host's pass may come later in the plan, and be stopped without an output. So the others wait for its end.
	ended     chan struct{}
	end       func()
	succeeded bool
	once      sync.Once
	reachable []string
}

func newPass(common *action.Common, s *plan.Step, hosts map[string]*pass) *pass {
	p := &pass{Source: action.NewSource(common, s), hosts: hosts, ended: make(chan struct{})}
	p.end = sync.OnceFunc(func() { close(p.ended) })
	p.Kept = false // its text is large, and is asked for only when something has changed
	if s.Arch == "" {
		hosts[s.Source] = p
	}
	return p
}

func (p *pass) Prepare(ctx context.Context, j *steps.Job) error {
	err := p.Source.Prepare(ctx, j)
	if err != nil {
		p.end()
	}
	return err
}

func (p *pass) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	defer p.end()
	if host := p.hosts[p.Step.Source]; host != nil && p.Arch != "" && p.Common.HasExecutor() && j.Past().CPU == 0 && !p.Wrapped {
		j.Release() // nobody is to give way to it meanwhile
		if files := host.reach(ctx, j); files != nil {
			p.Needs = func(portable *runner.Portable) error {
				portable.Files, portable.Fresh = append(portable.Files, files...), true
				return nil
			}
		}
	}
	r, err := p.Source.Run(ctx, j)
	p.succeeded = err == nil
	return r, err
}

// reach returns the files for the other passes, or nil if they are not known.
func (p *pass) reach(ctx context.Context, j *steps.Job) []string {
	select {
	case <-ctx.Done():
		return nil
	case <-p.ended:
	}
	p.once.Do(func() {
		if p.succeeded {
			p.reachable, _ = p.Reachable(ctx, j) // the pass then runs here
		}
	})
	return p.reachable
}

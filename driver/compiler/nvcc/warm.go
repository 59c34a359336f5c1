package nvcc

import (
	"context"

	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/flags"
)

// keepWarm lets the action of a step resume after the unchanged prefix of its text: see package warm.
func keepWarm(a steps.Action) {
	switch a := a.(type) {
	case *cudafe:
		a.park()
	case *cicc:
		a.park()
	case *host:
		if a.Effects.May(flags.IncludeOrder) {
			return
		}
		a.Start = func(ctx context.Context, c process.Command) (warm.Result, error) {
			return a.Site.Warm.Host(ctx, warm.HostStep{
				Step: a.WarmStep(c, a.cudafe.Value(sourcePath), a.Step.Source),
				Key:  a.Hasher("header").Key(), Input: a.Step.Source, Output: a.Outputs[0], Files: a.Inputs, Lean: c.Args,
			})
		}
	}
}

const sourcePath = "--orig_src_path_name"

func (f *frontEnd) park() {
	if f.Effects.May(flags.Unlisted) {
		return
	}
	f.Start = func(ctx context.Context, c process.Command) (warm.Result, error) {
		return f.Site.Warm.FrontEnd(ctx, f.WarmStep(c, f.Value(sourcePath), f.preprocess.Outputs[0]))
	}
}

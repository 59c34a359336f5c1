package nvcc

import (
	"context"
	"time"

	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
)

// A fatbinary packs the device code. That is quick, unless it is told to compress hard.
type fatbinary struct{ *action.Tool }

// quickPacking is the time that is not worth one more copy of all device code in the cache.
const quickPacking = 100 * time.Millisecond

func (f fatbinary) Discover(ctx context.Context, j *steps.Job, r steps.Result) steps.Findings {
	found := f.Tool.Discover(ctx, j, r)
	if r.CPU < quickPacking {
		found.Records = []steps.Record{}
	}
	return found
}

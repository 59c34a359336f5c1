package action

import (
	"context"
	"slices"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/plan"
)

// clang writes the mtimes of its sources into a precompiled header, and refuses that once one has changed.
// Under -fno-pch-timestamp it does neither. Only the command that made the header shows that, so it leaves a note.

func undatedKey(content string) cache.Key {
	return cache.NewHasher("undated header").String("content", content).Key()
}

// dated returns the files whose mtimes bear on the result.
func (c *Compile) dated(ctx context.Context, outline *headers.Outline) []string {
	proper := plan.Step{Args: slices.Concat(c.Expansion...)}
	if proper.Has("-emit-pch") && !proper.Has("-fno-pch-timestamp") {
		return c.read
	}
	header := proper.Value("-include-pch")
	if header == "" {
		return nil
	}
	if _, undated := c.Common.Memo.Get(ctx, undatedKey(c.Common.World.Observe(facts.File, header).Value)); undated {
		return nil
	}
	return outline.Prelude
}

func (c *Compile) noteUndated() {
	if proper := (plan.Step{Args: slices.Concat(c.Expansion...)}); proper.Has("-emit-pch") && proper.Has("-fno-pch-timestamp") {
		if digest, err := cache.SumFile(c.Outputs[0]); err == nil {
			c.Common.Memo.Put(undatedKey(string(digest[:])), cache.Record{})
		}
	}
}

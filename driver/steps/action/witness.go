package action

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/steps"
)

// -E is not always what the compile sees, so the compile lists its own files as [plan.CompiledHeaders]. Where no option
// may be added for that, the helper [plan.ForHeaders] does. It parses the source again, and so runs only if the text may hide code.

// confirmHeaders returns an error unless the compile has read the files that the preprocessor did.
func (c *Compile) confirmHeaders(ctx context.Context, j *steps.Job, r steps.Result) error {
	list, parse, partial := c.Named[plan.CompiledHeaders], c.Helper(plan.ForHeaders), c.Named[plan.UsersHeaders]
	switch {
	case list == "", c.doubt != nil, r.Outcome == journal.Resumed: // only a text that hides nothing is warmed
		return nil
	case parse == nil:
	case c.pass.Hides != "":
		if _, err := c.aside(ctx, j, parse); err != nil {
			return fmt.Errorf("listing the headers: %w", err)
		}
	case partial == "":
		return nil
	default:
		list = partial
	}
	compiled, err := c.headersIn(list, c.pass.Forced)
	if err != nil {
		return errors.New("the compile has left no list of its headers")
	}
	compiled = append(compiled, c.pass.Source)
	if path := c.firstNotIn(compiled, c.read); path != "" {
		return fmt.Errorf("the compile read %s, and the preprocessor did not", path)
	}
	if path := c.firstNotIn(c.read, compiled); path != "" && list != partial {
		return fmt.Errorf("the preprocessor read %s, and the compile did not", path)
	}
	return nil
}

func (c *Compile) firstNotIn(paths, others []string) string {
	world, known := c.Common.World, map[facts.FileID]bool{}
	for _, path := range others {
		known[world.Stat(path).ID] = true
	}
	if i := slices.IndexFunc(paths, func(path string) bool { return !known[world.Stat(path).ID] }); i >= 0 {
		return paths[i]
	}
	return ""
}

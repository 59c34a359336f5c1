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

// A Witness tells which files a compile has read. -E is not always what the compile sees.
type Witness struct {
	// List has them all, once the compile has run with Options.
	List    string
	Options []string
	// Where no option may be added, Parse writes List instead. It costs a run of the front end,
	// and so runs only if the text may hide code. Partial is the user's list, if any, which lacks system headers.
	Parse   *plan.Step
	Partial string
}

// confirmHeaders returns an error unless the compile has read the files that the preprocessor did.
func (c *Compile) confirmHeaders(ctx context.Context, j *steps.Job, r steps.Result) error {
	w := c.Witness
	if w == nil || c.doubt != nil || r.Outcome == journal.Resumed { // only a text that hides nothing is warmed
		return nil
	}
	list := w.List
	switch {
	case w.Parse == nil:
	case c.pass.Hides != "":
		if _, err := c.aside(ctx, j, w.Parse); err != nil {
			return fmt.Errorf("listing the headers: %w", err)
		}
	case w.Partial == "":
		return nil
	default:
		list = w.Partial
	}
	compiled, err := c.headersIn(list, c.pass.Forced)
	if err != nil {
		return errors.New("the compile has left no list of its headers")
	}
	compiled = append(compiled, c.pass.Source)
	if path := c.firstNotIn(compiled, c.read); path != "" {
		return fmt.Errorf("the compile read %s, and the preprocessor did not", path)
	}
	if path := c.firstNotIn(c.read, compiled); path != "" && list != w.Partial {
		return fmt.Errorf("the preprocessor read %s, and the compile did not", path)
	}
	return nil
}

func (c *Compile) firstNotIn(paths, others []string) string {
	world, known := c.Site.World, map[facts.FileID]bool{}
	for _, path := range others {
		known[world.Stat(path).ID] = true
	}
	if i := slices.IndexFunc(paths, func(path string) bool { return !known[world.Stat(path).ID] }); i >= 0 {
		return paths[i]
	}
	return ""
}

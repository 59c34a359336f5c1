package nvcc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
)

// A cudafe makes the host's C++ of a source.
//
// That text is megabytes of headers, and is of use only to a host compile that is
// not known itself. So what is stored and handed on is a summary, from which the host
// step makes its keys. If those find nothing, the host step has cudafe++ run after all.
type cudafe struct {
	*translator
	output, summary string
}

// A summary is what the keys of a host step need of cudafe++'s text.
type summary struct {
	Exact, Loose cache.Digest // of the text, less the device code that is switched off in it
	UsesLines    bool
	Input        cache.Digest // the exact one of the text that it was made from
}

func newCudafe(t *translator) *cudafe {
	output := t.Value(frontEndText)
	return &cudafe{t, output, output + ".summary"}
}

// summarized returns paths with the summary in the place of the text.
func (c *cudafe) summarized(paths []string) []string {
	paths = slices.Clone(paths)
	paths[slices.Index(paths, c.output)] = c.summary
	return paths
}

func (c *cudafe) Node() steps.Node {
	node := c.translator.Node()
	node.Outputs, node.Byproducts = c.summarized(node.Outputs), []string{c.output}
	return node
}

func (c *cudafe) Lookup(ctx context.Context, j *steps.Job) (steps.Findings, error) {
	k, err := c.messageKey(ctx, j)
	if err != nil {
		return steps.Findings{}, err
	}
	found := c.Keys.Under()
	if found.Doubt != nil {
		return found, nil
	}
	if files, ok := k.noted(ctx); ok {
		var key cache.Key
		key, err = c.keyWithID(j, k, files)
		found = c.Keys.Under(key)
	}
	found.Work = k.note
	return found, err
}

func (c *cudafe) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	r, err := c.translator.Run(ctx, j)
	if err != nil {
		return r, err
	}
	if id := c.Value(idFile); slices.Contains(c.Outputs, id) {
		j.Release(id) // cicc need not wait for the summary
	}
	input, err := c.input()
	output, errOutput := preprocessed.Read(c.output, preprocessed.DropSwitchedOff)
	if err := cmp.Or(err, errOutput); err != nil {
		return r, err
	}
	data, err := json.Marshal(summary{output.Detail, output.Code, output.Obstacle != "", input.Detail})
	return r, cmp.Or(err, os.WriteFile(c.summary, data, 0o600))
}

func (c *cudafe) Discover(ctx context.Context, j *steps.Job, r steps.Result) steps.Findings {
	found := c.translator.Discover(ctx, j, r)
	k, _ := c.messageKey(ctx, j) // Lookup has read the text
	if key, err := c.keyWithID(j, k, k.noteFiles(r)); err == nil {
		found.Records = []steps.Record{{Key: key}}
	}
	return found
}

// readSummary returns the summary, and whether its exact digest holds for the present source.
func (c *cudafe) readSummary() (s summary, isExact bool, err error) {
	input, err := c.input()
	if err != nil {
		return s, false, err
	}
	data, err := os.ReadFile(c.summary)
	err = cmp.Or(err, json.Unmarshal(data, &s))
	return s, s.Input == input.Detail, err
}

// writeText makes the text, in the job of the step that needs it, if only its summary is there.
func (c *cudafe) writeText(ctx context.Context, j *steps.Job) error {
	if _, err := os.Stat(c.output); err == nil {
		return nil
	}
	if _, err := c.Add(ctx, j, string(c.Kind), c.Helper(plan.Again)).Wait(); err != nil {
		return errors.New(err.Error()) // no failure of the source, which cudafe++ has taken before
	}
	return nil
}

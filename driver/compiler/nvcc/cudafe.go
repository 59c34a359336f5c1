package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/places"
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

// A summary is what the keys of a host step need of cudafe++'s text. It is the same in every place.
type summary struct {
	Exact, Loose cache.Digest // of the text, less the device code that is switched off in it, and less the module id
	Input        cache.Digest // the exact one of the text that it was made from
	UsesLines    bool
	UsesID       bool
	// Files are those of its line markers.
	Files []file
	// Directives tell which headers it includes, and Idle holds the macros with a path that it does not name.
	Directives []byte
	Idle       []string
	// SpellsTypes says that its code may work with the name of a type, and SpellsOwnTypes that the user's may with one that holds the id.
	SpellsTypes, SpellsOwnTypes bool
}

// A file is one of the input's, by its number, or else has a name.
type file struct {
	Number int    `json:"n,omitempty"`
	Name   []byte `json:"name,omitempty"`
	Seen   bool   `json:"seen,omitempty"`
}

func newCudafe(t *translator) *cudafe {
	output := t.Value(frontEndText)
	t.module.cudafe = &cudafe{t, output, output + ".summary"}
	return t.module.cudafe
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
		var record steps.Record
		record, err = c.record(ctx, j, k, files, steps.Record{Outputs: c.Node().Outputs})
		found.Records = []steps.Record{record}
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
	s, err := c.summarize()
	data, errJSON := json.Marshal(s)
	return r, cmp.Or(err, errJSON, os.WriteFile(c.summary, data, 0o600))
}

func (c *cudafe) summarize() (s summary, _ error) {
	input, err := c.input()
	data, errText := os.ReadFile(c.output)
	id, errID := os.ReadFile(c.Value(idFile))
	if err := cmp.Or(err, errText, errID); err != nil {
		return s, err
	}
	s.Input, s.UsesID = input.Detail, usesID(data, id)
	for _, definition := range headers.PassOf(c.preprocess).Defines {
		if name, value, _ := strings.Cut(definition, "="); strings.Contains(value, "/") && !bytes.Contains(data, []byte(name)) && !strings.Contains(name, "(") {
			s.Idle = append(s.Idle, name)
		}
	}
	text := preprocessed.Parse(places.WithoutIDs(data, partsOf(id)), preprocessed.DropSwitchedOff)
	s.Exact, s.Loose, s.UsesLines, s.Directives = text.Detail, text.Code, text.Obstacle != "", text.Directives
	s.SpellsTypes = text.SpellsTypes(true)
	// The anonymous namespaces of libcu++ hold only variables.
	s.SpellsOwnTypes = text.UserHas("namespace "+anonymous) && text.SpellsTypes(false, "typeid")
	for _, name := range text.Files {
		f := file{Number: max(0, slices.Index(input.Files, name)), Seen: slices.Contains(text.Seen, name)}
		if f.Number == 0 {
			f.Name = []byte(name)
		}
		s.Files = append(s.Files, f)
	}
	return s, nil
}

// filesOf returns the present names of a summary's files, and of those that code can see.
func (c *cudafe) filesOf(s summary) (files, seen []string, _ error) {
	input, err := c.input()
	for _, f := range s.Files {
		if err != nil || f.Number >= len(input.Files) {
			return nil, nil, cmp.Or(err, errors.New("the summary is that of another text"))
		}
		if files = append(files, input.Files[f.Number]+string(f.Name)); f.Seen {
			seen = append(seen, files[len(files)-1])
		}
	}
	return files, seen, nil
}

func (c *cudafe) Discover(ctx context.Context, j *steps.Job, r steps.Result) steps.Findings {
	found := c.translator.Discover(ctx, j, r)
	k, _ := c.messageKey(ctx, j) // Lookup has read the text
	if record, err := c.record(ctx, j, k, k.noteFiles(r), steps.Record{Outputs: c.Node().Outputs}); err == nil {
		found.Records = []steps.Record{record}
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

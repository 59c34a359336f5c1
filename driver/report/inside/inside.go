// Package inside tells what makes one file slow. It compiles the file again with the compiler's own
// time trace, and has every output written to a temporary folder.
package inside

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/report/sheet"
	"github.com/warpcc/warpcc/driver/report/symbols"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// A File is the report. Each list has the costliest first, and sums all architectures. Times are wall times.
type File struct {
	Output string        `json:"output"`
	Wall   sheet.Seconds `json:"wall_seconds"`
	Note   string        `json:"note,omitempty"`

	Steps []Cost `json:"steps"`
	// Includes are the headers that the project's files ask for, and Instances the templates that plain code does.
	Includes  []Cost `json:"includes"`
	Instances []Cost `json:"instances"`
	// Headers and Templates are all, by their own time.
	Headers   []Cost `json:"headers"`
	Templates []Cost `json:"templates"`
	Kernels   []Cost `json:"kernels"` // and other functions
}

// A Cost is the time of all work on one thing, with what that has caused. Own is without other things' time.
type Cost struct {
	Name  string        `json:"name"`
	Wall  sheet.Seconds `json:"wall_seconds"`
	Own   sheet.Seconds `json:"own_seconds"`
	Count int           `json:"count"`
	// From is the first header that included this one.
	From string `json:"from,omitempty"`

	isEntry bool // it belongs to Includes or Instances
}

// Of compiles the source of a call again. The process must be in the call's folder, and env is the user's.
func Of(ctx context.Context, store *cache.Cache, e journal.Event, env process.Env) (File, error) {
	folder, err := os.MkdirTemp(env.Abs(os.TempDir()), "warpcc-report-")
	if err != nil {
		return File{}, err
	}
	defer os.RemoveAll(folder)
	cmd, err := commandOf(store, e, env, folder)
	if err != nil {
		return File{}, fmt.Errorf("%q cannot be compiled again: %w", e.Output(), err)
	}
	t := &tracing{Command: cmd, folder: folder, project: projectOf(cmd), costs: map[subject]map[string]*Cost{}}
	trace := t.clang
	if cmd.Style == flags.NVCC {
		trace = t.nvcc
	} else if cmd.Plain && toolchain.DriverOf(cmd.Path) == toolchain.GCC {
		trace = t.gcc
	}
	if err := trace(ctx); err != nil {
		return File{}, fmt.Errorf("compiling %q again: %w", e.Output(), err)
	}
	whole, own := func(c Cost) sheet.Seconds { return c.Wall }, func(c Cost) sheet.Seconds { return c.Own }
	entries := func(c Cost) sheet.Seconds {
		if !c.isEntry {
			return 0
		}
		return c.Wall
	}
	f := File{
		Output: e.Path(e.Output()), Wall: t.wall, Note: t.note, Steps: t.ranked(step, whole), Kernels: t.ranked(function, whole),
		Includes: t.ranked(header, entries), Headers: t.ranked(header, own), Instances: t.ranked(template, entries), Templates: t.ranked(template, own),
	}
	symbols.Demangle(f.Kernels, func(c *Cost) *string { return &c.Name })
	return f, nil
}

// ranked returns the costs that have most of some time.
func (t *tracing) ranked(s subject, by func(Cost) sheet.Seconds) []Cost {
	const rows = 20
	costs := []Cost{}
	for _, c := range t.costs[s] {
		if by(*c) > 0 {
			costs = append(costs, *c)
		}
	}
	slices.SortFunc(costs, func(a, b Cost) int { return cmp.Or(cmp.Compare(by(b), by(a)), strings.Compare(a.Name, b.Name)) })
	return costs[:min(len(costs), rows)]
}

// Sheet puts the report into words.
func (f File) Sheet() sheet.Sheet {
	s := sheet.Section{Heading: fmt.Sprintf("%s took %s with the compiler's trace", f.Output, f.Wall)}
	if f.Note != "" {
		s.Lines = []string{f.Note}
	}
	for _, list := range []struct {
		title string
		costs []Cost
		byOwn bool
	}{
		{"step", f.Steps, false}, {"include in the project, with all that it brings", f.Includes, false}, {"header, by its own time", f.Headers, true},
		{"template that plain code uses, with all that it needs", f.Instances, false}, {"template, by its own time", f.Templates, true},
		{"code of a kernel or function", f.Kernels, false},
	} {
		t := sheet.Table{Title: list.title, Columns: []string{"time", "share"}, OnScreen: 5}
		for _, c := range list.costs {
			if list.byOwn {
				c.Wall = c.Own
			}
			if c.From != "" {
				c.Name += " (from " + filepath.Base(c.From) + ")"
			} else if strings.HasPrefix(list.title, "template") {
				c.Name += fmt.Sprintf(" (%d×)", c.Count)
			}
			t.Rows = append(t.Rows, sheet.Row{Name: symbols.Brief(c.Name), Figures: []string{c.Wall.String(), sheet.Percent(c.Wall, f.Wall)}, Weight: float64(c.Wall)})
		}
		s.Tables = append(s.Tables, t)
	}
	return sheet.Sheet{Title: "warpcc report: " + f.Output, Sections: []sheet.Section{s}}
}

package nvcc

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/flags"
)

// Moving code to other lines changes nothing but line markers in what cudafe++ and cicc
// write, unless an option or the code itself asks for lines. So their results are keyed by
// the loose digest of their input. Diagnostics do hold lines, so a result that has any is
// pinned to the layout of the files that they name.

// movedLines names that shortcut for explain.
const movedLines = "code that moves to other lines"

// hostSeesLines returns what keeps the host steps of p from being keyed apart from their lines, if anything does.
// They are only with the fatbin embedded last.
func hostSeesLines(p *plan.Plan) string {
	for _, s := range p.Steps {
		if s.Kind != plan.Host || !plan.InScratch(s.Source) {
			continue
		}
		if cause := s.Effects().Cause(flags.Lines | flags.WholeUnit); cause != "" || assemblerOf(p, s) == nil {
			return cmp.Or(cause, "the host compiler "+s.Tool)
		}
	}
	return ""
}

// A pinning finds the key of a result by the files that its diagnostics name.
type pinning struct {
	memo *memo.Memo
	text *preprocessed.Text
	// note is the key of the record that lists those files. It is also the sign that the step has run on this code.
	note cache.Key
}

// noted returns the files of the last run, and whether there was one.
func (p pinning) noted(ctx context.Context) (files []string, ok bool) {
	record, ok := p.memo.Get(ctx, p.note)
	return strings.Split(string(record.Data), "\n")[1:], ok && !p.memo.NoReuse
}

// pin notes the files that a run's diagnostics name, and returns them.
func (p pinning) pin(r steps.Result) []string {
	files := p.text.NamedIn(slices.Concat(r.Stdout, r.Stderr))
	p.memo.Put(p.note, cache.Record{Data: []byte(strings.Join(append([]string{""}, files...), "\n"))})
	return files
}

// key finishes a key with the present layout of some files. Since their names are in
// it too, a note that is wrong or out of date can only cause a miss.
func (p pinning) key(h *cache.Hasher, files []string) cache.Key {
	layout := p.text.Layout(func(file string) bool { return slices.Contains(files, file) })
	return h.Digest("note", cache.Digest(p.note)).Strings("pinned", files).Digest("layout", layout).Key()
}

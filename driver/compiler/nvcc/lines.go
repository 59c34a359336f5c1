package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/flags"
)

// Moving code to other lines changes nothing but line markers in what cudafe++ and cicc
// write, unless an option or the code itself asks for lines. So their results are keyed by
// the loose digest of their input. Diagnostics do hold lines, so a result that has any is
// also keyed by the layout of the files that they name.

// movedLines names that shortcut for explain.
const movedLines = "code that moves to other lines"

// ignoresLines reports whether the steps of a plan may be keyed apart from their lines. The host's are only with the fatbin embedded last.
func ignoresLines(common *action.Common) bool {
	p := common.Plan
	if !abilitiesOf(p).linesFree {
		common.Forgo(movedLines, "the untested CUDA "+p.Version)
		return false
	}
	for _, s := range p.Steps {
		if s.Kind != plan.Host || !plan.InScratch(s.Source) {
			continue
		}
		if cause := s.Effects().Cause(flags.Lines | flags.WholeUnit); cause != "" || assemblerOf(p, s) == nil {
			common.Forgo(movedLines, cmp.Or(cause, "the host compiler "+s.Tool))
			return false
		}
	}
	return true
}

// A messageKey finds the key of a result by the files that its diagnostics name.
type messageKey struct {
	memo *memo.Memo
	text *preprocessed.Text
	// note is the key of the record that lists those files. It is also the sign that the step has run on this code.
	note cache.Key
}

// noted returns the files of the last run, and whether there was one.
func (k messageKey) noted(ctx context.Context) (files []string, ok bool) {
	record, ok := k.memo.Get(ctx, k.note)
	return strings.Split(string(record.Data), "\n")[1:], ok && !k.memo.NoReuse
}

// noteFiles notes the files that a run's diagnostics name, and returns them.
func (k messageKey) noteFiles(r steps.Result) []string {
	files := k.text.NamedIn(slices.Concat(r.Stdout, r.Stderr))
	k.memo.Put(k.note, cache.Record{Data: []byte(strings.Join(append([]string{""}, files...), "\n"))})
	return files
}

// key finishes a key with the present layout of some files. Since their names are in
// it too, a note that is wrong or out of date can only cause a miss.
func (k messageKey) key(h *cache.Hasher, files []string) cache.Key {
	layout := k.text.Layout(func(file string) bool {
		return slices.ContainsFunc(files, func(name string) bool { return filepath.Base(name) == filepath.Base(file) })
	})
	return h.Digest("note", cache.Digest(k.note)).Strings("pinned", files).Digest("layout", layout).Key()
}

// blameLineUses tells explain of code that has changed only by moving, since this step last ran here.
func (t *translator) blameLineUses() {
	text, _ := os.ReadFile(t.preprocess.Outputs[0])
	key, _ := t.noteKeys("uses of __LINE__")
	record, _ := t.Common.Memo.Local.Get(key)
	var before []preprocessed.LineUse
	_ = json.Unmarshal(record.Data, &before)
	now, lines := preprocessed.LineUses(text), map[uint32][]int32{}
	for _, use := range before {
		lines[use.Code] = append(lines[use.Code], use.Line)
	}
	for _, use := range now {
		if was := lines[use.Code]; was != nil && !slices.Contains(was, use.Line) {
			t.Common.Blame("__LINE__", fmt.Sprintf("at %s:%d has a new value, so moving that line has changed the code", use.File, use.Line))
			break
		}
	}
	if data, err := json.Marshal(now); err == nil && len(now)+len(before) > 0 && !bytes.Equal(data, record.Data) {
		_ = t.Common.Memo.Local.Put(key, cache.Record{Data: data})
	}
}

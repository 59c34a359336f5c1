package overview

import (
	"cmp"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/report/sheet"
)

// A call is what is kept of a compile's event.
type call struct {
	path, dir, run         string
	outcome                journal.Outcome
	reason, detail         string
	request, facts, object string
	start, end             int64
	cpu, own, waited       Seconds
	moved                  Seconds // what __FILE__ has cost
	peak                   int64
	jobs, restarts         int
	warm, links, host      bool
	archs                  []string // that it is for
	steps                  []step   // that ran
	before                 *call    // the last with a result for this output
}

// A step is kept in 32 bytes, since there may be a million.
type step struct {
	*label
	start           int64
	wall, cpu       float32
	remote, inChain bool
}

// A label names a step. owner is the architecture that it works for.
type label struct{ kind, arch, owner string }

func (l label) String() string { return strings.TrimSpace(l.kind + " " + l.arch) }

func (c *call) isTimed() bool { return c.outcome != journal.Passthrough || c.steps != nil }

// load returns the compiles in the order in which they ended, and when each check of the compiler began.
func load(events iter.Seq[journal.Event], dir string) (calls []*call, checks []int64) {
	r, last := reader{map[string]string{}, map[label]*label{}}, map[string]*call{}
	for e := range events {
		if !e.IsCompile() {
			checks = append(checks, e.Start)
			continue
		}
		c := r.call(e)
		if c.before = last[c.path]; c.request != "" && c.outcome != journal.Passthrough {
			last[c.path] = c
		}
		calls = append(calls, c)
	}
	if isElsewhere := func(c *call) bool { return !roots.Within(c.dir, dir) }; slices.ContainsFunc(calls, func(c *call) bool { return !isElsewhere(c) }) {
		calls = slices.DeleteFunc(calls, isElsewhere)
	}
	return calls, checks
}

// A reader keeps one copy of what many events have.
type reader struct {
	texts  map[string]string
	labels map[label]*label
}

func (r reader) text(s string) string {
	if _, known := r.texts[s]; !known {
		r.texts[s] = s
	}
	return r.texts[s]
}

func (r reader) call(e journal.Event) *call {
	c := &call{
		path: r.text(e.Path(e.Output())), dir: r.text(e.Dir), run: r.text(e.Run), outcome: journal.Outcome(r.text(string(e.Outcome))),
		reason: r.text(e.Reason), detail: r.text(e.Detail), request: e.Request, facts: e.Facts, object: e.Object,
		start: e.Start, end: e.Start + int64(e.Took), own: sheet.In(e.Own), jobs: e.Jobs, warm: e.Warm, links: e.Links, host: e.Host,
	}
	if len(e.Steps) == 0 && e.Outcome == journal.Hit {
		c.own = sheet.In(e.Took)
	}
	if e.Moved != nil {
		c.moved = sheet.In(report.SpentOnCode(e))
	}
	chain, owners := longestChain(e.Steps), ownersOf(e.Steps)
	c.cpu = c.own
	for i, s := range e.Steps {
		l := label{s.Kind, s.Arch, cmp.Or(owners[s.Arch], s.Arch)}
		if l.owner != "" && !slices.Contains(c.archs, l.owner) {
			c.archs = append(c.archs, r.text(l.owner))
		}
		if c.waited, c.restarts = c.waited+sheet.In(s.Waited), c.restarts+s.Restarts; s.Outcome == journal.Reused {
			continue
		}
		if r.labels[l] == nil {
			r.labels[l] = new(l)
		}
		c.cpu, c.peak = c.cpu+sheet.In(s.Spent()), max(c.peak, s.Memory)
		c.steps = append(c.steps, step{r.labels[l], s.Start, float32(s.Took.Seconds()), float32(s.Spent().Seconds()), s.Outcome == journal.Executed, slices.Contains(chain, i)})
	}
	if c.steps = slices.Clone(c.steps); e.Outcome == journal.Passthrough && !slices.ContainsFunc(e.Steps, isWork) {
		c.steps = nil // the compiler took over the process, and its time is not known
	}
	return c
}

func isWork(s journal.Step) bool { return s.Kind != "dry run" }

// ownersOf gives each of nvcc's virtual architectures the real one that is made of it, if there is any.
func ownersOf(steps []journal.Step) map[string]string {
	var owners map[string]string
	has := func(arch string) bool {
		return slices.ContainsFunc(steps, func(s journal.Step) bool { return s.Arch == arch })
	}
	for i, s := range steps {
		if s.Kind != string(plan.Ptxas) || s.Aside {
			continue
		}
		virtual := strings.Replace(s.Arch, "sm_", "compute_", 1)
		for _, earlier := range slices.Backward(steps[:i]) { // nvcc lists a pass just before its targets
			if earlier.Kind == string(plan.Cicc) && !has(virtual) {
				virtual = earlier.Arch
			}
		}
		if owners == nil {
			owners = map[string]string{}
		}
		owners[virtual] = min(cmp.Or(owners[virtual], s.Arch), s.Arch)
	}
	return owners
}

// longestChain returns the numbers of its steps. Those of an event that has no edges follow each other where they do not overlap.
func longestChain(steps []journal.Step) (chain []int) {
	hasEdges := slices.ContainsFunc(steps, func(s journal.Step) bool { return s.After != nil })
	order := make([]int, len(steps))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(steps[a].Start, steps[b].Start) })
	lengths, previous, last := make([]time.Duration, len(steps)), slices.Repeat([]int{-1}, len(steps)), -1
	for n, i := range order {
		for _, j := range order[:n] {
			follows := slices.Contains(steps[i].After, i-j) || !hasEdges && steps[j].Start+int64(steps[j].Took) <= steps[i].Start
			if follows && lengths[j] > lengths[i] {
				lengths[i], previous[i] = lengths[j], j
			}
		}
		if lengths[i] += steps[i].Took; last < 0 || lengths[i] > lengths[last] {
			last = i
		}
	}
	for ; last >= 0; last = previous[last] {
		chain = append(chain, last)
	}
	return chain
}

// lastBuild returns the calls since a time, or those of the last "warpcc run". Other builds are told
// apart by a long pause, or by the longest pause between two calls for one output.
func lastBuild(calls []*call, since time.Time) []*call {
	only := func(keep func(*call) bool) []*call {
		return slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return !keep(c) })
	}
	if len(calls) == 0 || !since.IsZero() {
		return only(func(c *call) bool { return c.start >= since.UnixNano() })
	}
	if run := calls[len(calls)-1].run; run != "" {
		return only(func(c *call) bool { return c.run == run })
	}
	pauses, seen, start := make([]int64, len(calls)), map[string]int{}, calls[len(calls)-1].end
	for i, c := range slices.Backward(calls) {
		pauses[i] = start - c.end
		if later, again := seen[c.path]; again {
			return calls[i+1+slices.Index(pauses[i:later], slices.Max(pauses[i:later])):]
		} else if c.run != "" || pauses[i] > int64(report.BuildGap) {
			return calls[i+1:]
		} else if c.path != c.dir {
			seen[c.path] = i
		}
		start = min(start, c.start)
	}
	return calls
}

// below returns a path as seen from a folder that holds it, and any other as it is.
func below(folder, path string) string {
	if short, err := filepath.Rel(folder, path); err == nil && roots.Within(path, folder) && folder != "/" {
		return short
	}
	return path
}

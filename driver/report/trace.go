package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/report/journal"
)

// BuildGap is the pause between two calls that tells one build from the next.
const BuildGap = time.Minute

// Trace returns the calls that began after since in Chrome's trace format, and
// for people a summary of the slowest. With a zero since it takes the last build.
func Trace(store *cache.Cache, since time.Time) (trace []byte, summary string, err error) {
	events := slices.SortedStableFunc(journal.Read(store), func(a, b journal.Event) int { return cmp.Compare(a.Start, b.Start) })
	first, end := 0, int64(0)
	for i, e := range events {
		if since.IsZero() && e.Start > end+int64(BuildGap) {
			first = i
		} else if time.Unix(0, e.Start).Before(since) {
			first = i + 1
		}
		end = max(end, e.Start+int64(e.Took))
	}
	if events = events[first:]; len(events) == 0 {
		return nil, "", errors.New("the cache has no note of a call in that time: build first, with the same WARPCC_DIR, and not read-only")
	}
	trace, err = json.Marshal(struct {
		Events []span `json:"traceEvents"`
	}{spans(events)})
	wall := time.Duration(end - events[0].Start).Round(time.Millisecond)
	return trace, fmt.Sprintf("Calls: %d, over %v\n%s", len(events), wall, slowest(events)+memoryOf(events).table()), err
}

// A span is a complete event of Chrome's trace format. Its times are microseconds.
type span struct {
	Name     string            `json:"name"`
	Category journal.Outcome   `json:"cat"`
	Phase    string            `json:"ph"`
	Start    int64             `json:"ts"`
	Duration int64             `json:"dur"`
	Process  int               `json:"pid"`
	Thread   int               `json:"tid"`
	Args     map[string]string `json:"args"`
}

// Lanes holds the time until which each row of a chart is taken. Viewers drop
// spans that overlap in one row.
type Lanes []int64

// Take returns the number, from 1, of the first row that is free from start.
func (l *Lanes) Take(start int64, took time.Duration) int {
	i := slices.IndexFunc(*l, func(end int64) bool { return end <= start })
	if i < 0 {
		i, *l = len(*l), append(*l, 0)
	}
	(*l)[i] = start + int64(took)
	return i + 1
}

// spans draws calls that ran at once as processes, with their steps in the threads below.
func spans(events []journal.Event) []span {
	var all []span
	var processes Lanes
	for _, e := range events {
		process := processes.Take(e.Start, e.Took)
		add := func(name string, outcome journal.Outcome, start int64, took time.Duration, thread int) {
			all = append(all, span{
				Name: name, Category: outcome, Phase: "X", Process: process, Thread: thread,
				Start: time.Duration(start - events[0].Start).Microseconds(), Duration: took.Microseconds(),
				Args: map[string]string{"output": e.Path(subject(e)), "outcome": string(outcome)},
			})
		}
		add(subject(e), e.Outcome, e.Start, e.Took, 1)
		var threads Lanes
		for _, step := range slices.SortedStableFunc(slices.Values(e.Steps), func(a, b journal.Step) int { return cmp.Compare(a.Start, b.Start) }) {
			start := max(step.Start, e.Start)
			add(step.String(), step.Outcome, start, step.Took, 1+threads.Take(start, step.Took))
			if args := all[len(all)-1].Args; step.Memory > 0 && step.Outcome != journal.Reused {
				args["memory"], args["waited for memory"] = Size(step.Memory), step.Waited.Round(time.Millisecond).String()
			}
		}
	}
	return all
}

// slowest ranks files by the time of their calls, and the rest by that of their steps.
func slowest(events []journal.Event) string {
	files, steps, archs := ranking{}, ranking{}, ranking{}
	for _, e := range events {
		if e.Outcome != journal.Passthrough { // whose time is not known
			files[subject(e)] += e.Took
		}
		for _, step := range e.Steps {
			steps[step.String()+" of "+subject(e)] += step.Took
			if step.Arch != "" {
				// compute_80 and sm_80 are the two halves of one architecture's work.
				archs[strings.Replace(step.Arch, "compute_", "sm_", 1)] += step.Took
			}
		}
	}
	return files.top("Slowest files") + steps.top("Slowest steps") + archs.top("Slowest architectures")
}

type ranking map[string]time.Duration

func (r ranking) top(heading string) string {
	const shown = 10
	if len(r) == 0 {
		return ""
	}
	names := slices.SortedFunc(maps.Keys(r), func(a, b string) int { return cmp.Or(cmp.Compare(r[b], r[a]), cmp.Compare(a, b)) })
	var text strings.Builder
	fmt.Fprintln(&text, heading)
	for _, name := range names[:min(shown, len(names))] {
		fmt.Fprintf(&text, "%9.2fs  %s\n", r[name].Seconds(), name)
	}
	return text.String()
}

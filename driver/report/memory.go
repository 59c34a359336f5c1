package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/report/journal"
)

// memoryUse is what the steps of some calls have had of memory.
type memoryUse struct {
	waited   time.Duration
	restarts int
	peaks    map[string]int64 // by output
}

func memoryOf(events []journal.Event) memoryUse {
	use := memoryUse{peaks: map[string]int64{}}
	for _, e := range events {
		use.add(e)
	}
	return use
}

func (u *memoryUse) add(e journal.Event) {
	for _, step := range e.Steps {
		u.waited, u.restarts = u.waited+step.Waited, u.restarts+step.Restarts
		if step.Memory > 0 && step.Outcome != journal.Reused {
			u.peaks[subject(e)] = max(u.peaks[subject(e)], step.Memory)
		}
	}
}

// largest returns the outputs that needed most, each with its peak.
func (u memoryUse) largest(n int) []string {
	names := slices.SortedFunc(maps.Keys(u.peaks), func(a, b string) int { return cmp.Or(cmp.Compare(u.peaks[b], u.peaks[a]), cmp.Compare(a, b)) })
	return names[:min(n, len(names))]
}

// shortage tells of a lack of memory, if there was one.
func (u memoryUse) shortage() string {
	if u.waited < 100*time.Millisecond && u.restarts == 0 {
		return ""
	}
	var most []string
	for _, name := range u.largest(3) {
		most = append(most, fmt.Sprintf("%s (%s)", name, Size(u.peaks[name])))
	}
	return fmt.Sprintf("steps waited %v for memory, and %s started again; most was needed by %s",
		u.waited.Round(100*time.Millisecond), Count(u.restarts, "was", "were"), strings.Join(most, ", "))
}

// table is the part of a trace's summary.
func (u memoryUse) table() string {
	var text strings.Builder
	for i, name := range u.largest(10) {
		if i == 0 {
			fmt.Fprintf(&text, "Most memory (steps waited %v for it, and %s started again)\n", u.waited.Round(time.Millisecond), Count(u.restarts, "was", "were"))
		}
		fmt.Fprintf(&text, "%10s  %s\n", Size(u.peaks[name]), name)
	}
	return text.String()
}

// Size uses the decimal units that max_size is written in.
func Size(bytes int64) string {
	if bytes < 1000 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/1000, "kMGT"
	for ; size >= 999.95 && len(units) > 1; units = units[1:] {
		size /= 1000
	}
	return fmt.Sprintf("%.1f %cB", size, units[0])
}

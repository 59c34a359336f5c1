package overview

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/report/sheet"
)

// ownWork is the kind of what warpcc does itself: hashing, looking up and restoring.
const ownWork = "warpcc"

func between(start, end int64) Seconds { return sheet.In(time.Duration(end - start)) }

// buildOf says where the time of a build's calls went. dir is where the user stands.
func buildOf(calls []*call, checks []int64, dir string) Build {
	b := Build{Folder: calls[0].dir, Compiles: map[journal.Outcome]int{}}
	start, end := calls[0].start, calls[0].end
	for _, c := range calls {
		for !roots.Within(c.dir, b.Folder) && b.Folder != filepath.Dir(b.Folder) {
			b.Folder = filepath.Dir(b.Folder)
		}
		start, end, b.Cores = min(start, c.start), max(end, c.end), max(b.Cores, c.jobs)
	}
	if dir != "/" && roots.Within(b.Folder, dir) {
		b.Folder = dir
	}
	b.Start, b.Wall, b.Cores = time.Unix(0, start), between(start, end), cmp.Or(b.Cores, runtime.NumCPU())
	b.Checks = len(slices.DeleteFunc(checks, func(at int64) bool { return at < start-int64(report.BuildGap) || at > end }))

	kinds, files, peaks := tally{}, tally{}, map[string]Peak{}
	b.Idle, b.Chain.Steps = b.Wall*Seconds(b.Cores), []string{}
	for _, c := range calls {
		file := below(b.Folder, c.path)
		if b.Compiles[c.outcome]++; !c.isTimed() {
			b.Untimed++
			continue
		}
		b.CPU, b.Idle, b.Waited, b.Restarts = b.CPU+c.cpu, b.Idle-c.own, b.Waited+c.waited, b.Restarts+c.restarts
		files.add(file, c.cpu, 1)
		if c.own > 0 {
			kinds.add(ownWork, c.own, 1)
		}
		if c.peak > peaks[file].Bytes {
			peaks[file] = Peak{file, c.peak}
		}
		var chain Seconds
		for _, s := range c.steps {
			if kinds.add(s.kind, Seconds(s.cpu), 1); !s.remote {
				b.Idle -= Seconds(s.cpu)
			}
			if s.inChain {
				chain += Seconds(s.wall)
			}
		}
		if chain > b.Chain.Wall {
			b.Chain = Chain{file, chain, chainOf(c)}
		}
	}
	b.Idle, b.Steps, b.Files = max(0, b.Idle), kinds.ranked(), files.ranked()
	byName := slices.SortedFunc(maps.Values(peaks), func(a, b Peak) int { return cmp.Compare(a.File, b.File) })
	b.Peaks = top(byName, func(p Peak) int64 { return p.Bytes })
	b.timeline = timelineOf(b, calls)
	return b
}

func chainOf(c *call) (names []string) {
	for _, s := range slices.SortedStableFunc(slices.Values(c.steps), func(a, b step) int { return cmp.Compare(a.start, b.start) }) {
		if s.inChain {
			names = append(names, s.String())
		}
	}
	return names
}

// timelineOf draws the longest steps, and counts all for the busy cores.
func timelineOf(b Build, calls []*call) *sheet.Timeline {
	const parts, mostBars = 250, 4000
	t := &sheet.Timeline{Length: b.Wall, Cores: b.Cores, Busy: make([]float64, parts)}
	for _, kind := range b.Steps {
		t.Kinds = append(t.Kinds, kind.Name)
	}
	type bar struct {
		step
		of *call
	}
	var bars []bar
	longestFirst, total, own := func(a, b bar) int { return cmp.Compare(b.wall, a.wall) }, 0, &label{kind: ownWork}
	origin, part := b.Start.UnixNano(), float64(b.Wall)/parts
	for _, c := range calls {
		steps := c.steps
		if steps == nil && c.isTimed() {
			steps = []step{{label: own, start: c.start, wall: float32(between(c.start, c.end)), cpu: float32(c.own)}}
		}
		for _, s := range steps {
			from := float64(between(origin, s.start)) / part
			to := from + float64(s.wall)/part
			for i := max(0, int(from)); !s.remote && s.wall > 0 && part > 0 && i < parts && float64(i) < to; i++ {
				t.Busy[i] += float64(s.cpu/s.wall) * (min(to, float64(i+1)) - max(from, float64(i)))
			}
			if total, bars = total+1, append(bars, bar{s, c}); len(bars) == 8*mostBars {
				slices.SortFunc(bars, longestFirst)
				bars = bars[:mostBars]
			}
		}
	}
	if slices.SortFunc(bars, longestFirst); total > mostBars {
		bars, t.Note = bars[:mostBars], fmt.Sprintf("These are the %d longest of %d.", mostBars, total)
	}
	slices.SortFunc(bars, func(a, b bar) int { return cmp.Compare(a.start, b.start) })
	var lanes report.Lanes // in which a step that was rounded up must not overlap the next
	for _, s := range bars {
		wall, kind := Seconds(s.wall), slices.Index(t.Kinds, s.kind)
		if kind < 0 {
			kind = len(t.Kinds)
		}
		t.Bars = append(t.Bars, sheet.Bar{
			Start: between(origin, s.start), Length: wall, Kind: kind, Lane: lanes.Take(s.start, time.Duration(0.9999*wall*Seconds(time.Second))) - 1,
			Label: fmt.Sprintf("%s of %s: %s", s.label, below(b.Folder, s.of.path), wall),
		})
	}
	return t
}

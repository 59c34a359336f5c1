package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/driver/settings"
)

type statsCommand struct {
	JSON  bool `help:"Print JSON."`
	Zero  bool `help:"Set the counters to zero, after printing them."`
	Quiet bool `hidden:""` // for ccache's -z
}

// statistics is what stats prints. Its JSON names are a promise to scripts.
type statistics struct {
	calls                    // of GPU compilers
	Host    calls            `json:"host"`   // of gcc and clang on plain sources
	Reused  map[string]int64 `json:"reused"` // by kind of step
	Ran     map[string]int64 `json:"ran"`    // by kind of step
	SavedMS int64            `json:"saved_ms"`
	Remote  remoteStatistics `json:"remote"`
	Warm    warmStatistics   `json:"warm"`
	Dir     string           `json:"dir"`
	Size    int64            `json:"size_bytes"`
	MaxSize int64            `json:"max_size_bytes"`
}

type calls struct {
	Hits        int64            `json:"hits"`
	Partial     int64            `json:"partial"`
	Misses      int64            `json:"misses"`
	Passthrough map[string]int64 `json:"passthrough"` // by reason
}

type remoteStatistics struct {
	Hits     int64 `json:"hits"`
	Misses   int64 `json:"misses"`
	Errors   int64 `json:"errors"`
	Executed int64 `json:"executed"`
}

type warmStatistics struct {
	Resumed int64 `json:"resumed"`
	SavedMS int64 `json:"saved_ms"`
	warm.Status
}

func (cmd statsCommand) Run(c *console, s *settings.Settings, store *cache.Cache) error {
	if err := checkWritable(s); err != nil && cmd.Zero {
		return err
	}
	counters, err := store.Counters()
	size, sizeErr := store.Size()
	if err := cmp.Or(err, sizeErr); err != nil {
		return fmt.Errorf("cannot read the cache: %w (check WARPCC_DIR, or run \"warpcc check\")", err)
	}
	stats := newStatistics(counters, size, s)
	if cmd.JSON {
		err = c.printJSON(stats)
	} else if !cmd.Quiet {
		err = stats.print(c.stdout, s)
	}
	if err != nil || !cmd.Zero {
		return err
	}
	return store.ZeroCounters()
}

func newStatistics(counters map[string]int64, size int64, s *settings.Settings) statistics {
	group := func(prefix string) map[string]int64 {
		members := map[string]int64{}
		for name, n := range counters {
			if name, ok := strings.CutPrefix(name, prefix); ok && n != 0 {
				members[name] = n
			}
		}
		return members
	}
	remote := group("remote/")
	callsOf := func(prefix string) calls {
		return calls{counters[prefix+"hits"], counters[prefix+"partial"], counters[prefix+"misses"], group(prefix + "passthrough/")}
	}
	return statistics{
		calls: callsOf(""), Host: callsOf("host/"), Reused: group("reused/"), Ran: group("ran/"),
		SavedMS: counters["saved_ms"],
		Remote:  remoteStatistics{remote["hits"], remote["misses"], remote["errors"], remote["executed"]},
		Warm:    warmStatistics{counters["warm/resumed"], counters["warm/saved_ms"], warm.Look(s.Dir)},
		Dir:     s.Dir, Size: size, MaxSize: s.MaxSize,
	}
}

func (st statistics) print(w io.Writer, s *settings.Settings) error {
	var out strings.Builder
	row := func(style textStyle, label, cells string) {
		label = fmt.Sprintf("%-26s", label)
		if style != "" {
			label = paint(w, style, label)
		}
		fmt.Fprintln(&out, strings.TrimRight(label+" "+cells, " "))
	}
	heading := func(label, format string, args ...any) { row(styleBold, label, fmt.Sprintf(format, args...)) }
	detail := func(label, format string, args ...any) { row("", "  "+label, fmt.Sprintf(format, args...)) }

	compiles := func(label string, c calls) {
		all := c.Hits + c.Partial + c.Misses
		heading(label, "%8d", all)
		detail("hits", "%8d %8s", c.Hits, percentage(c.Hits, all))
		detail("partly reused", "%8d %8s", c.Partial, percentage(c.Partial, all))
		detail("misses", "%8d %8s", c.Misses, percentage(c.Misses, all))
	}
	heading("Compiles", "%8d", st.Hits+st.Partial+st.Misses+st.Host.Hits+st.Host.Partial+st.Host.Misses)
	compiles("GPU compiles", st.calls)
	compiles("Host compiles", st.Host)
	heading("Time saved", "%8s", formatSaved(st.SavedMS))

	kinds := maps.Clone(st.Ran)
	maps.Copy(kinds, st.Reused)
	if len(kinds) > 0 {
		heading("Steps", "%8s %8s", "reused", "ran")
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		reused, ran := st.Reused[kind], st.Ran[kind]
		detail(kind, "%8d %8d %8s", reused, ran, percentage(reused, reused+ran))
	}

	if s.Remote != "" || s.Executor != "" || st.Remote != (remoteStatistics{}) {
		heading("Remote", "%s", settings.Redact(cmp.Or(s.Remote, s.Executor)))
		detail("hits", "%8d %8s", st.Remote.Hits, percentage(st.Remote.Hits, st.Remote.Hits+st.Remote.Misses))
		detail("misses", "%8d", st.Remote.Misses)
		detail("errors", "%8d", st.Remote.Errors)
		detail("steps executed", "%8d", st.Remote.Executed)
	}

	if w := st.Warm; s.Warm > 0 || w.Resumed > 0 || len(w.Parked)+len(w.Headers) > 0 {
		heading("Warm", "%8s", report.Size(s.Warm))
		detail("steps resumed", "%8d", w.Resumed)
		detail("time saved", "%8s", formatSaved(w.SavedMS))
		for i, e := range slices.Concat(w.Parked, w.Headers) {
			place := "in memory"
			if i >= len(w.Parked) {
				place = "on disk"
			}
			detail(e.Step, "%8s %s, saved %s  %s", report.Size(e.Size), place, formatSaved(e.SavedMS), e.Source)
		}
	}

	var passed int64
	reasons := map[string]int64{}
	for _, c := range []calls{st.calls, st.Host} {
		for reason, n := range c.Passthrough {
			reasons[reason] += n
			passed += n
		}
	}
	heading("Passed through", "%8d", passed)
	commonestFirst := func(a, b string) int {
		return cmp.Or(cmp.Compare(reasons[b], reasons[a]), cmp.Compare(a, b))
	}
	for _, reason := range slices.SortedFunc(maps.Keys(reasons), commonestFirst) {
		detail(reason, "%8d  %s", reasons[reason], journal.Remedy(reason))
	}

	heading("Cache", "%s", st.Dir)
	if st.MaxSize > 0 {
		detail("size", "%8s of %s (%s)", report.Size(st.Size), report.Size(st.MaxSize), percentage(st.Size, st.MaxSize))
	} else {
		detail("size", "%8s, no limit", report.Size(st.Size))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func percentage(part, whole int64) string {
	if whole == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}

func formatSaved(ms int64) string {
	saved := time.Duration(ms) * time.Millisecond
	if saved < time.Minute {
		return fmt.Sprintf("%.1fs", saved.Seconds())
	}
	return saved.Round(time.Second).String()
}

package driver

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/steps/memo"
)

// eventOf returns the note of a call for explain and trace. cause is why it passes through, if it does.
func eventOf(t task, r result, start time.Time, cause error) journal.Event {
	e := r.event
	e.Start, e.Took, e.Outputs = start.UnixNano(), time.Since(start), t.targets
	e.Dir, _ = os.Getwd()
	e.Host = t.cmd.Plain
	if cause != nil {
		e.Outcome, e.Reason, e.Detail = journal.Passthrough, journal.ReasonOf(cause), cause.Error()
	}
	return e
}

// NoteUnreached counts the compile of an nvcc that warpcc sees only from below, as its host compiler.
// CMake identifies nvcc without the launcher that its build will use, and there is nothing to fix in that.
func NoteUnreached(s *settings.Settings, host command.Command, nvcc string, start time.Time) {
	cause := journal.Bypass("not-reached", "the build calls "+nvcc+" by its path")
	if e := eventOf(task{targets: host.Inv.Outputs()}, result{}, start, cause); !e.IsConfigureCheck() {
		record(meansOf(s).memo, s.Log, e, 0)
	}
}

// NoteUncaught counts the call of a wrapper whose compilers cannot be caught.
func NoteUncaught(s *settings.Settings, cause error, start time.Time) {
	record(meansOf(s).memo, s.Log, eventOf(task{}, result{}, start, journal.Bypass("wrapper", cause.Error())), 0)
}

// record counts a call and notes it. worth is the processor time that its result stands for.
func record(m *memo.Memo, logPath string, e journal.Event, worth time.Duration) {
	defer func() { _ = recover() }() // no fault in keeping the books may fail a build
	if e.Outcome == "" {
		return // a plain host link after all
	}
	counts := m.Counts()
	var saved time.Duration
	var group string // plain compiles are counted apart
	if e.Host {
		group = "host/"
	}
	switch e.Outcome {
	case journal.Hit:
		counts[group+"hits"]++
		saved = worth
	case journal.Partial:
		counts[group+"partial"]++
	case journal.Miss:
		counts[group+"misses"]++
	case journal.Passthrough:
		counts[group+"passthrough/"+e.Reason]++
	}
	for _, step := range e.Steps {
		if saved += step.Saved; step.WasReused() {
			counts[group+"reused/"+step.Kind]++
		} else if !step.Aside {
			counts[group+"ran/"+step.Kind]++
		}
		if step.Outcome == journal.Resumed && !step.Aside {
			counts["warm/resumed"]++
			counts["warm/saved_ms"] += step.Saved.Milliseconds()
		}
	}
	e.Saved = max(0, saved)
	counts["saved_ms"] = e.Saved.Milliseconds()

	m.Local.Count(counts)
	journal.Write(m.Local, e)
	_ = m.Local.Close() // a cache that cannot be trimmed is no reason to fail
	if logPath != "" {
		log(logPath, e)
	}
}

// log writes the call's line to the user's log.
func log(path string, e journal.Event) {
	var text strings.Builder
	fmt.Fprintf(&text, "warpcc: %s %s %s in %v", time.Unix(0, e.Start).Format(time.RFC3339), strings.TrimSpace(string(e.Outcome)+" "+e.Reason),
		strings.Join(e.Outputs, " "), e.Took.Round(10*time.Microsecond))
	if e.Detail != "" {
		fmt.Fprint(&text, ": ", e.Detail)
	}
	for _, step := range e.Steps {
		fmt.Fprintf(&text, "\n  %-22s %-11s at %v for %v", step, step.Outcome,
			time.Duration(step.Start-e.Start).Round(time.Millisecond), step.Took.Round(time.Millisecond))
	}
	to := os.Stderr
	if path != "stderr" {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		if err != nil {
			return
		}
		defer f.Close()
		to = f
	}
	fmt.Fprintln(to, text.String())
}

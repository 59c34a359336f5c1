package driver

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/steps/memo"
)

// noteUnreached counts the compile of an nvcc that warpcc sees only from below, as its host compiler.
// CMake identifies nvcc without the launcher that its build will use, and there is nothing to fix in that.
func noteUnreached(s *settings.Settings, host command.Command, nvcc string, start time.Time) {
	if e := (journal.Event{Dir: host.Env.Dir, Outputs: host.Inv.Outputs()}); !e.IsConfigureCheck() {
		record(s, host.Env, meansOf(s, host.Env).memo, e, start, passThrough(journal.Bypass("not-reached", "the build calls "+nvcc+" by its path")))
	}
}

// record counts a call, and leaves its note in the journal.
func record(s *settings.Settings, env process.Env, m *memo.Memo, e journal.Event, start time.Time, o outcome) {
	defer func() { _ = recover() }() // no fault in keeping the books may fail a build
	if e.Start, e.Took, e.Dir = start.UnixNano(), time.Since(start), env.Dir; o.cause != nil {
		e.Outcome, e.Reason, e.Detail = journal.Passthrough, journal.ReasonOf(o.cause), o.cause.Error()
	} else if e.Outcome == "" {
		return // a plain host link after all
	}
	if len(o.Outputs) > 0 {
		e.Object = o.Outputs[0].String()[:12]
	}
	if usage := new(unix.Rusage); len(e.Steps) > 0 && unix.Getrusage(unix.RUSAGE_SELF, usage) == nil {
		e.Own, e.Jobs = time.Duration(usage.Utime.Nano()+usage.Stime.Nano()), s.Jobs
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
		saved = o.Took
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
	journal.Write(m.Local, e, env.List(journal.NotesVariable))
	_ = m.Local.Close() // a cache that cannot be trimmed is no reason to fail
	if s.Log != "" {
		log(s.Log, e)
	}
}

// log writes the call's line to the user's log.
func log(path string, e journal.Event) {
	var text strings.Builder
	fmt.Fprintf(&text, "warpcc: %s %s %s in %v", time.Unix(0, e.Start).Format(time.RFC3339), strings.TrimSpace(string(e.Outcome)+" "+e.Reason),
		strings.Join(e.Outputs, " "), e.Took.Round(10*time.Microsecond))
	if detail := cmp.Or(e.Detail, e.Refusal); detail != "" {
		fmt.Fprint(&text, ": ", detail)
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

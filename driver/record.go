package driver

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/internal/journal"
)

// record counts the call and notes it for explain and trace. cause is why it
// passes through, if it does.
func (c *compile) record(cause error) {
	defer func() { _ = recover() }() // no fault in keeping the books may fail a build
	e := &c.event
	if e.Outcome == "" && cause == nil {
		return // a plain host link after all
	}
	e.Start, e.Took, e.Outputs = c.start.UnixNano(), time.Since(c.start), c.targets
	e.Dir, _ = os.Getwd()
	if cause != nil {
		e.Outcome, e.Reason, e.Detail, e.Steps = journal.Passthrough, reasonOf(cause), cause.Error(), nil
	}

	counts := c.memo.Counts()
	var saved time.Duration
	switch e.Outcome {
	case journal.Hit:
		counts["hits"]++
		saved = c.result.Took
	case journal.Partial:
		counts["partial"]++
	case journal.Miss:
		counts["misses"]++
	case journal.Passthrough:
		counts["passthrough/"+e.Reason]++
	}
	for _, step := range e.Steps {
		if saved += step.Saved; step.WasReused() {
			counts["reused/"+step.Kind]++
		} else {
			counts["ran/"+step.Kind]++
		}
	}
	counts["saved_ms"] = max(0, saved.Milliseconds())

	store := c.memo.Local
	store.Count(counts)
	journal.Write(store, *e)
	_ = store.Close() // a cache that cannot be trimmed is no reason to fail
	c.log()
}

// log writes the call's line to the user's log, if there is one.
func (c *compile) log() {
	if c.Log == "" {
		return
	}
	e := c.event
	var text strings.Builder
	fmt.Fprintf(&text, "warpcc: %s %s %s in %v", c.start.Format(time.RFC3339), strings.TrimSpace(string(e.Outcome)+" "+e.Reason),
		strings.Join(e.Outputs, " "), e.Took.Round(10*time.Microsecond))
	if e.Detail != "" {
		fmt.Fprint(&text, ": ", e.Detail)
	}
	for _, step := range e.Steps {
		fmt.Fprintf(&text, "\n  %-22s %-11s at %v for %v", step, step.Outcome,
			time.Duration(step.Start-e.Start).Round(time.Millisecond), step.Took.Round(time.Millisecond))
	}
	to := os.Stderr
	if c.Log != "stderr" {
		f, err := os.OpenFile(c.Log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
		if err != nil {
			return
		}
		defer f.Close()
		to = f
	}
	fmt.Fprintln(to, text.String())
}

// Package report tells people what builds did, from the journal: why one was no hit, and where its time went.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/changes"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/flags"
)

// Explain says, for people, how the last build of an output got its result and
// why it was no hit. With no output named, it is about the last call.
func Explain(store *cache.Cache, env process.Env, output string) (string, error) {
	e, err := LastCall(store, env, output)
	if err != nil {
		return "", err
	}
	earlier := slices.Collect(journal.Naming(store, nameOf(e)))
	earlier = earlier[:max(0, lastIndex(earlier, func(noted journal.Event) bool {
		return noted.Start == e.Start && noted.Dir == e.Dir && subject(noted) == subject(e)
	}))]

	var lines []string
	switch e.Outcome {
	case journal.Hit:
		lines = []string{"nothing had changed, and no process was started"}
		if len(e.Steps) > 0 {
			lines = []string{"nothing had changed, and only dry runs were started"}
		}
		if e.Shared {
			lines = append(lines, "the result came from the shared cache")
		}
	case journal.Passthrough:
		lines = []string{"reason: " + e.Reason, "cause: " + e.Detail, "fix: " + journal.Fix(e.Reason)}
	default:
		why := whyNoHit(store, e, earlier)
		if why.remedy != "" {
			why.lines = append(why.lines, why.remedy)
		}
		lines = slices.Concat(why.lines, stepLines(e), warmAdvice(e, earlier), e.Causes)
		if e.Detail != "" {
			lines = append(lines, "the result was not stored: "+e.Detail)
		} else if e.Refusal != "" {
			lines = append(lines, "the plain steps ran: "+e.Refusal)
		}
	}
	heading := fmt.Sprintf("%s: %s, at %s in %s", subject(e), e.Outcome, time.Unix(0, e.Start).Format(time.DateTime), e.Dir)
	body := strings.ReplaceAll(strings.TrimSpace(strings.Join(lines, "\n")), "\n", "\n  ")
	return heading + "\n  " + roots.ForPeople(body) + "\n", nil
}

// LastCall returns the last that wrote an output, or with "" the last of all.
func LastCall(store *cache.Cache, env process.Env, output string) (journal.Event, error) {
	if output != "" {
		events := slices.Collect(journal.Naming(store, filepath.Base(output)))
		if at := lastBuild(events, output, env.Abs(output)); at >= 0 {
			return events[at], nil
		}
	}
	switch e, found := journal.Last(store); {
	case !found:
		return e, errors.New("the cache has no note of any call: build first, with the same WARPCC_DIR, and not read-only")
	case output != "":
		return e, fmt.Errorf("the cache has no note of a call that wrote %s: name an output as the compiler's -o did", output)
	default:
		return e, nil
	}
}

// nameOf returns the last part of a call's first output, or "".
func nameOf(e journal.Event) string { return e.Output()[strings.LastIndexByte(e.Output(), '/')+1:] }

// subject names a call by its first output.
func subject(e journal.Event) string { return cmp.Or(e.Output(), "a call with no output") }

// lastIndex returns the index of the last event that the first fruitful test accepts, or -1.
func lastIndex(events []journal.Event, tests ...func(journal.Event) bool) int {
	for _, accepts := range tests {
		for i, e := range slices.Backward(events) {
			if accepts(e) {
				return i
			}
		}
	}
	return -1
}

func wrote(matches func(path string) bool) func(journal.Event) bool {
	return func(e journal.Event) bool {
		return slices.ContainsFunc(e.Outputs, func(output string) bool { return matches(e.Path(output)) })
	}
}

// lastBuild finds an output by its path, or else by the end of its path: build
// systems run the compiler in folders of their own.
func lastBuild(events []journal.Event, output, whole string) int {
	return lastIndex(events,
		wrote(func(path string) bool { return path == whole }),
		wrote(func(path string) bool { return strings.HasSuffix(path, "/"+filepath.Clean(output)) }))
}

// A cause is why a call was no hit. It has a remedy if a setting would have helped.
type cause struct {
	lines  []string
	remedy string
	// expected says that no cache could have had the result, as after an edit.
	expected bool
}

const linksAlways = "a call that ends in the host linker or archiver is cached step by step, never as a whole"

func whyNoHit(store *cache.Cache, e journal.Event, earlier []journal.Event) cause {
	if e.Request == "" { // a stored link may have none
		return because(linksAlways)
	}
	earlier = slices.DeleteFunc(slices.Clone(earlier), func(old journal.Event) bool {
		return old.Outcome == journal.Passthrough || old.Request == ""
	})
	if c, found := movedFrom(store, e, earlier); found {
		return c
	}
	return whatChanged(store, e, earlier)
}

// whatChanged compares a call with the last one of its output that had a result.
func whatChanged(store *cache.Cache, e journal.Event, earlier []journal.Event) cause {
	at := lastIndex(earlier,
		wrote(func(path string) bool { return path == e.Path(subject(e)) }),
		func(old journal.Event) bool { return subject(old) == subject(e) }) // in another checkout or sandbox
	if at < 0 {
		return cause{lines: []string{"this is the first build of this output that the cache has a note of"}, expected: true}
	}
	old := earlier[at]
	before, err := changes.Load(store, old)
	after, errAfter := changes.Load(store, e)
	if err != nil || errAfter != nil {
		return because("what the two last builds depended on is no longer in the cache: it was evicted or cleared")
	}
	switch found := changes.Between(before, after); {
	case len(found) > 0:
		return cause{lines: changes.Lines(found), expected: found[0].Edited != ""}
	case e.Links:
		return because("nothing had changed: " + linksAlways)
	case old.Detail != "":
		return because("nothing had changed, but the build before was not stored: " + old.Detail)
	case old.Start+int64(old.Took) > e.Start:
		return because("nothing had changed, but the build before was still running")
	}
	return because("nothing had changed: the result had been evicted, cleared or damaged, or WARPCC_RECACHE was set")
}

func because(line string) cause { return cause{lines: []string{line}} }

// warmAdvice names the setting warm to someone who is editing a file with slow headers.
func warmAdvice(e journal.Event, earlier []journal.Event) []string {
	var parsing time.Duration
	for _, step := range e.Steps {
		if step.Kind == string(plan.Cudafe) && step.Outcome == journal.Ran && !step.Aside {
			parsing += step.Took
		}
	}
	edited := slices.ContainsFunc(earlier, func(old journal.Event) bool {
		return old.Dir == e.Dir && subject(old) == subject(e) && time.Duration(e.Start-old.Start) < warm.Idle &&
			old.Request != "" && (old.Request != e.Request || old.Facts != e.Facts)
	})
	if e.Warm || !edited || parsing < time.Second {
		return nil
	}
	return []string{fmt.Sprintf("cudafe++ alone took %v; with WARPCC_WARM=8G, further edits do not parse the unchanged headers again", parsing.Round(100*time.Millisecond))}
}

// stepLines lists a call's steps by their outcome.
func stepLines(e journal.Event) []string {
	var lines []string
	for _, group := range []struct {
		outcome journal.Outcome
		label   string
	}{
		{journal.Reused, "reused"},
		{journal.Fingerprint, "reused after a run of the front end"},
		{journal.Executed, "ran on the executor"},
		{journal.Resumed, "resumed after the unchanged headers"},
		{journal.Ran, "ran"},
	} {
		var names []string
		for _, step := range e.Steps {
			if step.Outcome == group.outcome && !step.Aside {
				names = append(names, step.String())
			}
		}
		if len(names) > 0 {
			lines = append(lines, group.label+": "+strings.Join(names, ", "))
		}
	}
	return lines
}

// movedFrom returns a cause if a call differs from an earlier one only in where some folders are.
func movedFrom(store *cache.Cache, e journal.Event, earlier []journal.Event) (c cause, found bool) {
	tries := 8 // many outputs may share a name, and each try reads all of a build's facts
	for _, old := range slices.Backward(earlier) {
		if filepath.Base(subject(old)) != filepath.Base(subject(e)) {
			continue
		}
		before, err := changes.Load(store, old)
		after, errAfter := changes.Load(store, e)
		if err == nil && errAfter == nil && old.Detail == "" {
			if moves := changes.Moves(before, after); len(moves) > 0 {
				c = causeOfMoves(moves)
				if e.Placed { // no setting makes that a hit
					c.remedy, c.expected = "", true
				} else if len(moves) == 1 && !after.HasBaseDir() && strings.HasPrefix(e.Dir+"/", moves[0].New+"/") {
					c.remedy += "; or build each checkout from that folder with `warpcc run --relative-paths`, which makes __FILE__ relative"
				}
				return c, true
			}
		}
		// An earlier build of this very output tells more than any other's.
		if tries--; tries == 0 || old.Path(subject(old)) == e.Path(subject(e)) {
			break
		}
	}
	return c, false
}

func causeOfMoves(moves []changes.Move) (c cause) {
	var settings []string
	where := "in both builds"
	for _, m := range moves {
		c.lines = append(c.lines, fmt.Sprintf("a folder moved: %s -> %s", m.Old, m.New))
		if m.Setting() == m.New {
			where = "here, and the old places in the other build"
		}
		if !slices.Contains(settings, m.Setting()) {
			settings = append(settings, m.Setting())
		}
	}
	c.remedy = fmt.Sprintf("nothing else changed, so it would have been a hit with WARPCC_BASE_DIR=%s %s, after any base directories that are set already",
		flags.Quote(strings.Join(settings, ":")), where)
	return c
}

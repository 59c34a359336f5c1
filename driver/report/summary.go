package report

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/flags"
)

// isHit also counts a link for which no step ran but the host linker and fatbinary, as those always do.
func isHit(e journal.Event) bool {
	return e.Outcome == journal.Hit || e.Outcome != journal.Passthrough && e.Links && spent(e) == 0
}

// spent returns the time of the steps that a call could not reuse.
func spent(e journal.Event) (sum time.Duration) {
	for _, step := range e.Steps {
		if !step.Aside && !step.WasReused() && step.Kind != string(plan.Link) && step.Kind != string(plan.Fatbinary) {
			sum += step.Took
		}
	}
	return sum
}

// A miss is a call without its steps, which would fill the memory in a large build.
type miss struct {
	*journal.Event
	spent, onCode time.Duration
}

func missOf(e journal.Event) miss {
	m := miss{&e, spent(e), SpentOnCode(e)}
	e.Steps, e.Causes = nil, nil
	return m
}

// Summarize tells in a few lines what the calls of one build, which was started in dir, came to. It is empty if none was a compile.
func Summarize(store *cache.Cache, dir string, calls iter.Seq[journal.Event]) string {
	var (
		compiles int
		saved    time.Duration
		misses   []miss
		outcomes = map[journal.Outcome]int{}
		memory   = memoryUse{peaks: map[string]int64{}}
	)
	for e := range calls {
		if !e.IsCompile() {
			continue
		}
		memory.add(e)
		switch compiles, saved = compiles+1, saved+e.Saved; {
		case isHit(e):
			outcomes[journal.Hit]++
		case e.Reason == journal.CompileFailed:
			outcomes[failed]++
		default:
			outcomes[e.Outcome]++
			misses = append(misses, missOf(e))
		}
	}
	if compiles == 0 {
		return ""
	}
	counts := Outcomes(outcomes)
	if outcomes[journal.Hit] == 0 {
		counts = slices.Insert(counts, 0, "0 hits")
	}
	text := fmt.Sprintf("warpcc: %s: %s; %v of processor time saved\n",
		Count(compiles, "compile", "compiles"), strings.Join(counts, ", "), saved.Round(100*time.Millisecond))
	if shortage := memory.shortage(); shortage != "" {
		text += "warpcc: " + shortage + "\n"
	}
	if line := costOfPaths(misses, dir); line != "" {
		text += "warpcc: " + line + "\n"
	}
	if misses = slices.DeleteFunc(misses, func(e miss) bool { return e.Moved != nil }); len(misses) > 0 {
		worst := costliest(store, misses)
		text += fmt.Sprintf("warpcc: costliest reason for a miss (%s): %s\nwarpcc: %s\n", subject(worst.example), worst.lines[0], worst.remedy)
	}
	return roots.ForPeople(text)
}

// costOfPaths tells of the compiles that ran only because their code holds the path of a file, if there are any.
func costOfPaths(misses []miss, dir string) string {
	var (
		n       int
		cost    time.Duration
		example journal.Paths
	)
	for _, e := range misses {
		if e.Moved != nil {
			n, cost, example = n+1, cost+e.onCode, *e.Moved
		}
	}
	if n == 0 {
		return ""
	}
	option := "`warpcc run --relative-paths` in each checkout"
	if _, folder := places.Folders(example.Old, example.New); !strings.HasPrefix(example.New, dir+"/") {
		option = "WARPCC_BASE_DIR=" + flags.Quote(folder) + " here, and the old place in the other build,"
	}
	return fmt.Sprintf("__FILE__ cost %v in %s whose code was the same with other paths, as in %s; %s would have saved that",
		cost.Round(100*time.Millisecond), Count(n, "compile", "compiles"), example.New, option)
}

// SpentOnCode is spent without the preprocessor, and with the front ends that showed code generation to be needless.
func SpentOnCode(e journal.Event) (sum time.Duration) {
	for _, step := range e.Steps {
		if !step.Aside && step.Outcome != journal.Reused && step.Kind != string(plan.Preprocess) && step.Kind != string(plan.Link) {
			sum += step.Took
		}
	}
	return sum
}

// failed stands among the outcomes for the calls whose compile did.
const failed journal.Outcome = "failed"

// Outcomes puts the number of calls of each outcome into words, and leaves out those that none had.
func Outcomes(calls map[journal.Outcome]int) (counts []string) {
	for _, o := range []struct {
		outcome   journal.Outcome
		one, many string
	}{
		{journal.Hit, "hit", "hits"}, {journal.Partial, "partly reused", "partly reused"}, {journal.Miss, "miss", "misses"},
		{journal.Passthrough, "passed through", "passed through"}, {failed, "failed", "failed"},
	} {
		if n := calls[o.outcome]; n > 0 {
			counts = append(counts, Count(n, o.one, o.many))
		}
	}
	return counts
}

// Count puts a number before a noun in the right form.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// A burden is what the calls with one cause have cost.
type burden struct {
	cause
	example journal.Event
	cost    time.Duration
}

// costliest returns the cause on which the most time was spent.
func costliest(store *cache.Cache, misses []miss) burden {
	// The real compiler's time is not known, so a call that passed through is taken for an average one.
	total, timed := time.Duration(1), time.Duration(0)
	for _, e := range misses {
		if e.Outcome != journal.Passthrough {
			total, timed = total+e.spent, timed+1
		}
	}
	cost := func(e miss) time.Duration {
		if e.Outcome == journal.Passthrough {
			return total/max(timed, 1) + 1
		}
		return e.spent
	}
	// Finding a cause reads the facts of two builds, so an even sample stands for a large build.
	const sample = 100
	slices.SortStableFunc(misses, func(a, b miss) int { return cmp.Compare(cost(b), cost(a)) })
	var sampled []miss
	history := map[string][]journal.Event{} // by the name of the output
	for alike := range slices.Chunk(misses, 1+len(misses)/sample) {
		sampled, history[nameOf(*alike[0].Event)] = append(sampled, alike[0]), nil
	}
	for e := range journal.Naming(store, slices.Collect(maps.Keys(history))...) {
		e.Steps = nil
		history[nameOf(e)] = append(history[nameOf(e)], e)
	}
	burdens := map[string]*burden{}
	var worst *burden
	for _, e := range sampled {
		c := causeInSummary(store, *e.Event, history[nameOf(*e.Event)])
		kind := cmp.Or(e.Reason, c.lines[0])
		if burdens[kind] == nil {
			burdens[kind] = &burden{cause: c, example: *e.Event}
		}
		if burdens[kind].cost += cost(e); worst == nil || burdens[kind].cost > worst.cost {
			worst = burdens[kind]
		}
	}
	return *worst
}

func causeInSummary(store *cache.Cache, e journal.Event, history []journal.Event) cause {
	explain := "`warpcc explain " + subject(e) + "` has the details"
	switch {
	case e.Outcome == journal.Passthrough:
		return cause{lines: []string{e.Reason + ": " + e.Detail}, remedy: journal.Remedy(e.Reason)}
	case e.Detail != "":
		return cause{lines: []string{"the result was not stored: " + e.Detail}, remedy: "remove that cause; " + explain}
	case !slices.ContainsFunc(history, func(noted journal.Event) bool { return noted.Start == e.Start }):
		return cause{lines: []string{"the cache lacks the result, and took no note of the call"}, remedy: "unless it is meant to be read-only, run `warpcc doctor`"}
	}
	c := whyNoHit(store, e, slices.DeleteFunc(slices.Clone(history), func(old journal.Event) bool { return old.Start >= e.Start }))
	if c.expected {
		c.remedy = "nothing to fix: the next build can reuse it"
	}
	c.remedy = cmp.Or(c.remedy, "if that was not meant, keep it the same between builds; "+explain)
	return c
}

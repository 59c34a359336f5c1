// Package overview tells what makes a build slow, and what to change. It starts no compile.
//
// Its rules:
//
//   - Times are processor times, unless a name says otherwise.
//   - The journal is read once, into records that are small enough to keep all.
//   - What needs a file for each call, as a cause or an object does, is read for a bounded sample.
//   - A piece of advice is worth the time of the calls and steps that it would have spared.
package overview

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/report/sheet"
)

// Seconds are what every time is given in.
type Seconds = sheet.Seconds

// An Overview is the report. Each list has the costliest first.
type Overview struct {
	Build   Build    `json:"build"`
	History History  `json:"history"`
	Advice  []Advice `json:"advice"`
}

// A Build is the last one.
type Build struct {
	Start    time.Time               `json:"start"`
	Folder   string                  `json:"folder"` // to which the names of files are relative
	Wall     Seconds                 `json:"wall_seconds"`
	CPU      Seconds                 `json:"seconds"`
	Compiles map[journal.Outcome]int `json:"compiles"`
	Untimed  int                     `json:"untimed"` // of those that passed through
	Checks   int                     `json:"checks"`  // of the compiler, which no other figure has

	Cores int     `json:"cores"`
	Idle  Seconds `json:"idle_seconds"` // of all cores together
	Chain Chain   `json:"chain"`

	Steps         []Cost         `json:"steps"`
	Files         []Cost         `json:"files"`
	Architectures []Architecture `json:"architectures"`
	Kernels       []Kernel       `json:"kernels"`

	Waited   Seconds `json:"memory_wait_seconds"`
	Restarts int     `json:"restarts"`
	Peaks    []Peak  `json:"peaks"`

	timeline *sheet.Timeline
}

// A Cost is what some steps or calls have taken together.
type Cost struct {
	Name  string  `json:"name"`
	CPU   Seconds `json:"seconds"`
	Count int     `json:"count"`
}

// A Chain is the longest series of steps of which each waited for the one before. No number of cores shortens it.
type Chain struct {
	File  string   `json:"file"`
	Wall  Seconds  `json:"wall_seconds"`
	Steps []string `json:"steps"`
}

// A Peak is the most memory that a step of a file has needed.
type Peak struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
}

// A History is all compiles that the journal has.
type History struct {
	Since    time.Time `json:"since"`
	Compiles int       `json:"compiles"`
	CPU      Seconds   `json:"seconds"`
	// Sampled says that the figures below are estimates.
	Sampled bool     `json:"sampled"`
	Headers []Header `json:"headers"`
	Misses  []Cost   `json:"misses"`
}

// A Question says what to report on.
type Question struct {
	// Dir limits it to the calls in and below that folder, if there are any.
	Dir string
	// Since, unless it is zero, starts the build.
	Since time.Time
	// MaxSize is the cache's limit.
	MaxSize int64
	// GPUs returns the architectures of this machine's.
	GPUs func() []string
}

// rows is the length of each ranking.
const rows = 20

// Of returns the overview of a cache's journal.
func Of(store *cache.Cache, q Question) (Overview, error) {
	calls, checks := load(journal.Read(store), q.Dir)
	last := lastBuild(calls, q.Since)
	if len(last) == 0 {
		return Overview{}, errors.New("the cache has no note of a compile in that time: build first, with the same WARPCC_DIR, and not read-only")
	}
	o := Overview{Build: buildOf(last, checks, q.Dir)}
	name := func(path string) string { return below(o.Build.Folder, path) }
	o.Build.Architectures, o.Build.Kernels = codeOf(last, name)

	misses, sampled := explainMisses(store, calls)
	o.History = History{Since: time.Unix(0, calls[0].start), Compiles: len(calls), Sampled: sampled, Misses: byCause(misses), Headers: byHeader(store, calls, misses, name)}
	for _, c := range calls {
		o.History.CPU += c.cpu
	}
	o.Advice = advise(evidence{o, calls, last, misses, q})
	return o, nil
}

// A tally sums costs by name. Counts are fractions where a sample stands for more.
type tally map[string]struct {
	cpu   Seconds
	count float64
}

func (t tally) add(name string, cpu Seconds, count float64) {
	sum := t[name]
	sum.cpu, sum.count = sum.cpu+cpu, sum.count+count
	t[name] = sum
}

func (t tally) ranked() []Cost {
	costs := []Cost{}
	for _, name := range slices.Sorted(maps.Keys(t)) {
		costs = append(costs, Cost{name, t[name].cpu, round(t[name].count)})
	}
	return top(costs, func(c Cost) Seconds { return c.CPU })
}

func round(count float64) int { return int(count + 0.5) }

// top returns the rows with the largest values. Equal ones keep their order.
func top[T any, V cmp.Ordered](all []T, value func(T) V) []T {
	slices.SortStableFunc(all, func(a, b T) int { return cmp.Compare(value(b), value(a)) })
	return append([]T{}, all[:min(len(all), rows)]...)
}

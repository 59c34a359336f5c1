package overview

import (
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/report/changes"
	"github.com/warpcc/warpcc/driver/report/journal"
)

// A Header is one whose edits have caused rebuilds. Those that were edited together share the time.
type Header struct {
	Name     string  `json:"name"`
	CPU      Seconds `json:"seconds"`
	Rebuilds int     `json:"rebuilds"`
	// Needless is the time of those that left the object as it was, of Compared, where both objects are known.
	Needless  Seconds `json:"needless_seconds"`
	Compared  Seconds `json:"compared_seconds"`
	Includers int     `json:"includers"`

	path string
}

// The causes that have no detail.
const (
	firstBuild   = "the first build of an output"
	sourceEdited = "a source was edited"
	headerEdited = "only headers were edited"
	otherPath    = "__FILE__ was another in an earlier checkout"
	resultGone   = "nothing changed, but the result was gone"
	stillRunning = "nothing changed, but the build before was still running"
	forgotten    = "not known: the cache has lost what the build depended on"
	linked       = "a link, which always runs"
	failed       = "the compile failed"

	notStored, passedThrough = "not stored: ", "passed through: "
)

// A miss is a call that was no hit, with the reason.
type miss struct {
	*call
	cause   string
	headers []string // that were edited
	// isSetting says that the cause is a flag, a variable or a tool.
	isSetting bool
	// weight is the number of calls that it stands for.
	weight float64
}

func (m miss) cost() Seconds { return m.cpu * Seconds(m.weight) }

// wasNeedless reports whether the call is known to have left its object as it was.
func (m miss) wasNeedless() bool {
	return m.before != nil && m.object != "" && m.object == m.before.object
}

// The sizes of the samples. Reading the facts of a call takes half a millisecond.
const mostRebuilds, mostObjects = 1000, 500

// explainMisses finds the cause of each miss, or of a sample of the rebuilds.
func explainMisses(store *cache.Cache, calls []*call) (misses []miss, sampled bool) {
	var rebuilds []*call
	for _, c := range calls {
		if cause := evidentCause(c); cause != "" {
			misses = append(misses, miss{call: c, cause: cause, weight: 1})
		} else if c.outcome != journal.Hit {
			rebuilds = append(rebuilds, c)
		}
	}
	return append(misses, each(sampleByCost(rebuilds), func(m miss) miss { return compared(store, m) })...), len(rebuilds) > mostRebuilds
}

func evidentCause(c *call) string {
	switch {
	case c.outcome == journal.Hit:
	case c.reason == journal.CompileFailed:
		return failed
	case c.outcome == journal.Passthrough:
		return passedThrough + c.reason
	case c.links || c.request == "":
		return linked
	case c.moved > 0:
		return otherPath
	case c.before == nil:
		return firstBuild
	}
	return ""
}

// sampleByCost takes each call with a chance that grows with its cost, so that sums of time stay right. It chooses evenly and not by chance.
func sampleByCost(calls []*call) (sample []miss) {
	var stride Seconds
	if len(calls) > mostRebuilds {
		for _, c := range calls {
			stride += c.cpu / mostRebuilds
		}
	}
	// In the order of time, a stride could keep in step with the builds, and always meet the same file.
	calls = slices.SortedStableFunc(slices.Values(calls), func(a, b *call) int { return strings.Compare(a.facts, b.facts) })
	due := stride / 2
	for _, c := range calls {
		if c.cpu >= stride {
			sample = append(sample, miss{call: c, weight: 1})
		} else if due -= c.cpu; due < 0 {
			sample, due = append(sample, miss{call: c, weight: float64(stride / c.cpu)}), due+stride
		}
	}
	return sample
}

func (c *call) dependencies(store *cache.Cache) (changes.Build, error) {
	return changes.Load(store, journal.Event{Dir: c.dir, Request: c.request, Facts: c.facts})
}

// pathOf returns the full path of a file in the call's facts.
func (c *call) pathOf(name string) string {
	path, whole := roots.From(c.dir, name)
	if !whole {
		return roots.ForPeople(path)
	}
	return filepath.Clean(journal.Event{Dir: c.dir}.Path(path))
}

// compared completes a miss by how it differs from the build before.
func compared(store *cache.Cache, m miss) miss {
	before, errBefore := m.before.dependencies(store)
	after, errAfter := m.dependencies(store)
	if errBefore != nil || errAfter != nil {
		m.cause = forgotten
		return m
	}
	found := changes.Between(before, after)
	switch i := slices.IndexFunc(found, func(c changes.Change) bool { return c.Edited == "" && !c.IsIncidental }); {
	case len(found) == 0 && m.before.detail != "":
		m.cause = notStored + roots.ForPeople(m.before.detail)
	case len(found) == 0 && m.before.end > m.start:
		m.cause = stillRunning
	case len(found) == 0:
		m.cause = resultGone
	case i >= 0 || !slices.ContainsFunc(found, func(c changes.Change) bool { return c.Edited != "" }):
		m.cause, m.isSetting = roots.ForPeople(found[max(i, 0)].Topic()), i >= 0
	default:
		m.cause = headerEdited
		for _, c := range found {
			if after.Asked.Has(facts.File, c.Edited) {
				m.cause, m.headers = sourceEdited, nil // it would have been compiled anyway
				break
			} else if path := m.pathOf(c.Edited); c.Edited != "" && !slices.Contains(m.headers, path) {
				m.headers = append(m.headers, path)
			}
		}
	}
	return m
}

func byCause(misses []miss) []Cost {
	causes := tally{}
	for _, m := range misses {
		causes.add(m.cause, m.cost(), m.weight)
	}
	return causes.ranked()
}

func byHeader(store *cache.Cache, calls []*call, misses []miss, name func(path string) string) []Header {
	all, needless, compared := tally{}, tally{}, tally{}
	for _, m := range misses {
		for _, header := range m.headers {
			share := m.cost() / Seconds(len(m.headers))
			if all.add(header, share, m.weight); m.object != "" && m.before.object != "" {
				compared.add(header, share, m.weight)
			}
			if m.wasNeedless() {
				needless.add(header, share, m.weight)
			}
		}
	}
	headers := []Header{}
	for _, h := range all.ranked() {
		headers = append(headers, Header{Name: name(h.Name), CPU: h.CPU, Rebuilds: h.Count, Needless: needless[h.Name].cpu, Compared: compared[h.Name].cpu, path: h.Name})
	}
	if len(headers) > 0 {
		countIncluders(store, calls, headers)
	}
	return headers
}

// countIncluders goes by the last build of each object, or of an even sample.
func countIncluders(store *cache.Cache, calls []*call, headers []Header) {
	last, names := map[string]*call{}, map[string]bool{}
	for _, c := range calls {
		if c.facts != "" && !c.links {
			last[c.path] = c
		}
	}
	for _, h := range headers {
		names[filepath.Base(h.path)] = true
	}
	var sample []*call
	for alike := range slices.Chunk(slices.Sorted(maps.Keys(last)), 1+len(last)/mostObjects) {
		sample = append(sample, last[alike[0]])
	}
	included := each(sample, func(c *call) (paths []string) {
		build, _ := c.dependencies(store) // one that is gone includes nothing
		for _, f := range build.Discovered {
			if f.Kind == facts.File && f.Value != facts.None && names[filepath.Base(f.Name)] {
				paths = append(paths, c.pathOf(f.Name))
			}
		}
		return paths
	})
	for i, h := range headers {
		n := len(slices.DeleteFunc(slices.Clone(included), func(paths []string) bool { return !slices.Contains(paths, h.path) }))
		headers[i].Includers = round(float64(n*len(last)) / float64(len(sample)))
	}
}

// each maps items on all cores.
func each[T, R any](items []T, f func(T) R) []R {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4)) // each holds an object or two sets of facts
	for i, item := range items {
		group.Go(func() error {
			results[i] = f(item)
			return nil
		})
	}
	_ = group.Wait() // none fails
	return results
}

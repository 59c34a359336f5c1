package overview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/flags"
)

// Advice is one change, with what it alone would have saved in the history.
type Advice struct {
	Kind  string  `json:"kind"`
	Saves Seconds `json:"seconds"`
	// IsWall says that this is wall time of the last build.
	IsWall bool   `json:"wall"`
	Text   string `json:"text"`
	// Line is what to type, or the file to change.
	Line string `json:"line"`
}

type evidence struct {
	Overview
	calls, last []*call
	misses      []miss
	Question
}

// advise leaves out what saves less than a second, or less than a builder would notice.
func advise(e evidence) []Advice {
	var all []Advice
	for _, adviser := range []func(evidence) []Advice{fewerArchitectures, splitHeaders, keepWarm, removeCauses, moreJobs} {
		all = append(all, adviser(e)...)
	}
	all = slices.DeleteFunc(all, func(a Advice) bool { return a.Saves < 1 || !a.IsWall && a.Saves < e.History.CPU/100 })
	all = top(all, func(a Advice) Seconds { return a.Saves })
	return all[:min(len(all), 8)]
}

// fewerArchitectures is about those that the last compile of each object was for, and so falls silent once it is followed.
func fewerArchitectures(e evidence) (all []Advice) {
	var built []string
	for _, c := range slices.Backward(e.calls) {
		if built != nil && c.start < e.last[0].start {
			break
		}
		built = slices.Compact(slices.Sorted(slices.Values(append(built, c.archs...))))
	}
	if len(built) < 2 {
		return nil
	}
	slices.SortStableFunc(built, func(a, b string) int { return cmp.Compare(numberOf(a), numberOf(b)) })
	// without returns the time of the other architectures. A GPU that a call was not built for would cost what the others do.
	without := func(kept []string) (saved Seconds) {
		for _, c := range e.calls {
			var all, others Seconds
			for _, s := range c.steps {
				if s.owner != "" {
					all += Seconds(s.cpu)
				}
				if s.owner != "" && !slices.Contains(kept, s.owner) {
					others += Seconds(s.cpu)
				}
			}
			for _, arch := range kept {
				if len(c.archs) > 0 && !slices.Contains(c.archs, arch) && others > 0 {
					others -= all / Seconds(len(c.archs))
				}
			}
			if others > 0 { // warpcc's own work shrinks with the steps
				saved += others * c.cpu / (c.cpu - c.own)
			}
		}
		return saved
	}
	chips := slices.DeleteFunc(slices.Clone(built), isVirtual)
	if gpus := e.GPUs(); gpus != nil && isAMD(gpus[0]) == isAMD(built[0]) {
		all = append(all, Advice{
			Kind: "one-architecture", Saves: without(gpus), Line: "export WARPCC_ARCHS=native",
			Text: fmt.Sprintf("While you develop, build only for this machine's %s, and not for %d architectures.", strings.Join(gpus, " and "), len(built)),
		})
	} else if len(chips) > 0 {
		all = append(all, Advice{
			Kind: "one-architecture", Saves: without(chips[:1]), Line: "export WARPCC_ARCHS=" + chips[0],
			Text: fmt.Sprintf("While you develop, build only for the GPU that you test on, and not for %d architectures.", len(built)),
		})
	}
	for _, arch := range chips {
		older := slices.IndexFunc(chips, func(other string) bool { return runsOn(other, arch) })
		if older < 0 {
			continue
		}
		rest := slices.DeleteFunc(slices.Clone(built), func(other string) bool { return other == arch })
		hasPTX := func(name string) bool { return !e.lacksPTX(name) || name == chips[older] && !e.lacksPTX(arch) }
		var spent Seconds
		for _, c := range e.calls {
			for _, s := range c.steps {
				if s.owner == arch && slices.Contains(c.archs, chips[older]) {
					spent += Seconds(s.cpu)
				}
			}
		}
		all = append(all, Advice{
			Kind: "drop-architecture", Saves: spent, Line: "export WARPCC_ARCHS=" + flags.Quote(specOf(rest, hasPTX)),
			Text: fmt.Sprintf("Drop %s, unless the code uses what only that has. Its GPUs run the code for %s.", arch, chips[older]),
		})
	}
	return all
}

func isAMD(arch string) bool { return strings.HasPrefix(arch, "gfx") }

func numberOf(arch string) int {
	n, _ := strconv.Atoi(chipOf(arch)) // an AMD one has none
	return n
}

// runsOn reports whether a cubin runs on a later GPU, as it does within one major version. One with a suffix, and one for a Tegra, is apart.
func runsOn(code, gpu string) bool {
	from, to := numberOf(code), numberOf(gpu)
	isTegra := func(n int) bool { return slices.Contains([]int{53, 62, 72, 87, 101}, n) }
	return code == fmt.Sprint("sm_", from) && gpu == fmt.Sprint("sm_", to) && from < to && from/10 == to/10 && !isTegra(from) && !isTegra(to)
}

// lacksPTX reports whether the objects are known to have only machine code for an architecture.
func (e evidence) lacksPTX(name string) bool {
	return slices.ContainsFunc(e.Build.Architectures, func(a Architecture) bool { return a.Name == name && a.Bytes > 0 && a.PTX == 0 })
}

// specOf spells architectures as CMake does.
func specOf(names []string, hasPTX func(string) bool) string {
	var elements []string
	for _, name := range names {
		_, element, _ := strings.Cut(name, "_")
		if isVirtual(name) {
			element += "-virtual"
		} else if !hasPTX(name) {
			element += "-real"
		}
		elements = append(elements, element)
	}
	return strings.Join(elements, ";")
}

// splitHeaders counts only the rebuilds that a header has caused alone.
func splitHeaders(e evidence) (all []Advice) {
	needless := tally{}
	for _, m := range e.misses {
		if len(m.headers) == 1 && m.wasNeedless() {
			needless.add(m.headers[0], m.cost(), m.weight)
		}
	}
	for _, h := range e.History.Headers {
		all = append(all, Advice{
			Kind: "split-header", Saves: needless[h.path].cpu, Line: h.Name,
			Text: fmt.Sprintf("Move what changes in this header to one that only its users include. It alone caused %s that changed no object.",
				report.Count(round(needless[h.path].count), "rebuild", "rebuilds")),
		})
	}
	return all
}

// keepWarm counts the edits of a source that follow another while its front ends would still wait. Those then skip most of the parsing, which takes each about as long as cudafe++.
func keepWarm(e evidence) []Advice {
	const skipped = 0.6 // as on ggml's norm.cu
	var saved Seconds
	var edits float64
	for _, m := range e.misses {
		if m.cause != sourceEdited || m.warm || m.before.outcome == journal.Hit || m.before.before == nil || time.Duration(m.start-m.before.end) > warm.Idle {
			continue
		}
		var parsing, frontEnds Seconds
		for _, s := range m.steps {
			if s.kind == string(plan.Cudafe) {
				parsing = Seconds(s.cpu)
			}
		}
		for _, s := range m.steps {
			if slices.Contains([]plan.Kind{plan.Cudafe, plan.Cicc, plan.Host}, plan.Kind(s.kind)) {
				frontEnds += min(parsing, Seconds(s.cpu))
			}
		}
		if parsing >= 0.5 {
			saved, edits = saved+skipped*frontEnds*Seconds(m.weight), edits+m.weight
		}
	}
	text := fmt.Sprintf("Keep the front ends waiting between edits. Unchanged headers were parsed again after %s.", report.Count(round(edits), "edit", "edits"))
	return []Advice{{Kind: "warm", Saves: saved, Text: text, Line: "export WARPCC_WARM=8G"}}
}

// removeCauses is about the misses that no edit called for.
func removeCauses(e evidence) []Advice {
	byCause := map[string]Advice{}
	for _, m := range e.misses {
		a, cost := Advice{}, m.cost()
		switch explain := "warpcc explain " + flags.Quote(below(e.Build.Folder, m.path)); {
		case m.cause == otherPath:
			a, cost = Advice{Kind: "relative-paths", Text: "Make __FILE__ relative in each checkout, or give a prefix map. Nothing else in the code differed.", Line: "warpcc run --relative-paths -- ..."}, min(cost, m.moved)
		case m.cause == resultGone && e.MaxSize > 0:
			a = Advice{Kind: "cache-size", Text: "Give the cache more room, unless you cleared it or set WARPCC_RECACHE. Results were gone when they were needed.", Line: "warpcc config max_size " + fmt.Sprint(max(1, 2*e.MaxSize/1e9), "G")}
		case strings.HasPrefix(m.cause, notStored):
			a = Advice{Kind: "not-stored", Text: "Unchanged files were compiled again. Remove why they were " + m.cause + ".", Line: explain}
		case m.isSetting && m.wasNeedless():
			a = Advice{Kind: "keep-setting", Text: "Keep this the same between builds, or give it only to the files that need it: " + m.cause + ", and objects did not.", Line: explain}
		default:
			continue
		}
		a.Saves = byCause[m.cause].Saves + cost
		byCause[m.cause] = a
	}
	return slices.SortedFunc(maps.Values(byCause), func(a, b Advice) int { return strings.Compare(a.Text, b.Text) })
}

// moreJobs is for a build that ran one compile at a time, though it had many and left cores idle.
func moreJobs(e evidence) []Advice {
	b := e.Build
	var compiling Seconds
	for i, c := range e.last {
		if compiling += between(c.start, c.end); i > 0 && c.start < e.last[i-1].end {
			return nil
		}
	}
	atBest := max(b.CPU/Seconds(b.Cores), b.Chain.Wall)
	if len(e.last) < 2*b.Cores || atBest > 0.8*compiling || b.Wall > 2*compiling { // in the last case, someone typed each
		return nil
	}
	text := fmt.Sprintf("Build in parallel. One compile ran at a time, on %d cores.", b.Cores)
	return []Advice{{Kind: "jobs", Saves: compiling - atBest, IsWall: true, Text: text, Line: fmt.Sprint("-j", b.Cores)}}
}

package steps

import (
	"cmp"
	"slices"

	"github.com/warpcc/warpcc/driver/report/journal"
)

// reports returns the journal's entries for some jobs, and for the steps that they added.
func reports(jobs []*Job) (all []journal.Step) {
	writers := map[string][]int{} // the entries that a file has waited for
	for _, j := range jobs {
		var before []int
		for _, input := range j.node.Inputs {
			before = append(before, writers[input]...)
		}
		own, ends := len(all), before
		if j.isReported() {
			all, ends = append(all, j.report(false)), []int{own}
		}
		var helpers []int
		for _, a := range j.added {
			if !a.job.isReported() || a.job.result.Start.Equal(j.result.Start) {
				continue
			}
			step := a.job.report(!a.whole)
			step.After = distances(len(all), before)
			if j.isReported() && step.Start+int64(step.Took) <= all[own].Start {
				helpers = append(helpers, len(all))
			}
			if j.isReported() && a.whole { // the job's result includes it
				all[own].CPU = max(0, all[own].CPU-a.job.result.CPU)
			}
			all = append(all, step)
		}
		if j.isReported() {
			all[own].After = distances(own, slices.Concat(before, helpers))
		}
		for _, output := range j.node.Outputs {
			writers[output] = ends
		}
	}
	return all
}

func (j *Job) isReported() bool { return j.node.Kind != "" && !j.result.Start.IsZero() }

func (j *Job) report(aside bool) journal.Step {
	r := j.result
	return journal.Step{
		Kind: j.node.Kind, Arch: j.node.Arch, Outcome: cmp.Or(r.Outcome, journal.Ran),
		Start: r.Start.UnixNano(), Took: r.Took, CPU: max(0, r.CPU-r.Saved), Saved: r.Saved, Aside: aside,
		Memory: r.Memory, Waited: r.Waited, Restarts: r.Restarts,
	}
}

func distances(from int, to []int) (back []int) {
	for _, i := range to {
		back = append(back, from-i)
	}
	slices.Sort(back)
	return slices.Compact(back)
}

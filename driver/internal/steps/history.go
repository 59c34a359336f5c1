package steps

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/journal"
	"github.com/warpcc/warpcc/driver/plan"
)

// A cost is what a step took when it last ran. It steers, and decides no result.
type cost struct {
	CPU    time.Duration `json:"cpu"`
	Memory int64         `json:"memory,omitempty"`
	Probe  time.Duration `json:"probe,omitempty"` // of cicc's front end alone
}

// A history holds the costs of one command's steps, by label.
type history map[string]cost

func (j *job) label() string {
	if len(j.Outputs) == 0 {
		return j.String()
	}
	return filepath.Base(j.Outputs[0])
}

func loadHistory(ctx context.Context, c Config) history {
	var h history
	if record, ok := c.Memo.Get(ctx, c.History); !ok || json.Unmarshal(record.Data, &h) != nil {
		return nil
	}
	return h
}

func (r *run) saveHistory() {
	h := history{}
	for _, j := range r.jobs {
		h[j.label()] = j.cost
	}
	ranAny := slices.ContainsFunc(r.jobs, func(j *job) bool { return j.cached() && j.report.Outcome != journal.Reused })
	if data, err := json.Marshal(h); err == nil && (ranAny || r.costs == nil) {
		r.Memo.Put(r.History, cache.Record{Data: data})
	}
}

// guess returns the usual cost of a kind of step, for a first build.
func guess(kind plan.Kind) time.Duration {
	switch kind {
	case plan.Cicc, plan.Cc1:
		return 3 * time.Second
	case plan.Cudafe, plan.Host:
		return 2 * time.Second
	case plan.Ptxas, plan.Nvlink, plan.Lld:
		return time.Second
	case plan.Preprocess:
		return 300 * time.Millisecond
	default:
		return 10 * time.Millisecond
	}
}

// prioritize gives each job the length of the longest chain of steps that it starts.
func (r *run) prioritize() {
	longest := map[string]time.Duration{} // of the chains that need a file
	for _, j := range slices.Backward(r.jobs) {
		for _, output := range j.Outputs {
			j.priority = max(j.priority, longest[output])
		}
		if known, ok := r.costs[j.label()]; ok {
			j.priority += known.CPU
		} else {
			j.priority += guess(j.Kind)
		}
		for _, input := range j.Inputs {
			longest[input] = max(longest[input], j.priority)
		}
	}
}

// giveWay waits for the more urgent jobs that are ready but still working out
// their keys, so that this one does not take their slot meanwhile.
func (j *job) giveWay() {
	waits := func(path string) bool { return !j.pending[path].isReady() }
	for _, other := range j.jobs {
		if other.priority > j.priority && !slices.ContainsFunc(other.Inputs, waits) {
			<-other.decided
		}
	}
	j.decide()
}

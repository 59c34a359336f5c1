package steps

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/report/journal"
)

// A Cost is what an action took when it last ran. It steers, and decides no result.
type Cost struct {
	CPU    time.Duration `json:"cpu"`
	Memory int64         `json:"memory,omitempty"`
}

// A history holds the costs of one command's actions, by label.
type history map[string]Cost

func (n Node) label() string {
	if len(n.Outputs) == 0 {
		return n.Kind
	}
	return filepath.Base(n.Outputs[0])
}

// Past returns the action's cost in the last build of this command, or zero.
func (j *Job) Past() Cost { return j.schedule.costs[j.first.label()] }

func loadHistory(ctx context.Context, c Config) history {
	var h history
	if record, ok := c.Memo.Get(ctx, c.History); !ok || json.Unmarshal(record.Data, &h) != nil {
		return nil
	}
	return h
}

// learn records at once the peak of an action that has not finished, since the call may not either.
func (s *schedule) learn(label string, peak int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.learnt == nil {
		s.learnt = history{}
		maps.Copy(s.learnt, s.costs)
	}
	if cost := s.learnt[label]; peak > cost.Memory {
		cost.Memory = peak
		s.learnt[label] = cost
		s.save(s.learnt)
	}
}

// saveHistory writes nothing after a build that reused all it could.
func (s *schedule) saveHistory() {
	const slight = 256 << 20 // bytes; one action that needs less steers nothing, unless it may be sent elsewhere
	if len(s.jobs) == 1 && s.jobs[0].result.Outcome != journal.Executed && s.costs == nil && s.learnt == nil && s.jobs[0].result.Memory < slight {
		return
	}
	h, news := history{}, s.costs == nil
	for _, j := range s.jobs {
		h[j.first.label()] = Cost{j.result.CPU, j.result.Memory}
		news = news || j.stored || max(j.result.Memory-j.Past().Memory, j.Past().Memory-j.result.Memory) > slight/4
	}
	if news {
		s.save(h)
	}
}

func (s *schedule) save(h history) {
	if data, err := json.Marshal(h); err == nil {
		s.config.Memo.Put(s.config.History, cache.Record{Data: data})
	}
}

// prioritize gives each job the length of the longest chain of actions that it starts.
func (s *schedule) prioritize() {
	longest := map[string]time.Duration{} // of the chains that need a file
	for _, j := range slices.Backward(s.jobs) {
		for _, output := range j.first.Outputs {
			j.priority = max(j.priority, longest[output])
		}
		j.priority += cmp.Or(j.Past().CPU, j.first.Guess, time.Nanosecond)
		for _, input := range j.first.Inputs {
			longest[input] = max(longest[input], j.priority)
		}
	}
}

// giveWay waits for the more urgent jobs that are ready but still working out
// their keys, so that this one does not take their slot meanwhile. Priorities
// strictly rise along such waits, so they cannot form a cycle.
func (j *Job) giveWay() {
	for _, other := range j.schedule.jobs {
		if other.priority > j.priority && other.hasInputs() {
			<-other.decided
		}
	}
}

func (j *Job) hasInputs() bool {
	return !slices.ContainsFunc(j.first.Inputs, func(path string) bool { return !j.schedule.files[path].isReady() })
}

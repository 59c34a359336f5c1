package report

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/report/journal"
)

func TestTraceKeepsOverlapsApart(t *testing.T) {
	const second = int64(time.Second)
	step := func(kind, arch string, start, took int64) journal.Step {
		return journal.Step{Kind: kind, Arch: arch, Outcome: journal.Ran, Start: start * second, Took: time.Duration(took * second)}
	}
	store := cache.Open(t.TempDir(), cache.Options{})
	call := func(output string, start, took int64, steps ...journal.Step) {
		journal.Write(store, journal.Event{Outputs: []string{output}, Outcome: journal.Miss, Start: start * second, Took: time.Duration(took * second), Steps: steps}, nil)
	}
	call("old.o", 100, 1)
	call("b.o", 1001, 1)
	call("a.o", 1000, 90, step("cicc", "compute_80", 1000, 5), step("host", "", 1001, 1), step("ptxas", "sm_80", 1005, 2))
	call("c.o", 1100, 2)

	data, summary, err := Trace(store, time.Time{})
	require.NoError(t, err)
	var trace struct{ TraceEvents []span }
	require.NoError(t, json.Unmarshal(data, &trace))
	rows := map[string][2]int{}
	for _, s := range trace.TraceEvents {
		rows[s.Name] = [2]int{s.Process, s.Thread}
	}
	assert.Equal(t, map[string][2]int{
		"a.o": {1, 1}, "cicc compute_80": {1, 2}, "host": {1, 3}, "ptxas sm_80": {1, 2}, "b.o": {2, 1}, "c.o": {1, 1},
	}, rows)
	assert.Contains(t, summary, "Calls: 3, over 1m42s\nSlowest files\n    90.00s  a.o\n     2.00s  c.o\n")
	assert.Contains(t, summary, "Slowest architectures\n     7.00s  sm_80\n")

	_, summary, err = Trace(store, time.Unix(50, 0))
	require.NoError(t, err)
	assert.Contains(t, summary, "old.o")
	_, _, err = Trace(store, time.Unix(2000, 0))
	assert.ErrorContains(t, err, "no note of a call")
}

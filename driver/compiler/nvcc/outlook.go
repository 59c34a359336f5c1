package nvcc

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/compiler/nvcc/device"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/steps"
)

// An outlook is what the last run of a cicc step says of the next. It tells whether a probe is worth its time, and decides no result.
type outlook struct {
	Full      time.Duration     `json:"full"` // processor time, less what a parked front end spares
	Probe     time.Duration     `json:"probe"`
	Code      cache.Digest      `json:"code"`
	Functions []device.Function `json:"functions"`
	// Matches is the share of late edits that left the fingerprint alone, of those that touched none of the functions.
	Matches float64 `json:"matches"`
}

const (
	// usualMatches is that share among real commits, for a file with no record.
	usualMatches = 0.85
	// A probe takes about so many times as long as the front end.
	probePerFrontEnd = 1.4
	// margin allows for noise, and for the probe of the earlier source that a first match needs.
	margin = 1.3
)

func (o outlook) pays() bool { return o.Matches*float64(o.Full) > margin*float64(o.Probe) }

// noteKeys returns the keys of a note on the step's last run: in this checkout, and in any.
func (t *translator) noteKeys(name string) (here, anywhere cache.Key) {
	anywhere = cache.NewHasher(name).Digest("call", cache.Digest(t.Common.Call)).String("output", t.Outputs[0]).Key()
	return cache.NewHasher("here").Digest("note", cache.Digest(anywhere)).String("source", t.Value(sourcePath)).Key(), anywhere
}

// lastOutlook prefers that of this checkout, since another may hold other device code.
func (c *cicc) lastOutlook(ctx context.Context) (cache.Record, bool) {
	here, anywhere := c.noteKeys("outlook")
	if record, err := c.Common.Memo.Local.Get(here); err == nil {
		return record, true
	}
	return c.Common.Memo.Get(ctx, anywhere)
}

// lookAhead decides whether to start with a probe. An edit of a function that device code reaches is taken to be a miss, and so costs none.
func (c *cicc) lookAhead(ctx context.Context) (probes bool) {
	record, ok := c.lastOutlook(ctx)
	if !ok || c.Common.Memo.NoReuse || json.Unmarshal(record.Data, &c.last) != nil {
		return false
	}
	input, err := c.source()
	if err != nil {
		return false
	}
	c.touched = input.Changed(c.last.Functions)
	return len(c.touched) == 0 && c.last.pays() && c.holds() && writeInput(c.Helper(plan.Probe), c.preprocess.Outputs[0]) == nil
}

// learn records the outlook after a run, and reports whether a probe could ever pay.
func (c *cicc) learn(r steps.Result) (mayPay bool) {
	if c.device == nil && c.readCode(c.Step) != nil {
		return false
	}
	next := outlook{Full: r.CPU - r.Saved, Probe: c.last.Probe, Code: c.device.Digest, Functions: c.device.Functions, Matches: c.last.Matches}
	if r.Outcome == journal.Fingerprint {
		next.Full = c.last.Full
	}
	if c.probe != nil {
		next.Probe = c.probe.CPU
	} else if info, err := os.Stat(c.Value(frontEndText)); err == nil && r.Took > 0 { // the front end's last act is to write it
		spent, rest := r.CPU-r.Saved, 1-min(max(info.ModTime().Sub(r.Start).Seconds()/r.Took.Seconds(), 0), 1)
		next.Probe = time.Duration(probePerFrontEnd * (float64(r.CPU) - rest*float64(spent)))
	}
	switch matched := r.Outcome == journal.Fingerprint || c.probe == nil && next.Code == c.last.Code; {
	case c.last.Full == 0:
		next.Matches = usualMatches
	case matched:
		next.Matches += (1 - next.Matches) / 4
	case len(c.touched) == 0:
		next.Matches -= next.Matches / 4
	}
	c.explain(r, next)
	if data, err := json.Marshal(next); err == nil {
		here, anywhere := c.noteKeys("outlook")
		c.Common.Memo.Put(anywhere, cache.Record{Data: data})
		_ = c.Common.Memo.Local.Put(here, cache.Record{Data: data}) // without it a probe may be missed, no more
	}
	next.Matches = 1
	return next.pays()
}

// explain says why code was generated again.
func (c *cicc) explain(r steps.Result, next outlook) {
	switch {
	case c.last.Full == 0 || r.Outcome == journal.Fingerprint:
	case len(c.touched) > 0:
		now := c.touched[0].Name
		if more := len(c.touched) - 1; more > 0 {
			now += fmt.Sprintf(" and %d more", more)
		}
		c.Common.Blame("device code", "changed: "+now)
	case next.Code != c.last.Code || c.probe != nil:
		c.Common.Blame("device code", "changed outside its functions: in a type, a constant, an attribute or the instances of a template")
	case !c.last.pays():
		c.Common.Blame("device code", "is as it was, but generating it costs little more than showing that")
	}
}

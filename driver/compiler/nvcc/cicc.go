package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/compiler/nvcc/device"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/driver/steps/memo"
)

// A cicc makes the PTX of one architecture, and the stub that the host source includes.
//
// It needs cudafe++ only for the module id. So it starts ahead, with the id of the last
// build, and that run counts if the id turns out the same. On a first build it waits. It could
// derive an id itself, but on real files, such as ggml's, that is often another than cudafe++'s.
type cicc struct {
	*translator
	broad *action.Keys

	messageKey messageKey
	stored     func() messageKey // storedKey, once
	ahead      *steps.Added
	aheadID    []byte

	source  func() (*device.Input, error)
	holds   func() bool // the guard of the fingerprint
	decided sync.Once
	probes  bool
	last    outlook
	touched []device.Function // those of the last run that have been edited

	// These are set as they become known.
	probe  *steps.Result
	device *device.Code
	reused facts.Set // of the PTX that the fingerprint led to
}

// startAhead lets each cicc start without waiting for a cudafe++ that makes its module id.
func startAhead(_ command.Command, p *plan.Plan) {
	for _, s := range p.Steps {
		if s.Kind == plan.Cicc && p.Producer(s.Value(idFile)).Kind == plan.Cudafe {
			ahead := s.Clone()
			ahead.Set(idFile, action.PrivateTo(s, ".module_id"))
			ahead.Inputs[slices.Index(s.Inputs, s.Value(idFile))] = ahead.Value(idFile)
			s.AddHelper(plan.Ahead, ahead)
		}
	}
}

func newCicc(t *translator, take compiler.Shortcuts) *cicc {
	if t.Has("-g", "-generate-line-info", "--debug_mode") {
		t.Keys.Revision, t.placed.Revision = memo.LineTablesRecord, memo.LineTablesRecord
	}
	if take.Has(compiler.Fingerprint) {
		t.Common.Forgo(unchangedCode, obstacleOf(t.Common.Plan, t.Step))
	}
	c := &cicc{translator: t, broad: t.placed.Broad()}
	c.holds, c.stored, t.module.cicc = sync.OnceValue(c.fingerprintHolds), sync.OnceValue(c.storedKey), c
	c.source = sync.OnceValues(func() (*device.Input, error) {
		text, err := os.ReadFile(t.preprocess.Outputs[0])
		return device.NewInput(text, t.Has(lineTables)), err
	})
	return c
}

func (c *cicc) Node() steps.Node {
	node := c.translator.Node()
	node.Byproducts = slices.Concat(c.Values(frontEndText), c.Values(deviceText), c.Values(idFile))
	return node
}

// Prepare starts cicc beside cudafe++, if it is sure to be needed.
func (c *cicc) Prepare(ctx context.Context, j *steps.Job) (err error) {
	text := c.preprocess.Outputs[:1]
	if err := cmp.Or(c.translator.Prepare(ctx, j), j.Await(ctx, text...)); err != nil {
		return err
	}
	if c.messageKey, err = c.translator.messageKey(ctx, j); err != nil {
		return err
	}
	c.Common.See(c.messageKey.text.SeenOnDevice())
	s := c.Helper(plan.Ahead)
	if s == nil {
		return nil
	}
	if c.aheadID = c.module.last.id; c.aheadID == nil {
		return nil
	}
	if j.Ready(c.Value(idFile)) || c.isKnown(ctx) || c.isKnownButForPaths(ctx) {
		return nil
	}
	if err := os.WriteFile(s.Value(idFile), c.aheadID, 0o600); err != nil {
		return err
	}
	if c.startsWithProbe(ctx) {
		c.ahead = c.startProbe(ctx, j, "cicc probe", probeOf(s, ".probe"))
	} else {
		c.ahead = c.Add(ctx, j, "cicc ahead", s)
	}
	return nil
}

// Lookup tries the key of this very input after that of its code.
func (c *cicc) Lookup(ctx context.Context, j *steps.Job) (steps.Findings, error) {
	key, err := c.broad.Of("step", c.Inputs, j.Digest)
	found := c.Keys.Under(key)
	if err != nil || found.Doubt != nil {
		return found, err
	}
	work, err := c.byCode(ctx, j, nil)
	if found.Work = work.Key; err != nil {
		return found, err
	}
	mayHoldKeptID := c.Has(generateID) && c.module.distinct
	if mayHoldKeptID {
		found.Records = nil
	}
	var records []steps.Record
	if files, ok := c.messageKey.noted(ctx); ok {
		var record steps.Record
		record, err = c.byCode(ctx, j, files)
		records = append(records, record)
	} else if !mayHoldKeptID {
		records, err = c.storedRecord(ctx, j, c.withPortableStub())
	}
	found.Records = append(records, found.Records...)
	return found, err
}

// byCode returns the record that serves wherever the code stands.
func (c *cicc) byCode(ctx context.Context, j *steps.Job, files []string) (steps.Record, error) {
	record := c.withPortableStub()
	texts := slices.DeleteFunc(slices.Clone(record.Outputs), func(path string) bool { return c.fixed || path == c.Value(idFile) })
	return c.record(ctx, j, c.messageKey, files, record, texts...)
}

// withPortableStub returns a record, less its key, that has the stub with ordinals for line numbers.
func (c *cicc) withPortableStub() steps.Record {
	record := steps.Record{Outputs: slices.Clone(c.Outputs)}
	if i := slices.Index(c.Outputs, c.Value(stubFile)); i >= 0 {
		record.Outputs[i] = c.portableStub()
		record.Finish = func(*memo.Entry) error { return c.renumberStub(c.portableStub(), c.Value(stubFile), false) }
	}
	return record
}

func (c *cicc) portableStub() string { return action.Private(c.Value(stubFile), ".portable") }

func (c *cicc) renumberStub(from, to string, toOrdinals bool) error {
	stub, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	stub, ok := c.messageKey.text.Renumber(stub, toOrdinals)
	if !ok {
		return errors.New("the stub names a line that has no code")
	}
	return os.WriteFile(to, stub, 0o600)
}

func (c *cicc) startsWithProbe(ctx context.Context) bool {
	c.decided.Do(func() { c.probes = c.lookAhead(ctx) })
	return c.probes
}

// Run makes the outputs, now that the module id is known.
func (c *cicc) Run(ctx context.Context, j *steps.Job) (r steps.Result, err error) {
	if c.Has(generateID) {
		return c.translator.Run(ctx, j)
	}
	key, held := c.withoutPaths()
	if c.BlamePaths(ctx, key, held); c.ahead == nil && c.isKnownButForPaths(ctx) {
		if reused, ok := c.reuseButForPaths(ctx, j); ok {
			return reused, nil
		}
	}
	err = context.Canceled
	if c.ahead != nil {
		if id, _ := os.ReadFile(c.Value(idFile)); bytes.Equal(id, c.aheadID) {
			r, err = c.ahead.Wait()
		}
		c.ahead.Cancel()
	}
	ranAhead := !errors.Is(err, context.Canceled)
	switch probes := c.startsWithProbe(ctx); {
	case ranAhead && !probes:
		return r, err
	case !probes:
		return c.Execute(ctx, j, c.Step)
	case !ranAhead:
		r, err = c.startProbe(ctx, j, "cicc probe", c.Helper(plan.Probe)).Wait()
	}
	if err != nil {
		return c.Execute(ctx, j, c.Step)
	}
	c.probe = new(r)
	j.Release(c.Value(stubFile))
	if reused, ok := c.reuse(ctx, j, r); ok {
		return reused, nil
	}
	return c.Execute(ctx, j, withOwnStub(c.Step))
}

// Discover also leaves what the next build needs to take the shortcuts.
func (c *cicc) Discover(ctx context.Context, j *steps.Job, r steps.Result) steps.Findings {
	found := c.translator.Discover(ctx, j, r)
	if math := c.Program.Math; math != "" {
		found.Discovered = append(found.Discovered, c.Common.World.Observe(facts.File, math))
	}
	record, err := c.byCode(ctx, j, c.messageKey.noteFiles(r))
	if err == nil && slices.Contains(c.Outputs, c.Value(stubFile)) {
		err = c.renumberStub(c.Value(stubFile), c.portableStub(), true)
	}
	if err != nil {
		record = steps.Record{}
		record.Key, err = c.broad.Of("step", c.Inputs, j.Digest)
	}
	found.Records, found.Doubt = []steps.Record{record}, cmp.Or(found.Doubt, err)
	found.Discovered = append(found.Discovered, c.reused...)
	if c.Has(generateID) || r.Outcome == journal.Fingerprint && c.probe == nil {
		return found
	}
	if c.learn(r) && r.Outcome != journal.Fingerprint {
		found.Records = append(found.Records, c.fingerprintOf(j, r)...)
	}
	found.Records = append(found.Records, c.butForPathsOf()...)
	return found
}

package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/flags"
)

// A cicc makes the PTX of one architecture, and the stub that the host source includes.
//
// It needs cudafe++ only for the module id. So it starts ahead, with the id of the last
// build, and that run counts if the id turns out the same. On a first build it waits. It could
// derive an id itself, but on real files, such as ggml's, that is often another than cudafe++'s.
type cicc struct {
	*translator
	broad *action.Keys

	mayProbe    bool
	messageKey  messageKey
	ahead       *steps.Added
	aheadID     []byte
	fingerprint *fingerprint
}

// startAhead lets each cicc start without waiting for a cudafe++ that makes its module id.
func startAhead(_ command.Command, p *plan.Plan) {
	for _, s := range p.Steps {
		if s.Kind == plan.Cicc && p.Producer(s.Value(idFile)).Kind == plan.Cudafe {
			ahead := s.Clone()
			ahead.Set(idFile, action.PrivateTo(s, ".module_id"))
			s.AddHelper(plan.Ahead, ahead)
		}
	}
}

func newCicc(t *translator, take compiler.Shortcuts) *cicc {
	if t.Has("-g", "-generate-line-info", "--debug_mode") {
		t.Keys.Revision = memo.LineTablesRecord
	}
	if take.Has(compiler.Fingerprint) && abilitiesOf(t.Common.Plan).fingerprint {
		t.Common.Forgo("host edits that leave the device code alone", t.Effects.Cause(flags.Lines))
	}
	t.module.cicc = &cicc{translator: t, mayProbe: t.Helper(plan.Probe) != nil, broad: t.Keys.Broad()}
	return t.module.cicc
}

// isStoredWith reports whether the step's result for an id is stored under its broad key, of which there is no note.
func (c *cicc) isStoredWith(ctx context.Context, j *steps.Job, id []byte) bool {
	if j.Await(ctx, c.preprocess.Outputs[0]) != nil {
		return false
	}
	key, err := c.broad.Of("step", c.Inputs, func(path string) (cache.Digest, error) {
		if path == c.Value(idFile) {
			return cache.Sum(id), nil
		}
		return j.Digest(path)
	})
	if err == nil {
		_, err = c.Common.Memo.Local.Get(key)
	}
	return err == nil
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
	s := c.Helper(plan.Ahead)
	if c.messageKey, err = c.translator.messageKey(ctx, j); err != nil || s == nil || c.probePays(j.Past()) {
		return err
	}
	if c.aheadID = c.module.last.id; c.aheadID == nil {
		return nil
	}
	if _, seen := c.messageKey.noted(ctx); seen || j.Ready(c.Value(idFile)) {
		return nil
	}
	if err = os.WriteFile(s.Value(idFile), c.aheadID, 0o600); err == nil {
		c.ahead = c.Add(ctx, j, "cicc ahead", s)
	}
	return err
}

// Lookup tries the key of this very input after that of its code.
func (c *cicc) Lookup(ctx context.Context, j *steps.Job) (steps.Findings, error) {
	key, err := c.broad.Of("step", c.Inputs, j.Digest)
	found := c.Keys.Under(key)
	if c.mayProbe = c.mayProbe && found.Doubt == nil; err != nil || found.Doubt != nil {
		return found, err
	}
	if found.Work, err = c.keyWithID(j, c.messageKey, nil); err != nil {
		return found, err
	}
	if c.Has(generateID) && c.module.distinct { // that record may hold an id which was kept
		found.Records = nil
	}
	if files, ok := c.messageKey.noted(ctx); ok {
		record, err := c.byCode(j, files)
		found.Records = append([]steps.Record{record}, found.Records...)
		return found, err
	}
	return found, nil
}

// byCode returns the record that serves wherever the code stands. It has the stub with ordinals for line numbers.
func (c *cicc) byCode(j *steps.Job, files []string) (record steps.Record, err error) {
	record.Key, err = c.keyWithID(j, c.messageKey, files)
	if i := slices.Index(c.Outputs, c.Value(stubFile)); i >= 0 {
		record.Outputs = slices.Clone(c.Outputs)
		record.Outputs[i] = c.portableStub()
		record.Finish = func() error { return c.renumberStub(c.portableStub(), c.Value(stubFile), false) }
	}
	return record, err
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

// Run makes the outputs, now that the module id is known.
func (c *cicc) Run(ctx context.Context, j *steps.Job) (r steps.Result, err error) {
	if c.ahead != nil {
		if id, _ := os.ReadFile(c.Value(idFile)); bytes.Equal(id, c.aheadID) {
			if r, err := c.ahead.Wait(); !errors.Is(err, context.Canceled) {
				return c.timed(r), err
			}
		}
		c.ahead.Cancel()
	}
	switch {
	case c.probePays(j.Past()):
		return c.runByFingerprint(ctx, j)
	case c.Has(generateID):
		return c.translator.Run(ctx, j)
	}
	r, err = c.runInFull(ctx, j, c.Step)
	return c.timed(r), err
}

// timed notes how much of a full run was the front end. That ends by writing a file, so its time is had for nothing.
func (c *cicc) timed(r steps.Result) steps.Result {
	if info, err := os.Stat(c.Value(frontEndText)); err == nil && r.Took > 0 {
		share := min(max(info.ModTime().Sub(r.Start).Seconds()/r.Took.Seconds(), 0.001), 1)
		r.Early = time.Duration(share * float64(r.CPU))
	} else if r.Outcome == journal.Executed {
		r.Early = r.CPU
	}
	return r
}

// runInFull runs s wherever a runner takes it.
func (c *cicc) runInFull(ctx context.Context, j *steps.Job, s *plan.Step) (steps.Result, error) {
	needs := &runner.Hermetic{Slow: true, Files: map[string]string{}}
	for _, library := range s.Files {
		if path, err := filepath.EvalSymlinks(library); err == nil {
			needs.Vars, needs.Files["toolkit/libdevice/"+filepath.Base(library)] = []string{"NVVMIR_LIBRARY_DIR=toolkit/libdevice"}, path
		}
	}
	if stub := s.Value(stubFile); slices.Contains(s.Outputs, stub) { // it names itself in a line marker
		needs.Texts = []string{stub}
	}
	return c.ExecuteAnywhere(ctx, j, s, needs)
}

// Discover also leaves what the next build needs to take the shortcuts.
func (c *cicc) Discover(ctx context.Context, j *steps.Job, r steps.Result) steps.Findings {
	found := c.translator.Discover(ctx, j, r)
	if math := c.Program.Math; math != "" {
		found.Discovered = append(found.Discovered, c.Common.World.Observe(facts.File, math))
	}
	record, err := c.byCode(j, c.messageKey.noteFiles(r))
	if err == nil && record.Finish != nil {
		err = c.renumberStub(c.Value(stubFile), c.portableStub(), true)
	}
	if err != nil {
		record = steps.Record{}
		record.Key, err = c.broad.Of("step", c.Inputs, j.Digest)
	}
	found.Records, found.Doubt = []steps.Record{record}, cmp.Or(found.Doubt, err)
	if r.Outcome == journal.Fingerprint {
		found.Discovered = slices.Concat(found.Discovered, c.fingerprint.facts, facts.Set{c.Common.World.Observe(facts.Call, facts.Fingerprint)})
	} else if c.learnFingerprint(ctx, j, r) {
		found.Records = append(found.Records, c.fingerprint.record)
	}
	return found
}

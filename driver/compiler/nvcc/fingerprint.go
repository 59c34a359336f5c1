package nvcc

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/flags"
)

// A host edit changes cicc's input but not its PTX. A probe, which is cicc with
// little more than its front end, shows that: the unoptimized IR, the device
// text and cicc's arguments together are a fingerprint of all that the back end
// is given. None of the three is enough alone.

// The options of cicc that name what its front end writes.
const (
	deviceText   = "--gen_device_file_name"
	frontEndText = "--gen_c_file_name"
)

// A probe costs about as much as cicc's front end, which on header-heavy files is most of cicc. Of
// ten real commits, one left the fingerprint alone. So it pays only where cicc takes ten times as long.
const probeRatio = 10

// A fingerprint is the result of a probe.
type fingerprint struct {
	record steps.Record // of the PTX alone
	probe  steps.Result
	facts  facts.Set // of that record, if it was found
}

// addProbes gives one to each cicc of the kind that the mutation test covers. Columns, which line tables hold, are in no part of the fingerprint.
func addProbes(_ command.Command, p *plan.Plan) {
	for _, s := range p.Steps {
		if s.Kind == plan.Cicc && abilitiesOf(p).fingerprint && !s.Has(generateID) && !s.Effects().May(flags.Lines) && s.Value(deviceText) != "" && len(s.Outputs) == 2 {
			s.AddHelper(plan.Probe, probeOf(s))
		}
	}
}

func (c *cicc) probePays(cost steps.Cost) bool {
	return c.mayProbe && cost.Early > 0 && cost.CPU > probeRatio*cost.Early
}

// probeOf returns the probe of a cicc step, which writes only the step's stub
// in its usual place, and the two files of the fingerprint.
func probeOf(cicc *plan.Step) *plan.Step {
	probe, ptx := cicc.Clone(), cicc.Value("-o")
	probe.Set("-o", action.Private(ptx, ".probe"))
	probe.Set(deviceText, action.Private(ptx, ".gpu"))
	// cicc refuses two levels of optimization.
	probe.Args = slices.DeleteFunc(probe.Args, func(arg string) bool { return len(arg) == 3 && strings.HasPrefix(arg, "-O") })
	probe.Args = append(probe.Args, "-O0", "-olto", action.Private(ptx, ".ir"))
	return probe
}

// addFingerprint hashes the files that a probe of cicc wrote.
func addFingerprint(h *cache.Hasher, probe *plan.Step) error {
	ir, err := cache.SumFile(probe.Value("-olto"))
	if err != nil {
		return err
	}
	generated, err := os.ReadFile(probe.Value(deviceText))
	if err != nil {
		return err
	}
	h.Digest("ir", ir).Digest("device text", preprocessed.Parse(numberLocals(generated), preprocessed.KeepSwitchedOff).Code)
	return nil
}

// numberLocals replaces the line in the name of each local variable by the order in which those lines
// first appear, so names that differed still differ. Any line added above changes such a name, and
// a build that only moved lines runs no probe from which the new names could be learned.
func numberLocals(text []byte) []byte {
	const local = "__cuda_local_var_"
	parts, order := bytes.Split(text, []byte(local)), map[string]int{}
	numbered := append(make([]byte, 0, len(text)), parts[0]...)
	for _, part := range parts[1:] {
		rest := bytes.TrimLeft(part, "0123456789")
		line := string(part[:len(part)-len(rest)])
		if order[line] == 0 {
			order[line] = len(order) + 1
		}
		numbered = append(strconv.AppendInt(append(numbered, local...), int64(order[line]), 10), rest...)
	}
	return numbered
}

// withOwnStub returns s writing its stub aside, since the real one is in use.
func withOwnStub(s *plan.Step) *plan.Step {
	s = s.Clone()
	s.Set(stubFile, action.Private(s.Value(stubFile), ""))
	return s
}

// takeFingerprint runs the probe, which has its stub in one place or another.
func (c *cicc) takeFingerprint(ctx context.Context, j *steps.Job, probe *plan.Step) error {
	r, err := c.Add(ctx, j, "cicc probe", probe).Wait()
	if err != nil {
		return err
	}
	id, err := j.Digest(c.Value(idFile))
	h := memo.AddRevision(c.Keys.Hasher("fingerprint"), memo.FingerprintRecord).Digest("module id", id)
	if err := errors.Join(err, addFingerprint(h, probe)); err != nil {
		return err
	}
	c.fingerprint = &fingerprint{record: steps.Record{Key: h.Key(), Outputs: c.Outputs[:1]}, probe: r}
	return nil
}

// runByFingerprint probes, and runs cicc in full only for a new fingerprint. The
// stub and the diagnostics are always those of the present source.
func (c *cicc) runByFingerprint(ctx context.Context, j *steps.Job) (steps.Result, error) {
	if c.takeFingerprint(ctx, j, c.Helper(plan.Probe)) != nil {
		r, err := c.runInFull(ctx, j, c.Step)
		r.Early = r.CPU // the probe failed, and is not worth another try
		return r, err
	}
	j.Release(c.Value(stubFile))
	r := c.fingerprint.probe
	entry, ok := j.Reuse(ctx, c.fingerprint.record)
	if !ok {
		full, err := c.runInFull(ctx, j, withOwnStub(c.Step))
		full.Early = r.CPU
		return full, err
	}
	c.fingerprint.facts = entry.Facts
	r.Outcome, r.Saved, r.Early, r.CPU, r.Memory = journal.Fingerprint, entry.Took-r.CPU, r.CPU, entry.Took, j.Past().Memory
	return r, nil
}

// learnFingerprint reports whether the PTX of a full run may be stored under a
// fingerprint. On a cold build that takes a probe afterwards.
func (c *cicc) learnFingerprint(ctx context.Context, j *steps.Job, full steps.Result) bool {
	if c.fingerprint == nil && (!c.probePays(steps.Cost{CPU: full.CPU, Early: full.Early}) || c.takeFingerprint(ctx, j, withOwnStub(c.Helper(plan.Probe))) != nil) {
		return false
	}
	// What the back end printed could not be replayed with the right lines.
	return bytes.Equal(c.fingerprint.probe.Stderr, full.Stderr) && bytes.Equal(c.fingerprint.probe.Stdout, full.Stdout)
}

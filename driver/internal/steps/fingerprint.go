package steps

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/journal"
	"github.com/warpcc/warpcc/driver/internal/memo"
	"github.com/warpcc/warpcc/driver/plan"
)

// A host edit changes cicc's input but not its PTX. A probe, which is cicc with
// little more than its front end, shows that: the unoptimized IR, the device
// text and cicc's arguments together are a fingerprint of all that the back end
// is given. None of the three is enough alone.

// fingerprintVersions are the toolkits that have passed the mutation test.
var fingerprintVersions = []string{"12.8", "13.0"}

const deviceText = "--gen_device_file_name"

// A fingerprint is the result of a probe.
type fingerprint struct {
	key   cache.Key
	probe execution
}

// canProbe reports whether the step is of the kind that the mutation test covers.
func (j *job) canProbe() bool {
	return j.Fingerprint && slices.Contains(fingerprintVersions, j.plan.Version) && j.doubt == nil &&
		!j.Has(generateID, "-lto", "-olto") && j.Value(deviceText) != "" && len(j.Outputs) == 2
}

// probePays reports whether a probe, spent on every edit, is small beside what it
// saves on some. On header-heavy files the front end is most of cicc.
func (j *job) probePays(c cost) bool { return j.canProbe() && c.Probe > 0 && c.CPU > 3*c.Probe }

// probeOf returns the probe of a cicc step, which writes only the step's stub
// in its usual place, and the two files of the fingerprint.
func probeOf(cicc *plan.Step) (probe *plan.Step, ir, text string) {
	probe = cicc.Clone()
	ptx := cicc.Value("-o")
	ir, text = private(ptx, ".ir"), private(ptx, ".gpu")
	probe.Set("-o", private(ptx, ".probe"))
	probe.Set(deviceText, text)
	// cicc refuses two levels of optimization.
	probe.Args = slices.DeleteFunc(probe.Args, func(arg string) bool { return len(arg) == 3 && strings.HasPrefix(arg, "-O") })
	probe.Args = append(probe.Args, "-O0", "-olto", ir)
	return probe, ir, text
}

// hasLineTables reports whether the PTX of a cicc step tells of source lines.
func hasLineTables(cicc *plan.Step) bool {
	return slices.ContainsFunc(cicc.Args, func(arg string) bool {
		return arg == "-g" || strings.Contains(arg, "line-info") || strings.Contains(arg, "lineinfo") || strings.Contains(arg, "debug")
	})
}

// addFingerprint hashes the files that a probe of cicc wrote.
func addFingerprint(h *cache.Hasher, cicc *plan.Step, ir, text string) error {
	irDigest, err := cache.SumFile(ir)
	if err != nil {
		return err
	}
	var textDigest cache.Digest
	if hasLineTables(cicc) {
		textDigest, err = cache.SumFile(text)
	} else {
		var generated generatedText
		generated, err = hashGenerated(text, keepSwitchedOff)
		textDigest = generated.loose
	}
	h.Digest("ir", irDigest).Digest("device text", textDigest)
	return err
}

// withOwnStub returns s writing its stub aside, since the real one is in use.
func withOwnStub(s *plan.Step) *plan.Step {
	s = s.Clone()
	s.Set(stubFile, private(s.Value(stubFile), ""))
	return s
}

func (j *job) takeFingerprint(ctx context.Context, priority time.Duration) error {
	probe, ir, text := probeOf(j.Step)
	if j.pending[j.Value(stubFile)].isReady() {
		probe = withOwnStub(probe)
	}
	ran, err := j.execute(ctx, probe, priority)
	if err != nil {
		return err
	}
	id, err := j.pending[j.Value(idFile)].digest()
	h := j.hasher("fingerprint").Digest("module id", id)
	if err := errors.Join(err, addFingerprint(h, j.Step, ir, text)); err != nil {
		return err
	}
	j.fingerprint, j.cost.Probe = &fingerprint{h.Key(), ran}, ran.CPU
	return nil
}

// runByFingerprint probes, and runs cicc in full only for a new fingerprint. The
// stub and the diagnostics are always those of the present source.
func (j *job) runByFingerprint(ctx context.Context) error {
	if j.takeFingerprint(ctx, j.priority) != nil {
		j.cost.Probe = j.cost.CPU // it failed, and is not worth another try
		return j.runTool(ctx, j.Step)
	}
	j.release(j.Value(stubFile))
	entry, ok := j.Memo.Find(ctx, j.fingerprint.key, j.World, 1, func(e memo.Entry) error { return j.restore(e, j.Outputs[:1]) })
	if !ok {
		return j.runTool(ctx, withOwnStub(j.Step))
	}
	full := j.cost
	j.adopt(j.fingerprint.probe)
	j.cost, j.entry.Took, j.entry.Facts = full, entry.Took, entry.Facts
	j.report.Outcome, j.report.Saved = journal.Fingerprint, entry.Took-j.fingerprint.probe.CPU
	return nil
}

// storeByFingerprint stores the PTX of a full run under its fingerprint. On a
// cold build that takes a probe afterwards.
func (j *job) storeByFingerprint(ctx context.Context) {
	if j.report.Outcome == journal.Fingerprint || !j.canProbe() {
		return
	}
	if j.fingerprint == nil && (!j.probePays(j.cost) || j.takeFingerprint(ctx, 0) != nil) {
		return
	}
	// What the back end printed could not be replayed with the right lines.
	if probe := j.fingerprint.probe; bytes.Equal(probe.Stderr, j.entry.Stderr) && bytes.Equal(probe.Stdout, j.entry.Stdout) {
		located := slices.DeleteFunc(slices.Clone(j.entry.Facts), func(f facts.Fact) bool { return f.Kind != facts.Root })
		_, _ = j.Memo.Save(j.fingerprint.key, memo.Entry{Outputs: j.entry.Outputs[:1], Took: j.entry.Took, Facts: located}, j.World)
	}
}

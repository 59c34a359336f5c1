package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler/nvcc/device"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/flags"
)

// Most edits change cicc's input but not its PTX. A probe, which is cicc without optimization, shows that.
// The fingerprint is cicc's arguments, the code in its device text, and the probe's PTX. None is enough alone:
// the probe's PTX misses __builtin_unreachable(), the device text misses __cluster_dims__ and the payload of a NaN,
// and both miss -fmad=false and [[likely]]. So a function's source counts too if it holds that attribute, and with
// -lineinfo always. A probe reads an idle attribute for __forceinline__, which would slow it down.
//
// A full run writes the device text too, so its PTX is stored under the first two at no cost. Its input
// is stored with it, and is probed only once a later input has the same text.

// The options of cicc that name what its front end writes, and the one that asks for line tables.
const (
	deviceText   = "--gen_device_file_name"
	frontEndText = "--gen_c_file_name"
	lineTables   = "-generate-line-info"
)

// unchangedCode names the shortcut for explain.
const unchangedCode = "edits that leave the device code alone"

// addProbes gives one to each cicc of the kind that the mutation test covers.
func addProbes(_ command.Command, p *plan.Plan) {
	for _, s := range p.Steps {
		if s.Kind == plan.Cicc && !s.Has(generateID) && s.Value(deviceText) != "" && len(s.Outputs) == 2 && obstacleOf(p, s) == "" {
			s.AddHelper(plan.Probe, probeOf(s, ".probe"))
			s.AddHelper(plan.FrontEnd, frontEndOf(s))
		}
	}
}

// obstacleOf names the toolkit or the option, if any, for which a fingerprint is not known to hold.
func obstacleOf(p *plan.Plan, cicc *plan.Step) string {
	if !abilitiesOf(p).fingerprint {
		return "the untested CUDA " + p.Version
	}
	rest := cicc.Clone()
	rest.Drop(lineTables)
	return rest.Effects().Cause(flags.Lines)
}

// probeOf returns the probe of a cicc step. It writes the stub in its usual place, and all its other files have names with a suffix.
func probeOf(cicc *plan.Step, suffix string) *plan.Step {
	probe, ptx := cicc.Clone(), cicc.Value("-o")
	input := action.Private(ptx, suffix+".ii")
	probe.Inputs[slices.Index(probe.Inputs, probe.Args[inputOf(probe)])], probe.Args[inputOf(probe)] = input, input
	probe.Set("-o", action.Private(ptx, suffix))
	probe.Set(deviceText, action.Private(ptx, suffix+".gpu"))
	// cicc refuses two levels of optimization.
	probe.Args = append(slices.DeleteFunc(probe.Args, func(arg string) bool { return len(arg) == 3 && strings.HasPrefix(arg, "-O") }), "-O0")
	return probe
}

// inputOf returns the index of the argument that cicc reads. Every release has it just before the PTX.
func inputOf(cicc *plan.Step) int { return slices.Index(cicc.Args, "-o") - 1 }

// writeInput gives a probe its form of the input at a path.
func writeInput(probe *plan.Step, path string) error {
	input, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(probe.Args[inputOf(probe)], device.ForProbe(input), 0o600)
}

// withOwnStub returns s writing its stub aside, since the real one is in use.
func withOwnStub(s *plan.Step) *plan.Step {
	s = s.Clone()
	s.Set(stubFile, action.Private(s.Value(stubFile), ""))
	return s
}

// startProbe runs one as a plain tool. What is parked for this step is the full run.
func (c *cicc) startProbe(ctx context.Context, j *steps.Job, kind string, s *plan.Step) *steps.Added {
	tool := action.New(c.Common, s)
	tool.Program, tool.Needs = c.Program, c.Needs
	return tool.Add(ctx, j, kind, s)
}

// readCode takes in the device text that s has written.
func (c *cicc) readCode(s *plan.Step) error {
	text, err := os.ReadFile(s.Value(deviceText))
	input, errInput := c.source()
	if err = cmp.Or(err, errInput); err == nil {
		code := device.Read(places.WithoutIDs(text, c.module.parts()), input)
		c.device = &code
	}
	return err
}

// byText completes a key of the present device text to a record, whose first output is the PTX. Its messages have no folders, and are only compared.
func (c *cicc) byText(h *cache.Hasher, outputs ...string) (steps.Record, error) {
	var files []string
	if c.Has(lineTables) {
		files = c.device.Files
	}
	here := c.placeOf(files, nil)
	here.Dir, here.Files = "", nil // a path in the PTX is one in the device text
	h, here, err := c.withID(memo.AddRevision(h, memo.FingerprintRecord), here)
	record := steps.Record{Key: h.Key(), Outputs: append([]string{c.Outputs[0]}, outputs...), Start: func(e *memo.Entry) error {
		e.Stderr = c.withoutFolders(e.Stderr)
		return nil
	}}
	return c.Anywhere(record, here, action.Texts(c.Outputs[0])), err
}

// byFingerprint returns the record that also has the input from which the PTX was made.
func (c *cicc) byFingerprint(input string) (steps.Record, error) {
	return c.byText(c.Keys.Hasher("fingerprint").Digest("code", c.device.Digest), input)
}

func (c *cicc) withoutFolders(messages []byte) []byte {
	return places.WithoutFolders(messages, c.messageKey.text.Files)
}

// digestOfProbe returns that of a probe's PTX, which is the same in every place.
func (c *cicc) digestOfProbe(s *plan.Step) (cache.Digest, error) {
	ptx, err := os.ReadFile(s.Value("-o"))
	here, digest := places.OfPTX(ptx, c.module.parts())
	return cache.Digest(cache.NewHasher("probe").Digest("text", digest).Digest("shape", here.Shape()).Key()), err
}

// reuse restores the PTX of the fingerprint that a probe has taken. The stub and the diagnostics are the probe's.
func (c *cicc) reuse(ctx context.Context, j *steps.Job, probe steps.Result) (_ steps.Result, ok bool) {
	if c.readCode(c.Helper(plan.Probe)) != nil {
		return probe, false
	}
	record, err := c.byFingerprint(action.Private(c.Outputs[0], ".stored.ii"))
	ptx, errPTX := c.digestOfProbe(c.Helper(plan.Probe))
	if cmp.Or(err, errPTX) != nil {
		return probe, false
	}
	entry, ok := j.Reuse(ctx, record)
	if !ok || !sameButForLines(c.withoutFolders(probe.Stderr), entry.Stderr) || c.earlierProbe(ctx, j, record, entry) != ptx {
		return probe, false
	}
	return c.asReused(j, probe, entry), true
}

// asReused returns the result of a front end whose PTX has been restored.
func (c *cicc) asReused(j *steps.Job, r steps.Result, entry memo.Entry) steps.Result {
	c.reused = append(slices.Clip(entry.Facts), c.Common.World.Observe(facts.Call, facts.Fingerprint))
	r.Outcome, r.Saved, r.CPU, r.Memory = journal.Fingerprint, entry.Took-r.CPU, entry.Took, j.Past().Memory
	return r
}

// sameButForLines compares messages. A new one is left to a full run, since it may come of the probe's form of the input.
func sameButForLines(a, b []byte) bool {
	isDigit := func(r rune) bool { return '0' <= r && r <= '9' }
	return slices.EqualFunc(bytes.FieldsFunc(a, isDigit), bytes.FieldsFunc(b, isDigit), bytes.Equal)
}

// earlierProbe returns the digest of the probe's PTX for the input of a record, or zero if that cannot stand for its full run.
func (c *cicc) earlierProbe(ctx context.Context, j *steps.Job, record steps.Record, entry memo.Entry) cache.Digest {
	if note, ok := c.Common.Memo.Get(ctx, probeKey(record.Key, entry.Outputs[1])); ok && len(note.Data) == len(cache.Digest{}) {
		return cache.Digest(note.Data)
	}
	s := withOwnStub(probeOf(c.Step, ".earlier"))
	if writeInput(s, record.Outputs[1]) != nil {
		return cache.Digest{}
	}
	probe, err := c.startProbe(ctx, j, "cicc probe of the earlier source", s).Wait()
	if err != nil {
		return cache.Digest{}
	}
	if len(probe.Stderr) > 0 {
		earlier, err := preprocessed.Read(record.Outputs[1], preprocessed.KeepSwitchedOff)
		if err != nil {
			return cache.Digest{}
		}
		probe.Stderr = places.WithoutFolders(probe.Stderr, earlier.Files)
	}
	return c.noteProbe(probeKey(record.Key, entry.Outputs[1]), s, probe, entry.Stdout, entry.Stderr)
}

func probeKey(text cache.Key, input cache.Digest) cache.Key {
	return cache.NewHasher("probe").Digest("text", cache.Digest(text)).Digest("input", input).Key()
}

// noteProbe holds a probe against what the full run has printed. A message of the back end could not be repeated with the right lines.
func (c *cicc) noteProbe(key cache.Key, s *plan.Step, probe steps.Result, stdout, stderr []byte) cache.Digest {
	ptx, err := c.digestOfProbe(s)
	if err != nil || !bytes.Equal(probe.Stdout, stdout) || !bytes.Equal(probe.Stderr, stderr) {
		ptx = cache.Digest{}
	}
	c.Common.Memo.Put(key, cache.Record{Data: ptx[:]})
	return ptx
}

// fingerprintOf returns the record under which to store the PTX of a full run, if a later probe may find it.
func (c *cicc) fingerprintOf(j *steps.Job, full steps.Result) []steps.Record {
	input := c.preprocess.Outputs[0]
	record, err := c.byFingerprint(input)
	digest, errDigest := j.Digest(input)
	if cmp.Or(err, errDigest) != nil || !c.holds() {
		return nil
	}
	if c.probe != nil {
		c.noteProbe(probeKey(record.Key, digest), c.Helper(plan.Probe), *c.probe, full.Stdout, full.Stderr)
	}
	return []steps.Record{record}
}

// fingerprintHolds is the guard.
func (c *cicc) fingerprintHolds() bool {
	input, err := c.source()
	if c.Helper(plan.Probe) == nil || err != nil || c.Keys.Under().Doubt != nil {
		return false
	}
	obstacle := input.Obstacle()
	c.Common.Forgo(unchangedCode, obstacle)
	return obstacle == ""
}

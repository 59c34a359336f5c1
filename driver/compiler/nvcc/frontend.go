package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"slices"
	"sync"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
)

const (
	generateID = "--gen_module_id_file"
	stubFile   = "--stub_file_name"
	idFile     = "--module_id_file_name"
)

// A frontEnd is cudafe++ or cicc. Each reads a preprocessed text, and one of them makes the module id.
type frontEnd struct {
	*action.Tool
	module     *module
	preprocess *plan.Step // that makes the text
	input      func() (*preprocessed.Text, error)
	// linesFree says that no option makes line numbers matter.
	linesFree bool

	chose bool // warpcc chose the id, so the result is that of these outputs in this folder alone
}

func newFrontEnd(site *action.Site, p *plan.Plan, s *plan.Step, m *module, linesFree bool) *frontEnd {
	f := &frontEnd{Tool: action.New(site, s), module: m}
	if f.SeesDirectory = true; linesFree {
		site.Forgo(movedLines, f.Effects.Cause(flags.Lines))
		f.linesFree = !f.Effects.May(flags.Lines)
	}
	for _, input := range s.Inputs {
		if input != s.Value(idFile) {
			f.preprocess, f.input = p.Producer(input), sync.OnceValues(func() (*preprocessed.Text, error) { return preprocessed.Read(input, preprocessed.KeepSwitchedOff) })
		}
	}
	m.passes = append(m.passes, f)
	return f
}

// code returns the step's input, and the digest of all in it that can reach a result without diagnostics.
func (f *frontEnd) code() (*preprocessed.Text, cache.Digest, error) {
	switch t, err := f.input(); {
	case err != nil:
		return nil, cache.Digest{}, err
	case f.linesFree && t.Obstacle == "":
		return t, t.Code, nil
	default:
		f.Site.Forgo(movedLines, t.Obstacle)
		return t, t.Detail, nil
	}
}

// pinning returns how the step's results are found by the code of its input.
func (f *frontEnd) pinning(ctx context.Context, j *steps.Job) (pinning, error) {
	t, code, err := f.code()
	h := f.Hasher("pins").Digest("code", code)
	if err == nil && f.Has(generateID) && f.module.distinct {
		code, err = f.module.code(ctx, j)
		h.Digest("module", code)
	}
	return pinning{f.Site.Memo, t, h.Key()}, err
}

// pinnedKey adds the module id to p's key, where that is an input.
func (f *frontEnd) pinnedKey(j *steps.Job, p pinning, files []string) (key cache.Key, err error) {
	var id cache.Digest
	if slices.Contains(f.Inputs, f.Value(idFile)) {
		id, err = j.Digest(f.Value(idFile))
	}
	return p.key(cache.NewHasher("front end").Digest("module id", id), files), err
}

// Run runs the step, and leaves no random id in what it wrote.
func (f *frontEnd) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	s := f.Step
	if s.Kind == plan.Cicc && s.Has(generateID) && !s.Has(stubFile) {
		// Under -ptx there is no stub, and cicc writes the id only along with one.
		s = s.Clone()
		s.Args = append([]string{stubFile, action.Private(s.Outputs[0], ".stub.c"), frontEndText, action.Private(s.Outputs[0], ".c")}, s.Args...)
	}
	r, err := f.Add(ctx, j, string(s.Kind), s).Wait()
	if err != nil || !s.Has(generateID) {
		return r, err
	}
	random, err := os.ReadFile(s.Value(idFile))
	if err != nil || !randomID().Match(random) {
		return r, err
	}
	var output []byte
	if s.Kind == plan.Cudafe {
		if output, err = os.ReadFile(s.Outputs[0]); err != nil {
			return r, err
		}
	}
	id, err := f.module.choose(ctx, j, f, random, output)
	if err := cmp.Or(err, os.WriteFile(s.Value(idFile), id, 0o600)); err != nil {
		return r, err
	}
	f.chose = true
	if renamed, ok := withID(output, random, id); ok && !bytes.Contains(r.Stderr, random) {
		return r, os.WriteFile(s.Outputs[0], renamed, 0o600)
	}
	s = s.Clone()
	s.Drop(generateID)
	return f.Execute(ctx, j, s)
}

// anonymous starts the name that cudafe++ gives an anonymous namespace.
const anonymous = "_GLOBAL__N_"

// withID returns the text that cudafe++ would have written with another id. That is known where the
// id is only the name of a namespace. Elsewhere it is mangled with its length, or spelled in bytes.
func withID(hostText, old, id []byte) (renamed []byte, ok bool) {
	parts := bytes.Split(hostText, old)
	for _, before := range parts[:len(parts)-1] {
		before, ok := bytes.CutSuffix(before, []byte(anonymous))
		if !ok || len(before) == 0 || lex.IsWordByte(before[len(before)-1]) {
			return nil, false
		}
	}
	return bytes.Join(parts, id), hostText != nil
}

// Discover states that an id of warpcc's choosing holds only for these outputs.
func (f *frontEnd) Discover(_ context.Context, _ *steps.Job, r steps.Result) steps.Findings {
	if world := f.Site.World; f.chose {
		return f.Findings(r, facts.Set{world.Observe(facts.Call, facts.Outputs), world.Observe(facts.Call, facts.Directory)}, nil)
	}
	return f.Findings(r, nil, nil)
}

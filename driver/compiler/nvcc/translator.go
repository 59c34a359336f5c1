package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
)

const (
	generateID = "--gen_module_id_file"
	stubFile   = "--stub_file_name"
	idFile     = "--module_id_file_name"
	sourceName = "--orig_src_file_name"
	sourcePath = "--orig_src_path_name"
)

// A translator is cudafe++ or cicc. Each reads a preprocessed text, and one of them makes the module id.
type translator struct {
	*action.Tool
	module     *module
	preprocess *plan.Step // that makes the text
	input      func() (*preprocessed.Text, error)
	// withoutPaths is keyWithoutPaths, once.
	withoutPaths func() (cache.Key, []string)
	// linesFree says that no option makes line numbers matter.
	linesFree bool
	// placed are the keys that hold where the step is. Its own do only if fixed is set.
	placed *action.Keys
	fixed  bool

	chose bool // warpcc chose the id, so the result is that of these outputs in this folder alone
}

func newTranslator(common *action.Common, s *plan.Step, m *module, linesFree bool) *translator {
	t := &translator{Tool: action.New(common, s), module: m}
	if t.Keys.SeesDirectory = true; linesFree {
		common.Forgo(movedLines, t.Effects.Cause(flags.Lines))
		t.linesFree = !t.Effects.May(flags.Lines)
	}
	t.placed, t.fixed, t.withoutPaths = t.Keys, t.Effects.NamesFiles(), sync.OnceValues(t.keyWithoutPaths)
	if !t.fixed {
		unplaced := s.Clone()
		unplaced.Set(sourceName, filepath.Base(s.Value(sourceName)))
		unplaced.Set(sourcePath, "")
		t.Keys = t.Keys.For(unplaced, places.Place{})
	}
	for _, input := range s.Inputs {
		if input != s.Value(idFile) {
			t.preprocess = common.Plan.Producer(input)
			t.input = sync.OnceValues(func() (*preprocessed.Text, error) { return preprocessed.Read(input, preprocessed.KeepSwitchedOff) })
		}
	}
	if abilitiesOf(common.Plan).warm && !t.Effects.May(flags.Unlisted) {
		t.Declare = func(w *runner.Work) {
			w.Resumable = action.Resumable(t.Tool, s.Value(sourcePath), t.preprocess.Outputs[0])
		}
	}
	t.Needs = func(p *runner.Portable) error {
		if s.Kind == plan.Cicc {
			p.Unwanted = s.Values(frontEndText)
		}
		if s.Has(generateID) { // a random id holds the source's time
			p.Files = append(p.Files, s.Value(sourcePath))
		}
		return nil
	}
	m.passes = append(m.passes, t)
	return t
}

// code returns the step's input, and the digest of all in it that can reach a result without diagnostics.
func (t *translator) code() (*preprocessed.Text, cache.Digest, error) {
	switch text, err := t.input(); {
	case err != nil:
		return nil, cache.Digest{}, err
	case t.linesFree && text.Obstacle == "":
		return text, text.Code, nil
	default:
		t.Common.Forgo(movedLines, text.Obstacle)
		return text, text.Detail, nil
	}
}

// messageKey returns how the step's results are found by the code of its input.
func (t *translator) messageKey(ctx context.Context, j *steps.Job) (messageKey, error) {
	text, code, err := t.code()
	if err != nil {
		return messageKey{}, err
	}
	h := t.Keys.Hasher("pins").Digest("code", code).Digest("shape", t.placeOf(text.Files, text.Seen).Shape())
	if t.Has(generateID) && t.module.distinct && t.fixed {
		code, err = t.module.code(ctx, j)
		h.Digest("module", code)
	}
	return messageKey{t.Common.Memo, text, h.Key()}, err
}

// Run runs the step, and leaves no random id in what it wrote.
func (t *translator) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	key, held := t.withoutPaths()
	t.BlamePaths(ctx, key, held)
	s := t.Step
	if s.Kind == plan.Cicc && s.Has(generateID) && !s.Has(stubFile) {
		// Under -ptx there is no stub, and cicc writes the id only along with one.
		s = s.Clone()
		s.Args = append([]string{stubFile, action.Private(s.Outputs[0], ".stub.c"), frontEndText, action.Private(s.Outputs[0], ".c")}, s.Args...)
	}
	r, err := t.Add(ctx, j, string(s.Kind), s).Wait()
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
	id, err := t.module.choose(ctx, j, t, random, usesID(output, random))
	if err := cmp.Or(err, os.WriteFile(s.Value(idFile), id, 0o600)); err != nil {
		return r, err
	}
	t.chose = true
	if renamed, ok := renameID(output, random, id); ok && !bytes.Contains(r.Stderr, random) {
		return r, os.WriteFile(s.Outputs[0], renamed, 0o600)
	}
	return t.Execute(ctx, j, withGivenID(s))
}

// withGivenID returns s reading the module id that it would have made.
func withGivenID(s *plan.Step) *plan.Step {
	s = s.Clone()
	if s.Has(generateID) {
		s.Drop(generateID)
		s.Inputs = append(s.Inputs, s.Value(idFile))
	}
	return s
}

// anonymous starts the name that cudafe++ gives an anonymous namespace.
const anonymous = "_GLOBAL__N_"

// usesID reports whether cudafe++'s text does. Every one has it once, in a macro.
func usesID(hostText, id []byte) bool { return bytes.Count(hostText, id) > 1 }

// renameID returns the text that cudafe++ would have written with another id. That is known where the
// id is only the name of a namespace. Elsewhere it is mangled with its length, or spelled in bytes.
func renameID(hostText, old, id []byte) (renamed []byte, ok bool) {
	parts := bytes.Split(hostText, old)
	for _, before := range parts[:len(parts)-1] {
		before, ok := bytes.CutSuffix(before, []byte(anonymous))
		if !ok || len(before) == 0 || lex.IsWordByte(before[len(before)-1]) {
			return nil, false
		}
	}
	return bytes.Join(parts, id), hostText != nil
}

// Discover states what an id of warpcc's choosing depends on.
func (t *translator) Discover(_ context.Context, _ *steps.Job, r steps.Result) steps.Findings {
	if t.blameLineUses(); t.chose {
		return t.Findings(r, t.ofChosenID(), nil)
	}
	return t.Findings(r, nil, nil)
}

package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/action"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/steps"
	"github.com/warpcc/warpcc/driver/plan"
)

// A module id is nvcc's name for a source, and reaches the names of its internal
// symbols. A file with an external definition gets one made from that. Any other, such
// as a file of template instantiations, gets a random one, and warpcc then chooses:
//
//   - Two objects with one id do not link, so a first id is made from the text, the
//     working directory and the outputs. Two cold builds thus give the same bytes.
//   - All later steps hold the id, so an edit keeps the id of the build before, unless
//     the object of that build has gone and may be linked under another name.

const (
	generateID = "--gen_module_id_file"
	stubFile   = "--stub_file_name"
	idFile     = "--module_id_file_name"
)

// randomID matches the module id of a file with no external definition, which
// ends in a hash of the file's date and in the front end's process id.
var randomID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.*)_[0-9a-f]{8}_[0-9]+$`) })

// A frontEnd is cudafe++ or cicc. Each reads a preprocessed text, and one of them makes the module id.
type frontEnd struct {
	*action.Tool
	preprocess *plan.Step // that makes the text
	input      func() (*text, error)
	// linesFree says that nothing in the plan's options makes line numbers matter.
	linesFree bool
	// replaces says that an output of the call is there already.
	replaces bool

	chose bool // warpcc chose the id, so the result is that of these outputs in this folder alone
}

func newFrontEnd(site *action.Site, p *plan.Plan, s *plan.Step, linesFree bool) *frontEnd {
	f := &frontEnd{Tool: action.New(site, s), linesFree: linesFree}
	f.SeesDirectory = true
	f.replaces = slices.ContainsFunc(p.Products, func(product plan.Product) bool {
		return filepath.Ext(product.From) != ".d" && site.World.Stat(product.To).What == facts.Present
	})
	for _, input := range s.Inputs {
		if input != s.Value(idFile) {
			f.preprocess, f.input = p.Producer(input), sync.OnceValues(func() (*text, error) { return readText(input, keepSwitchedOff) })
		}
	}
	return f
}

// pinning returns how the step's results are found by the code of its input.
func (f *frontEnd) pinning() (pinning, error) {
	t, err := f.input()
	if err != nil {
		return pinning{}, err
	}
	code := t.exact
	if f.linesFree && !t.usesLines {
		code = t.loose
	}
	return pinning{f.Site.Memo, t, f.Hasher("pins").Digest("code", code).Key()}, nil
}

// pinnedKey adds the module id to p's key, where that is an input.
func (f *frontEnd) pinnedKey(j *steps.Job, p pinning, files []string) (key cache.Key, err error) {
	var id cache.Digest
	if slices.Contains(f.Inputs, f.Value(idFile)) {
		id, err = j.Digest(f.Value(idFile))
	}
	return p.key(cache.NewHasher("front end").Digest("module id", id), files), err
}

// lastIDKey names the note of the id that this source last had, with these options, in this very folder.
func (f *frontEnd) lastIDKey() cache.Key {
	cwd, _ := unix.Getwd()
	return cache.NewHasher("last module id").String("directory", cwd).Strings("arguments", f.preprocess.Args).
		String("outputs", f.Site.World.Observe(facts.Call, facts.Outputs).Value).Key()
}

// lastID returns nil on a first build. The note is not shared: another machine's folder may hold another project.
func (f *frontEnd) lastID() []byte {
	record, _ := f.Site.Memo.Local.Get(f.lastIDKey())
	return record.Data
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
	id, err := f.chooseID(j, random, f.replaces || !canClash(f.preprocess, output))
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

// chooseID returns the id that takes the place of a random one. Stored results depend on how a first one is made.
func (f *frontEnd) chooseID(j *steps.Job, random []byte, mayKeep bool) ([]byte, error) {
	stem := randomID().FindSubmatch(random)[1]
	if last := randomID().FindSubmatch(f.lastID()); mayKeep && last != nil && bytes.Equal(last[1], stem) {
		return last[0], nil
	}
	text, err := j.Digest(f.preprocess.Outputs[0])
	world := f.Site.World
	key := cache.NewHasher("module id").String("outputs", world.Observe(facts.Call, facts.Outputs).Value).String("file", f.Value(idFile)).
		String("directory", world.Observe(facts.Call, facts.Directory).Value).Digest("text", text).Key()
	return fmt.Appendf(slices.Clip(stem), "_%x_%d", key[:4], 1e6+binary.LittleEndian.Uint32(key[4:])%3e6), err
}

// anonymous starts the name that cudafe++ gives an anonymous namespace, which makes its members external.
const anonymous = "_GLOBAL__N_"

// canClash reports whether the id reaches a symbol that a linker sees. hostText is that of cudafe++, if it is known.
func canClash(preprocess *plan.Step, hostText []byte) bool {
	return hostText == nil || preprocess.Has("-D__CUDACC_RDC__") || bytes.Contains(hostText, []byte("namespace "+anonymous))
}

// withID returns the text that cudafe++ would have written with another id. That is known where the
// id is only the name of a namespace. Elsewhere it is mangled with its length, or spelled in bytes.
func withID(hostText, old, id []byte) (renamed []byte, ok bool) {
	parts := bytes.Split(hostText, old)
	for _, before := range parts[:len(parts)-1] {
		before, ok := bytes.CutSuffix(before, []byte(anonymous))
		if !ok || len(before) == 0 || isWordByte(before[len(before)-1]) {
			return nil, false
		}
	}
	return bytes.Join(parts, id), hostText != nil
}

// Discover also notes the id for the next build.
func (f *frontEnd) Discover(_ context.Context, _ *steps.Job, r steps.Result) steps.Findings {
	if id, err := os.ReadFile(f.Value(idFile)); err == nil && f.Has(generateID) && !bytes.Equal(id, f.lastID()) {
		_ = f.Site.Memo.Local.Put(f.lastIDKey(), cache.Record{Data: id}) // without it, an edit reuses less
	}
	if f.chose {
		world := f.Site.World
		return f.Findings(r, facts.Set{world.Observe(facts.Call, facts.Outputs), world.Observe(facts.Call, facts.Directory)}, nil)
	}
	return f.Findings(r, nil, nil)
}

package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
)

// A module id is nvcc's name for a source, and reaches the names of its internal
// symbols. A file with an external definition gets one made from that. Any other, such
// as a file of template instantiations, gets a random one, and warpcc then chooses:
//
//   - An id is exposed if a linker sees it. Two objects with one such id do not link, wherever they were copied to.
//     So it must be distinct: made from the source, the code of every pass, the options, the working directory and the outputs.
//   - All later steps hold the id, so an edit keeps one that was not exposed in the last build.
//   - Only the finished object shows whether it is. If it then has a kept id, the call starts again.

// randomID matches the module id of a file with no external definition, which
// ends in a hash of the file's date and in the front end's process id.
var randomID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.*)_[0-9a-f]{8}_[0-9]+$`) })

// A module is the steps of one source that share an id.
type module struct {
	common *action.Common
	file   string // that holds the id
	// object, if the id may be hidden, is the one whose symbols tell all that a linker will see of it.
	object string
	passes []*translator
	cicc   *cicc // one of those
	cudafe *cudafe

	noteKey cache.Key
	last    note
	// distinct says that an id of warpcc's choosing must be so.
	distinct bool
}

// A note is what this source's last build had, with these options, in this very folder: an id
// that may be kept, or one that was exposed. It is not shared: another machine's folder may hold another project.
type note struct {
	id      []byte
	exposed bool
}

const exposedNote = "exposed"

// checkIDs adds a step for each module, which holds its id against the finished object.
func checkIDs(_ command.Command, p *plan.Plan) {
	for _, maker := range p.Steps {
		if !maker.Has(generateID) {
			continue
		}
		check := &plan.Step{Kind: plan.CheckID, Inputs: []string{maker.Value(idFile)}}
		for _, host := range p.Steps {
			if cudafe := p.Producer(host.Source); host.Kind == plan.Host && cudafe != nil && cudafe.Value(idFile) == check.Inputs[0] &&
				!maker.Has("--device-c", "--partial-link") && host.Effects().Surely(flags.LaterLink) == "" {
				check.Name(plan.Object, cmp.Or(assemblerOf(p, host), host).Outputs[0])
				check.Inputs = append(check.Inputs, check.Named[plan.Object])
			}
		}
		p.Steps = append(p.Steps, check)
	}
}

// modulesOf returns those of a plan by their files.
func modulesOf(common *action.Common, mayKeep bool) map[string]*module {
	p, world, modules := common.Plan, common.World, map[string]*module{}
	// A wrapper that does more must not run twice.
	distinct := !mayKeep || slices.ContainsFunc(p.Steps, func(s *plan.Step) bool { return s.Wrapped })
	for _, s := range p.Steps {
		if s.Kind != plan.CheckID {
			continue
		}
		m := &module{common: common, file: s.Inputs[0], object: s.Named[plan.Object]}
		preprocess := p.Producer(p.Producer(m.file).Inputs[0])
		m.noteKey = cache.NewHasher("last module id").String("directory", world.Env.PhysicalDir).Strings("arguments", preprocess.Args).
			String("outputs", world.Observe(facts.Call, facts.Outputs).Value).Key()
		record, _ := common.Memo.Local.Get(m.noteKey)
		if m.last.exposed = string(record.Data) == exposedNote; !m.last.exposed && !distinct {
			m.last.id = record.Data
		}
		m.distinct, modules[m.file] = distinct || m.last.exposed, m
	}
	return modules
}

// choose returns the id that takes the place of a random one. isUsed says that cudafe++'s text has it in a name.
func (m *module) choose(ctx context.Context, j *steps.Job, maker *translator, random []byte, isUsed bool) ([]byte, error) {
	stem := randomID().FindSubmatch(random)[1]
	if last := randomID().FindSubmatch(m.last.id); last != nil && bytes.Equal(last[1], stem) && m.object != "" {
		return last[0], nil
	}
	// An id that will not be exposed need not wait for the other passes. Stored results depend on how it is made.
	text, err := j.Digest(maker.preprocess.Outputs[0])
	id := m.idOf(stem, text)
	if err != nil || !m.distinct && m.object != "" && (!isUsed || m.cicc != nil && m.cicc.isStoredWith(ctx, j, id)) {
		return id, err
	}
	code, err := m.code(ctx, j)
	return m.idOf(stem, code), err
}

// chooseAgain is choose for the id of a result that is reused. One that will not be exposed stays, so later steps that hold it are reused too.
func (m *module) chooseAgain(ctx context.Context, j *steps.Job, maker *translator, id []byte) ([]byte, error) {
	isUsed := false
	if m.cudafe != nil && m.cudafe.translator == maker {
		s, _, err := m.cudafe.readSummary()
		if isUsed = s.UsesID; err != nil {
			return nil, err
		}
	}
	if !isUsed && !m.distinct && m.object != "" {
		return id, nil
	}
	return m.choose(ctx, j, maker, id, isUsed)
}

// parts returns those of the id that follow from its place, once it is made.
func (m *module) parts() []string {
	id, _ := os.ReadFile(m.file) // with none, a key holds all of a text
	return partsOf(id)
}

func (m *module) idOf(stem []byte, text cache.Digest) []byte {
	world := m.common.World
	key := cache.NewHasher("module id").String("outputs", world.Observe(facts.Call, facts.Outputs).Value).String("file", m.file).
		String("directory", world.Observe(facts.Call, facts.Site).Value).Digest("text", text).Key()
	return fmt.Appendf(slices.Clip(stem), "_%x_%d", key[:4], 1e6+binary.LittleEndian.Uint32(key[4:])%3e6)
}

// code digests all that the module's object is made of, once every pass has been preprocessed.
func (m *module) code(ctx context.Context, j *steps.Job) (cache.Digest, error) {
	// A generated source may differ only in what is switched off.
	h := cache.NewHasher("module").String("source", m.common.World.Observe(facts.File, m.passes[0].preprocess.Source).Value)
	for _, pass := range m.passes {
		if err := j.Await(ctx, pass.preprocess.Outputs[0]); err != nil {
			return cache.Digest{}, err
		}
		text, code, err := pass.code()
		if err != nil {
			return cache.Digest{}, err
		}
		h.Digest("code", code).String("seen", m.common.World.Roots.Within(strings.Join(text.Seen, facts.Separator)))
	}
	for _, s := range m.common.Plan.Steps {
		if s.Kind != plan.Link && s.Kind != plan.CheckID && s.Kind != plan.Print {
			h.String("arguments", m.common.World.Roots.Within(strings.Join(s.Args, facts.Separator)))
		}
	}
	return cache.Digest(h.Key()), nil
}

// check returns the action of the module's CheckID step, which also leaves the note.
func (m *module) check(s *plan.Step) steps.Action {
	return steps.Func(steps.Node{Inputs: s.Inputs}, func(ctx context.Context, j *steps.Job) (r steps.Result, _ error) {
		id, err := os.ReadFile(m.file)
		if err != nil {
			return r, err
		}
		parts := randomID().FindSubmatch(id)
		if parts == nil || m.object != "" && !exposes(m.object, string(id)) {
			m.leave(note{id: id})
			return r, nil
		}
		m.leave(note{exposed: true})
		code, err := m.code(ctx, j)
		if err != nil || !bytes.Equal(id, m.idOf(parts[1], code)) {
			return r, cmp.Or(err, error(compiler.RefutedError{Shortcuts: compiler.KeptIDs}))
		}
		return r, nil
	})
}

func (m *module) leave(n note) {
	if n.exposed != m.last.exposed || !bytes.Equal(n.id, m.last.id) {
		if n.exposed {
			n.id = []byte(exposedNote)
		}
		_ = m.common.Memo.Local.Put(m.noteKey, cache.Record{Data: n.id}) // without it, an edit reuses less
	}
}

// exposes reports whether an object may have a symbol for the linker whose name holds the id.
func exposes(object, id string) bool {
	f, err := elf.Open(object)
	if err != nil {
		return true
	}
	defer f.Close()
	symbols, err := f.Symbols()
	return err != nil || slices.ContainsFunc(symbols, func(s elf.Symbol) bool {
		return elf.ST_BIND(s.Info) != elf.STB_LOCAL && strings.Contains(s.Name, id) && !isEmptyConstant(f, s)
	})
}

// isEmptyConstant reports whether a symbol is one byte of zero that the linker merges, as libcu++'s cuda::std::ignore is. Two such do no harm.
func isEmptyConstant(f *elf.File, s elf.Symbol) bool {
	if elf.ST_BIND(s.Info) == elf.STB_GLOBAL || elf.ST_TYPE(s.Info) != elf.STT_OBJECT || s.Size != 1 || int(s.Section) >= len(f.Sections) {
		return false
	}
	section := f.Sections[s.Section]
	data, err := section.Data()
	return err == nil && section.Flags&elf.SHF_WRITE == 0 && bytes.Equal(data, []byte{0})
}

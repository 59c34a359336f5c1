package nvcc

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/flags"
)

// smallPTX is the size below which ptxas is taken to be too quick for the executor.
const smallPTX = 32 << 10

// A ptxas assembles PTX. Its key leaves out the module id and the folders of the sources, and a cubin that is reused gets the present ones.
type ptxas struct {
	*action.Tool
	module *module // nil unless cicc has made the PTX
}

func newPtxas(common *action.Common, s *plan.Step, m *module) ptxas {
	p := ptxas{action.New(common, s), m}
	p.Needs = p.needs
	return p
}

// Lookup tries the keys of the very text last.
func (p ptxas) Lookup(_ context.Context, j *steps.Job) (steps.Findings, error) {
	key, err := p.Keys.Of("step", p.Inputs, j.Digest)
	local, _ := p.Keys.Local().Of("step", p.Inputs, j.Digest) // these fail as that does
	broad, _ := p.Keys.Broad().Of("step", p.Inputs, j.Digest)
	found := p.Keys.Under(slices.Compact([]cache.Key{key, local, broad})...)
	if err != nil || found.Doubt != nil || len(p.Inputs) != 1 || len(p.Outputs) != 1 || p.Effects.NamesFiles() {
		return found, err
	}
	ptx, err := os.ReadFile(p.Inputs[0])
	var ids []string
	if p.module != nil {
		ids = p.module.parts()
	}
	here, digest := places.OfPTX(ptx, ids)
	// Relocatable code with line tables has a section that is named after a checksum of the text.
	if here.Fixed || p.Effects.May(flags.LineTables) && p.Has("-c", "--compile-only") {
		return found, err
	}
	key = p.Keys.For(p.Step, here).Hasher("PTX").Digest("text", digest).Key()
	record := steps.Record{Key: key, Outputs: p.Outputs, Start: func(e *memo.Entry) error {
		e.Facts = slices.DeleteFunc(slices.Clone(e.Facts), func(f facts.Fact) bool { return f.Kind == facts.Size })
		return nil
	}, Finish: func(e *memo.Entry) error {
		e.Facts = append(slices.Clip(e.Facts), p.sizesOf(here.Debug)...)
		return nil
	}}
	found.Records = slices.Insert(found.Records, 0, p.Anywhere(record, here, action.Objects(p.Outputs...)))
	return found, err
}

func (p ptxas) sizesOf(files []string) (set facts.Set) {
	for _, file := range files {
		set = append(set, p.Common.World.Observe(facts.Size, strings.TrimPrefix(file, roots.WorkingDirectory+"/")))
	}
	return set
}

// needs adds the sources, whose sizes and times ptxas writes into line tables.
func (p ptxas) needs(portable *runner.Portable) error {
	files, err := p.sources()
	portable.Files = append(portable.Files, files...)
	portable.Quick = len(p.Inputs) > 0 && p.Common.World.Stat(p.Inputs[0]).Size < smallPTX
	return err
}

// Discover states those sizes.
func (p ptxas) Discover(_ context.Context, _ *steps.Job, r steps.Result) steps.Findings {
	files, err := p.sources()
	return p.Findings(r, p.sizesOf(files), err)
}

// sources returns those that the PTX names.
func (p ptxas) sources() (all []string, _ error) {
	inputs := p.Inputs
	if len(inputs) == 0 {
		inputs = p.Keys.NamedFiles()
	}
	for _, ptx := range inputs {
		files, err := lineFiles(ptx)
		if all = append(all, files...); err != nil {
			return all, err
		}
	}
	return all, nil
}

// lineFiles returns the sources that the .file directives of some PTX name.
func lineFiles(ptx string) ([]string, error) {
	f, err := os.Open(ptx)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var files []string
	lines := bufio.NewScanner(f)
	lines.Buffer(make([]byte, 64<<10), 1<<30)
	for lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); bytes.HasPrefix(line, []byte(".file")) {
			if quoted := bytes.Split(line, []byte(`"`)); len(quoted) > 2 {
				files = append(files, string(quoted[1]))
			}
		}
	}
	return files, lines.Err()
}

package nvcc

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
)

// smallPTX is the size below which ptxas is taken to be too quick for the executor.
const smallPTX = 32 << 10

type ptxas struct{ *action.Tool }

// Lookup also tries the broad key, where that is another.
func (p ptxas) Lookup(_ context.Context, j *steps.Job) (steps.Findings, error) {
	key, err := p.Keys.Of("step", p.Inputs, j.Digest)
	broad, errBroad := p.Keys.Broad().Of("step", p.Inputs, j.Digest)
	return p.Keys.Under(slices.Compact([]cache.Key{key, broad})...), cmp.Or(err, errBroad)
}

// Run keeps PTX with line tables here, where ptxas can find its sources.
func (p ptxas) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	var needs *runner.Hermetic
	if len(p.Common.Runners) > 0 && len(p.Inputs) > 0 {
		if files, err := lineFiles(p.Inputs[0]); err == nil && len(files) == 0 {
			needs = &runner.Hermetic{Slow: p.Common.World.Stat(p.Inputs[0]).Size >= smallPTX}
		}
	}
	return p.ExecuteAnywhere(ctx, j, p.Step, needs)
}

// Discover states the sizes of the sources that the PTX names, which ptxas writes into line tables.
func (p ptxas) Discover(_ context.Context, _ *steps.Job, r steps.Result) steps.Findings {
	inputs := p.Inputs
	if len(inputs) == 0 {
		inputs = p.Keys.NamedFiles()
	}
	var found facts.Set
	for _, ptx := range inputs {
		files, err := lineFiles(ptx)
		if err != nil {
			return p.Findings(r, found, err)
		}
		for _, file := range files {
			found = append(found, p.Common.World.Observe(facts.Size, strings.TrimPrefix(file, roots.WorkingDirectory+"/")))
		}
	}
	return p.Findings(r, found, nil)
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

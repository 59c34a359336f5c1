package steps

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// mereNames are the options whose value is a name, even when a file has that name.
var mereNames = []string{
	"-D", "-U", "-MT", "-main-file-name", "--orig_src_file_name", "--orig_src_path_name", "--frandom-seed",
	"-frandom-seed", "-dumpbase", "--host-ccbin", "-fprofile-instrument-path", "-fprofile-instr-generate", "--ident",
}

func (r *run) tool(name string) (*toolchain.Tool, error) {
	return r.tools.get(name, func() (*toolchain.Tool, error) { return toolchain.Identify(name, r.plan.Env) })
}

func (j *job) findTool() error {
	if j.Tool == "" {
		return nil
	}
	tool, err := j.tool(j.Tool)
	if err == nil {
		j.program = tool.Path
	}
	return err
}

// identify hashes all of the step's key that does not wait for other steps.
func (j *job) identify() error {
	if j.Tool == "" || j.Kind == plan.Link {
		return nil
	}
	h := cache.NewHasher("step").String("kind", string(j.Kind)).Digest("environment", j.Environment.Digest())
	declare := func(label string, f facts.Fact) {
		j.declared = append(j.declared, f)
		h.String(label, f.Value)
	}
	for _, name := range append([]string{j.Tool}, j.Programs...) {
		tool, err := j.tool(name)
		if err != nil {
			return err
		}
		for _, part := range tool.Parts {
			declare("tool", j.World.Observe(facts.File, part))
		}
		for _, variable := range tool.Basis.Variables {
			declare("variable", j.World.Observe(facts.Private, variable))
		}
		j.declared = append(j.declared, j.World.ObserveAll(tool.Basis)...)
		if tool.Opaque {
			j.doubt = fmt.Errorf("the script %s may read anything", tool.Path)
		}
	}
	// A base folder that is still spelled out in an argument is meant to reach the result.
	h.Strings("arguments", j.Args)
	for _, words := range j.Expansion {
		h.String("expansion", j.Roots.Portable(strings.Join(words, facts.Separator)))
	}
	for _, path := range slices.Concat(j.Files, j.namedFiles()) {
		declare("file", j.World.Observe(facts.File, path))
	}
	if j.Source != "" || j.Kind == plan.Cicc || j.Kind == plan.Cudafe {
		h.String("directory", j.World.Observe(facts.Call, facts.Directory).Value)
	}
	j.base = h.Key()
	return nil
}

// namedFiles returns the user's files among the step's arguments: sources and
// objects, device libraries, profiles, ignore lists, option files.
func (j *job) namedFiles() []string {
	var files []string
	for n, words := range append([][]string{j.Args}, j.Expansion...) {
		for i, word := range words {
			option, _, _ := strings.Cut(word, "=")
			if n > 0 && i == 0 || i > 0 && slices.Contains(mereNames, words[i-1]) || slices.Contains(mereNames, option) || strings.HasPrefix(word, "-D") {
				continue
			}
			if namesOptionFile(word) {
				files = append(files, j.OptionFiles...)
			}
			// A path may follow any "=", and may hold one.
			for path, more := word, true; more; _, path, more = strings.Cut(path, "=") {
				if path != "" && path[0] != '-' && !plan.InScratch(path) && !strings.HasPrefix(path, "/dev/") && j.World.Stat(path).What == facts.Present {
					files = append(files, path)
				}
			}
		}
	}
	return files
}

func namesOptionFile(word string) bool {
	option, _, _ := strings.Cut(word, "=")
	return strings.HasPrefix(word, "@") || option == "--options-file" || option == "-optf"
}

// keys returns the keys under which the step may be stored, the widest first.
func (j *job) keys() ([]cache.Key, error) {
	if !j.cached() || j.doubt != nil {
		return nil, nil
	}
	if j.Kind == plan.Host && j.Has("-S") {
		return j.hostKeys()
	}
	key, err := j.keyOf("step", j.Inputs)
	return []cache.Key{key}, err
}

// keyOf hashes the step together with the content of some of its inputs.
func (j *job) keyOf(kind string, inputs []string) (cache.Key, error) {
	h := j.hasher(kind)
	for _, path := range inputs {
		digest, err := j.pending[path].digest()
		if err != nil {
			return cache.Key{}, err
		}
		h.Digest(filepath.Base(path), digest)
	}
	return h.Key(), nil
}

func (j *job) hasher(kind string) *cache.Hasher {
	return cache.NewHasher(kind).Digest("step", cache.Digest(j.base))
}

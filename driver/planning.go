package driver

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/internal/roots"
	"github.com/warpcc/warpcc/driver/internal/steps"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// plan asks the compiler for its plan, and makes that independent of what must not matter.
func (w *workshop) plan() (*plan.Plan, error) {
	var p *plan.Plan
	var err error
	switch {
	case w.cmd.own != none:
		p, err = w.planOwn()
	case w.cmd.style == flags.NVCC:
		p, err = toolchain.PlanNVCC(w.ask, w.cmd.path, flags.WithoutThreads(w.cmd.args), w.links())
	default:
		p, err = toolchain.PlanClang(w.ask, w.cmd.path, w.cmd.args, w.links())
	}
	if err != nil {
		return nil, err
	}
	if _, err := w.products(p); err != nil {
		return nil, err
	}
	w.stabilizeCUIDs(p)
	w.relocate(p)
	return p, toolchain.ExpandHost(w.ask, p)
}

// ask runs a tool for its answer, which takes too little to need a job slot.
func (w *workshop) ask(env []string, name string, args ...string) (string, error) {
	for _, variable := range []string{prependVariable, appendVariable} {
		if words := flags.SplitVariable(os.Getenv(variable)); len(words) > 0 {
			env = append(env, variable+"="+strings.Join(flags.WithoutThreads(words), " "))
		}
	}
	// Only the compiler's own notices are shown to the user.
	isCompiler := name == w.cmd.path && !slices.Contains(args, plan.ProbeObject)
	command := process.Command{Path: name, Name: name, Args: args, Env: env, Terminal: isCompiler}
	if !strings.Contains(name, "/") {
		tool, err := toolchain.Identify(name, env)
		if err != nil {
			return "", err
		}
		command.Path = tool.Path
	}
	result, err := process.Run(w.ctx, command)
	if err != nil {
		return "", &steps.ToolError{Result: result, Cause: err}
	}
	if len(result.Stdout) > 0 && isCompiler {
		return "", bypass{"reports", "the compiler's driver prints on its standard output"}
	}
	return string(result.Stderr), nil
}

// stabilizeCUIDs replaces the ids that clang derives from the whole command line
// by ones that depend only on the source and the output. Another architecture
// then leaves the others alone, and one source still links with itself.
func (w *workshop) stabilizeCUIDs(p *plan.Plan) {
	if !w.choosesCUID() {
		return
	}
	var given []string
	for _, s := range p.Steps {
		if cuid := s.Value("-cuid"); s.Kind == plan.Cc1 && cuid != "" {
			if !slices.Contains(given, cuid) {
				given = append(given, cuid)
			}
			s.Set("-cuid", w.cuid(slices.Index(given, cuid)))
		}
	}
}

// choosesCUID reports whether the ids are warpcc's to choose. In a link of
// relocatable code they are not, for clang has by then derived names from them.
func (w *workshop) choosesCUID() bool {
	inv := w.cmd.inv
	return inv.Style == flags.Clang && len(w.sources()) > 0 && !inv.Has("cuid") && !inv.Has("fuse-cuid") && (!w.links() || !inv.Has("fgpu-rdc"))
}

// cuid returns the id of the call's nth GPU source.
func (w *workshop) cuid(n int) string {
	h := cache.NewHasher("cuid").String("index", fmt.Sprint(n)).String("sources", w.roots.Portable(strings.Join(w.sources(), facts.Separator))).
		String("directory", w.world.Observe(facts.Call, facts.Directory).Value).
		String("outputs", w.roots.Portable(strings.Join(w.cmd.inv.Outputs(), facts.Separator)))
	if slices.Contains(w.BaseDir, ".") {
		// The folders of one project can then all look alike.
		for _, source := range w.sources() {
			h.String("text", w.world.Observe(facts.File, source).Value)
		}
	}
	return h.Key().String()[:16]
}

// How a base folder is spelled in the value of an option, by the option's start.
var (
	// verbatimOptions put their value into the program, so it must stay.
	verbatimOptions = []string{"-D", "-fprofile-instrument-path", "-fprofile-instr-generate", "-fprofile-generate", "-fprofile-dir"}
	// aliasOptions hold a name that is never opened.
	aliasOptions = []string{"-MT", "-ffile-prefix-map", "-fdebug-prefix-map", "-fmacro-prefix-map", "-fcoverage-prefix-map"}
)

// relocate takes the location of the base folders out of the steps.
func (w *workshop) relocate(p *plan.Plan) {
	if !w.roots.InUse() {
		return
	}
	p.Env = append(p.Env, "PWD="+roots.WorkingDirectory)
	for _, s := range p.Steps {
		if s.Kind == plan.Link {
			continue
		}
		original := slices.Clone(s.Args)
		for i, arg := range original {
			belongsTo := func(option string) bool { return strings.HasPrefix(arg, option) || i > 0 && original[i-1] == option }
			if slices.ContainsFunc(aliasOptions, belongsTo) {
				s.Args[i] = w.roots.Portable(arg)
			} else if !slices.ContainsFunc(verbatimOptions, belongsTo) {
				s.Args[i] = w.roots.ForTool(arg)
			}
		}
		s.Source = w.roots.ForTool(s.Source)
		// nvcc resolves links for this name, which in a sandbox lead out of the root.
		s.Set("--orig_src_path_name", s.Value("--orig_src_file_name"))
		for _, alias := range w.roots.Aliases() {
			s.Args = slices.Insert(s.Args, min(1, len(s.Args)), prefixMaps(s, alias)...)
		}
	}
}

// prefixMaps returns the options that turn an alias, in __FILE__ and in debug
// records, into a path relative to its base folder.
func prefixMaps(s *plan.Step, alias string) []string {
	switch s.Kind {
	case plan.Preprocess, plan.Host:
		return []string{"-ffile-prefix-map=" + alias + "=."}
	case plan.Cc1:
		return []string{"-fmacro-prefix-map=" + alias + "=.", "-fdebug-prefix-map=" + alias + "=."}
	}
	return nil
}

// planFacts returns what the plan itself depends on, or why that cannot be listed.
func (w *workshop) planFacts(p *plan.Plan) (facts.Set, error) {
	compiler, err := toolchain.Identify(w.cmd.path, nil)
	if err != nil {
		return nil, err
	}
	basis := plan.Basis{Files: compiler.Parts}
	basis.Add(compiler.Basis)
	basis.Add(p.Basis)
	set := w.world.ObserveAll(basis)
	if p.Notices != "" && w.cmd.style == flags.Clang {
		set = append(set, w.world.Observe(facts.Call, facts.Display))
	}
	words := []string{p.Notices}
	for _, s := range p.Steps {
		words = append(words, s.Args...)
	}
	aliases, err := w.roots.Leaks(strings.NewReader(strings.Join(words, " ")))
	for _, alias := range aliases {
		set = append(set, w.world.Observe(facts.Root, alias))
	}
	switch {
	case compiler.Opaque:
		err = fmt.Errorf("the script %s may read anything", compiler.Path)
	case w.asksTheGPU():
		err = errors.New("the architectures are those of this machine's GPUs")
	}
	return set, err
}

// asksTheGPU reports whether the compiler chooses architectures by the GPUs at hand.
func (w *workshop) asksTheGPU() bool {
	named := false
	for _, arg := range w.cmd.inv.Args {
		if arg.Name == "gpu-architecture" || arg.Name == "offload-arch" || arg.Name == "amdgpu-target" {
			if named = true; strings.Contains(arg.Value, "native") {
				return true
			}
		}
	}
	return !named && strings.Contains(w.cmd.path, "hipcc")
}

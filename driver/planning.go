package driver

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/internal/steps"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// plan asks the compiler for its plan, and makes that independent of what must not matter.
func (w *workshop) plan() (*plan.Plan, error) {
	var p *plan.Plan
	var err error
	if w.compiler, err = toolchain.Identify(w.cmd.path, nil); err != nil {
		return nil, err
	}
	switch {
	case w.cmd.own != none:
		p, err = w.planOwn()
	case w.compiler.Opaque:
		// It would run only for the dry run, and the steps would miss all else that it does.
		err = bypass{"hidden-inputs", "the script " + w.compiler.Path + " does more than hand its arguments on"}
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
	if err := toolchain.ExpandHost(w.ask, p); err != nil {
		return nil, err
	}
	return p, w.admitSteps(p)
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

// planFacts returns what the plan itself depends on, or why that cannot be listed.
func (w *workshop) planFacts(p *plan.Plan) (facts.Set, error) {
	basis := plan.Basis{Files: w.compiler.Parts}
	basis.Add(w.compiler.Basis)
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
	case w.compiler.Opaque:
		err = fmt.Errorf("the script %s may read anything", w.compiler.Path)
	case basis.Doubt != "":
		err = errors.New(basis.Doubt)
	case w.asksTheGPU():
		err = errors.New("the architectures are those of this machine's GPUs")
	}
	return set, err
}

// asksTheGPU reports whether the compiler chooses architectures by the GPUs at hand.
func (w *workshop) asksTheGPU() bool {
	named := false
	for _, arg := range w.cmd.inv.Args {
		if namesArchitecture(arg) {
			if named = true; strings.Contains(arg.Value, "native") {
				return true
			}
		}
	}
	return !named && strings.Contains(w.cmd.path, "hipcc")
}

func namesArchitecture(arg flags.Arg) bool {
	return arg.Name == "gpu-architecture" || arg.Name == "offload-arch" || arg.Name == "amdgpu-target"
}

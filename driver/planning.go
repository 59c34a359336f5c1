package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// A planned is a plan with what was learned in making it.
type planned struct {
	*plan.Plan
	compiler *toolchain.Tool
	wrappers hostWrappers
	products []string       // the intermediate file behind each target
	asked    []journal.Step // the dry runs
	native   bool           // one of them told of -march=native, which specs or gcc's own defaults can add
}

// planOf asks the compiler for its plan, and makes that independent of what must not matter.
func planOf(ctx context.Context, t task, world *facts.Observer) (p planned, err error) {
	if p.compiler, err = toolchain.Identify(t.cmd.Path, nil); err != nil {
		return p, err
	}
	if p.compiler.Opaque && t.cmd.Own == command.None {
		return p, ErrWrapper
	}
	p.wrappers = hostWrappers{}
	run := func(env []string, name string, args ...string) (string, error) {
		start := time.Now()
		answer, err := askTool(ctx, t.cmd.Path, p.wrappers, env, name, args)
		p.asked = append(p.asked, dryRunSince(start))
		p.native = p.native || strings.Contains(answer, "=native'")
		return answer, err
	}
	if p.Plan, err = t.front.Plan(t.cmd, compiler.Means{Ask: run, World: world, Roots: t.roots}); err != nil {
		return p, err
	}
	addSideFiles(t.cmd, p.Plan)
	if p.products, err = t.products(p.Plan); err != nil {
		return p, err
	}
	relocate(t.roots, t.cmd.Inv, p.Plan)
	start := time.Now()
	if err := p.wrappers.examine(ctx, p.Plan); err != nil {
		return p, err
	} else if len(p.wrappers) > 0 {
		p.asked = append(p.asked, dryRunSince(start))
	}
	err = dryrun.ExpandHost(run, p.Plan)
	p.wrappers.locate(p.Plan)
	if err == nil && t.roots.Moves() {
		err = relocateGCC(t, run, p.Plan)
	}
	return p, err
}

func dryRunSince(start time.Time) journal.Step {
	return journal.Step{Kind: "dry run", Outcome: journal.Ran, Start: start.UnixNano(), Took: time.Since(start), Aside: true}
}

// askTool runs a tool for its answer, which takes too little to need a job slot.
func askTool(ctx context.Context, compiler string, wrappers hostWrappers, env []string, name string, args []string) (string, error) {
	// Only the compiler's own notices are shown to the user.
	isCompiler := name == compiler && !slices.Contains(args, plan.ProbeObject)
	question := process.Command{Path: name, Args: args, Env: env, Terminal: isCompiler}
	if !isCompiler && name != "/bin/sh" {
		tool, err := toolchain.Identify(name, env)
		if err != nil {
			return "", err
		}
		if question = tool.Command(args, env, "", false); tool.Opaque && slices.Contains(args, plan.ProbeObject) {
			return wrappers.ask(ctx, name, question)
		}
	}
	answer, err := process.Run(ctx, question)
	if err != nil {
		return "", &steps.ToolError{Result: answer, Cause: err}
	}
	if len(answer.Stdout) > 0 && isCompiler {
		return "", journal.Bypass("reports", "the compiler's driver prints on its standard output")
	}
	return string(answer.Stderr), nil
}

// facts returns what the plan itself depends on, or why that cannot be listed.
func (p planned) facts(t task, world *facts.Observer) (facts.Set, error) {
	basis := plan.Basis{Files: p.compiler.Parts}
	basis.Add(p.compiler.Basis)
	basis.Add(p.Basis)
	set := world.ObserveAll(basis)
	if p.Notices != "" && t.cmd.Style == flags.Clang { // which colours them
		set = append(set, world.Observe(facts.Call, facts.Display))
	}
	if p.native {
		set = append(set, world.Observe(facts.Call, facts.Processor))
	}
	words := []string{p.Notices}
	for _, s := range p.Steps {
		words = append(words, s.Args...)
	}
	aliases, err := t.roots.Leaks(strings.NewReader(strings.Join(words, " ")))
	for _, alias := range aliases {
		set = append(set, world.Observe(facts.Root, alias))
	}
	switch {
	case p.compiler.Opaque:
		err = fmt.Errorf("the wrapper %s may read anything", p.compiler.Path)
	case basis.Doubt != "":
		err = errors.New(basis.Doubt)
	}
	return set, err
}

package compiler

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/plan/relocate"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/driver/toolchain/wrapper"
)

// A Task is a command with all that is known of it before anything runs.
type Task struct {
	Cmd      command.Command
	Compiler *Compiler
	Move     relocate.Move
	Targets  []string // the files that it writes
	Take     Shortcuts
}

// Planned is the compiler's own plan, with what was learned in asking for it.
type Planned struct {
	*plan.Plan
	// IsWrapper says that the program has a compiler's name and is none. There is then no plan.
	IsWrapper bool
	// Files holds the intermediate file behind each target.
	Files []string
	// DryRuns are for the journal.
	DryRuns []journal.Step

	program *toolchain.Tool
	hosts   wrapper.Hosts
	native  bool // a dry run told of -march=native, which specs or gcc's own defaults can add
}

// Plan asks the compiler for its plan, and makes that independent of what must not matter. The scratch folder must be open.
func (t Task) Plan(ctx context.Context, world *facts.Observer) (p Planned, err error) {
	env := t.Cmd.Env
	if p.program, err = toolchain.Identify(env, t.Cmd.Path); err != nil {
		return p, err
	}
	if p.IsWrapper = p.program.Opaque && t.Cmd.Own == command.None; p.IsWrapper {
		return p, nil
	}
	p.hosts = wrapper.Hosts{}
	ask := func(added []string, name string, args ...string) (string, error) {
		start := time.Now()
		answer, err := t.ask(ctx, p.hosts, added, name, args)
		p.DryRuns = append(p.DryRuns, dryRunSince(start))
		p.native = p.native || strings.Contains(answer, "=native'")
		return answer, err
	}
	if p.Plan, err = t.Compiler.Plan(t.Cmd, ask, world); err != nil {
		return p, err
	}
	addSideFiles(t.Cmd, p.Plan)
	p.Products = slices.DeleteFunc(p.Products, func(product plan.Product) bool { return product.To == os.DevNull })
	if p.Files, err = t.filesOf(p.Plan); err != nil {
		return p, err
	}
	err = t.Move.Apply(p.Plan, func() error {
		start := time.Now()
		if err := p.hosts.Examine(ctx, env, p.Plan); err != nil {
			return err
		} else if len(p.hosts) > 0 {
			p.DryRuns = append(p.DryRuns, dryRunSince(start))
		}
		defer p.hosts.Locate(p.Plan)
		return dryrun.ExpandHost(ask, env, p.Plan)
	})
	p.OptionFiles, p.Wrappers = t.Cmd.Inv.OptionFiles, p.hosts.Answers()
	return p, err
}

func dryRunSince(start time.Time) journal.Step {
	return journal.Step{Kind: "dry run", Outcome: journal.Ran, Start: start.UnixNano(), Took: time.Since(start), Aside: true}
}

// ask runs a tool for its answer, which takes too little to need a job slot.
func (t Task) ask(ctx context.Context, hosts wrapper.Hosts, added []string, name string, args []string) (string, error) {
	// Only the compiler's own notices are shown to the user.
	isCompiler := name == t.Cmd.Path && !slices.Contains(args, plan.ProbeObject)
	question := process.Command{Path: name, Args: args, Env: t.Cmd.Env.With(added...), Terminal: isCompiler}
	if !isCompiler && name != "/bin/sh" {
		tool, err := toolchain.Identify(t.Cmd.Env, name, added...)
		if err != nil {
			return "", err
		}
		if question = tool.Command(args, ""); tool.Opaque && slices.Contains(args, plan.ProbeObject) {
			return hosts.Ask(ctx, name, question)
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

// filesOf returns the intermediate file behind each target. It fails unless the
// plan writes just what the command line was taken to ask for, since a hit goes
// by the command line alone.
func (t Task) filesOf(p *plan.Plan) ([]string, error) {
	files := make([]string, len(t.Targets))
	for _, product := range p.Products {
		i := slices.IndexFunc(t.Targets, func(target string) bool { return filepath.Clean(target) == filepath.Clean(product.To) })
		if i < 0 {
			return nil, fmt.Errorf("%w: it writes %s", dryrun.ErrUnrecognized, product.To)
		}
		files[i] = product.From
	}
	for i, target := range t.Targets {
		if files[i] == "" && (!t.Cmd.Links() || slices.Contains(t.Cmd.Depfiles(), target)) {
			return nil, fmt.Errorf("%w: it does not write %s", dryrun.ErrUnrecognized, target)
		}
	}
	return files, nil
}

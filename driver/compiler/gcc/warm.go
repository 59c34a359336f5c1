package gcc

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
)

// keepWarm declares that gcc may take a precompiled header for the includes of a C++ source: see package warm.
func keepWarm(cmd command.Command, c *action.Compile) {
	proper, depfiles := c.Expansion[0], cmd.Depfiles()
	if !c.ByText || c.Precompiles || c.NamesOutput || filepath.Base(proper[0]) != "cc1plus" || !cmd.Inv.Has("c") || len(c.Placed) != 1+len(depfiles) || c.Effects.May(flags.IncludeOrder) {
		return
	}
	c.Declare = func(w *runner.Work) {
		key, known := c.Surroundings()
		inv, err := flags.Parse(flags.Clang, w.Args)
		if !known || err != nil || len(inv.Inputs) != 1 {
			return
		}
		text, source, output := c.Named[plan.Text], inv.Inputs[0].Path, c.Placed[0].To
		w.Resumable, w.Compile = action.Resumable(c.Tool, source, text), &runner.Compile{Key: key, Input: source, Output: output, Files: []string{text}}
		for _, arg := range inv.Args {
			if !slices.Contains([]string{"o", "MD", "MMD", "MF", "MT", "MQ", "MP"}, arg.Name) && !command.PassesRules(arg) {
				w.Compile.Lean = append(w.Compile.Lean, arg.Words...)
			}
		}
		w.Compile.Lean = append(w.Compile.Lean, "-o", output)
		if len(depfiles) > 0 {
			w.Compile.Complete = func(ctx context.Context) error { return writeDepfile(ctx, c.Step, w.Command, depfiles[0]) }
		}
	}
}

// writeDepfile writes the preprocessor's, since gcc lists other files with a precompiled header.
func writeDepfile(ctx context.Context, s *plan.Step, gcc process.Command, path string) error {
	if helper := s.Helper(plan.ForDepfile); helper != nil {
		gcc.Args = helper.Args
		if _, err := process.Run(ctx, gcc); err != nil {
			return err
		}
	}
	rules, err := os.ReadFile(s.Named[plan.Rules])
	if err != nil {
		return err
	}
	return os.WriteFile(path, rules, 0o666)
}

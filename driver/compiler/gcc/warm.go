package gcc

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
)

// keepWarm lets gcc take a precompiled header for the includes of a C++ source that is being edited: see package warm.
func keepWarm(c *action.Compile, pre preprocessor) {
	proper, depfiles := c.Expansion[0], pre.cmd.Depfiles()
	if !c.ByText || c.NamesOutput || filepath.Base(proper[0]) != "cc1plus" || !pre.cmd.Inv.Has("c") || len(c.Placed) != 1+len(depfiles) || c.Effects.May(flags.IncludeOrder) {
		return
	}
	c.Start = func(ctx context.Context, run process.Command) (warm.Result, error) {
		key, known := c.Surroundings()
		inv, err := flags.Parse(flags.Clang, run.Args)
		if !known || err != nil || len(inv.Inputs) != 1 {
			result, err := process.Run(ctx, run)
			return warm.Result{Result: result}, err
		}
		text, source, output := c.Preprocess.Outputs[0], inv.Inputs[0].Path, c.Placed[0].To
		s := warm.HostStep{Step: c.WarmStep(run, source, text), Key: key, Input: source, Output: output, Files: []string{text}}
		for _, arg := range inv.Args {
			if !slices.Contains([]string{"o", "MD", "MMD", "MF", "MT", "MQ", "MP"}, arg.Name) && !command.PassesDepfile(arg) {
				s.Lean = append(s.Lean, arg.Words...)
			}
		}
		s.Lean = append(s.Lean, "-o", output)
		r, err := c.Site.Warm.Host(ctx, s)
		if err != nil || r.Saved == 0 || len(depfiles) == 0 {
			return r, err
		}
		// With a precompiled header, gcc would list other files, so the preprocessor's depfile is taken.
		if c.Depend != nil {
			run.Args = c.Depend.Args
			if _, err := process.Run(ctx, run); err != nil {
				return r, err
			}
		}
		rules, err := os.ReadFile(c.Depfile)
		if err == nil {
			err = os.WriteFile(depfiles[0], rules, 0o666)
		}
		return r, err
	}
}

package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"golang.org/x/term"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/report/inside"
	"github.com/warpcc/warpcc/driver/report/overview"
	"github.com/warpcc/warpcc/driver/report/sheet"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
)

type reportCommand struct {
	Output string        `arg:"" optional:"" help:"Look inside this output's source instead, by compiling it again into a temporary folder."`
	JSON   bool          `name:"json" help:"Print JSON."`
	HTML   string        `name:"html" placeholder:"FILE" help:"Also write one page, with longer lists and the build's timeline."`
	Since  time.Duration `placeholder:"TIME" help:"Take the calls of the last 90s, 2h and so on as the last build."`
}

func (reportCommand) Help() string {
	return "It covers the compiles in and below the current folder, or all if there are none. Times are processor times."
}

// A finding is either kind of report.
type finding interface{ Sheet() sheet.Sheet }

func (cmd reportCommand) Run(c *console, s *settings.Settings, store *cache.Cache) error {
	env := process.Current()
	found, err := cmd.find(s, store, env)
	if err != nil {
		return err
	}
	if cmd.HTML != "" {
		if err := os.WriteFile(env.Abs(cmd.HTML), []byte(found.Sheet().HTML()), 0o666); err != nil {
			return err
		}
	}
	if cmd.JSON {
		return c.printJSON(found)
	}
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 {
		width = 140
	}
	return c.print(found.Sheet().Text(width))
}

func (cmd reportCommand) find(s *settings.Settings, store *cache.Cache, env process.Env) (finding, error) {
	if cmd.Output != "" {
		if cmd.Since != 0 {
			return nil, errors.New("--since is for a whole build: leave out that or the output")
		}
		call, err := report.LastCall(store, env, cmd.Output)
		if err != nil {
			return nil, err
		}
		if err := os.Chdir(call.Dir); err != nil {
			return nil, fmt.Errorf("%q was compiled in %q, which cannot be entered; build it once in a folder that stays, and not in a sandbox", call.Output(), call.Dir)
		}
		ctx, stop := process.Interruptible()
		defer stop()
		return inside.Of(ctx, store, call, env)
	}
	debug.SetGCPercent(400) // most of what decoding allocates is garbage
	debug.SetMemoryLimit(220 << 20)
	q := overview.Question{Dir: env.Dir, MaxSize: s.MaxSize, GPUs: func() []string { return gpusOf(s, env) }}
	if cmd.Since != 0 {
		q.Since = time.Now().Add(-cmd.Since.Abs())
	}
	return overview.Of(store, q)
}

// gpusOf returns the architectures that WARPCC_ARCHS=native stands for here, if there are any.
func gpusOf(s *settings.Settings, env process.Env) (names []string) {
	native, _ := archs.Parse(archs.Native) // which is well formed
	toolkit, _ := toolchain.FindToolkit(resolve.Hints(s, env))
	list, _ := toolkit.Resolve(env, native)
	for _, spec := range list {
		for _, target := range spec.Targets {
			if target.Kind == archs.SM || target.Kind == archs.AMD {
				names = append(names, target.String())
			}
		}
	}
	return names
}

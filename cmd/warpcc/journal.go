package main

import (
	"fmt"
	"os"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/runner/process"
)

type explainCommand struct {
	Output string `arg:"" optional:"" help:"An output's path, or the end of it. The default is the last call."`
}

func (cmd explainCommand) Run(c *console, store *cache.Cache) error {
	text, err := report.Explain(store, process.Current(), cmd.Output)
	if err != nil {
		return err
	}
	return c.print(text)
}

type traceCommand struct {
	Output string        `short:"o" default:"warpcc-trace.json" placeholder:"FILE" help:"Where to write the trace (default: warpcc-trace.json)."`
	Since  time.Duration `placeholder:"TIME" help:"Take the calls of the last 90s, 2h and so on. Without it, those since the last pause of a minute."`
}

func (cmd traceCommand) Run(c *console, store *cache.Cache) error {
	var since time.Time
	if cmd.Since != 0 {
		since = time.Now().Add(-cmd.Since.Abs())
	}
	trace, summary, err := report.Trace(store, since)
	if err != nil {
		return err
	}
	if err := os.WriteFile(cmd.Output, trace, 0o666); err != nil {
		return err
	}
	return c.print(fmt.Sprintf("%sWrote %s; open it at https://ui.perfetto.dev\n", summary, cmd.Output))
}

package main

import (
	"io"

	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/runner/process"
)

type explainCommand struct {
	Output string `arg:"" optional:"" help:"An output's path, or the end of it. The default is the last call."`
}

func (cmd explainCommand) Run(c *console) error {
	store, _, err := c.openCache()
	if err != nil {
		return err
	}
	text, err := report.Explain(store, process.Current(), cmd.Output)
	if err == nil {
		_, err = io.WriteString(c.stdout, text)
	}
	return err
}

package driver

import (
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

// admit returns a bypass unless the command line is one that can be cached.
func (c *compile) admit() error {
	inv, err := c.cmd.inv, c.cmd.unparsed
	if err != nil {
		return bypass{"arguments", err.Error()}
	}
	if c.cmd.own == completeLink && !c.cmd.concernsGPU() {
		// The host compiler gets this command whole, and writes whatever that asks for.
		c.targets = slices.DeleteFunc(inv.Outputs(), isSpecial)
		return nil
	}
	c.targets = distinct(slices.Concat(inv.Outputs(), inv.DepFiles()))
	switch inv.Phase {
	case flags.Probe, flags.Preprocess:
		return bypass{inv.Phase.String(), strings.Join(c.cmd.args, " ")}
	case flags.Other:
		return bypass{"phase", strings.Join(c.cmd.args, " ")}
	}
	if inv.Obstacle != nil && c.cmd.own == none {
		return bypass{inv.Obstacle.Reason, inv.Obstacle.Argument}
	}
	if names := variableNames(sideFileVariables); len(names) > 0 && c.cmd.own == none {
		return bypass{"side-files", "the variable " + names[0]}
	}
	files := slices.Concat(c.targets, c.sources(), c.forcedHeaders(), inv.OptionFiles)
	if i := slices.IndexFunc(files, isSpecial); i >= 0 {
		return bypass{"special-file", files[i] + " is not a plain file"}
	}
	// Some tools write through a link, and others replace it.
	if i := slices.IndexFunc(c.targets, isLink); i >= 0 && c.cmd.own == none {
		return bypass{"special-file", c.targets[i] + " is a link"}
	}
	return nil
}

// admitSteps is admit for the options that reach the compiler proper from elsewhere.
func (c *compile) admitSteps(p *plan.Plan) error {
	for _, s := range p.Steps {
		args := s.Args
		if s.Kind == plan.Host {
			args = s.Expansion[0][1:]
		} else if s.Kind != plan.Cc1 {
			continue
		}
		if obstacle := flags.ObstacleInStep(c.cmd.style, args); obstacle != nil && c.cmd.own == none {
			return bypass{obstacle.Reason, obstacle.Argument}
		}
	}
	return nil
}

func (c *compile) sources() []string {
	var paths []string
	for _, input := range c.cmd.inv.Inputs {
		if input.Language.IsSource() {
			paths = append(paths, input.Path)
		}
	}
	return paths
}

func (c *compile) forcedHeaders() []string { return c.cmd.values("pre-include", "include", "imacros") }

// links reports whether the call ends in the host linker or archiver, which always runs.
func (c *compile) links() bool {
	return c.cmd.inv.Phase == flags.Link || c.cmd.inv.Phase == flags.Library
}

func isSpecial(path string) bool {
	info, err := os.Stat(path)
	isDevice := strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
	return path == "-" || plan.InScratch(path) || isDevice || err == nil && !info.Mode().IsRegular()
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

func distinct(words []string) []string {
	seen := make(map[string]bool, len(words))
	return slices.DeleteFunc(words, func(word string) bool {
		repeat := seen[word]
		seen[word] = true
		return repeat
	})
}

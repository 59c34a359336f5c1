package driver

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/internal/steps"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// A reason is why a call goes to the real compiler. Its name is a counter's.
type reason struct{ name, mend string }

var reasons = []reason{
	{"probe", "nothing to mend: the call asks a question and builds nothing"},
	{"preprocess", "nothing to mend: preprocessing is quicker than a look-up of its result"},
	{"phase", "compile with -c, -dc, -ptx, -cubin or -fatbin, or link, to be cached"},
	{"arguments", "see `warpcc explain` for the argument that was not understood"},
	{"keep", "leave out --keep and its kin"},
	{"side-files", "leave out the option that writes more files; `warpcc explain` names it"},
	{"hidden-inputs", "leave out the option whose inputs cannot be listed; `warpcc explain` names it"},
	{"reports", "leave out the option that prints a report; `warpcc explain` names it"},
	{"special-file", "read sources from plain files, and write outputs to plain files"},
	{"unrecognized-plan", "see `warpcc explain` for the tool or line of the dry run that is not known"},
	{"compile-failed", "mend the error that the compiler printed"},
	{"fault", "see `warpcc explain` for what went wrong, and run `warpcc doctor`"},
}

// Mend says what a user can do about a reason for passing through.
func Mend(name string) string {
	if i := slices.IndexFunc(reasons, func(r reason) bool { return r.name == name }); i >= 0 {
		return reasons[i].mend
	}
	return ""
}

// A bypass is an error that knows its reason.
type bypass struct{ reason, detail string }

func (b bypass) Error() string { return b.detail }

// reasonOf names the reason for which err sends a call to the real compiler.
func reasonOf(err error) string {
	var b bypass
	switch {
	case errors.As(err, &b):
		return b.reason
	case errors.Is(err, toolchain.ErrUnrecognized):
		return "unrecognized-plan"
	case errors.Is(err, steps.ErrSideFile):
		return "side-files"
	case errors.As(err, new(*steps.ToolError)):
		return "compile-failed"
	}
	return "fault"
}

// admit returns a bypass unless the command line is one that can be cached.
func (c *compile) admit() error {
	inv, err := c.cmd.inv, c.cmd.unparsed
	if err != nil {
		return bypass{"arguments", err.Error()}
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
	for _, path := range slices.Concat(c.targets, c.sources(), inv.OptionFiles) {
		info, err := os.Stat(path)
		if path == "-" || plan.InScratch(path) || strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/") || err == nil && !info.Mode().IsRegular() {
			return bypass{"special-file", fmt.Sprintf("%s is not a plain file", path)}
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

// links reports whether the call ends in the host linker or archiver, which always runs.
func (c *compile) links() bool {
	return c.cmd.inv.Phase == flags.Link || c.cmd.inv.Phase == flags.Library
}

func distinct(words []string) []string {
	seen := make(map[string]bool, len(words))
	return slices.DeleteFunc(words, func(word string) bool {
		repeat := seen[word]
		seen[word] = true
		return repeat
	})
}

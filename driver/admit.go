package driver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler/gcc"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/flags"
)

// targetsOf returns the files that a command writes.
func targetsOf(cmd command.Command) []string {
	switch {
	case cmd.Inv == nil:
		return nil
	case isHostLink(cmd):
		return slices.DeleteFunc(cmd.Inv.Outputs(), isSpecial)
	}
	return cmd.Targets()
}

// isHostLink reports whether the host compiler gets a command whole, and so writes whatever that asks for.
func isHostLink(cmd command.Command) bool {
	return cmd.Own == command.CompleteLink && !cmd.ConcernsGPU()
}

// An obstacle keeps a command from being cached, but not from being carried out in steps.
type obstacle struct{ error }

// admit returns an error unless the command line is one that can be cached.
func admit(cmd command.Command, targets []string) error {
	inv := cmd.Inv
	switch {
	case cmd.Plain:
		if err := gcc.Admit(cmd); err != nil {
			return err
		}
	case cmd.Unparsed != nil:
		return journal.Bypass("arguments", cmd.Unparsed.Error())
	case isHostLink(cmd):
		return nil
	case inv.Phase == flags.Probe, inv.Phase == flags.Preprocess && !cmd.StopsEarly():
		return journal.Bypass(inv.Phase.String(), strings.Join(cmd.Args, " "))
	case inv.Phase == flags.Other && !cmd.StopsEarly():
		return journal.Bypass("phase", strings.Join(cmd.Args, " "))
	}
	if found := cmd.Obstacle(func(arg flags.Arg) bool { return gcc.Knows(cmd, arg) }); found != nil {
		return obstacle{journal.Bypass(found.Reason, found.Argument)}
	}
	if names := variableNames(sideFileVariables); len(names) > 0 {
		return obstacle{journal.Bypass("side-files", "the variable "+names[0])}
	}
	files := slices.Concat(targets, cmd.Sources(), cmd.ForcedHeaders(), inv.OptionFiles)
	if i := slices.IndexFunc(files, isSpecial); i >= 0 {
		return journal.Bypass("special-file", files[i]+" is not a plain file")
	}
	switch err := checkTargets(cmd, targets); {
	case err != nil && cmd.Own == command.None:
		return journal.Bypass("special-file", err.Error())
	case errors.Is(err, errOverwrites):
		return RefusalError{err}
	}
	return nil
}

// admitSteps is admit for the options that reach the compiler proper from elsewhere.
func admitSteps(cmd command.Command, p *plan.Plan) error {
	if cmd.Plain {
		return nil // its front end has looked
	}
	for _, s := range p.Steps {
		commands := s.Expansion
		if s.Kind == plan.Cc1 {
			commands = [][]string{append([]string{s.Tool}, s.Args...)}
		}
		if found := flags.ObstacleInStep(cmd.Style, commands, cmd.AccountsFor); found != nil && s.Kind != plan.Preprocess {
			return obstacle{journal.Bypass(found.Reason, found.Argument)}
		}
	}
	return nil
}

// withoutCache gets a command that no real compiler can take past an obstacle: it runs every step.
func withoutCache(cmd command.Command, m means, cause error) (means, error) {
	o, isObstacle := errors.AsType[obstacle](cause)
	switch {
	case !isObstacle:
		return m, cause
	case cmd.Own == command.None:
		return m, o.error
	}
	return m.uncached(), nil
}

var errOverwrites = errors.New("name another output")

// checkTargets returns an error if it matters how an output is written. warpcc
// replaces the file at the end; a tool may refuse it, write into it, or read it afterwards.
func checkTargets(cmd command.Command, targets []string) error {
	inv := cmd.Inv
	for _, depfile := range cmd.Depfiles() {
		if slices.ContainsFunc(cmd.Outputs(), func(output string) bool { return filepath.Clean(output) == filepath.Clean(depfile) }) {
			return fmt.Errorf("%s is both the output and the depfile: %w", depfile, errOverwrites)
		}
	}
	inputs := slices.Concat(cmd.ForcedHeaders(), inv.OptionFiles)
	for _, input := range inv.Inputs {
		inputs = append(inputs, input.Path)
	}
	for _, target := range targets {
		var old unix.Stat_t
		if unix.Lstat(target, &old) != nil {
			continue
		}
		isTarget := func(input string) bool {
			var st unix.Stat_t
			return unix.Stat(input, &st) == nil && st.Dev == old.Dev && st.Ino == old.Ino
		}
		switch {
		case slices.ContainsFunc(inputs, isTarget):
			return fmt.Errorf("%s is both an input and an output: %w", target, errOverwrites)
		case old.Mode&unix.S_IFMT == unix.S_IFLNK, old.Nlink > 1:
			return fmt.Errorf("%s is a link", target)
		case old.Mode&unix.S_IWUSR == 0:
			return fmt.Errorf("%s is read-only", target)
		}
	}
	return nil
}

func isSpecial(path string) bool {
	info, err := os.Stat(path)
	isDevice := strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
	return path == "-" || plan.InScratch(path) || isDevice || err == nil && !info.Mode().IsRegular()
}

package compiler

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// TargetsOf returns the files that a command writes.
func TargetsOf(cmd command.Command) []string {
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

// A Verdict says how far warpcc takes a command.
type Verdict int

// The verdicts. The last two come with their cause.
const (
	Cached      Verdict = iota
	Uncached            // its steps all run, since no real compiler takes it
	PassThrough         // it is left to the real compiler
	Refused             // it would destroy a file, and no real compiler takes it
)

// Admit judges the command line.
func (t Task) Admit() (Verdict, error) {
	cmd, inv := t.Cmd, t.Cmd.Inv
	switch {
	case t.Compiler.Admit != nil:
		if err := t.Compiler.Admit(cmd); err != nil {
			return PassThrough, err
		}
	case cmd.Unparsed != nil:
		return PassThrough, journal.Bypass("arguments", cmd.Unparsed.Error())
	case isHostLink(cmd):
		return Cached, nil
	case inv.Phase == flags.Probe, inv.Phase == flags.Preprocess && !cmd.StopsEarly():
		return PassThrough, journal.Bypass(inv.Phase.String(), strings.Join(cmd.Args, " "))
	case inv.Phase == flags.Other && !cmd.StopsEarly():
		return PassThrough, journal.Bypass("phase", strings.Join(cmd.Args, " "))
	}
	if found := cmd.Obstacle(func(arg flags.Arg) bool { return t.Compiler.Knows != nil && t.Compiler.Knows(cmd, arg) }); found != nil {
		return t.cannotCache(found.Reason, found.Argument)
	}
	if names := cmd.Env.Names(toolchain.SideFileVariables...); len(names) > 0 {
		return t.cannotCache("side-files", "the variable "+names[0])
	}
	files := slices.Concat(t.Targets, cmd.Sources(), cmd.ForcedHeaders(), inv.OptionFiles)
	if i := slices.IndexFunc(files, isSpecial); i >= 0 {
		return PassThrough, journal.Bypass("special-file", files[i]+" is not a plain file")
	}
	switch overwrites, err := checkTargets(cmd, t.Targets); {
	case err != nil && cmd.Own == command.None:
		return PassThrough, journal.Bypass("special-file", err.Error())
	case overwrites:
		return Refused, err
	}
	return Cached, nil
}

// AdmitSteps judges the options that reach the compiler proper from elsewhere.
func (t Task) AdmitSteps(p *plan.Plan) (Verdict, error) {
	if t.Cmd.Plain {
		return Cached, nil // making its plan has looked at them
	}
	for _, s := range p.Steps {
		commands := s.Expansion
		if s.Kind == plan.Cc1 {
			commands = [][]string{append([]string{s.Tool}, s.Args...)}
		}
		if found := flags.ObstacleInStep(t.Cmd.Style, commands, t.Cmd.AccountsFor); found != nil && s.Kind != plan.Preprocess {
			return t.cannotCache(found.Reason, found.Argument)
		}
	}
	return Cached, nil
}

func (t Task) cannotCache(reason, detail string) (Verdict, error) {
	if t.Cmd.Own == command.None {
		return PassThrough, journal.Bypass(reason, detail)
	}
	return Uncached, nil
}

// checkTargets returns an error if it matters how an output is written. warpcc
// replaces the file at the end; a tool may refuse it, write into it, or read it afterwards.
func checkTargets(cmd command.Command, targets []string) (overwrites bool, _ error) {
	inv := cmd.Inv
	for _, depfile := range cmd.Depfiles() {
		if depfile != os.DevNull && slices.ContainsFunc(cmd.Outputs(), func(output string) bool { return filepath.Clean(output) == filepath.Clean(depfile) }) {
			return true, fmt.Errorf("%s is both the output and the depfile: name another output", depfile)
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
			return true, fmt.Errorf("%s is both an input and an output: name another output", target)
		case old.Mode&unix.S_IFMT == unix.S_IFLNK, old.Nlink > 1:
			return false, fmt.Errorf("%s is a link", target)
		case old.Mode&unix.S_IWUSR == 0:
			return false, fmt.Errorf("%s is read-only", target)
		}
	}
	return false, nil
}

func isSpecial(path string) bool {
	info, err := os.Stat(path)
	isDevice := strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
	return path == "-" || plan.InScratch(path) || isDevice || err == nil && !info.Mode().IsRegular()
}

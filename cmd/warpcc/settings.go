package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/flags/features"
)

type featuresCommand struct {
	For string `enum:",nvcc,clang" default:"" placeholder:"nvcc|clang" help:"The toolchain to show (default: the back end's, else both)."`
	All bool   `help:"Also list the features that are off."`
}

// Run shows which features are on, why, and what each adds.
func (cmd featuresCommand) Run(c *console, s *settings.Settings) error {
	backends := []string{features.NVCC, features.Clang}
	if backend := cmp.Or(cmd.For, s.Backend, features.Backend(s.Features)); backend != "" {
		backends = []string{backend}
	}
	options := features.Options{Features: s.Features, File: s.Toolchain, Inputs: resolve.FeatureInputs(s, resolve.Hints(s, process.Current()))}
	var sections []string
	for _, backend := range backends {
		set, err := features.Select(backend, options)
		if err != nil {
			return err
		}
		report, err := set.Report()
		if err != nil {
			return err
		}
		sections = append(sections, paint(c.stdout, styleBold, backend)+"\n"+cmd.describe(report))
	}
	return c.print(strings.Join(sections, "\n"))
}

func (cmd featuresCommand) describe(report []features.Status) string {
	var on, off strings.Builder
	for _, f := range report {
		switch {
		case f.Structural && len(f.Adds) == 0:
		case f.On:
			fmt.Fprintf(&on, "  %s (%s)\n", f.Name, f.Why)
			for _, a := range f.Adds {
				actions := strings.ReplaceAll(strings.Join(a.Actions, ", "), "cuda-", "")
				fmt.Fprintf(&on, "      %s: %s\n", actions, strings.Join(slices.Concat(a.Env, a.Flags), " "))
			}
		case cmd.All:
			fmt.Fprintln(&off, strings.TrimRight(fmt.Sprintf("  %-32s %s", f.Name, f.Doc), " "))
		}
	}
	text := cmp.Or(on.String(), "  No feature is on. WARPCC_FEATURES switches them; --all lists them.\n")
	if off.Len() > 0 {
		text += "\n  Off:\n" + off.String()
	}
	return text
}

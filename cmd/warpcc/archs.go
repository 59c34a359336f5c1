package main

import (
	"fmt"
	"strings"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags/features"
)

type archsCommand struct {
	For  string   `enum:"nvcc,clang" default:"nvcc" placeholder:"nvcc|clang" help:"The compiler to print flags for (default: nvcc)."`
	Link bool     `help:"Print the flags of a device link, not of a compile."`
	Spec []string `arg:"" help:"Such as sm_86, '80-real;90' or 8.6+PTX. A compiler's own options, such as -arch=sm_86, go after --."`
}

// Run prints the flags on one line. None of them needs quoting for a shell.
func (cmd archsCommand) Run(c *console) error {
	list, err := archs.Parse(strings.Join(cmd.Spec, " "))
	if err != nil {
		return err
	}
	render, rdc := archs.List.NVCCCompile, "-rdc=true"
	if cmd.For == features.Clang {
		render, rdc = archs.List.Clang, "-fcuda-rdc"
		if list, err = resolveForClang(list); err != nil {
			return err
		}
	} else if cmd.Link {
		render = archs.List.NVCCLink
	}
	args, err := render(list)
	if err != nil {
		return err
	}
	if list.NeedsRDC() && !cmd.Link {
		args = append(args, rdc)
	}
	_, err = fmt.Fprintln(c.stdout, strings.Join(args, " "))
	return err
}

// resolveForClang spells out all and all-major, which only nvcc has.
func resolveForClang(list archs.List) (archs.List, error) {
	return list.Resolve(func(alias string) (archs.List, error) {
		named, err := archs.Parse(alias)
		if err != nil || alias == archs.Native {
			return named, err
		}
		s, err := settings.Load(calledAs())
		if err != nil {
			return nil, err
		}
		toolkit, err := toolchain.FindToolkit(resolve.Hints(s, process.Current()))
		if err != nil {
			return nil, err
		}
		return toolkit.Resolve(process.Current(), named)
	})
}

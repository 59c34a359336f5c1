// Package clang holds all that warpcc knows of clang and hipcc as compilers of CUDA and HIP.
//
// clang's driver starts one cc1 for the host and one for each architecture, and
// then the toolkit's programs or its own to pack their results. It has no device
// link of nvcc's kind, so that is planned here too.
package clang

import (
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/compiler/nvcc"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// Compiler is clang's row in the table of compilers.
var Compiler = compiler.Compiler{
	Name:     "clang",
	Programs: []string{"clang", "clang++", "amdclang", "amdclang++", "hipcc"},
	Style:    flags.Clang,
	Variables: []string{
		"LD_LIBRARY_PATH=", "CCC_", "CLANG_", "CUDA_PATH=", "ROCM_", "HSA_PATH=", "DEVICE_LIB_PATH=", "HCC_", "HIPCC_", "HIP_PATH=",
		"HIP_PLATFORM=", "HIP_COMPILE", "HIP_RUNTIME=", "HIP_CLANG_", "HIP_ROCCLR_", "HIP_LIB_PATH=", "HIP_DEVICE_LIB_PATH=", "HIP_USE_",
	},
	DepfileEscapes: []string{" ", `\ `, "$", "$$", "#", `\#`},
	Native:         native,
	Plan:           planOf,
	Actions:        actions,
	Final:          final,
	Leaves:         leaves,
	Reference:      reference,
}

func planOf(cmd command.Command, with compiler.Means) (p *plan.Plan, err error) {
	if cmd.Own != command.None {
		p, err = planOwn(cmd, with.Ask)
	} else {
		p, err = DryRun(with.Ask, cmd.Path, cmd.Args, cmd.Links())
	}
	if err != nil {
		return nil, err
	}
	stabilizeCUIDs(cmd, with, p)
	return p, nil
}

func native(cmd command.Command) bool {
	archs := cmd.Values(archOptions...)
	return len(archs) == 0 && toolchain.IsHipcc(cmd.Path) || slices.ContainsFunc(archs, func(arch string) bool { return strings.Contains(arch, "native") })
}

// archOptions name architectures, the last in a device link of nvcc's style.
var archOptions = []string{"offload-arch", "amdgpu-target", "gpu-architecture"}

func actions(cmd command.Command, p *plan.Plan, site *action.Site, take compiler.Shortcuts) []steps.Action {
	var all []steps.Action
	var printed []string
	for _, s := range p.Steps {
		for _, output := range s.Outputs {
			if strings.HasSuffix(output, printedSuffix) {
				printed = append(printed, output)
			}
		}
		switch s.Kind {
		case plan.Write:
			all = append(all, action.Write(s))
		case plan.Host:
			all = append(all, action.NewSource(site, s))
		case plan.Cc1:
			all = append(all, pass(cmd, site, s, take))
		default:
			all = append(all, nvcc.ToolAction(site, s))
		}
	}
	return append(all, action.Print(printed...))
}

// pass returns the action of one run of clang's compiler proper.
func pass(cmd command.Command, site *action.Site, s *plan.Step, take compiler.Shortcuts) steps.Action {
	source := &action.Source{Tool: action.New(site, s), ReadList: func(list string) []string {
		return withSysroot(site.World, s.Value("-isysroot"), headers.ReadGraph(list))
	}}
	source.Optional = slices.DeleteFunc(slices.Clone(s.Outputs), func(path string) bool { return path == s.Value("-o") })
	if s.Source == "" {
		return source
	}
	if onlyPreprocesses(s) {
		return newPreprocessor(source)
	}
	c := &action.Compile{Source: source, List: source.Private(".read"), Depfile: s.Value("-dependency-file"), ByText: take.Any, NamesOutput: true}
	c.Preprocess = headers.Preprocessing(s, source.Private(".text"))
	c.Preprocess.Args = append(c.Preprocess.Args, "-v", "-dependency-dot", c.List)
	if choosesCUID(cmd) && embedsDeviceCode(s) && s.Value("-x") == "hip" {
		c.Naming = cuidOption
	}
	c.Witness = &action.Witness{List: source.Private(".compiled")}
	if c.Effects.Surely(flags.CommandLine) == "" {
		c.Witness.Options = []string{"-dependency-dot", c.Witness.List}
	}
	return c
}

// withSysroot puts back the prefix that clang leaves out of its include graph.
func withSysroot(world *facts.Observer, sysroot string, paths []string) []string {
	for i, path := range paths {
		if sysroot == "" {
			// The prefix is then "/", and only a relative path is as it was.
			if world.Stat("/"+path).What == facts.Present {
				paths[i] = "/" + path
			}
		} else if world.Stat(sysroot+path).What == facts.Present {
			paths[i] = sysroot + path
		}
	}
	return paths
}

// Package clang plans and runs the steps of clang and hipcc as compilers of CUDA and HIP.
//
// clang's driver starts one cc1 for the host and one for each architecture, and
// then the toolkit's programs or its own to pack their results. It has no device
// link of nvcc's kind, so that is planned here too.
package clang

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/compiler/nvcc"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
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
		"CCC_", "CLANG_", "CUDA_PATH=", "ROCM_", "HSA_PATH=", "DEVICE_LIB_PATH=", "HCC_", "HIPCC_", "HIP_PATH=",
		"HIP_PLATFORM=", "HIP_COMPILE", "HIP_RUNTIME=", "HIP_CLANG_", "HIP_ROCCLR_", "HIP_LIB_PATH=", "HIP_DEVICE_LIB_PATH=", "HIP_USE_",
	},
	DepfileEscapes: []string{" ", `\ `, "$", "$$", "#", `\#`},
	Native:         native,
	Plan:           planOf,
	Rewrites:       []compiler.Rewrite{{Apply: askForHeaders}, {Apply: addPrint}},
	Actions:        actions,
	Final:          final,
	Leaves:         leaves,
	Reference:      reference,
}

func planOf(cmd command.Command, ask dryrun.Func, world *facts.Observer) (p *plan.Plan, err error) {
	if cmd.Own != command.None {
		p, err = planOwn(cmd, ask)
	} else {
		p, err = DryRun(ask, cmd.Path, cmd.Args, cmd.Links())
	}
	if err != nil {
		return nil, err
	}
	stabilizeCUIDs(cmd, ask, world, p)
	return p, nil
}

func native(cmd command.Command) bool {
	archs := cmd.Values(archOptions...)
	return len(archs) == 0 && toolchain.IsHipcc(cmd.Path) || slices.ContainsFunc(archs, func(arch string) bool { return strings.Contains(arch, "native") })
}

// archOptions name architectures, the last in a device link of nvcc's style.
var archOptions = []string{"offload-arch", "amdgpu-target", "gpu-architecture"}

// askForHeaders gives each step that reads a source the options and helpers by which its headers are learned.
func askForHeaders(_ command.Command, p *plan.Plan) {
	for _, s := range p.Steps {
		if s.Kind == plan.Host {
			action.AskForHeaders(s)
		}
		if s.Kind != plan.Cc1 || s.Source == "" {
			continue
		}
		list, text := action.PrivateTo(s, ".read"), action.PrivateTo(s, ".text")
		if onlyPreprocesses(s) { // its one run also gives the text that the headers are checked against
			if s.Has("-Eonly") {
				s.Drop("-Eonly")
				s.Args = append(s.Args, "-E", "-o", text)
			}
			s.Listing, s.Named = []string{"-dependency-dot", list}, plan.Files{plan.Headers: list, plan.Text: s.Value("-o")}
			action.AskForSearchPath(s)
			continue
		}
		preprocess := headers.Preprocessing(s, text)
		preprocess.Args = append(preprocess.Args, "-v", "-dependency-dot", list)
		s.AddHelper(plan.ForText, preprocess)
		s.Named = plan.Files{plan.Headers: list, plan.Text: text, plan.CompiledHeaders: action.PrivateTo(s, ".compiled")}
		s.Name(plan.Rules, s.Value("-dependency-file"))
		if s.Effects().Surely(flags.CommandLine) == "" {
			s.Listing = []string{"-dependency-dot", s.Named[plan.CompiledHeaders]}
		}
	}
}

func addPrint(_ command.Command, p *plan.Plan) {
	p.AddPrint(func(output string) bool { return strings.HasSuffix(output, printedSuffix) })
}

func actions(cmd command.Command, common *action.Common, take compiler.Shortcuts) (all []steps.Action) {
	for _, s := range common.Plan.Steps {
		switch {
		case s.Kind == plan.Wrapper, linksHIP(s):
			all = append(all, &wrapper{Tool: action.New(common, s)})
		case s.Kind == plan.Host:
			all = append(all, action.NewSource(common, s))
		case s.Kind == plan.Cc1:
			all = append(all, pass(cmd, common, s, take))
		default:
			all = append(all, nvcc.ToolAction(common, s))
		}
	}
	return all
}

// pass returns the action of one run of clang's compiler proper.
func pass(cmd command.Command, common *action.Common, s *plan.Step, take compiler.Shortcuts) steps.Action {
	source := &action.Source{Tool: action.New(common, s), ReadList: func(list string) []string {
		return withSysroot(common.World, s.Value("-isysroot"), headers.ReadGraph(list))
	}}
	if s.Source != "" && onlyPreprocesses(s) {
		source.Kept = false // the call's own record holds the same
		return source
	}
	source.Optional = slices.DeleteFunc(slices.Clone(s.Outputs), func(path string) bool { return path == s.Value("-o") })
	if s.Source == "" {
		return source
	}
	c := &action.Compile{Source: source, ByText: take.Has(compiler.LooseKeys), NamesOutput: true}
	if choosesCUID(cmd) && showsCUID(s) {
		c.Naming = action.Naming{Option: cuidOption, Value: hostCUID, ID: hashOfCUID, Symbol: "__hip_cuid_"}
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

var objection = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\d+ (warnings? and \d+ )?errors? generated`) })

// final reports whether a pass has objected to the user's code. The driver then stops and
// adds nothing. It does add a line for any other tool, and goes on with another source.
func final(cmd command.Command, f *steps.ToolError) bool {
	exit, _ := errors.AsType[*exec.ExitError](f)
	return f.Kind == string(plan.Cc1) && exit.ExitCode() == 1 && len(cmd.Sources()) == 1 && !cmd.StopsEarly() && objection().Match(f.Own)
}

// leaves follows the driver: each pass writes the one depfile anew, and the output of a job that fails is removed.
func leaves(p *plan.Plan, made []string, f *steps.ToolError) []plan.Product {
	var left []plan.Product
	for _, product := range p.Products {
		if depfile := p.Producer(product.From).Value("-dependency-file"); product.From != depfile {
			if slices.Contains(f.Outputs, product.From) {
				left = append(left, plan.Product{To: product.To})
			}
			continue
		}
		for _, s := range p.Steps {
			own := s.Value("-dependency-file")
			if _, err := os.Stat(own); slices.Contains(made, own) || slices.Contains(f.Outputs, own) && err == nil {
				left = append(left, plan.Product{From: own, To: product.To})
			} else if slices.Contains(f.Outputs, own) { // as for a header that is not found
				left = append(left, plan.Product{To: product.To})
			}
		}
	}
	return left
}

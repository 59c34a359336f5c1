// Package nvcc holds all that warpcc knows of nvcc and of the CUDA toolkit's programs.
//
// nvcc preprocesses a source once for the host and once for each architecture.
// cudafe++ makes host C++ of the first, and cicc PTX of the others. ptxas assembles
// that, fatbinary packs the results, and the host compiler makes the object.
//
// Each program has a file here, with its shortcuts. A shortcut has a guard, the plain
// step behind it, and its evidence in a test; versions.go says which toolkits have passed.
package nvcc

import (
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/linkwrap/embed"
)

// Compiler is nvcc's row in the table of compilers.
var Compiler = compiler.Compiler{
	Name:     "nvcc",
	Programs: []string{"nvcc"},
	Style:    flags.NVCC,
	Variables: []string{
		"LD_LIBRARY_PATH=", "CCC_", "CLANG_", "NVCC_", "CUDAFE_FLAGS=", "NVVM_FLAGS=", "PTXAS_FLAGS=", "NVLINK_FLAGS=",
		"OCG_FLAGS=", "NVASM_FLAGS=", "INCLUDES=", "SYSTEM_INCLUDES=", "LIBRARIES=", "CICC_PATH=", "NVVMIR_LIBRARY_DIR=",
		"LLVMC_FLAGS=", "LLVMDIS_FLAGS=", "NVDISASM_FLAGS=", "compiler-bindir=",
	},
	DepfileEscapes: []string{" ", `\ `},
	Native:         native,
	Repeats:        func(cmd command.Command, _ *plan.Plan) bool { return !cmd.NamesObject() }, // side files hold times and temporary names
	Serial:         serial,
	Plan:           planOf,
	Shorten:        embed.Last,
	Actions:        actions,
	Final:          final,
}

func planOf(cmd command.Command, with compiler.Means) (*plan.Plan, error) {
	args, env := serial(cmd, cmd.Args) // with --threads, the dry run of 12.8 can fail
	return DryRun(func(more []string, tool string, args ...string) (string, error) {
		return with.Ask(slices.Concat(more, env), tool, args...)
	}, cmd.Path, args, cmd.Links())
}

func native(cmd command.Command) bool {
	return slices.ContainsFunc(cmd.Values("gpu-architecture"), func(arch string) bool { return strings.Contains(arch, "native") })
}

func actions(cmd command.Command, plain *plan.Plan, site *action.Site, take compiler.Shortcuts) []steps.Action {
	p, can := plain, abilitiesOf(plain.Version)
	if take.Any && take.Assembler {
		p = embed.Last(plain)
	}
	linesFree := take.Any && can.linesFree
	if cause := hostSeesLines(p); linesFree && cause != "" {
		site.Forgo(movedLines, cause)
		linesFree = false
	} else if take.Any && !linesFree {
		site.Forgo(movedLines, "the untested CUDA "+plain.Version)
	}
	modules := modulesOf(site, p, take.DistinctIDs)
	var all []steps.Action
	cudafes := map[string]*cudafe{} // by each of their outputs
	for _, s := range p.Steps {
		var a steps.Action
		switch s.Kind {
		case plan.Preprocess:
			// Its text is large, and is asked for only when something has changed.
			source := action.NewSource(site, s)
			source.Kept, a = false, source
		case plan.Depfile:
			a = depfile(cmd, site.Roots, s)
		case plan.Cudafe:
			c := newCudafe(newFrontEnd(site, p, s, modules[s.Value(idFile)], linesFree))
			cudafes[c.output], cudafes[s.Value(idFile)], a = c, c, c
		case plan.Cicc:
			c := newCicc(newFrontEnd(site, p, s, modules[s.Value(idFile)], linesFree), take.Fingerprint && can.fingerprint)
			if take.Any && site.Executor == nil {
				c.cudafe = cudafes[s.Value(idFile)]
			}
			a = c
		case plan.Ptxas:
			a = ptxas{action.New(site, s)}
		case plan.Fatbinary:
			// It is quick, and its outputs would be two more copies of all device code.
			tool := action.New(site, s)
			tool.Kept, a = false, tool
		case plan.Template:
			a = newTemplate(site, p, s)
		case plan.Host:
			a = newHost(site, p, s, cudafes[s.Source])
		case plan.Assemble:
			host := plain.Producer(s.Outputs[0])
			a = newAssembler(site, s, wholeHost{action.NewSource(site, host), cudafes[host.Source], s})
		default:
			a = ToolAction(site, s)
		}
		if site.Warm != nil && can.warm {
			keepWarm(a)
		}
		all = append(all, a)
	}
	for _, m := range modules {
		all = append(all, m.guard())
	}
	if p.Producer(printed) != nil {
		all = append(all, action.Print(printed))
	}
	return all
}

// ToolAction returns the action of a step that clang's plans may have as well.
func ToolAction(site *action.Site, s *plan.Step) steps.Action {
	switch s.Kind {
	case plan.Ptxas:
		return ptxas{Tool: action.New(site, s)}
	case plan.Nvlink:
		return nvlink{action.New(site, s)}
	}
	return action.New(site, s)
}

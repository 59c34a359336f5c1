// Package nvcc plans and runs the steps of nvcc. Its options are in package flags, and package toolchain finds it.
//
// nvcc preprocesses a source once for the host and once for each architecture.
// cudafe++ makes host C++ of the first, and cicc PTX of the others. ptxas assembles
// that, fatbinary packs the results, and the host compiler makes the object.
//
// Each program has a file here, with its shortcuts. A shortcut has a guard, the plain
// step behind it, and its evidence in a test; versions.go says which toolkits have passed.
package nvcc

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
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
		"CCC_", "CLANG_", "NVCC_", "CUDAFE_FLAGS=", "NVVM_FLAGS=", "PTXAS_FLAGS=", "NVLINK_FLAGS=",
		"OCG_FLAGS=", "NVASM_FLAGS=", "INCLUDES=", "SYSTEM_INCLUDES=", "LIBRARIES=", "CICC_PATH=", "NVVMIR_LIBRARY_DIR=",
		"LLVMC_FLAGS=", "LLVMDIS_FLAGS=", "NVDISASM_FLAGS=", "compiler-bindir=",
	},
	DepfileEscapes: []string{" ", `\ `},
	Native:         native,
	Repeats:        func(cmd command.Command, _ *plan.Plan) bool { return !cmd.NamesObject() }, // side files hold times and temporary names
	Serial:         serial,
	Plan:           planOf,
	Rewrites:       rewrites,
	Actions:        actions,
	Final:          final,
}

func planOf(cmd command.Command, ask dryrun.Func, _ *facts.Observer) (*plan.Plan, error) {
	args, env := serial(cmd, cmd.Args) // with --threads, the dry run of 12.8 can fail
	return DryRun(func(more []string, tool string, args ...string) (string, error) {
		return ask(slices.Concat(more, env), tool, args...)
	}, cmd.Env, cmd.Path, args, cmd.Links())
}

func native(cmd command.Command) bool {
	return slices.ContainsFunc(cmd.Values("gpu-architecture"), func(arch string) bool { return strings.Contains(arch, "native") })
}

var rewrites = []compiler.Rewrite{
	{Needs: compiler.EmbedLast, Apply: func(_ command.Command, p *plan.Plan) { embed.Last(p) }},
	{Needs: compiler.Ahead, Apply: startAhead},
	{Needs: compiler.Fingerprint, Apply: addProbes},
	{Apply: addHelpers},
	{Apply: checkIDs},
	{Apply: func(_ command.Command, p *plan.Plan) {
		p.AddPrint(func(output string) bool { return output == printed })
	}},
}

// addHelpers gives the host compiler's steps those that learn their headers, and cudafe++ its second run.
func addHelpers(_ command.Command, p *plan.Plan) {
	for _, s := range p.Steps {
		switch s.Kind {
		case plan.Preprocess:
			action.AskForHeaders(s)
		case plan.Host:
			if action.AskForHeaders(s); plan.InScratch(s.Source) {
				askForIncludes(p, s)
			} else {
				preprocessFirst(s)
			}
		case plan.Assemble:
			action.AskForHeaders(s.Helper(plan.Fallback))
		case plan.Cudafe:
			s.AddHelper(plan.Again, withGivenID(s))
		}
	}
}

func actions(cmd command.Command, common *action.Common, take compiler.Shortcuts) (all []steps.Action) {
	p := common.Plan
	linesFree, modules := take.Has(compiler.LooseKeys) && ignoresLines(common), modulesOf(common, take.Has(compiler.KeptIDs))
	cudafes := map[string]*cudafe{}  // by their texts
	hostPasses := map[string]*pass{} // by their sources
	for _, s := range p.Steps {
		var a steps.Action
		switch s.Kind {
		case plan.Preprocess:
			a = newPass(common, s, hostPasses)
		case plan.Depfile:
			a = depfile(cmd, common.World.Roots, s)
		case plan.Cudafe:
			c := newCudafe(newTranslator(common, s, modules[s.Value(idFile)], linesFree))
			cudafes[c.output], a = c, c
		case plan.Cicc:
			a = newCicc(newTranslator(common, s, modules[s.Value(idFile)], linesFree), take)
		case plan.Ptxas:
			a = newPtxas(common, s, moduleBehind(p, s, modules))
		case plan.Fatbinary:
			a = fatbinary{action.New(common, s)}
		case plan.Template:
			a = newTemplate(common, s)
		case plan.Host:
			a = newHost(common, s, cudafes[s.Source], take)
		case plan.Assemble:
			a = newAssembler(common, s, cudafes[s.Helper(plan.Fallback).Source])
		case plan.CheckID:
			a = modules[s.Inputs[0]].check(s)
		default:
			a = ToolAction(common, s)
		}
		all = append(all, a)
	}
	return all
}

// moduleBehind returns that of the cicc whose PTX a step reads, or nil.
func moduleBehind(p *plan.Plan, s *plan.Step, modules map[string]*module) *module {
	if len(s.Inputs) == 0 {
		return nil
	}
	return modules[p.Producer(s.Inputs[0]).Value(idFile)]
}

// ToolAction returns the action of a step that clang's plans may have as well.
func ToolAction(common *action.Common, s *plan.Step) steps.Action {
	switch s.Kind {
	case plan.Ptxas:
		return newPtxas(common, s, nil)
	case plan.Nvlink:
		return newNvlink(common, s)
	}
	return action.Of(common, s)
}

// nvcc adds nothing to the words of a step that fails, and exits with its status. So a
// failure is final if the tool has plainly objected to the user's code. Any other, such as
// a crash, a lack of memory or a message in another language, is left to nvcc itself.

// objections match what each kind of step says of faulty code, once colours are taken out.
var objections = sync.OnceValue(func() map[plan.Kind]*regexp.Regexp {
	host, frontEnd := regexp.MustCompile(`(?m)^\S.*:\d+(:\d+)?: (fatal )?error: `), regexp.MustCompile(`(?m)^\S.*\(\d+\): ([eE]rror|catastrophic error: #error)`)
	return map[plan.Kind]*regexp.Regexp{
		plan.Preprocess: host, plan.Host: host, plan.Cudafe: frontEnd, plan.Cicc: frontEnd,
		plan.Ptxas:  regexp.MustCompile(`(?m)^ptxas (error|.*, line \d+; (error|fatal)) +: `),
		plan.Nvlink: regexp.MustCompile(`(?m)^nvlink error +: (Undefined reference|Multiple definition)`),
		plan.Link:   regexp.MustCompile(`undefined reference|multiple definition`),
	}
})

func final(cmd command.Command, f *steps.ToolError) bool {
	if cmd.Inv.Has("preprocess") {
		return false // the text up to the error is an output too
	}
	kind, _, _ := strings.Cut(f.Kind, " ") // less the "ahead" of a step that was added
	said, objection := places.WithoutColour(string(f.Own)), objections()[plan.Kind(kind)]
	// What the host compiler finds in generated code may be due to the placeholder.
	ownDoing := plan.Kind(kind) == plan.Host && strings.Contains(said, ".fatbin.c")
	return objection != nil && objection.MatchString(said) && !ownDoing && !strings.Contains(said, "internal compiler error")
}

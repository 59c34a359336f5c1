// Package gcc plans and runs gcc as a compiler of plain C, C++ and
// assembler. clang takes the same commands, and either may be called cc, so it is served here too.
//
// Its rules:
//
//   - A plan is one step: the compiler's own driver, with the user's arguments. It writes its
//     files where the user said, since their names reach profiles, debug records and messages.
//     So what it prints and leaves behind when it fails is the bare compiler's.
//   - Links of objects, questions and the trials of configure scripts are not taken at all.
package gcc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/flags"
)

// Compiler is the row of plain compiles in the table of compilers.
var Compiler = compiler.Compiler{
	Name:           "gcc",
	Programs:       []string{"cc", "c++", "gcc", "g++"},
	Style:          flags.Clang,
	Variables:      []string{"CCC_", "CLANG_"},
	DepfileEscapes: []string{" ", `\ `, "$", "$$", "#", `\#`},
	Plan:           planOf,
	Rewrites:       []compiler.Rewrite{{Apply: preprocessFirst}},
	Admit:          admit,
	Knows:          knows,
	Actions:        actions,
	Final:          func(_ command.Command, f *steps.ToolError) bool { return f.Kind == string(plan.Host) },
	Leaves:         func(*plan.Plan, []string, *steps.ToolError) []plan.Product { return nil }, // it has left them itself
	Repeats:        repeats,
}

var (
	// languages are the values of -x that are taken besides C, C++ and their headers, and extensions likewise.
	languages  = []string{"assembler", "assembler-with-cpp", "cpp-output", "c++-cpp-output", "objective-c", "objective-c++"}
	extensions = []string{".s", ".S", ".sx", ".i", ".ii", ".m", ".mm"}
	// otherWork names the options with which clang makes something else than code.
	otherWork = []string{
		"emit-ast", "emit-cir", "emit-interface-stubs", "precompile", "analyze", "extract-api",
		"module-file-info", "verify-pch", "rewrite-objc", "fdriver-only", "offload-arch", "fopenmp-targets", "fsycl",
	}
)

// Takes reports whether a command compiles or preprocesses a plain source of a build. Only some of those are cached: see admit.
func Takes(cmd command.Command) bool {
	if cmd.Inv == nil {
		return false
	}
	language, _ := cmd.Inv.Last("x")
	return slices.ContainsFunc(cmd.Inv.Inputs, func(in flags.Input) bool {
		isPlain := in.Language == flags.Header || in.Language == flags.C || in.Language == flags.CXX ||
			slices.Contains(languages, language) || language == "" && slices.Contains(extensions, filepath.Ext(in.Path))
		return isPlain && in.Path != "-" && in.Path != os.DevNull && !journal.IsConfigureCheck(in.Path)
	})
}

// admit returns an error unless a command that is taken makes code or text of a single source.
func admit(cmd command.Command) error {
	switch inv, words := cmd.Inv, strings.Join(cmd.Args, " "); {
	case inv.Phase == flags.Probe:
		return journal.Bypass("probe", words)
	case slices.ContainsFunc(otherWork, inv.Has):
		return journal.Bypass("phase", words)
	case len(inv.Inputs) > 1, !inv.Has("c") && !inv.Has("S") && inv.Phase != flags.Preprocess && !cmd.Precompiles():
		return journal.Bypass("several-steps", words)
	}
	return nil
}

func planOf(cmd command.Command, ask dryrun.Func, _ *facts.Observer) (*plan.Plan, error) {
	s := &plan.Step{Kind: plan.Host, Tool: cmd.Path, Args: cmd.Inv.Words(), Source: cmd.Inv.Inputs[0].Path}
	p := &plan.Plan{Steps: []*plan.Step{s}, Prefix: cmd.Prefix}
	if err := dryrun.Expand(ask, cmd.Env, p, s); err != nil {
		return nil, err
	}
	// A script, a variable or a configuration file may have added options.
	if found := flags.ObstacleInStep(flags.Clang, s.Expansion, func(word string) bool { return covers(cmd, word) }); found != nil {
		return nil, journal.Bypass(found.Reason, found.Argument)
	}
	if option := s.Effects().Surely(flags.OutputName); option != "" && cmd.RenamesSideFiles() {
		return nil, journal.Bypass("side-files", option+" with -dumpbase or -dumpdir")
	}
	names := dryrun.NewNamer("")
	for _, target := range cmd.Targets() {
		from := names.Fresh("output" + filepath.Ext(target))
		s.Outputs, p.Products = append(s.Outputs, from), append(p.Products, plan.Product{From: from, To: target})
	}
	if isClang(s) {
		for _, header := range cmd.Values("include") { // its driver would take these instead
			p.Basis.Files = append(p.Basis.Files, header+".pch", header+".gch")
		}
	} else {
		addProfiles(cmd, p, s)
	}
	return p, nil
}

func isClang(s *plan.Step) bool {
	return slices.Contains(s.Expansion[0], "-cc1") || slices.Contains(s.Expansion[0], "-cc1as")
}

// makesPrecompiled reports whether the step does, also where CMake asks for that behind the driver's back.
func makesPrecompiled(cmd command.Command, s *plan.Step) bool {
	return cmd.Precompiles() || slices.Contains(s.Expansion[0], "-emit-pch")
}

// repeats is false where gcc writes the time, a temporary name or addresses of its own process into its outputs.
func repeats(cmd command.Command, p *plan.Plan) bool {
	s := p.Steps[0]
	stamped := cmd.UsesProfiles() && !cmd.Inv.Has("frandom-seed") && slices.ContainsFunc(s.Expansion[0], func(word string) bool {
		return flags.HasAnyPrefix(word, []string{"-fprofile-arcs", "-ftest-coverage", "-fprofile-generate", "-fcondition-coverage"})
	})
	return isClang(s) || !stamped && !cmd.Precompiles() && !slices.ContainsFunc(cmd.Inv.Args, lists)
}

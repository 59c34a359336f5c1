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
	"github.com/warpcc/warpcc/driver/inputs/modules"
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
	Variables:      []string{"CCC_", "CLANG_", modules.MapperVariable + "="},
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
	languages  = []string{"assembler", "assembler-with-cpp", "cpp-output", "c++-cpp-output", "objective-c", "objective-c++", "c++-module", "pcm"}
	extensions = []string{".s", ".S", ".sx", ".i", ".ii", ".m", ".mm", ".cppm", ".ccm", ".cxxm", ".c++m", ".pcm"}
	// otherWork names the options with which clang makes something else than code.
	otherWork = []string{
		"emit-ast", "emit-cir", "emit-interface-stubs", "extract-api",
		"module-file-info", "verify-pch", "rewrite-objc", "fdriver-only", "offload-arch", "fopenmp-targets", "fsycl",
	}
	// phases name those with which a driver stops before the link.
	phases = []string{"c", "S", "precompile", "analyze"}
	// analyses are the formats in which the static analyzer writes one file at most.
	analyses = []string{"", "plist", "plist-multi-file", "sarif", "text"}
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
	case slices.ContainsFunc(otherWork, inv.Has), !slices.Contains(analyses, cmd.Analysis()):
		return journal.Bypass("phase", words)
	case len(inv.Inputs) > 1, !slices.ContainsFunc(phases, inv.Has) && inv.Phase != flags.Preprocess && !cmd.Precompiles():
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
	if err := checkExpansion(cmd, s); err != nil {
		return nil, err
	}
	if cmd.Inv.Has("--") {
		s.Args = slices.Delete(s.Args, len(s.Args)-2, len(s.Args)-1) // so that options can follow
	}
	names := dryrun.NewNamer("")
	if discards(cmd) && makesCode(cmd, s) && s.Has("-o") && len(cmd.Targets())+len(cmd.Depfiles()) == 0 { // it is then the step of any other output
		s.Outputs = []string{names.Fresh("discarded")}
		s.Set("-o", s.Outputs[0])
	}
	targets := cmd.Targets()
	if len(cmd.Outputs()) == 2 && (&plan.Step{Args: s.Expansion[0]}).Value("-o") == targets[1] {
		targets[0], targets[1] = targets[1], targets[0] // the step's first output is the one that it surely writes
	}
	for _, target := range targets {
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

// checkExpansion returns an error unless the driver's commands read and write only what is known of the command
// line. A script, a variable or a configuration file may have added options, and gcc and clang read some differently.
func checkExpansion(cmd command.Command, s *plan.Step) error {
	if found := flags.ObstacleInStep(flags.Clang, s.Expansion, func(word string) bool { return covers(cmd, word) }); found != nil {
		return journal.Bypass(found.Reason, found.Argument)
	}
	if err := checkModules(cmd, s); err != nil {
		return journal.Bypass("hidden-inputs", err.Error())
	}
	effects, proper := s.Effects(), plan.Step{Args: s.Expansion[0]}
	depfile := command.ReadRules(proper.Args).File
	switch {
	case effects.Surely(flags.OutputName) != "" && cmd.RenamesSideFiles():
		return journal.Bypass("side-files", effects.Surely(flags.OutputName)+" with -dumpbase or -dumpdir")
	case effects.May(flags.OutputName) && discards(cmd):
		return journal.Bypass("special-file", effects.Cause(flags.OutputName)+" with "+os.DevNull)
	case depfile != "" && !slices.ContainsFunc(slices.Concat(cmd.Depfiles(), cmd.Outputs()), func(file string) bool { return cmd.Env.Abs(file) == cmd.Env.Abs(depfile) }):
		return journal.Bypass("side-files", "the compiler writes "+depfile)
	case proper.Value("-analyzer-output") != cmd.Analysis() && !cmd.OnlyPreprocesses():
		return journal.Bypass("phase", "-analyzer-output="+proper.Value("-analyzer-output"))
	case cmd.Inv.Has("--") && (effects.Surely(flags.CommandLine) != "" || s.Source[0] == '-' || s.Args[len(s.Args)-2] != "--"):
		return journal.Bypass("arguments", "-- "+s.Source)
	}
	return nil
}

// discards reports whether a command's output goes to the null device.
func discards(cmd command.Command) bool { return slices.Contains(cmd.Outputs(), os.DevNull) }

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
	return isClang(s) || !stamped && !cmd.Precompiles() && cmd.ModuleFile == "" && !slices.ContainsFunc(cmd.Inv.Args, lists)
}

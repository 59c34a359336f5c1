package gcc

import (
	"os"
	"slices"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
)

func actions(cmd command.Command, common *action.Common, take compiler.Shortcuts) []steps.Action {
	s := common.Plan.Steps[0]
	source := action.NewSource(common, s)
	source.Kept = false // the call's own record is this step's
	switch {
	case compilesModule(s) && !cmd.Scans:
		return []steps.Action{moduleCompile{source}}
	case cmd.Scans, !headers.Preprocesses(s):
		return []steps.Action{source}
	}
	c := &action.Compile{
		Source: source, ByText: take.Has(compiler.LooseKeys) && !cmd.OnlyPreprocesses(), IsWholeCall: true,
		NamesOutput: cmd.NamesObject() || discards(cmd) && !plan.InScratch(s.Value("-o")), Precompiles: makesPrecompiled(cmd, s),
	}
	followModules(cmd, c)
	keepWarm(cmd, c)
	return []steps.Action{c}
}

func makesCode(cmd command.Command, s *plan.Step) bool {
	return !cmd.OnlyPreprocesses() && !makesPrecompiled(cmd, s)
}

// preprocessFirst gives the step the helpers of an [action.Compile].
func preprocessFirst(cmd command.Command, p *plan.Plan) {
	s := p.Steps[0]
	if cmd.Scans {
		askScanner(cmd, s)
		return
	} else if !headers.Preprocesses(s) {
		return
	}
	pre, list, depfile := preprocessor{cmd, s}, action.PrivateTo(s, ".read"), ""
	if depfiles := cmd.Depfiles(); len(depfiles) > 0 && depfiles[0] != os.DevNull {
		depfile = s.Outputs[slices.Index(cmd.Targets(), depfiles[0])]
	}
	asked := command.ReadRules(s.Expansion[0])
	rules, users := headers.ListOptions(list), pre.asking(asked, depfile)
	isPartial := asked.File != "" && !asked.System // which leaves out headers that a list must have
	if depfile != "" && makesCode(cmd, s) {
		if s.Name(plan.Rules, depfile); isPartial {
			s.AddHelper(plan.ForDepfile, pre.step(os.DevNull, users))
		} else {
			list, rules = depfile, users
		}
	}
	s.Name(plan.Headers, list)
	s.Name(plan.Text, action.PrivateTo(s, ".text"))
	s.AddHelper(plan.ForText, pre.step(s.Named[plan.Text], append(rules, "-Xpreprocessor", "-v")))

	// The compile lists its own headers in the user's depfile, or in one of warpcc's where that changes nothing.
	own := action.PrivateTo(s, ".compiled")
	hasRules := asked.File != "" || asked.Options != nil || slices.ContainsFunc([]string{"MF", "MT", "MQ", "MP", "MG"}, cmd.Inv.Has)
	switch {
	case slices.Contains(s.Expansion[0], "-E"), cmd.OnlyPreprocesses():
		return
	case depfile != "" && !isPartial:
		own = depfile
	case !hasRules && !makesPrecompiled(cmd, s) && !s.Effects().May(flags.CommandLine) && cmd.Prefix == nil:
		s.Listing = headers.ListOptions(own)
	default:
		s.AddHelper(plan.ForHeaders, pre.plain(own+".none", append(headers.ListOptions(own), "-fsyntax-only")))
		s.Name(plan.UsersHeaders, depfile)
	}
	s.Name(plan.CompiledHeaders, own)
}

// A preprocessor makes the commands that preprocess what a step compiles.
type preprocessor struct {
	cmd command.Command
	*plan.Step
}

// otherOutput names the options that choose what is written, or how preprocessed text looks.
var otherOutput = []string{
	"c", "S", "E", "M", "MM", "fsyntax-only", "o", "emit-llvm", "MD", "MMD", "MF", "MT", "MQ", "MP", "MG",
	"P", "C", "CC", "dM", "dD", "dN", "dI", "dU", "serialize-diagnostics", "precompile", "fmodule-output", "fdeps-file", "analyze", "analyzer-output", "Xanalyzer",
}

// step returns the command that writes the text to output.
func (p preprocessor) step(output string, more []string) *plan.Step {
	if !isClang(p.Step) && !p.cmd.OnlyPreprocesses() && !p.cmd.Precompiles() {
		// It then takes a precompiled header where the compile will, and leaves the working directory to the key.
		more = append([]string{"-fpch-preprocess", "-fno-working-directory"}, more...)
	}
	return p.plain(output, append(more, "-E"))
}

// plain returns the command with other options for what it writes.
func (p preprocessor) plain(output string, more []string) *plan.Step {
	s := p.without(nil)
	if p.cmd.Inv.Has("analyze") {
		s.Args = append(s.Args, "-Xclang", "-setup-static-analyzer") // which defines a macro
	}
	if p.cmd.Inv.Has("fdeps-format") {
		s.Args = append(s.Args, "-fdeps-file="+action.PrivateTo(p.Step, ".scan"))
	}
	s.Args, s.Outputs = slices.Concat(s.Args, more, []string{"-o", output}), []string{output}
	return s
}

// without returns the command less the options for what it writes, and less any others that are chosen. Warnings
// neither stop it nor are hidden: gcc tells by one of them that a folder of its search path is a file.
func (p preprocessor) without(chosen func(flags.Arg) bool) *plan.Step {
	s := p.Clone()
	inv, err := flags.Parse(flags.Clang, s.Args) // which differ from the command's under roots
	if s.Args = nil; err != nil {
		return s // it fails, for lack of a source
	}
	for _, arg := range inv.Args {
		switch {
		case slices.Contains(otherOutput, arg.Name), command.PassesRules(arg), arg.Name == "Xclang" && arg.Value == "-emit-pch", chosen != nil && chosen(arg):
		case arg.Name == "w", flags.HasAnyPrefix(arg.Words[0], []string{"--no-warnings", "-Werror"}) && arg.Value == "":
		case arg.Name == "Werror":
			s.Args = append(s.Args, "-W"+arg.Value)
		default:
			s.Args = append(s.Args, arg.Words...)
		}
	}
	if isClang(s) {
		s.Args = append(s.Args, "-Qunused-arguments")
	}
	return s
}

// asking returns the options with which the preprocessor writes some rules to path, as the compiler proper is told to.
func (p preprocessor) asking(rules command.Rules, path string) (options []string) {
	pass, words := "-Xpreprocessor", []string{"-MMD", path}
	switch {
	case isClang(p.Step) && rules.System:
		pass, words = "-Xclang", []string{"-dependency-file", path, "-sys-header-deps"}
	case isClang(p.Step):
		pass, words = "-Xclang", []string{"-dependency-file", path}
	case rules.System:
		words[0] = "-MD"
	}
	for _, word := range append(words, rules.Options...) {
		options = append(options, pass, word)
	}
	return options
}

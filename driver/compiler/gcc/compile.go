package gcc

import (
	"cmp"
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
	if !headers.Preprocesses(s) {
		return []steps.Action{source}
	}
	c := &action.Compile{
		Source: source, ByText: take.Has(compiler.LooseKeys) && !cmd.OnlyPreprocesses(), NamesOutput: cmd.NamesObject(), IsWholeCall: true, Precompiles: makesPrecompiled(cmd, s),
	}
	keepWarm(cmd, c)
	return []steps.Action{c}
}

func makesCode(cmd command.Command, s *plan.Step) bool {
	return !cmd.OnlyPreprocesses() && !makesPrecompiled(cmd, s)
}

// preprocessFirst gives the step the helpers of an [action.Compile].
func preprocessFirst(cmd command.Command, p *plan.Plan) {
	s := p.Steps[0]
	if !headers.Preprocesses(s) {
		return
	}
	pre, list, depfile := preprocessor{cmd, s}, action.PrivateTo(s, ".read"), ""
	if depfiles := cmd.Depfiles(); len(depfiles) > 0 {
		depfile = s.Outputs[slices.Index(cmd.Targets(), depfiles[0])]
	}
	rules, users := headers.ListOptions(list), pre.usersRules(depfile)
	isPartial := slices.Contains(users, "-MMD") // which leaves out headers that a list must have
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
	hasRules := depfile != "" || slices.ContainsFunc([]string{"MF", "MT", "MQ", "MP", "MG"}, cmd.Inv.Has)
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
	"P", "C", "CC", "dM", "dD", "dN", "dI", "dU", "serialize-diagnostics",
}

// step returns the command that writes the text to output.
func (p preprocessor) step(output string, more []string) *plan.Step {
	if !isClang(p.Step) && !p.cmd.OnlyPreprocesses() && !p.cmd.Precompiles() {
		// It then takes a precompiled header where the compile will, and leaves the working directory to the key.
		more = append([]string{"-fpch-preprocess", "-fno-working-directory"}, more...)
	}
	return p.plain(output, append(more, "-E"))
}

// plain returns the command with other options for what it writes. Warnings neither stop it nor
// are hidden: gcc tells by one of them that a folder of its search path is a file.
func (p preprocessor) plain(output string, more []string) *plan.Step {
	s := p.Clone()
	inv, err := flags.Parse(flags.Clang, s.Args) // which differ from the command's under roots
	if err != nil {
		return nil
	}
	s.Args = nil
	for _, arg := range inv.Args {
		switch {
		case slices.Contains(otherOutput, arg.Name), command.PassesDepfile(arg), arg.Name == "Xclang" && arg.Value == "-emit-pch":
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
	s.Args, s.Outputs = slices.Concat(s.Args, more, []string{"-o", output}), []string{output}
	return s
}

// usersRules returns the options with which the preprocessor writes the command's depfile to path.
func (p preprocessor) usersRules(path string) []string {
	inv := p.cmd.Inv
	words, byDriver := []string{"-MF", path}, isClang(p.Step)
	for _, arg := range inv.Args {
		switch {
		case command.PassesDepfile(arg):
			words = append(words, arg.Values[0])
		case arg.Name == "MD", arg.Name == "MMD":
			words, byDriver = append(words, "-"+arg.Name), true
		case arg.Name == "MT", arg.Name == "MQ", arg.Name == "MP":
			words = append(words, arg.Words...)
		}
	}
	if output, named := inv.Last("o"); len(inv.Deps.Targets) == 0 && byDriver && (named || isClang(p.Step)) {
		words = append(words, "-MQ", cmp.Or(output, p.cmd.Stem()+".o"))
	}
	return words
}

package gcc

import (
	"cmp"
	"os"
	"slices"

	"github.com/warpcc/warpcc/driver/internal/action"
	"github.com/warpcc/warpcc/driver/internal/command"
	"github.com/warpcc/warpcc/driver/internal/frontend"
	"github.com/warpcc/warpcc/driver/internal/headers"
	"github.com/warpcc/warpcc/driver/internal/steps"
	"github.com/warpcc/warpcc/driver/internal/tools"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

func actions(cmd command.Command, p *plan.Plan, site *action.Site, take frontend.Shortcuts) []steps.Action {
	s := p.Steps[0]
	source := action.NewSource(site, s)
	source.Kept = false // the call's own record is this step's
	if !headers.Preprocesses(s) {
		return []steps.Action{source}
	}
	c := &action.Compile{
		Source:      source,
		ByText:      take.Any && !cmd.OnlyPreprocesses() && !makesPrecompiled(cmd, s) && !quotesSources(cmd),
		NamesOutput: cmd.NamesObject(),
		Dated:       slices.Contains(s.Expansion[0], "-emit-pch") && !slices.Contains(s.Expansion[0], "-fno-pch-timestamp"),
	}
	pre := preprocessor{cmd, s}
	list := c.Private(".read")
	rules := []string{"-MD", "-MF", list, "-MT", "read"}
	switch depfiles := cmd.Depfiles(); {
	case !c.ByText || len(depfiles) == 0:
	case slices.Contains(s.Expansion[0], "-include-pch"): // clang's preprocessor reads the header instead, and lists it elsewhere
		c.Rules = pre.usersRules("")
	default:
		c.Depfile = s.Outputs[slices.Index(cmd.Targets(), depfiles[0])]
		if users := pre.usersRules(c.Depfile); slices.Contains(users, "-MMD") {
			c.Depend = pre.step(os.DevNull, users) // which leaves out headers that the list must have
		} else {
			list, rules = c.Depfile, users
		}
	}
	c.List, c.Preprocess = list, pre.step(c.Private(".text"), append(rules, "-Xpreprocessor", "-v"))
	if site.Warm != nil {
		keepWarm(c, pre)
	}
	return []steps.Action{c}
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

// step returns the command that writes the text to output. Warnings neither stop it nor
// are hidden: gcc tells by one of them that a folder of its search path is a file.
func (p preprocessor) step(output string, more []string) *plan.Step {
	s := p.Clone()
	inv, err := flags.Parse(flags.Clang, s.Args) // which differ from the command's under base directories
	if err != nil {
		return nil
	}
	s.Args = nil
	for _, arg := range inv.Args {
		switch {
		case slices.Contains(otherOutput, arg.Name), command.PassesDepfile(arg), arg.Name == "Xclang" && arg.Value == "-emit-pch":
		case arg.Name == "w", tools.HasAnyPrefix(arg.Words[0], []string{"--no-warnings", "-Werror"}) && arg.Value == "":
		case arg.Name == "Werror":
			s.Args = append(s.Args, "-W"+arg.Value)
		default:
			s.Args = append(s.Args, arg.Words...)
		}
	}
	if isClang(s) {
		s.Args = append(s.Args, "-Qunused-arguments")
	} else if !p.cmd.OnlyPreprocesses() && !p.cmd.Precompiles() {
		// It then takes a precompiled header where the compile will, and leaves the working directory to the key.
		s.Args = append(s.Args, "-fpch-preprocess", "-fno-working-directory")
	}
	s.Args, s.Outputs = slices.Concat(s.Args, more, []string{"-E", "-o", output}), []string{output}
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

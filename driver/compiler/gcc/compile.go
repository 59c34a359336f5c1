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

func actions(cmd command.Command, p *plan.Plan, site *action.Site, take compiler.Shortcuts) []steps.Action {
	s := p.Steps[0]
	source := action.NewSource(site, s)
	source.Kept = false // the call's own record is this step's
	if !headers.Preprocesses(s) {
		return []steps.Action{source}
	}
	c := &action.Compile{Source: source, ByText: take.Any && !cmd.OnlyPreprocesses() && !makesPrecompiled(cmd, s), NamesOutput: cmd.NamesObject()}
	pre := preprocessor{cmd, s}
	list := c.Private(".read")
	rules := headers.ListOptions(list)
	if depfiles := cmd.Depfiles(); c.ByText && len(depfiles) > 0 {
		c.Depfile = s.Outputs[slices.Index(cmd.Targets(), depfiles[0])]
		if users := pre.usersRules(c.Depfile); slices.Contains(users, "-MMD") {
			c.Depend = pre.step(os.DevNull, users) // which leaves out headers that the list must have
		} else {
			list, rules = c.Depfile, users
		}
	}
	c.List, c.Preprocess = list, pre.step(c.Private(".text"), append(rules, "-Xpreprocessor", "-v"))
	if !slices.Contains(s.Expansion[0], "-E") && !cmd.OnlyPreprocesses() {
		c.Witness = witness(c, pre)
	}
	if site.Warm != nil {
		keepWarm(c, pre)
	}
	return []steps.Action{c}
}

// witness returns how to learn which files a compile reads: from the user's depfile, or from one of warpcc's own where that changes nothing.
func witness(c *action.Compile, pre preprocessor) *action.Witness {
	cmd, own := pre.cmd, c.Private(".compiled")
	if depfiles := cmd.Depfiles(); len(depfiles) > 0 && !slices.Contains(pre.usersRules(""), "-MMD") {
		return &action.Witness{List: c.Outputs[slices.Index(cmd.Targets(), depfiles[0])]}
	}
	hasRules := len(cmd.Depfiles()) > 0 || slices.ContainsFunc([]string{"MF", "MT", "MQ", "MP", "MG"}, cmd.Inv.Has)
	if !hasRules && !makesPrecompiled(cmd, c.Step) && !c.Effects.May(flags.CommandLine) {
		return &action.Witness{Options: headers.ListOptions(own), List: own}
	}
	w := &action.Witness{List: own, Parse: pre.plain(own+".none", append(headers.ListOptions(own), "-fsyntax-only"))}
	if depfiles := cmd.Depfiles(); len(depfiles) > 0 {
		w.Partial = c.Outputs[slices.Index(cmd.Targets(), depfiles[0])]
	}
	return w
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
	inv, err := flags.Parse(flags.Clang, s.Args) // which differ from the command's under base directories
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

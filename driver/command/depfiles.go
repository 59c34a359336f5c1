package command

import (
	"cmp"
	"slices"

	"github.com/warpcc/warpcc/flags"
)

// Depfiles returns the files to which the command writes rules for make, other than its outputs.
func (c Command) Depfiles() []string {
	if !c.Plain {
		return c.Inv.DepFiles()
	}
	var passed Rules
	for _, arg := range c.Inv.Args {
		if PassesRules(arg) {
			passed.File = cmp.Or(ReadRules(arg.Values).File, passed.File)
		}
	}
	if deps := c.Inv.Deps; passed.File != "" || deps.Enabled || deps.File != "" && c.OnlyPreprocesses() {
		return []string{cmp.Or(passed.File, deps.File, c.Stem()+".d")}
	}
	return nil
}

// Rules are what a compiler proper is told about its depfile.
type Rules struct {
	File string
	// System says that the system's headers are listed.
	System bool
	// Options are those for its targets, with their values.
	Options []string
	others  int // words that are none of these
}

// ReadRules reads the words of gcc's or clang's compiler proper, or those that -Wp, hands it.
func ReadRules(words []string) (r Rules) {
	for i := 0; i < len(words); i++ {
		switch word, hasValue := words[i], i+1 < len(words) && words[i+1] != "-"; {
		case word == "-MP", word == "-module-file-deps":
			r.Options = append(r.Options, word)
		case word == "-sys-header-deps":
			r.System = true
		case hasValue && (word == "-MT" || word == "-MQ"):
			r.Options, i = append(r.Options, word, words[i+1]), i+1
		case hasValue && (word == "-MD" || word == "-MMD"):
			r.System = word == "-MD"
			fallthrough
		case hasValue && slices.Contains([]string{"-MF", "-dependency-file"}, word):
			r.File, i = words[i+1], i+1
		default:
			r.others++
		}
	}
	return r
}

// PassesRules reports whether arg is a -Wp, with nothing but options for a depfile, such as -Wp,-MD,FILE.
func PassesRules(arg flags.Arg) bool { return arg.Name == "Wp," && ReadRules(arg.Values).others == 0 }

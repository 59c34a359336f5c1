package gcc

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

// followed start the options that are obstacles elsewhere, and whose effects are known here: the
// dry run names specs and configuration files, and recorded switches are those of the command.
var followed = []string{
	"-specs", "--specs", "--config", "-include-pch", "-frecord-gcc-switches", "-grecord-gcc-switches", "-frecord-command-line", "-grecord-command-line",
	"-record-command-line", "-dwarf-debug-flags",
}

// depOptions are those by which a driver asks the compiler proper for rules for make.
var depOptions = []string{"-M", "-MM", "-MD", "-MMD", "-MF", "-MQ", "-MG"}

// covers reports whether all that an option reads and writes is known.
func covers(cmd command.Command, word string) bool {
	switch listing, isListing := command.Listing(word); {
	case slices.Contains(depOptions, word):
		return len(cmd.Depfiles()) > 0 || cmd.OnlyPreprocesses()
	case word == "-dM": // which else asks for a dump of the back end
		return cmd.OnlyPreprocesses()
	case isListing:
		return listing == "" || slices.Contains(cmd.SideFiles(), listing)
	case word == "-emit-pch":
		return cmd.Precompiles()
	case word == "-fsyntax-only":
		return cmd.Inv.Has("fsyntax-only")
	}
	return flags.HasAnyPrefix(word, followed) || onlyPrints(word) || isModuleOption(word) || cmd.AccountsFor(word)
}

// onlyPrints reports whether an option asks for a report on standard error that is the same in each run.
func onlyPrints(word string) bool {
	return word == "-H" || strings.HasPrefix(word, "-fopt-info") && !strings.Contains(word, "=")
}

// lists reports whether an argument asks the assembler for a listing.
func lists(arg flags.Arg) bool {
	return (arg.Name == "Wa," || arg.Name == "Xassembler") && slices.ContainsFunc(arg.Values, func(word string) bool {
		_, isListing := command.Listing(word)
		return isListing
	})
}

func knows(cmd command.Command, arg flags.Arg) bool {
	switch {
	case lists(arg), onlyPrints(arg.Words[0]), isModuleOption(arg.Words[0]): // all that these come to is judged with the dry run
		return true
	case arg.Name == "Xclang":
		return arg.Value == "-include-pch" || arg.Value == "-emit-pch" && cmd.Precompiles()
	}
	return command.PassesRules(arg) || arg.Name == "o" || flags.HasAnyPrefix(arg.Words[0], followed)
}

// addProfiles adds the profiles that gcc finds by itself. One that an argument names is in the key as any such file.
func addProfiles(cmd command.Command, p *plan.Plan, s *plan.Step) {
	var reads bool
	var folders []string
	for _, word := range s.Expansion[0] {
		switch option, value, _ := strings.Cut(word, "="); option {
		case "-fauto-profile":
			s.Files = append(s.Files, "fbdata.afdo")
		case "-fprofile-use", "-fbranch-probabilities":
			reads = true
			fallthrough
		case "-fprofile-dir", "-fprofile-generate":
			if value != "" {
				folders = append(folders, value)
			}
		}
	}
	if !reads {
		return
	}
	profile := cmd.Stem() + ".gcda"
	s.Files = append(s.Files, profile)
	for _, folder := range folders {
		if strings.HasSuffix(folder, ".gcda") { // it then stands for the object's own name
			continue
		}
		// In a folder, gcc spells the object's path with slashes or with another sign, by its version.
		pattern := folder + "/*" + filepath.Base(profile)
		matches, err := filepath.Glob(pattern)
		if err != nil || strings.ContainsAny(folder+profile, `*?[\`) {
			p.Basis.Doubt = "the profiles in " + folder + " cannot be listed"
		}
		s.Files = slices.Concat(s.Files, matches, []string{folder + "/" + profile})
		p.Basis.Listings = append(p.Basis.Listings, pattern)
	}
}

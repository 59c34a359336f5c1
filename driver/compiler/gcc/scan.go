package gcc

import (
	"errors"
	"slices"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
)

// clang-scan-deps stands before a compile as its prefix. It reads directives alone, so no
// text is made: its depfile lists the headers, and the compiler tells the search path.

// checkScan returns an error unless that depfile has all that the scanner reads.
func checkScan(cmd command.Command, s *plan.Step) error {
	switch words := s.Expansion[0]; {
	case len(cmd.Targets()) != 1 || !command.ReadRules(words).System:
		return errors.New("a scan without -MD")
	case slices.Contains(words, "-include-pch"), slices.ContainsFunc(words, isModuleOption):
		return errors.New("a scan with a precompiled header or a module file")
	}
	return nil
}

func askScanner(cmd command.Command, s *plan.Step) {
	s.Programs = append(s.Programs, cmd.Prefix[0])
	s.Name(plan.Headers, s.Outputs[0])
	s.AddHelper(plan.ForSearchPath, &plan.Step{Kind: plan.Preprocess, Tool: s.Tool, Args: dryrun.SearchArgs(preprocessor{cmd, s}.without(nil))})
}

package headers

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

// ListOptions make a compiler's driver list in a file all that its preprocessor reads.
func ListOptions(path string) []string { return []string{"-MD", "-MF", path, "-MT", "read"} }

// Preprocesses reports whether the source of s goes through a preprocessor, as all but assembly and preprocessed text do.
func Preprocesses(s *plan.Step) bool {
	if len(s.Expansion) == 0 {
		return true
	}
	first := plan.Step{Args: s.Expansion[0]}
	return !flags.IsAssembler(first.Args[0]) && !first.Has("-cc1as", "-fpreprocessed") && !strings.HasSuffix(first.Value("-x"), "cpp-output") && first.Value("-x") != "pcm"
}

// Assembler returns the command of the assembler that s runs, unless that is clang's own or there is none.
func Assembler(s *plan.Step) []string {
	if s.Kind == plan.Assemble {
		return append([]string{s.Tool}, s.Args...)
	}
	if i := slices.IndexFunc(s.Expansion, func(words []string) bool { return flags.IsAssembler(words[0]) }); i >= 0 && s.Kind == plan.Host && assembles(s) {
		return s.Expansion[i]
	}
	return nil
}

func assembles(s *plan.Step) bool {
	return s.Has("-c", "--compile") && !s.Has("-E", "-M", "-MM", "-S", "-fsyntax-only")
}

// Preprocessing returns a step that writes the preprocessed text of s to path.
// It returns nil for a source that nvcc generated, which is such text already,
// unless a header is forced on it.
func Preprocessing(s *plan.Step, path string) *plan.Step {
	if s.Kind == plan.Host && plan.InScratch(s.Source) && len(PassOf(s).Forced) == 0 {
		return nil
	}
	s = s.Clone()
	for _, action := range []string{"-c", "-S", "-emit-obj", "-emit-llvm", "-emit-llvm-bc"} {
		s.Drop(action)
	}
	s.Set("-o", path)
	s.Args, s.Outputs = append(s.Args, "-E"), []string{path}
	if s.Kind == plan.Host {
		s.Args = append(s.Args, "-w")
	}
	return s
}

// PassOf returns what a step's arguments tell of its preprocessor, if its assembler is asked nothing.
func PassOf(s *plan.Step) Pass {
	// What -Wp, or a wrapper script adds shows only in the expansion.
	args := s.Words()
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "-Xclang" || arg == "-Xpreprocessor" })
	forced := slices.DeleteFunc(values(args, "-include", "-imacros", "--include", "--imacros"), func(name string) bool { return name == "-pch" })
	return Pass{
		Source: s.Source, Output: s.Value("-o"), Args: args, Effects: s.Effects(), Defines: values(args, "-D", "--define-macro"),
		Forced:          forced,
		ForcedUnlisted:  s.Kind == plan.Cc1,
		Precompiled:     s.Kind == plan.Host && !plan.InScratch(s.Source),
		AssemblesUnseen: s.Kind == plan.Cc1 && !strings.HasPrefix(s.Value("-triple"), "nvptx") || s.Kind == plan.Host && assembles(s),
	}
}

// Folders returns those that a plan names for its sources and headers.
func Folders(p *plan.Plan) []string {
	var dirs []string
	for _, s := range p.Steps {
		if s.Source != "" && !plan.InScratch(s.Source) {
			dirs = slices.Concat(dirs, []string{filepath.Dir(s.Source), "."}, values(PassOf(s).Args, "-I", "-iquote", "-isystem", "-idirafter"))
		}
	}
	return dirs
}

// values returns the values of some options, in order, whether they stand apart
// or are joined: to a long option by "=", and to any other directly.
func values(args []string, options ...string) []string {
	var found []string
	for i := 0; i < len(args); i++ {
		for _, option := range options {
			value, ok := strings.CutPrefix(args[i], option)
			if ok && value == "" && i+1 < len(args) {
				i++
				value = args[i]
			} else if ok && strings.HasPrefix(option, "--") {
				value, ok = strings.CutPrefix(value, "=")
			}
			if ok {
				found = append(found, value)
				break
			}
		}
	}
	return found
}

package dryrun

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// ExpandHost asks the host compiler's driver which programs it would start for
// the steps of p that call it, and with which arguments.
func ExpandHost(ask Func, env process.Env, p *plan.Plan) error {
	answered := map[string]*plan.Step{}
	for _, s := range p.Steps {
		if s.Kind != plan.Host && s.Kind != plan.Preprocess || s.Expansion != nil || s.Wrapped {
			continue
		}
		// The passes of one call differ only in macros, so one answer serves them all.
		args := append(withoutInput(s), "-c", "/dev/null", "-o", plan.ProbeObject, "-###")
		question := s.Tool + "\x00" + strings.Join(args, "\x00")
		if like := answered[question]; like != nil {
			s.Programs, s.Files, s.Expansion, s.GCC = like.Programs, like.Files, like.Expansion, like.GCC
		} else if err := expand(ask, env, p.Env, args, s, &p.Basis); err != nil {
			return err
		}
		answered[question] = s
	}
	return nil
}

// Expand is ExpandHost for a step of p that is the user's whole command, and is asked about as it is.
func Expand(ask Func, env process.Env, p *plan.Plan, s *plan.Step) error {
	return expand(ask, env, nil, append([]string{"-###"}, s.Args...), s, &p.Basis)
}

// expand gives a step the commands, programs and files that its driver names when it is asked with args.
func expand(ask Func, env process.Env, added, args []string, s *plan.Step, basis *plan.Basis) error {
	text, err := ask(append(slices.Clip(added), "LC_ALL=C", "TMPDIR="+plan.Scratch), s.Tool, args...)
	if err != nil {
		return err
	}
	out, err := ReadDriver(text)
	if err != nil {
		return err
	} else if len(out.Commands) == 0 {
		return Unrecognized("the host compiler is neither gcc nor clang")
	}
	basis.Add(out.Basis)
	s.Expansion, s.Programs, s.Files = out.Commands, nil, nil
	s.Warns = slices.ContainsFunc(out.Other, func(line string) bool { return strings.Contains(line, "warning: ") })
	for _, words := range out.Commands {
		s.Programs = append(s.Programs, words[0])
		for i, word := range words {
			if plan.InScratch(word) && word != plan.ProbeObject || filepath.Dir(word) == filepath.Clean(env.TempDir()) && filepath.Ext(word) == ".s" {
				words[i] = plan.ProbeAssembly
			}
		}
	}
	var sought []string // names of specs files
	for _, line := range out.Other {
		if driver, ok := strings.CutPrefix(line, "COLLECT_GCC="); ok {
			s.Programs = append(s.Programs, driver)
			basis.Add(builtInSpecs(toolchain.Find(env, driver)))
		} else if version, ok := strings.CutPrefix(line, "gcc version "); ok {
			_, _ = fmt.Sscanf(version, "%d.", &s.GCC) // it stays 0
		} else if specs, ok := strings.CutPrefix(line, "Reading specs from "); ok {
			consulted, included := specsFile(specs)
			s.Files, sought = append(s.Files, specs), append(append(sought, specs), included...)
			basis.Add(consulted)
		} else if dirs, ok := strings.CutPrefix(line, "LIBRARY_PATH="); ok {
			basis.Add(soughtSpecs(sought, append(filepath.SplitList(dirs), env.List("LIBRARY_PATH")...)))
		} else if dirs, ok := strings.CutPrefix(line, "COMPILER_PATH="); ok {
			// gcc would prefer any of these to what it uses now.
			for _, dir := range filepath.SplitList(dirs) {
				basis.Files = append(basis.Files, dir+"specs", dir+"as", dir+filepath.Base(out.Commands[0][0]))
			}
		}
	}
	return nil
}

// withoutInput returns a compile's arguments less its input, its outputs, and
// what bears neither on the programs that run nor on where headers are found.
func withoutInput(s *plan.Step) []string {
	withValue := []string{"-o", "-include", "-imacros", "-D", "-U", "-dependency-file", "-MT", "-main-file-name"}
	passesValue := []string{"-Xassembler", "-Xpreprocessor", "-Xlinker", "-Xclang", "-mllvm", "-I", "-iquote", "-isystem", "-idirafter"}
	var args []string
	for i := 0; i < len(s.Args); i++ {
		switch arg := s.Args[i]; {
		case slices.Contains(passesValue, arg) && i+1 < len(s.Args):
			args = append(args, arg, s.Args[i+1])
			i++
		case slices.Contains(withValue, arg):
			i++
		case arg == s.Source, flags.HasAnyPrefix(arg, []string{"-D", "-U"}):
		case slices.Contains([]string{"-c", "-E", "-Eonly", "-S", "-pipe", "-Wno-psabi", "-MP", "-sys-header-deps"}, arg):
		default:
			args = append(args, arg)
		}
	}
	return args
}

// A SearchPath is where a compiler looks for headers.
type SearchPath struct {
	Quoted  []string // for "name" only, after the includer's own folder
	Angled  []string
	Missing []string // named, but not there
	Twins   []string // left out, for being the same folder as another
}

// SearchArgs returns the arguments that make the host compiler of a step print its search path.
func SearchArgs(s *plan.Step) []string {
	// gcc tells of a file in the place of a folder only by a warning.
	args := slices.DeleteFunc(withoutInput(s), func(arg string) bool {
		return arg == "-w" || flags.HasAnyPrefix(arg, []string{"--no-warnings", "-Werror"})
	})
	return append(args, "-E", "-v", "/dev/null", "-o", "/dev/null")
}

// WithoutSearchPath returns the messages among what a preprocessor printed under -v.
func WithoutSearchPath(text string) string {
	before, messages, _ := strings.Cut(text, "End of search list.\n")
	for line := range strings.Lines(before) {
		if strings.Contains(line, "warning: ") {
			messages += line
		}
	}
	return messages
}

// ReadSearchPath reads what gcc or clang prints under -v in the C locale.
func ReadSearchPath(text string) (SearchPath, error) {
	var path SearchPath
	var list *[]string
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if dir, ok := strings.CutPrefix(line, `ignoring nonexistent directory "`); ok {
			path.Missing = append(path.Missing, strings.TrimSuffix(dir, `"`))
		} else if dir, ok := strings.CutPrefix(line, `ignoring duplicate directory "`); ok {
			path.Twins = append(path.Twins, strings.TrimSuffix(dir, `"`))
		} else if warning, ok := strings.CutSuffix(line, ": not a directory"); ok {
			_, dir, _ := strings.Cut(warning, "warning: ")
			path.Missing = append(path.Missing, strings.TrimPrefix(dir, "\x1b[m\x1b[K")) // after the end of a colour
		}
		switch {
		case line == `#include "..." search starts here:`:
			list = &path.Quoted
		case line == `#include <...> search starts here:`:
			list = &path.Angled
		case line == "End of search list.":
			return path, nil
		case list != nil && (strings.HasSuffix(line, " (framework directory)") || strings.HasSuffix(line, " (headermap)")):
			return path, Unrecognized("headers are found through%s", line)
		case list != nil:
			*list = append(*list, strings.TrimPrefix(line, " "))
		}
	}
	return path, Unrecognized("the compiler printed no search path")
}

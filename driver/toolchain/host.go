package toolchain

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
)

// An expansion is what a host compiler's driver makes of a command.
type expansion struct {
	commands        [][]string
	programs, files []string // that it starts, and that it loads
}

// ExpandHost asks the host compiler's driver which programs it would start for
// the steps of p that call it, and with which arguments.
func ExpandHost(ask Ask, p *plan.Plan) error {
	answers := map[string]*expansion{}
	for _, s := range p.Steps {
		if s.Kind != plan.Host && s.Kind != plan.Preprocess {
			continue
		}
		// The passes of one call differ only in macros, so one answer serves them all.
		args := append(withoutInput(s), "-c", "/dev/null", "-o", plan.ProbeObject, "-###")
		question := s.Tool + "\x00" + strings.Join(args, "\x00")
		if answers[question] == nil {
			text, err := ask(append(slices.Clone(p.Env), "LC_ALL=C", "TMPDIR="+plan.Scratch), s.Tool, args...)
			if err != nil {
				return err
			}
			if answers[question], err = readExpansion(text, &p.Basis); err != nil {
				return err
			}
			p.Basis.Add(configurations(text))
		}
		answer := answers[question]
		s.Programs, s.Files, s.Expansion = answer.programs, answer.files, answer.commands
	}
	return nil
}

func readExpansion(text string, basis *plan.Basis) (*expansion, error) {
	out, err := readDriver(text)
	if err != nil {
		return nil, err
	}
	if len(out.commands) == 0 {
		return nil, unrecognized("the host compiler is neither gcc nor clang")
	}
	basis.Add(out.basis)
	e := &expansion{commands: out.commands}
	for _, words := range out.commands {
		e.programs = append(e.programs, words[0])
		for i, word := range words {
			if plan.InScratch(word) && word != plan.ProbeObject {
				words[i] = plan.ProbeAssembly
			}
		}
	}
	for _, line := range out.other {
		if driver, ok := strings.CutPrefix(line, "COLLECT_GCC="); ok {
			e.programs = append(e.programs, driver)
		} else if specs, ok := strings.CutPrefix(line, "Reading specs from "); ok {
			e.files = append(e.files, specs)
		} else if dirs, ok := strings.CutPrefix(line, "COMPILER_PATH="); ok {
			// gcc would prefer any of these to what it uses now.
			for _, dir := range filepath.SplitList(dirs) {
				basis.Files = append(basis.Files, dir+"specs", dir+"as", dir+filepath.Base(out.commands[0][0]))
			}
		}
	}
	return e, nil
}

// withoutInput returns a compile's arguments less its input, its outputs, and
// what bears neither on the programs that run nor on where headers are found.
func withoutInput(s *plan.Step) []string {
	withValue := []string{"-o", "-include", "-imacros", "-D", "-U", "-dependency-file", "-MT", "-main-file-name"}
	passesValue := []string{"-Xassembler", "-Xpreprocessor", "-Xlinker", "-Xclang", "-mllvm"}
	var args []string
	for i := 0; i < len(s.Args); i++ {
		switch arg := s.Args[i]; {
		case slices.Contains(passesValue, arg) && i+1 < len(s.Args):
			args = append(args, arg, s.Args[i+1])
			i++
		case slices.Contains(withValue, arg):
			i++
		case arg == s.Source, hasAnyPrefix(arg, []string{"-D", "-U"}):
		case slices.Contains([]string{"-c", "-E", "-S", "-pipe", "-Wno-psabi", "-MP", "-sys-header-deps"}, arg):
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

// SearchArgs returns the arguments that make the tool of a step print its search path.
func SearchArgs(s *plan.Step) []string {
	args := withoutInput(s)
	if s.Kind != plan.Cc1 {
		return append(args, "-w", "-E", "-v", "/dev/null", "-o", "/dev/null")
	}
	// A pass of clang is asked with its folders alone, so that all passes ask alike.
	folders := []string{"-cc1", "-E", "-v", "-x", "c++", "/dev/null", "-o", "/dev/null", "-triple", s.Value("-triple")}
	for i := range args {
		if !hasAnyPrefix(args[i], []string{"-I", "-F", "-i", "-c-isystem", "-cxx-isystem", "-resource-dir", "-nostd", "-nobuiltininc"}) {
			continue
		}
		folders = append(folders, args[i])
		if i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			folders = append(folders, args[i+1])
		}
	}
	return folders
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
		}
		switch {
		case line == `#include "..." search starts here:`:
			list = &path.Quoted
		case line == `#include <...> search starts here:`:
			list = &path.Angled
		case line == "End of search list.":
			return path, nil
		case list != nil && (strings.HasSuffix(line, " (framework directory)") || strings.HasSuffix(line, " (headermap)")):
			return path, unrecognized("headers are found through%s", line)
		case list != nil:
			*list = append(*list, strings.TrimPrefix(line, " "))
		}
	}
	return path, unrecognized("the compiler printed no search path")
}

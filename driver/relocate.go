package driver

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/internal/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

// How a base folder is spelled in the value of an option, by the option's start.
var (
	// verbatimOptions put their value into the program, so it must stay.
	verbatimOptions = []string{"-D", "-fprofile-instrument-path", "-fprofile-instr-generate", "-fprofile-generate", "-fprofile-dir"}
	// aliasOptions hold a name that is never opened.
	aliasOptions = []string{"-MT", "-ffile-prefix-map", "-fdebug-prefix-map", "-fmacro-prefix-map", "-fcoverage-prefix-map"}
)

// relocate takes the location of the base folders out of the steps.
func (w *workshop) relocate(p *plan.Plan) {
	if !w.roots.InUse() {
		return
	}
	p.Env = append(p.Env, "PWD="+roots.WorkingDirectory)
	for _, s := range p.Steps {
		if s.Kind == plan.Link {
			continue
		}
		original := slices.Clone(s.Args)
		for i, arg := range original {
			belongsTo := func(option string) bool { return strings.HasPrefix(arg, option) || i > 0 && original[i-1] == option }
			if slices.ContainsFunc(aliasOptions, belongsTo) {
				s.Args[i] = w.roots.Portable(arg)
			} else if !slices.ContainsFunc(verbatimOptions, belongsTo) {
				s.Args[i] = w.roots.ForTool(arg)
			}
		}
		s.Source = w.roots.ForTool(s.Source)
		// nvcc resolves links for this name, which in a sandbox lead out of the root.
		s.Set("--orig_src_path_name", s.Value("--orig_src_file_name"))
		for _, alias := range w.roots.Aliases() {
			s.Args = slices.Insert(s.Args, min(1, len(s.Args)), prefixMaps(s, alias)...)
		}
	}
}

// prefixMaps returns the options that turn an alias, in __FILE__ and in debug
// records, into a path relative to its base folder.
func prefixMaps(s *plan.Step, alias string) []string {
	switch s.Kind {
	case plan.Preprocess, plan.Host:
		return []string{"-ffile-prefix-map=" + alias + "=."}
	case plan.Cc1:
		return []string{"-fmacro-prefix-map=" + alias + "=.", "-fdebug-prefix-map=" + alias + "=."}
	}
	return nil
}

// localDepfile returns a stored depfile as the compiler would spell it for this call.
func (c *compile) localDepfile(text string) string {
	stored, _, _ := strings.Cut(text, ": ")
	stored = strings.TrimSuffix(stored, " ")
	return c.cmd.inv.DepTarget(filepath.Base(stored)) + c.roots.Prerequisites(text[len(stored):], c.spellings())
}

func (c *compile) spellings() roots.Spellings {
	escapes := []string{" ", `\ `}
	if c.cmd.style == flags.Clang {
		escapes = append(escapes, "$", "$$", "#", `\#`)
	}
	s := roots.Spellings{
		Files:   slices.Concat(c.sources(), c.forcedHeaders()),
		Folders: c.cmd.values("include-path", "system-include", "I", "isystem", "iquote", "idirafter", "cxx-isystem", "cuda-path", "rocm-path", "sysroot"),
		Escape:  strings.NewReplacer(escapes...).Replace,
	}
	for _, variable := range []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"} {
		s.Folders = append(s.Folders, filepath.SplitList(os.Getenv(variable))...)
	}
	// Among the words for the preprocessor, a folder is joined to its option or follows it.
	for _, word := range c.cmd.values("compiler-options", "forwarded", "Wp,", "Xpreprocessor") {
		for _, option := range []string{"-I", "-isystem", "-iquote", "-idirafter"} {
			word = strings.TrimPrefix(word, option)
		}
		if word != "" && word[0] != '-' {
			s.Folders = append(s.Folders, word)
		}
	}
	for _, file := range s.Files {
		folder, _ := filepath.Split(file) // not cleaned, as the compiler does not
		s.Folders = append(s.Folders, cmp.Or(folder, "."))
	}
	return s
}

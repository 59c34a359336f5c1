package driver

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/internal/roots"
	"github.com/warpcc/warpcc/driver/plan"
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

// localDepfile returns a stored depfile as it is for this checkout. Make knows
// a target only by its spelling, so that is taken from the call.
func (c *compile) localDepfile(text string) string {
	stored, _, _ := strings.Cut(text, ": ")
	stored = strings.TrimSuffix(stored, " ")
	return c.cmd.inv.DepTarget(filepath.Base(stored)) + c.roots.ActualForMake(text[len(stored):])
}

// Package relocate frees a whole call from where its roots are, so that another checkout can hit.
//
// A [Move] is the one pass that rewrites the paths of a plan. It also gives the part of the call's
// key that stands for those paths, and the form in which its result is stored. Package roots has the aliases.
package relocate

import (
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/flags"
)

// verbatimOptions start the options that put their value into the program, so it must stay.
var verbatimOptions = []string{
	"-D", "--define-macro", "-A", "--assert", "--defsym", "-frandom-seed", "--frandom-seed", "-cuid",
	"-fprofile-instrument-path", "-fprofile-instr-generate", "-fprofile-generate", "-fprofile-dir", "-fmemory-profile=",
}

// A Move is that of one command. With no roots, it changes nothing.
type Move struct {
	*roots.Roots
	cmd command.Command
}

// New returns the move of a command under the settings.
func New(s *settings.Settings, cmd command.Command) Move { return Move{rootsOf(s, cmd), cmd} }

// rootsOf returns the base directories of a command, or else the folders of installers that it names.
func rootsOf(s *settings.Settings, cmd command.Command) *roots.Roots {
	none := new(roots.Roots)
	if len(s.BaseDir) == 0 && !s.FixedNames || cmd.Inv == nil || cmd.Prefix != nil { // which gets the command as it is
		return none
	}
	words := append(cmd.Inv.Words(), cmd.Path)
	for _, name := range []string{
		"PATH", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH",
	} {
		words = append(words, cmd.Env.Get(name))
	}
	switch {
	case len(s.BaseDir) > 0 && !roots.InSandbox(cmd.Env):
		return roots.New(cmd.Env, s.BaseDir, places.MapsIn(slices.Concat(cmd.Inv.Words(), cmd.HostWords())), words...)
	case cmd.Anchored():
		return none
	case len(s.BaseDir) > 0:
		return roots.Sandbox(cmd.Env)
	}
	if r := roots.Installed(cmd.Env, words...); !keepsName(r, cmd) { // else the program would see both names
		return r
	}
	return none
}

// keepsName reports whether an option puts the true name of a root into the program.
func keepsName(r *roots.Roots, cmd command.Command) bool {
	return r.InUse() && slices.ContainsFunc(relocated(r, slices.Concat(cmd.Inv.Words(), cmd.HostWords())), func(word string) bool { return r.ForKey(word) != word })
}

// Apply rewrites the paths of a plan. On the way it calls expand, to learn what the host compiler makes of the moved steps.
func (m Move) Apply(p *plan.Plan, expand func() error) error {
	if m.AreGiven() && m.Moves() {
		p.Env = append(p.Env, "PWD="+roots.WorkingDirectory)
	}
	for _, s := range p.Steps {
		if m.AreGiven() && s.Kind != plan.Link {
			s.Args, s.Source = relocated(m.Roots, s.Args), m.ForTool(s.Source)
		}
	}
	if err := expand(); err != nil {
		return err
	}
	hidesSource := m.Moves() && (m.AreGiven() || !RecordsPlace(p))
	for _, s := range p.Steps {
		// nvcc makes the module id of this name, and resolves links for it, which in a sandbox lead out of the root.
		if hidesSource {
			s.Set("--orig_src_path_name", m.Locate(s.Value("--orig_src_file_name")))
		}
		first := 0 // of two maps that fit, gcc takes the later
		if s.Kind == plan.Cc1 {
			first = 1 // after -cc1
		}
		s.Args = slices.Insert(s.Args, first, m.ownMaps(s)...)
	}
	return nil
}

// RecordsPlace reports whether options let the true paths reach the outputs of a plan, so that no base directory makes it a hit elsewhere.
func RecordsPlace(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Steps, func(s *plan.Step) bool {
		effects := s.Effects()
		return effects.RecordsDirectory() || effects.NamesFiles() || effects.May(flags.SourceName)
	})
}

// ownMaps returns the options that make __FILE__ relative where the user has no map of that folder, and that name the scratch folder as a temporary one.
func (m Move) ownMaps(s *plan.Step) (words []string) {
	if s.Kind == plan.Host && !m.cmd.Plain && s.Effects().Surely(flags.DebugFolder) != "" {
		words = append(words, "-fdebug-prefix-map="+plan.Scratch+"=/tmp")
	}
	if s.Kind == plan.Host && !m.cmd.Plain && s.Has("-fcoverage-mapping") {
		words = append(words, "-ffile-prefix-map="+plan.Scratch+"=/tmp")
	}
	if s.Source == "" || s.Kind != plan.Preprocess && s.Kind != plan.Host && s.Kind != plan.Cc1 || !headers.Preprocesses(s) {
		return words
	}
	users := places.MapsIn(s.Args)
	for _, own := range m.Maps() {
		if !slices.ContainsFunc(users, func(user places.Map) bool { return user.Macro && strings.HasPrefix(own.Old, user.Old) }) {
			words = append(words, "-fmacro-prefix-map="+own.Old+"="+own.New)
		}
	}
	return words
}

// relocated returns a tool's arguments with the alias of each root.
func relocated(r *roots.Roots, args []string) []string {
	var words []string
	previous := ""
	for _, arg := range args {
		belongsTo := func(option string) bool { return strings.HasPrefix(arg, option) || previous == option }
		option, m, isMap := places.CutMap(arg)
		switch {
		case arg == "-Xpreprocessor", arg == "-Xassembler", arg == "-Xclang":
			words = append(words, arg)
			continue // they stand between an option and its value
		case strings.HasPrefix(arg, "-Wp,"), strings.HasPrefix(arg, "-Wa,"):
			words = append(words, strings.Join(relocated(r, strings.Split(arg, ",")), ","))
		case isMap:
			for _, m := range r.Translate(m) {
				words = append(words, option+"="+m.Old+"="+m.New)
			}
		case slices.ContainsFunc(verbatimOptions, belongsTo):
			words = append(words, arg)
		default:
			words = append(words, r.ForTool(arg))
		}
		previous = arg
	}
	return words
}

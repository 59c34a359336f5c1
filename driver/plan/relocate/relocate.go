// Package relocate frees a call from where its checkout is, so that another checkout can reuse its result.
//
// A [Move] is the one pass that rewrites the paths of a plan. It also gives the part of the
// call's key that stands for those paths, and spells a stored depfile back. Package roots has the aliases.
package relocate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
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

// New returns the move of a command under the settings. With shorten, paths take the shortest way where that is safe.
func New(s *settings.Settings, cmd command.Command, shorten bool) Move {
	m := Move{rootsOf(s, cmd), cmd}
	// The keys of stored device code hold the long way.
	if shorten && cmd.Plain && m.Moves() && m.namesOnlyFullPaths() {
		m.Shorten()
	}
	return m
}

// rootsOf returns the base directories of a command, or else the folders of installers that it names.
func rootsOf(s *settings.Settings, cmd command.Command) *roots.Roots {
	if len(s.BaseDir) == 0 && !s.FixedNames || cmd.Inv == nil || cmd.Anchored() {
		return roots.New(cmd.Env, nil)
	}
	words := append(cmd.Inv.Words(), cmd.Path)
	for _, name := range []string{"PATH", "NVCC_CCBIN", "LD_LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"} {
		words = append(words, cmd.Env.Get(name))
	}
	if len(s.BaseDir) > 0 {
		r := roots.New(cmd.Env, s.BaseDir, words...)
		r.Respect(prefixMaps(cmd.Inv))
		return r
	}
	r := roots.Installed(cmd.Env, words...)
	if r.InUse() && keepsName(r, cmd) { // the program would see both names
		return roots.New(cmd.Env, nil)
	}
	return r
}

// keepsName reports whether an option puts the true name of a root into the program.
func keepsName(r *roots.Roots, cmd command.Command) bool {
	return slices.ContainsFunc(relocated(r, slices.Concat(cmd.Inv.Words(), cmd.HostWords())), func(word string) bool { return r.Portable(word) != word })
}

// Apply takes the location of the roots out of a plan. On the way it calls expand, to learn what the host compiler makes of the moved steps.
func (m Move) Apply(p *plan.Plan, ask dryrun.Func, expand func() error) error {
	moveArguments(m.Roots, m.cmd.Inv, p)
	if err := expand(); err != nil || !m.Moves() {
		return err
	}
	return m.moveGCC(ask, p)
}

func moveArguments(r *roots.Roots, inv *flags.Invocation, p *plan.Plan) {
	if !r.InUse() {
		return
	}
	if r.Moves() {
		p.Env = append(p.Env, "PWD="+r.Directory(prefixMaps(inv, "-ffile-prefix-map", "-fdebug-prefix-map")))
	}
	for _, s := range p.Steps {
		if s.Kind == plan.Link {
			continue
		}
		if s.Args, s.Source = relocated(r, s.Args), r.ForTool(s.Source); !r.Moves() {
			continue
		}
		// nvcc resolves links for this name, which in a sandbox lead out of the root.
		s.Set("--orig_src_path_name", s.Value("--orig_src_file_name"))
		first := 0
		if s.Kind == plan.Cc1 {
			first = 1 // after -cc1
		}
		for _, m := range r.Maps() { // first, for of two maps that match, gcc takes the later
			s.Args = slices.Insert(s.Args, first, ownMaps(s, m)...)
		}
	}
}

// relocated returns a tool's arguments with each base directory spelled as that tool needs it.
func relocated(r *roots.Roots, args []string) []string {
	var words []string
	previous := ""
	for _, arg := range args {
		belongsTo := func(option string) bool { return strings.HasPrefix(arg, option) || previous == option }
		option, m, isMap := cutPrefixMap(arg)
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
		case belongsTo("-MT"): // a name that is never opened
			words = append(words, r.Portable(arg))
		default:
			words = append(words, r.ForTool(arg))
		}
		previous = arg
	}
	return words
}

// cutPrefixMap reads an option such as -ffile-prefix-map=OLD=NEW.
func cutPrefixMap(word string) (option string, m roots.Map, ok bool) {
	option, value, _ := strings.Cut(word, "=")
	m.Old, m.New, ok = strings.Cut(value, "=")
	return option, m, ok && strings.HasPrefix(option, "-f") && strings.HasSuffix(option, "-prefix-map")
}

// prefixMaps returns the command's prefix maps, or only those of some options.
func prefixMaps(inv *flags.Invocation, options ...string) []roots.Map {
	var maps []roots.Map
	for _, arg := range inv.Args {
		for _, word := range slices.Concat(arg.Words, arg.Values) {
			if option, m, ok := cutPrefixMap(word); ok && (options == nil || slices.Contains(options, option)) {
				maps = append(maps, m)
			}
		}
	}
	return maps
}

// ownMaps returns the options that apply m to __FILE__ and to debug records, where the user has no map of that folder.
func ownMaps(s *plan.Step, m roots.Map) []string {
	if s.Kind != plan.Preprocess && s.Kind != plan.Host && s.Kind != plan.Cc1 {
		return nil
	}
	var words []string
	for _, option := range []string{"-fmacro-prefix-map=", "-fdebug-prefix-map="} {
		taken := func(arg string) bool {
			return strings.HasPrefix(arg, option+m.Old+"=") || strings.HasPrefix(arg, "-ffile-prefix-map="+m.Old+"=")
		}
		if !slices.ContainsFunc(s.Args, taken) {
			words = append(words, option+m.Old+"="+m.New)
		}
	}
	return words
}

// moveGCC frees the steps from the location of a gcc that lies in a base directory, as conda's
// does. gcc finds its headers from the path by which it is called, and these options keep it from
// resolving that path.
func (m Move) moveGCC(ask dryrun.Func, p *plan.Plan) error {
	for _, s := range p.Steps {
		if len(s.Expansion) == 0 {
			continue
		}
		// Only a gcc that has found its compiler proper from its own place says it like this.
		prefix, _, isMovable := strings.Cut(s.Expansion[0][0], "/bin/../lib")
		if _, inRoot := m.AliasOf(prefix); !isMovable || !inRoot {
			continue
		}
		tool, err := toolchain.Identify(m.cmd.Env, s.Tool, p.Env...)
		if err != nil || tool.Opaque { // a wrapper calls gcc by a path of its own
			continue
		}
		driver := filepath.Join(prefix, "bin", filepath.Base(tool.Path))
		if !toolchain.SameFile(driver, tool.Path) {
			continue
		}
		p.Basis.Add(tool.Basis)
		p.Basis.Files = append(p.Basis.Files, tool.Path)
		s.Tool, s.Expansion = m.ForTool(driver), nil
		s.Args = slices.Insert(s.Args, 0, "-no-canonical-prefixes", "-fno-canonical-system-headers")
		if m.cmd.Plain {
			profiles := s.Files
			err := dryrun.Expand(ask, m.cmd.Env, p, s)
			s.Files = append(s.Files, profiles...)
			return err
		}
	}
	return dryrun.ExpandHost(ask, m.cmd.Env, p)
}

package command

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/flags"
)

// This file works out from a command line alone which files it writes, as a hit must.

// Unwritten stands in the cache for a file that the compiler might have written, and did not.
const Unwritten = "warpcc: the compiler did not write this file\n"

// A sideFile is one that an option makes a compiler write beside its object.
type sideFile struct {
	options   []string // each also with a value after "="
	extension string   // in place of the object's; "" where the option's value names the file
	// proper start the words by which the driver asks the compiler proper for it.
	proper []string
}

var sideFiles = []sideFile{
	{[]string{"--coverage", "-coverage", "-ftest-coverage"}, ".gcno", []string{"-ftest-coverage", "-coverage-"}},
	{[]string{"-gsplit-dwarf"}, ".dwo", []string{"-gsplit-dwarf", "-split-dwarf-"}},
	{[]string{"-fstack-usage"}, ".su", []string{"-fstack-usage", "-stack-usage-file"}},
	{[]string{"-fcallgraph-info"}, ".ci", []string{"-fcallgraph-info"}},
	{[]string{"--serialize-diagnostics", "-serialize-diagnostics"}, "", []string{"-serialize-diagnostic-file"}},
}

// profileOptions start those with which a compiler derives the path of a profile from that of the object.
var profileOptions = []string{
	"--coverage", "-coverage", "-ftest-coverage", "-fprofile-arcs", "-fprofile-generate", "-fprofile-use",
	"-fbranch-probabilities", "-fauto-profile", "-fcondition-coverage", "-fpath-coverage",
}

func (f sideFile) askedBy(word string) bool {
	option, _, _ := strings.Cut(word, "=")
	return slices.Contains(f.options, option)
}

// HostWords returns the options that the command has for gcc's or clang's driver, without values that stand apart.
func (c Command) HostWords() []string {
	if c.Style == flags.NVCC {
		return c.Values("compiler-options", "forwarded")
	}
	words := make([]string, len(c.Inv.Args))
	for i, arg := range c.Inv.Args {
		words[i] = arg.Words[0]
	}
	return words
}

// Targets returns all files that the command may write, each once. What goes to the null device is none.
func (c Command) Targets() []string {
	var targets []string
	for _, path := range slices.Concat(c.Outputs(), c.Depfiles(), c.SideFiles()) {
		if path != os.DevNull && !slices.Contains(targets, path) {
			targets = append(targets, path)
		}
	}
	return targets
}

// Outputs returns the files that the command is run for.
func (c Command) Outputs() []string {
	if c.StopsEarly() {
		return c.earlyOutputs()
	}
	if !c.Plain {
		return c.Inv.Outputs()
	}
	inv := c.Inv
	output, named := inv.Last("o")
	switch {
	case c.Scans, output == "-", (inv.Has("fsyntax-only") || c.Analysis() == "text") && !c.OnlyPreprocesses():
		return nil
	case named:
		return []string{output}
	case c.OnlyPreprocesses():
		return nil
	case c.Precompiles():
		return []string{c.source() + ".gch", c.source() + ".pch"} // as gcc and clang name it
	case inv.Has("precompile"):
		return []string{c.Stem() + ".pcm"}
	case inv.Has("analyze"):
		return []string{c.Stem() + ".plist"}
	case inv.Has("S") && inv.Has("emit-llvm"):
		return []string{c.Stem() + ".ll"}
	case inv.Has("S"):
		return []string{c.Stem() + ".s"}
	case inv.Has("emit-llvm"):
		return []string{c.Stem() + ".bc"}
	}
	return []string{c.Stem() + ".o"}
}

// SideFiles returns those that options may make the compiler write beside the command's one object.
func (c Command) SideFiles() []string {
	if !c.hasSideFiles() || c.Scans {
		return nil
	}
	var files []string
	words := c.HostWords()
	for _, f := range sideFiles {
		switch {
		case !slices.ContainsFunc(words, f.askedBy):
		case f.extension != "":
			files = append(files, c.Stem()+f.extension)
			for _, arch := range c.Values("offload-arch") {
				if f.extension == ".dwo" && strings.HasPrefix(arch, "gfx") {
					files = append(files, c.Stem()+"_"+arch+f.extension)
				}
			}
		default:
			files = append(files, c.Values(strings.TrimLeft(f.options[0], "-"))...)
		}
	}
	if !c.Plain {
		return files
	}
	for _, word := range c.Values("Wa,", "Xassembler") {
		file, _ := Listing(word)
		files = append(files, file)
	}
	return slices.DeleteFunc(append(files, c.scanFile(), c.ModuleFile), func(file string) bool { return file == "" })
}

// Analysis returns the format in which clang's static analyzer reports, or "" if the command does not run it.
func (c Command) Analysis() string {
	if !c.Inv.Has("analyze") {
		return ""
	}
	format, _ := c.Inv.Last("analyzer-output")
	for _, word := range c.Values("Xanalyzer", "Xclang") {
		if value, ok := strings.CutPrefix(word, "-analyzer-output="); ok {
			format = value
		}
	}
	return cmp.Or(format, "plist")
}

// Listing reports whether an option of the GNU assembler, such as -adhl=FILE, asks for a listing. With no file, that is printed.
func Listing(word string) (file string, ok bool) {
	option, file, _ := strings.Cut(word, "=")
	if !strings.HasPrefix(option, "-a") || strings.Trim(option[2:], "cdghlmns") != "" {
		return "", false
	}
	return file, true
}

// hasSideFiles reports whether the command is one whose side files can be named.
func (c Command) hasSideFiles() bool {
	compilesOne := c.Plain || c.Own == None && c.Inv.Phase == flags.Compile && len(c.Inv.Inputs) == 1
	return compilesOne && !c.RenamesSideFiles()
}

// RenamesSideFiles reports whether side files and profiles are named after something else than the object.
func (c Command) RenamesSideFiles() bool {
	return slices.ContainsFunc(c.HostWords(), func(word string) bool {
		return flags.HasAnyPrefix(word, []string{"-dumpdir", "-dumpbase", "--dumpdir", "--dumpbase"})
	})
}

// NamesObject reports whether the name of the command's object reaches what the host compiler makes.
func (c Command) NamesObject() bool {
	return c.hasSideFiles() && c.UsesProfiles() || len(c.SideFiles()) > 0
}

// Obstacle returns the first argument that keeps the command from being cached, of those that known does not cover.
func (c Command) Obstacle(known func(flags.Arg) bool) *flags.Obstacle {
	if c.Inv.Obstacle == nil {
		return nil
	}
	writesKnown := func(word string) bool { return !strings.HasPrefix(word, "@") && c.AccountsFor(word) }
	var rest []string
	for _, arg := range c.Inv.Args {
		switch forHost := arg.Name == "compiler-options" || arg.Name == "forwarded"; {
		case known(arg), c.Style != flags.NVCC && writesKnown(arg.Words[0]):
		case forHost && !arg.Expands && slices.ContainsFunc(arg.Values, writesKnown):
			for _, word := range slices.DeleteFunc(slices.Clone(arg.Values), writesKnown) {
				rest = append(rest, "-Xcompiler", word)
			}
		default:
			rest = append(rest, arg.Words...)
		}
	}
	inv, err := flags.Parse(c.Style, rest)
	if err != nil {
		return c.Inv.Obstacle
	}
	return inv.Obstacle
}

// AccountsFor reports whether an option of the driver or of the compiler proper
// writes no file but those of [Command.SideFiles], or is an option file that is followed.
func (c Command) AccountsFor(word string) bool {
	if path, isFile := strings.CutPrefix(word, "@"); isFile {
		ofGCC, _ := filepath.Match("cc??????", filepath.Base(path)) // in which it hands on the user's; the pattern is well formed
		return ofGCC || slices.ContainsFunc(c.Inv.OptionFiles, func(file string) bool { return filepath.Base(file) == filepath.Base(path) })
	}
	if !c.hasSideFiles() {
		return false
	}
	words := c.HostWords()
	return c.UsesProfiles() && flags.HasAnyPrefix(word, []string{"-fprofile-arcs", "-fprofile-generate", "-coverage-data-file"}) ||
		slices.ContainsFunc(sideFiles, func(f sideFile) bool {
			return slices.ContainsFunc(words, f.askedBy) && (f.askedBy(word) || flags.HasAnyPrefix(word, f.proper))
		})
}

// Stem returns the path, less an extension, after which the compiler names the files of the command's one source.
func (c Command) Stem() string {
	path := filepath.Base(c.source())
	if outputs := c.Inv.Outputs(); len(outputs) > 0 && outputs[0] != "-" {
		path = outputs[0]
	}
	return strings.TrimSuffix(path, filepath.Ext(path))
}

func (c Command) source() string { return c.Inv.Inputs[0].Path }

// OnlyPreprocesses reports whether a command in clang's style has -E, -M or -MM.
func (c Command) OnlyPreprocesses() bool { return c.Inv.Has("E") || c.Inv.Has("M") || c.Inv.Has("MM") }

// Precompiles reports whether a plain command makes a precompiled header.
func (c Command) Precompiles() bool {
	return c.Inv.Inputs[0].Language == flags.Header && c.Inv.Goal() != flags.Preprocess
}

// UsesProfiles reports whether the compiler reads a profile, or puts the path of one into the object.
func (c Command) UsesProfiles() bool {
	return slices.ContainsFunc(c.HostWords(), func(word string) bool { return flags.HasAnyPrefix(word, profileOptions) })
}

// StopsEarly reports whether a command is a GPU compiler's -E, -M or -MM, or nvcc's -ltoir or -optix-ir, on one source.
func (c Command) StopsEarly() bool {
	inv := c.Inv
	if c.Plain || len(inv.Inputs) != 1 || !inv.Inputs[0].Language.IsSource() || inv.Has("cuda") || inv.Has("output-directory") {
		return false
	}
	if c.Style == flags.Clang { // -MG lists headers that are missing, which leaves no other trace
		return c.OnlyPreprocesses() && !inv.Deps.Enabled && !inv.Has("MG")
	}
	return inv.Phase == flags.Preprocess || inv.Phase == flags.Other && (inv.Has("ltoir") || inv.Has("optix-ir"))
}

// OnlyDepends reports whether a command has -M or -MM.
func (c Command) OnlyDepends() bool {
	return slices.ContainsFunc([]string{"generate-dependencies", "generate-nonsystem-dependencies", "M", "MM"}, c.Inv.Has)
}

// earlyOutputs is Outputs for a command that stops early. Text for which no file is named is printed.
func (c Command) earlyOutputs() []string {
	switch outputs := c.Values("output-file", "o"); {
	case c.OnlyDepends() && c.Inv.Deps.File != "":
		return []string{c.Inv.Deps.File}
	case len(outputs) > 0:
		return outputs[len(outputs)-1:]
	case c.Inv.Phase == flags.Preprocess:
		return nil
	case c.Inv.Has("ltoir"):
		return []string{c.Stem() + ".ltoir"}
	}
	return []string{c.Stem() + ".optixir"}
}

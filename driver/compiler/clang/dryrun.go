package clang

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/flags"
)

// A clangTool says how to read the command line of one of clang's tools.
type clangTool struct {
	name   string // the start of the program's name
	kind   plan.Kind
	arch   string // the option that names the architecture
	output string // the option that names each output
}

const lldArch = "-plugin-opt=mcpu"

var clangTools = []clangTool{
	{"ptxas", plan.Ptxas, "--gpu-name", "--output-file"},
	{"fatbinary", plan.Fatbinary, "", "--create"},
	{"lld", plan.Lld, lldArch, "-o"},
	{wrapperName, plan.Wrapper, "", "-o"},
	{"clang-offload-bundler", plan.Bundle, "", "-output"},
	{"clang-offload-packager", plan.Bundle, "", "-o"},
	{"llvm-mc", plan.Bundle, "", "-o"},
	{"llvm-offload-binary", plan.Bundle, "", "-o"},
}

// To link relocatable HIP code, clang's driver writes an assembly file that wraps
// the device code. A dry run does not write it, but prints it when asked.
const (
	hipWrapperExtension = ".mcin"
	hipWrapperStart     = "#       HIP Object Generator\n"
)

func isHIPWrapper(arg string) bool { return strings.HasSuffix(arg, hipWrapperExtension) }

// cutHIPWrapper takes that file out of a dry run. The driver's warnings or its commands follow it.
func cutHIPWrapper(text string) (wrapper, rest string) {
	start := strings.Index(text, hipWrapperStart)
	if start < 0 {
		return "", text
	}
	end := start
	for line := range strings.Lines(text[start:]) {
		if strings.HasPrefix(line, ` "`) || strings.Contains(places.WithoutColour(line), ": warning: ") {
			break
		}
		end += len(line)
	}
	return text[start:end], text[:start] + text[end:]
}

var clangRandomPart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(-[0-9a-f]{6})+(\.[a-z]+)$`) })

// DryRun asks clang, or hipcc, what it would do with args. links says that
// the command ends in a host link.
func DryRun(run dryrun.Func, clang string, args []string, links bool) (*plan.Plan, error) {
	question := append([]string{"-###"}, args...)
	env := []string{"TMPDIR=" + plan.Scratch}
	text, err := run(env, clang, question...)
	if err == nil && strings.Contains(text, hipWrapperExtension) {
		text, err = run(env, clang, append(question, "-fhip-dump-offload-linker-script")...)
	}
	if err != nil {
		return nil, err
	}
	p, err := ReadDryRun(text, links)
	if err != nil {
		return nil, err
	}
	p.Basis.Add(rivalToolkits(p, args))
	return p, nil
}

// ReadDryRun is DryRun for a dry run that is already made.
func ReadDryRun(text string, links bool) (*plan.Plan, error) {
	wrapper, text := cutHIPWrapper(text)
	out, err := dryrun.ReadDriver(text)
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{Basis: out.Basis}
	for _, line := range out.Other {
		if strings.Contains(line, "error: ") {
			return nil, dryrun.Unrecognized("%s", line)
		}
		p.Notices += line + "\n"
	}
	names := dryrun.NewNamer("")
	for i, words := range out.Commands {
		s := &plan.Step{Kind: plan.Link, Tool: words[0], Args: words[1:]}
		if !links || i < len(out.Commands)-1 {
			if err := readClangStep(p, names, s); err != nil {
				return nil, err
			}
		}
		if i := slices.IndexFunc(s.Args, isHIPWrapper); i >= 0 && wrapper != "" {
			names.Renamed[s.Args[i]] = names.Fresh("wrapper" + hipWrapperExtension)
			p.Steps = append(p.Steps, &plan.Step{Kind: plan.Write, Text: wrapper, Outputs: []string{s.Args[i]}})
		}
		if p.Steps = append(p.Steps, s); s.Kind != plan.Link && s.Kind != plan.Ptxas && s.Kind != plan.Fatbinary && out.Folder != "" {
			p.Basis.Add(foundAt(out.Folder+"/clang", s.Tool))
		}
	}
	if len(p.Steps) == 0 {
		return nil, dryrun.Unrecognized("no steps")
	}
	names.Apply(p)
	for _, s := range p.Steps {
		known := slices.Concat(s.Inputs, s.Outputs)
		for _, arg := range s.Args {
			if strings.Contains(arg, plan.Scratch) && !slices.ContainsFunc(known, func(file string) bool { return strings.Contains(arg, file) }) {
				return nil, dryrun.Unrecognized("no step writes %s", arg)
			}
		}
	}
	return p, dryrun.CheckOrder(p)
}

func readClangStep(p *plan.Plan, names *dryrun.Namer, s *plan.Step) error {
	tool := clangTool{kind: plan.Cc1, output: "-o"}
	if s.Has("-cc1") {
		if err := readCc1(p, names, s); err != nil {
			return err
		}
	} else if i := slices.IndexFunc(clangTools, func(t clangTool) bool { return strings.HasPrefix(filepath.Base(s.Tool), t.name) }); i >= 0 {
		tool = clangTools[i]
	} else if slices.ContainsFunc(s.Args, isHIPWrapper) { // clang's own driver assembles it
		tool.kind = plan.Bundle
	} else {
		return dryrun.Unrecognized("unknown tool %s", s.Tool)
	}
	s.Kind = tool.kind
	if tool.arch != "" {
		s.Arch = s.Value(tool.arch)
	}
	if s.Kind == plan.Ptxas {
		// Without --cuda-path, and in conda's layout, PATH decides which toolkit runs.
		p.Basis.Programs = append(p.Basis.Programs, "ptxas")
	}
	if i := slices.IndexFunc(s.Args, isUsersLldOption); s.Kind == plan.Lld && i >= 0 {
		return dryrun.Unrecognized("lld may read or write more files for %s", s.Args[i])
	}
	outputs := s.Values(tool.output)
	if len(outputs) == 0 && !s.Has("-Eonly") {
		return dryrun.Unrecognized("%s names no output", s.Tool)
	}
	for _, file := range outputs {
		name := "output.o"
		if onlyPreprocesses(s) || s.Has("-type=d", "-type=hipi") {
			name = "output.txt"
		}
		addOutput(p, names, s, tool.output, file, name)
	}
	return nil
}

// foundAt returns what decides that one of clang's programs finds a tool at path: it looks beside itself, and then on PATH.
func foundAt(program, path string) (basis plan.Basis) {
	if folder, name := filepath.Dir(program), filepath.Base(path); filepath.Dir(path) != folder {
		basis = plan.Basis{Files: []string{folder + "/" + name}, Programs: []string{name}}
	}
	return basis
}

// onlyPreprocesses reports whether a step is a pass of -E, -M or -MM.
func onlyPreprocesses(s *plan.Step) bool { return s.Kind == plan.Cc1 && s.Has("-E", "-Eonly") }

// printedSuffix ends the name of each intermediate file that stands for standard output.
const printedSuffix = "printed"

// addOutput makes a step write a file, which an option names, into the scratch folder. name is that of a product there.
func addOutput(p *plan.Plan, names *dryrun.Namer, s *plan.Step, option, file, name string) {
	if plan.InScratch(file) {
		s.Outputs = append(s.Outputs, file)
		names.Renamed[file] = names.Fresh(clangRandomPart().ReplaceAllString(filepath.Base(file), "$2"))
		return
	}
	if file == "-" {
		name = printedSuffix
	}
	from := names.Fresh(name)
	s.Set(option, from)
	if s.Outputs = append(s.Outputs, from); file != "-" {
		// Of several passes that write one file, the last counts.
		p.Products = slices.DeleteFunc(p.Products, func(product plan.Product) bool { return product.To == file })
		p.Products = append(p.Products, plan.Product{From: from, To: file})
	}
}

// isUsersLldOption reports whether arg is an option that clang does not give lld by itself.
func isUsersLldOption(arg string) bool {
	own := []string{"-flavor", "-m", "-o", "-shared", "--no-undefined", "--whole-archive", "--no-whole-archive"}
	return flags.HasAnyPrefix(arg, []string{"-", "@"}) && !slices.Contains(own, arg) &&
		!flags.HasAnyPrefix(arg, []string{"-plugin-opt=", "--lto-CGO", "--lto-O", "--lto-partitions=", "--compress-debug-sections="})
}

func readCc1(p *plan.Plan, names *dryrun.Namer, s *plan.Step) error {
	if s.Has("-include-pch") {
		return dryrun.Unrecognized("a precompiled header")
	}
	// Bitcode that an earlier pass made has no includes to follow.
	if s.Value("-x") != "ir" {
		s.Source = s.Args[len(s.Args)-1]
	}
	if s.Has("-fcuda-is-device") {
		s.Arch = s.Value("-target-cpu")
	}
	for _, header := range s.Values("-include") {
		p.Basis.Files = append(p.Basis.Files, header+".pch", header+".gch")
	}
	for _, library := range s.Values("-mlink-builtin-bitcode") {
		p.Basis.Listings = append(p.Basis.Listings, filepath.Dir(library)+"/*.bc")
	}
	if s.Value("-x") == "hip" {
		// The version of the ROCm whose headers these are decides what else is included.
		for _, include := range s.Values("-idirafter") {
			p.Basis.Files = append(p.Basis.Files, rocmVersionFiles(filepath.Dir(include))...)
		}
	}
	if depfile := s.Value("-dependency-file"); depfile != "" {
		addOutput(p, names, s, "-dependency-file", depfile, strings.TrimSuffix("deps."+s.Arch, ".")+".d")
	}
	return nil
}

// rivalToolkits returns the usual places of CUDA and ROCm, where a command does not
// name its own: one that is installed there later changes clang's choice.
func rivalToolkits(p *plan.Plan, args []string) plan.Basis {
	names := func(option string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, option+"=") })
	}
	var basis plan.Basis
	for _, s := range p.Steps {
		switch sysroot, language := s.Value("-isysroot"), s.Value("-x"); {
		case language == "cuda" && !names("--cuda-path"):
			basis.Files = append(basis.Files, sysroot+"/usr/local/cuda/include/cuda.h", sysroot+"/usr/lib/cuda/include/cuda.h")
		case language == "hip" && !names("--rocm-path"):
			basis.Listings = append(basis.Listings, sysroot+"/opt/rocm*")
			for _, root := range []string{"/opt/rocm", "/usr/local"} {
				basis.Files = append(basis.Files, rocmVersionFiles(sysroot+root)...)
			}
		}
	}
	return basis
}

func rocmVersionFiles(root string) []string {
	return []string{root + "/share/hip/version", root + "/bin/.hipVersion"}
}

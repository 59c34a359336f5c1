package toolchain

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/driver/plan"
)

// A clangTool says how to read the command line of one of clang's tools.
type clangTool struct {
	name   string // the start of the program's name
	kind   plan.Kind
	arch   string // the option that names the architecture
	output string // the option that names each output
}

var clangTools = []clangTool{
	{"ptxas", plan.Ptxas, "--gpu-name", "--output-file"},
	{"fatbinary", plan.Fatbinary, "", "--create"},
	{"lld", plan.Lld, "-plugin-opt=mcpu", "-o"},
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

// cutHIPWrapper takes that file out of a dry run.
func cutHIPWrapper(text string) (wrapper, rest string) {
	start := strings.Index(text, hipWrapperStart)
	if start < 0 {
		return "", text
	}
	_, commands, _ := strings.Cut(text[start:], "\n \"")
	end := len(text) - len(commands) - len(` "`)
	return text[start:max(start, end)], text[:start] + text[max(start, end):]
}

// clangBanner holds the starts of the lines that only -### prints.
var clangBanner = []string{
	"Target: ", "Thread model: ", "InstalledDir: ", "Build config: ", " (in-process)",
	"Configuration file: ", "System configuration file directory: ", "User configuration file directory: ",
}

var clangRandomPart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(-[0-9a-f]{6})+(\.[a-z]+)$`) })

// PlanClang asks clang, or hipcc, what it would do with args. links says that
// the command ends in a host link.
func PlanClang(ask Ask, clang string, args []string, links bool) (*plan.Plan, error) {
	question := append([]string{"-###"}, args...)
	env := []string{"TMPDIR=" + plan.Scratch}
	text, err := ask(env, clang, question...)
	if err == nil && strings.Contains(text, hipWrapperExtension) {
		text, err = ask(env, clang, append(question, "-fhip-dump-offload-linker-script")...)
	}
	if err != nil {
		return nil, err
	}
	p, err := readClang(text, links)
	if err != nil {
		return nil, err
	}
	p.Basis.Add(configurations(text))
	p.Basis.Add(rivalToolkits(p, args))
	return p, nil
}

// driverOutput is what gcc or clang prints under -###, sorted by its meaning.
type driverOutput struct {
	commands [][]string
	other    []string // the remaining lines, less clang's banner
	basis    plan.Basis
}

func readDriver(text string) (driverOutput, error) {
	var out driverOutput
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		label, value, _ := strings.Cut(line, ": ")
		switch {
		case label == "InstalledDir", strings.HasSuffix(label, "configuration file directory"):
			out.basis.Listings = append(out.basis.Listings, value+"/*.cfg")
		case strings.Contains(line, "clang version "), hasAnyPrefix(line, clangBanner):
		case strings.HasPrefix(line, " "):
			words, err := driverWords(line)
			if err != nil {
				return out, err
			}
			out.commands = append(out.commands, words)
			out.basis.Listings = append(out.basis.Listings, gccInstallations(words)...)
		default:
			out.other = append(out.other, line)
		}
	}
	return out, nil
}

func hasAnyPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func readClang(text string, links bool) (*plan.Plan, error) {
	wrapper, text := cutHIPWrapper(text)
	out, err := readDriver(text)
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{Basis: out.basis}
	for _, line := range out.other {
		if strings.Contains(line, "error: ") {
			return nil, unrecognized("%s", line)
		}
		p.Notices += line + "\n"
	}
	names := newNamer("")
	for i, words := range out.commands {
		s := &plan.Step{Kind: plan.Link, Tool: words[0], Args: words[1:]}
		if !links || i < len(out.commands)-1 {
			if err := readClangStep(p, names, s); err != nil {
				return nil, err
			}
		}
		if i := slices.IndexFunc(s.Args, func(arg string) bool { return strings.HasSuffix(arg, hipWrapperExtension) }); i >= 0 && wrapper != "" {
			names.renamed[s.Args[i]] = names.fresh("wrapper" + hipWrapperExtension)
			p.Steps = append(p.Steps, &plan.Step{Kind: plan.Write, Text: wrapper, Outputs: []string{s.Args[i]}})
		}
		p.Steps = append(p.Steps, s)
	}
	if len(p.Steps) == 0 {
		return nil, unrecognized("no steps")
	}
	names.apply(p)
	for _, s := range p.Steps {
		known := slices.Concat(s.Inputs, s.Outputs)
		for _, arg := range s.Args {
			if strings.Contains(arg, plan.Scratch) && !slices.ContainsFunc(known, func(file string) bool { return strings.Contains(arg, file) }) {
				return nil, unrecognized("no step writes %s", arg)
			}
		}
	}
	return p, checkOrder(p)
}

func readClangStep(p *plan.Plan, names *namer, s *plan.Step) error {
	tool := clangTool{kind: plan.Cc1, output: "-o"}
	if s.Has("-cc1") {
		if err := readCc1(p, names, s); err != nil {
			return err
		}
	} else if i := slices.IndexFunc(clangTools, func(t clangTool) bool { return strings.HasPrefix(filepath.Base(s.Tool), t.name) }); i >= 0 {
		tool = clangTools[i]
	} else {
		return unrecognized("unknown tool %s", s.Tool)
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
		return unrecognized("lld may read or write more files for %s", s.Args[i])
	}
	outputs := s.Values(tool.output)
	if len(outputs) == 0 {
		return unrecognized("%s names no output", s.Tool)
	}
	for _, file := range outputs {
		if plan.InScratch(file) {
			s.Outputs = append(s.Outputs, file)
			names.renamed[file] = names.fresh(clangRandomPart().ReplaceAllString(filepath.Base(file), "$2"))
		} else {
			names.publish(p, s, tool.output, file, ".o")
		}
	}
	return nil
}

// isUsersLldOption reports whether arg is an option that clang does not give lld by itself.
func isUsersLldOption(arg string) bool {
	own := []string{"-flavor", "-m", "-o", "-shared", "--no-undefined", "--whole-archive", "--no-whole-archive"}
	return hasAnyPrefix(arg, []string{"-", "@"}) && !slices.Contains(own, arg) &&
		!hasAnyPrefix(arg, []string{"-plugin-opt=", "--lto-CGO", "--lto-O", "--lto-partitions=", "--compress-debug-sections="})
}

func readCc1(p *plan.Plan, names *namer, s *plan.Step) error {
	if s.Has("-include-pch") {
		return unrecognized("a precompiled header")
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
	// Every pass writes the one depfile, and the last one's counts.
	if depfile := s.Value("-dependency-file"); depfile != "" {
		p.Products = slices.DeleteFunc(p.Products, func(product plan.Product) bool { return product.To == depfile })
		from := names.fresh(strings.TrimSuffix("deps."+s.Arch, ".") + ".d")
		s.Set("-dependency-file", from)
		s.Outputs = append(s.Outputs, from)
		p.Products = append(p.Products, plan.Product{From: from, To: depfile})
	}
	return nil
}

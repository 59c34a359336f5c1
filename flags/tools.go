package flags

import (
	"slices"
	"strings"
)

// This file follows the arguments that the compiler passes on to its tools,
// since those too can be obstacles or name option files.

// passedOptions come before clangOptions for what goes to a compiler behind the driver's back.
var passedOptions = table{
	{"-M", "--dependencies", bare, writesMore},
	{"-MM", "--user-dependencies", bare, writesMore},
	{"-MD", "--write-dependencies", bare, writesMore},
	{"-MMD", "--write-user-dependencies", bare, writesMore},
	{"-E", "--preprocess", bare, writesMore},
	{"-S", "--assemble", bare, writesMore},
	{"-fsyntax-only", "", bare, writesMore},
	{"-MF", "", separate | joined, writesMore},
	{"-MT", "", separate | joined, writesMore},
	{"-MQ", "", separate | joined, writesMore},
	{"-MP", "", bare, writesMore},
	{"-MG", "", bare, writesMore},
	{"-o", "--output", separate | joined, writesMore},
	{"-header-include-file", "", family, writesMore},
	{"-stats-file", "", family, writesMore},
	{"-opt-record-file", "", family, writesMore},
	{"-split-dwarf-", "", family, writesMore},
	{"-coverage-", "", family, writesMore},
	{"-stack-usage-file", "", family, writesMore},
	{"-serialize-diagnostic-file", "", family, writesMore},
	{"-diagnostic-log-file", "", family, writesMore},
	{"-emit-pch", "", family, writesMore},
	{"-emit-module", "", family, writesMore},
	{"-record-command-line", "", separate, writesMore},
	{"-dwarf-debug-flags", "", separate, writesMore},
	{"-load", "", bare, readsUnseen},
	{"-plugin", "", bare, readsUnseen},
	{"-add-plugin", "", bare, readsUnseen},
	{"-chain-include", "", bare, readsUnseen},
	{"-remap-file", "", bare, readsUnseen},
	{"-ast-", "", family, reports},
	{"-analyzer-", "", family, readsUnseen},
	{"-analyzer-checker", "", value, plain},
	{"-analyzer-disable-checker", "", value, plain},
	{"-analyzer-disable-all-checks", "", bare, plain},
	{"-analyzer-config-compatibility-mode", "", value, plain},
	{"-analyzer-max-loop", "", value, plain},
	{"-analyzer-opt-analyze-headers", "", bare, plain},
	{"-analyzer-output", "", value, plain},
	{"-analyzer-werror", "", bare, plain},
}

// hostOptions come first of all for nvcc's host compiler, which is most often gcc and whose own steps stay unseen.
var hostOptions = table{
	{"-fprofile-generate", "", bare | equals, writesMore},
	{"-fcondition-coverage", "", bare | equals, writesMore},
	{"-fpath-coverage", "", bare | equals, writesMore},
	{"-fprofile-use", "", bare | equals, readsUnseen},
	{"-fauto-profile", "", bare | equals, readsUnseen},
	{"-fbranch-probabilities", "", bare | equals, readsUnseen},
	{"-fprofile-instr-use", "", bare, readsUnseen},
	{"-B", "--prefix", separate | joined, readsUnseen},
	{"-fcompare-debug", "", family, reports},
	// gcc leaves the file names out of these records.
	{"-frecord-gcc-switches", "", bare, plain},
	{"-grecord-gcc-switches", "", bare, plain},
}

// gccOptions come before those for gcc's compiler proper, to which clang's "-d" options are unknown.
var gccOptions = table{
	{"-d", "", family, writesMore},
	{"-dumpbase", "", separate, plain},
	{"-dumpbase-ext", "", separate, plain},
	{"-dumpdir", "", separate, plain},
	{"-dA", "", bare, plain},
	{"-dD", "", bare, plain},
	{"-dI", "", bare, plain},
	{"-dN", "", bare, plain},
	{"-dP", "", bare, plain},
	{"-dU", "", bare, plain},
	{"-dp", "", bare, plain},
	{"-fcompare-debug", "", family, reports},
}

var assemblerOptions = table{
	{"-a", "", family, writesMore},
	{"-a32", "-a64", bare, plain},
	{"-MD", "--MD", value, writesMore},
	{"-o", "", value, writesMore},
	{"--statistics", "", bare, reports},
	{"-v", "--version", bare, reports},
}

// cudaToolOptions serve ptxas, nvlink, fatbinary, cicc and cudafe++.
var cudaToolOptions = table{
	{"--options-file", "-optf", value | paths, namesOptionFiles},
	{"--keep", "-keep", bare, keeps},
	{"--output-file", "-o", value, writesMore},
	{"--dot-file", "-dot", value, writesMore},
	{"--time", "-time", value, writesMore},
	{"--fdevice-time-trace", "-fdevice-time-trace", value, writesMore},
	{"--compiler-stats-file", "-compilerStatsFile", value, writesMore},
	{"--list", "", value, writesMore},
	{"--xref", "", value, writesMore},
	{"--error_output", "", value, writesMore},
	{"--create_pch", "", value, writesMore},
	{"--pch", "", bare, writesMore},
	{"--use_pch", "", value, readsUnseen},
	{"-show-src", "", bare, readsUnseen},
	{"--compiler-stats", "-compilerStats", family, reports},
	{"--timing", "", family, reports},
}

var llvmOptions = table{
	{"-info-output-file", "--info-output-file", family, writesMore},
	{"-pass-remarks-output", "--pass-remarks-output", family, writesMore},
	{"-ir-dump-directory", "--ir-dump-directory", family, writesMore},
	{"-dot-", "--dot-", family, writesMore},
	{"-load", "--load", family, readsUnseen},
	{"-time-", "--time-", family, reports},
	{"-stats", "--stats", family, reports},
	{"-print-", "--print-", family, reports},
	{"-debug", "--debug", family, reports},
}

// findPassed looks a word up for the tool that receives it.
func findPassed(style Style, tool role, word string) match {
	var tables []table
	switch tool {
	case toCompiler:
		tables = grammars[style].passed
	case toAssembler:
		tables = []table{assemblerOptions}
	case toCUDATool:
		tables = []table{cudaToolOptions}
	case toLLVM:
		tables = []table{llvmOptions}
	}
	for _, t := range tables {
		if m := t.find(word); m.option != nil {
			return m
		}
	}
	return match{}
}

// driversOwn are the options by which a compiler's driver tells the compiler proper what to write.
var driversOwn = []string{"-o", "-E", "-S", "-dependency-file", "-MT", "-MP"}

// ObstacleInStep returns the first obstacle, other than those that are known, in the commands that gcc's or clang's driver
// starts, or nil. They show what a script, a variable or a configuration file has added to a command of the style.
func ObstacleInStep(style Style, commands [][]string, known func(word string) bool) *Obstacle {
	for _, words := range commands {
		tool := toCompiler
		switch {
		case indexFor(words) == nil:
			return &Obstacle{Reason: readsUnseen.obstacle(), Argument: "the program " + words[0]}
		case IsAssembler(words[0]):
			tool = toAssembler
		}
		for i := 1; i < len(words); i++ {
			if strings.HasPrefix(words[i], "@") && !known(words[i]) {
				return &Obstacle{Reason: readsUnseen.obstacle(), Argument: words[i]}
			}
			m := gccOptions.find(words[i])
			if m.option == nil || !IsGCCProper(words[0]) {
				m = findPassed(style, tool, words[i])
			}
			if m.option != nil && m.role.obstacle() != "" && !slices.Contains(driversOwn, m.spelling) && !known(words[i]) {
				return &Obstacle{Reason: m.role.obstacle(), Argument: words[i]}
			}
			i += m.following()
		}
	}
	return nil
}

// follow notes what the words that arg passes on mean to their tool.
func (p *parser) follow(arg *Arg, tool role, words []string, depth int) error {
	for _, word := range words {
		if err := p.followWord(arg, tool, word, depth); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) followWord(arg *Arg, tool role, word string, depth int) error {
	if path, ok := strings.CutPrefix(word, "@"); ok {
		return p.followFile(arg, tool, splitClangFile, path, depth)
	}
	m := match{option: p.awaiting[tool], value: word}
	p.awaiting[tool] = nil
	if m.option == nil {
		if m = findPassed(p.inv.Style, tool, word); m.option == nil {
			return nil
		}
		if m.role == probe {
			p.obstruct(arg, reports)
		}
		p.obstruct(arg, m.role)
		if m.following() > 0 {
			p.awaiting[tool] = m.option
			return nil
		}
	}
	values, err := m.form.split(m.value)
	switch {
	case err != nil:
		return err
	case m.role.passesOn():
		return p.follow(arg, m.role, values, depth)
	case m.role == namesOptionFiles:
		for _, path := range values {
			if err := p.followFile(arg, tool, splitNVCCFile, path, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *parser) followFile(arg *Arg, tool role, format fileFormat, path string, depth int) error {
	words, err := p.files.read(format, path, depth)
	if err != nil {
		return err
	}
	return p.follow(arg, tool, words, depth+1)
}

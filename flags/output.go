package flags

import (
	"cmp"
	"path/filepath"
	"strings"
)

// Outputs returns the files that the [Invocation.Goal] writes, spelled as the compiler spells them,
// without dependency files. Of the phases Preprocess and Other it knows only a file that -o names.
func (inv *Invocation) Outputs() []string {
	phase := inv.Goal()
	if phase == Probe {
		return nil
	}
	extension := [Other + 1]string{Compile: ".o", PTX: ".ptx", Cubin: ".cubin", Fatbin: ".fatbin"}[phase]
	sources := inv.sources(phase)
	if extension != "" && len(sources) == 0 {
		return nil
	}
	if output, _ := inv.Last(grammars[inv.Style].output); output != "" {
		return []string{output}
	}
	switch {
	case extension != "":
		return inv.namedAfter(sources, extension)
	case phase == DeviceLink && inv.Has("cubin"):
		return []string{"a_dlink.cubin"} // nvcc overlooks -odir for these two
	case phase == DeviceLink && inv.Has("fatbin"):
		return []string{"a_dlink.fatbin"}
	case phase == DeviceLink:
		return []string{inv.outputFolder() + "a_dlink.o"}
	case phase == Library:
		return []string{inv.outputFolder() + grammars[inv.Style].library}
	case phase == Link:
		return []string{inv.outputFolder() + "a.out"}
	default:
		return nil
	}
}

// DepFiles returns the dependency file of each source. With -MF or -o they are all the same file.
func (inv *Invocation) DepFiles() []string {
	if !inv.Deps.Enabled {
		return nil
	}
	files := inv.namedAfter(inv.sources(inv.Goal()), ".d")
	named := inv.Deps.File
	if output, _ := inv.Last(grammars[inv.Style].output); named == "" && output != "" {
		named = withExtension(output, ".d")
	}
	if named != "" {
		for i := range files {
			files[i] = named
		}
	}
	return files
}

// DepTarget returns the target of a source's dependency file, as the compiler writes it.
// usual is the name of its object where the call gives none.
func (inv *Invocation) DepTarget(usual string) string {
	output, _ := inv.Last(grammars[inv.Style].output)
	if grammars[inv.Style].quotesTarget {
		output = quoteTarget(output)
	}
	target := cmp.Or(strings.Join(inv.Deps.Targets, " "), output, usual)
	if folder, ok := inv.Last("output-directory"); ok && grammars[inv.Style].takesFolder {
		return folder + "/" + target // before any target, even one that -MT or -o gives
	}
	return target
}

// sources returns the inputs that the phase works on one by one.
func (inv *Invocation) sources(phase Phase) []Input {
	var sources []Input
	for _, in := range inv.Inputs {
		var taken bool
		switch phase {
		case PTX:
			taken = in.Language.IsGPU()
		case Cubin:
			taken = in.Language.IsGPU() || in.Language == PTXSource
		case Fatbin:
			taken = in.Language.IsGPU() || in.Language == PTXSource || in.Language == DeviceCode
		case Compile:
			taken = in.Language.IsSource() || in.Language == DeviceCode
		default:
			taken = in.Language.IsSource()
		}
		if taken {
			sources = append(sources, in)
		}
	}
	return sources
}

func (inv *Invocation) namedAfter(sources []Input, extension string) []string {
	folder := inv.outputFolder()
	var names []string
	for _, in := range sources {
		names = append(names, folder+withExtension(filepath.Base(in.Path), extension))
	}
	return names
}

// outputFolder returns nvcc's -odir with a final slash, or "".
func (inv *Invocation) outputFolder() string {
	folder, _ := inv.Last("output-directory")
	if folder == "" || !grammars[inv.Style].takesFolder {
		return ""
	}
	return strings.TrimSuffix(folder, "/") + "/"
}

func withExtension(path, extension string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + extension
}

func (inv *Invocation) deps() Deps {
	names := grammars[inv.Style].deps
	deps := Deps{SkipSystem: inv.Has(names.user), Phony: inv.Has(names.phony)}
	deps.Enabled = deps.SkipSystem || inv.Has(names.all)
	deps.File, _ = inv.Last(names.file)
	for _, arg := range inv.Args {
		switch arg.Name {
		case "dependency-target-name":
			deps.Targets = []string{arg.Value} // nvcc takes the last
		case "MT":
			deps.Targets = append(deps.Targets, arg.Value)
		case "MQ":
			deps.Targets = append(deps.Targets, quoteTarget(arg.Value))
		}
	}
	return deps
}

// quoteTarget escapes for make as clang's -MQ does.
func quoteTarget(target string) string {
	var quoted strings.Builder
	for i := range len(target) {
		switch target[i] {
		case ' ', '\t':
			before := target[:i]
			quoted.WriteString(before[len(strings.TrimRight(before, `\`)):] + `\`)
		case '$':
			quoted.WriteByte('$')
		case '#':
			quoted.WriteByte('\\')
		}
		quoted.WriteByte(target[i])
	}
	return quoted.String()
}

package features

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/flags"
)

func isArchOption(arg flags.Arg) bool {
	switch arg.Name {
	case "gpu-architecture", "gpu-code", "generate-code", "offload-arch", "no-offload-arch", "amdgpu-target":
		return true
	default:
		return false
	}
}

// ArchsOf returns the architectures that a command names, with aliases such as native unresolved.
func ArchsOf(inv *flags.Invocation) (archs.List, error) {
	var options []string
	for _, arg := range inv.Args {
		switch {
		case arg.Name == "amdgpu-target": // hipcc's old spelling
			options = append(options, "--offload-arch", arg.Value)
		case isArchOption(arg):
			options = append(options, "--"+arg.Name, arg.Value)
		}
	}
	return archs.ParseOptions(options)
}

// forAMD reports whether a call builds for AMD's GPUs.
func (s *Set) forAMD(inv *flags.Invocation) bool {
	if s.enabled(modeHIPOnCUDA) {
		return false
	}
	return s.enabled(modeHIP) || inv.Has("hip-link") ||
		hasInput(inv, func(l flags.Language) bool { return l == flags.HIP }) ||
		slices.ContainsFunc(inv.Args, func(arg flags.Arg) bool { return isArchOption(arg) && strings.HasPrefix(arg.Value, "gfx") })
}

// ofVendor returns the part of a list that concerns a call. One list may serve a build with both CUDA and HIP.
func (s *Set) ofVendor(inv *flags.Invocation, list archs.List) archs.List {
	if s.forAMD(inv) {
		return list.AMD()
	}
	return list.NVIDIA()
}

// archsFor returns the requested architectures, or else the command's own.
func (s *Set) archsFor(inv *flags.Invocation, requested archs.List) (archs.List, error) {
	if list := s.ofVendor(inv, requested); len(list) > 0 {
		return list, nil
	}
	own, err := ArchsOf(inv)
	return s.ofVendor(inv, own), err
}

// orNVCCDefault spells out what nvcc does with no architecture, as clang's default may be one that the toolkit lacks.
func (s *Set) orNVCCDefault(list archs.List) archs.List {
	if len(list) > 0 {
		return list
	}
	chip := "52"
	if s.inputs.since(13, 0) {
		chip = "75"
	}
	return archs.List{{Virtual: chip, Targets: []archs.Target{{Kind: archs.SM, Arch: chip}, {Kind: archs.PTX, Arch: chip}}}}
}

func targetsOf(list archs.List) []archs.Target {
	var targets []archs.Target
	for _, spec := range list {
		targets = append(targets, spec.Targets...)
	}
	return targets
}

func only(kind archs.Kind, chip string) archs.Spec {
	return archs.Spec{Virtual: chip, Targets: []archs.Target{{Kind: kind, Arch: chip}}}
}

// machineCode returns what clang makes of a list: machine code for each chip in it, once.
func machineCode(list archs.List) archs.List {
	var chips []string
	var result archs.List
	for _, t := range targetsOf(list) {
		if slices.Contains(chips, t.Arch) {
			continue
		}
		chips = append(chips, t.Arch)
		if t.Kind == archs.AMD || t.Kind == archs.Alias {
			result = append(result, archs.Spec{Targets: []archs.Target{t}})
		} else {
			result = append(result, only(archs.SM, t.Arch))
		}
	}
	return result
}

// fitted narrows a list for an action whose output holds the code of one architecture.
func fitted(action string, list archs.List) (archs.List, error) {
	if len(list) == 0 || list.Has(archs.AMD) || list.Has(archs.Alias) {
		return list, nil
	}
	switch action {
	case actionPTX, actionPreprocess:
		// The oldest PTX runs on all the others.
		oldest := slices.MinFunc(list, func(a, b archs.Spec) int {
			number := func(s archs.Spec) string { return strings.TrimRight(s.Virtual, "af") }
			return cmp.Or(cmp.Compare(len(number(a)), len(number(b))), cmp.Compare(a.Virtual, b.Virtual))
		})
		return archs.List{only(archs.PTX, oldest.Virtual)}, nil
	case actionCubin:
		var chips archs.List
		for _, spec := range list {
			for _, t := range spec.Targets {
				if t.Kind == archs.SM {
					chips = append(chips, archs.Spec{Virtual: spec.Virtual, Targets: []archs.Target{t}})
				}
			}
		}
		if len(chips) == 0 {
			chips = machineCode(list)
		}
		if len(chips) > 1 {
			return nil, fmt.Errorf("a cubin holds the code of one chip, but the architectures are %s: name one", list)
		}
		return chips, nil
	default:
		return list, nil
	}
}

// withArchs returns the command's words with the requested architectures in place of its own,
// and the part of the request that applied.
func (s *Set) withArchs(inv *flags.Invocation, j job, requested archs.List) ([]string, archs.List, error) {
	list := s.ofVendor(inv, requested)
	if len(list) == 0 || !s.takesArchs(inv, j) {
		return inv.Words(), nil, nil
	}
	var err error
	if j.compile != actionPreprocess { // a list of dependencies needs every architecture
		if list, err = fitted(j.compile, list); err != nil {
			return nil, nil, err
		}
	}
	options, err := archOptions(inv, j, list)
	if err != nil {
		return nil, nil, err
	}
	var words []string
	for _, arg := range inv.Args {
		switch {
		case isArchOption(arg), isLTOOption(inv, arg), list.NeedsRDC() && refusesRDC(arg):
			words, options = append(words, options...), nil
		case list.NeedsRDC() && arg.Name == "device-w":
			words = append(words, "-c")
		default:
			words = append(words, arg.Words...)
		}
	}
	return append(options, words...), list, nil
}

// takesArchs reports whether architectures mean something to a call. Clang warns of them elsewhere.
func (s *Set) takesArchs(inv *flags.Invocation, j job) bool {
	switch {
	case j == job{}:
		return false
	case inv.Style == flags.NVCC:
		return true
	}
	inMode := s.enabled(modeCUDA) || s.enabled(modeHIPOnCUDA) || s.enabled(modeHIP)
	return inMode && j.compile != "" || hasInput(inv, flags.Language.IsGPU) ||
		inv.Has("hip-link") || slices.ContainsFunc(inv.Args, isArchOption)
}

// isLTOOption finds nvcc's -dlto, which is part of the choice of architectures: it conflicts with -gencode.
func isLTOOption(inv *flags.Invocation, arg flags.Arg) bool {
	return inv.Style == flags.NVCC && (arg.Name == "dlink-time-opt" || arg.Name == "lto")
}

func refusesRDC(arg flags.Arg) bool {
	return arg.Name == "fno-gpu-rdc" || arg.Name == "relocatable-device-code" && arg.Value == "false"
}

// archOptions spells a list for a call, with the option for relocatable code where LTO needs or implied it.
func archOptions(inv *flags.Invocation, j job, list archs.List) ([]string, error) {
	if inv.Style == flags.Clang {
		options, err := list.Clang()
		if list.NeedsRDC() && j.compile != "" {
			options = append(options, "-fgpu-rdc")
		}
		return options, err
	}
	options, err := nvccArchOptions(j, list)
	hadLTO := slices.ContainsFunc(inv.Args, func(arg flags.Arg) bool { return isLTOOption(inv, arg) })
	rdc, _ := inv.Last("relocatable-device-code")
	if j.compile != "" && (list.NeedsRDC() || hadLTO) && rdc != "true" && !inv.Has("device-c") {
		options = append(options, "-rdc=true")
	}
	return options, err
}

func nvccArchOptions(j job, list archs.List) ([]string, error) {
	switch {
	case j.compile == "":
		return list.NVCCLink()
	case !list.Has(archs.LTO) || !slices.Contains(links, j.link):
		return list.NVCCCompile()
	}
	chips := machineCode(list)
	if len(chips) > 1 {
		return nil, fmt.Errorf("in one call, nvcc compiles and links with LTO for one chip only, not for %s: compile with -dc first", list)
	}
	return []string{"-dlto", "-arch=" + chips[0].Targets[0].String()}, nil
}

// ptxOptions makes clang embed the PTX that a list names, and no other.
func ptxOptions(list archs.List) []string {
	options := []string{"--no-cuda-include-ptx=all"}
	for _, t := range targetsOf(list) {
		if t.Kind == archs.PTX {
			options = append(options, "--cuda-include-ptx=sm_"+t.Arch)
		}
	}
	return options
}

// withIncludedPTX adds to a list the PTX that a clang command asks for.
func withIncludedPTX(inv *flags.Invocation, list archs.List) archs.List {
	list = slices.Clone(list)
	for i, spec := range list {
		included := false
		for _, arg := range inv.Args {
			applies := arg.Value == archs.All || arg.Value == "sm_"+spec.Virtual
			if applies && strings.HasSuffix(arg.Name, "cuda-include-ptx") {
				included = arg.Name == "cuda-include-ptx"
			}
		}
		if included && spec.Virtual != "" {
			list[i].Targets = append(slices.Clip(spec.Targets), archs.Target{Kind: archs.PTX, Arch: spec.Virtual})
		}
	}
	return list
}

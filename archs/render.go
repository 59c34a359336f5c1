package archs

import (
	"errors"
	"fmt"
	"slices"
)

// NVCCCompile returns the options of an nvcc compile. Where [List.NeedsRDC],
// nvcc also needs -rdc=true or -dc.
func (l List) NVCCCompile() ([]string, error) { return l.gencodes(LTO) }

// NVCCLink returns the options of an nvcc device link, which turns IR into machine code.
func (l List) NVCCLink() ([]string, error) {
	args, err := l.gencodes(SM)
	if err == nil && l.Has(LTO) {
		args = append(args, "-dlto")
	}
	return args, err
}

func (l List) gencodes(ltoAs Kind) ([]string, error) {
	var args []string
	alias := ""
	for _, spec := range l {
		for _, target := range spec.Targets {
			switch target.Kind {
			case AMD:
				return nil, fmt.Errorf("nvcc cannot compile for the AMD target %s: use clang", target)
			case Alias:
				if alias != "" {
					return nil, fmt.Errorf("nvcc cannot take both %s and %s: keep one", alias, target)
				}
				alias = target.Arch
				args = append(args, "-arch="+alias)
				continue
			case LTO:
				target.Kind = ltoAs
			case SM, PTX:
			}
			args = append(args, "-gencode", "arch=compute_"+spec.Virtual+",code="+target.String())
		}
	}
	return args, nil
}

// Clang returns the options of a clang compile or link. Clang has one option for
// a chip, whatever the kind of code. It lacks all and all-major: resolve them first.
func (l List) Clang() ([]string, error) {
	if l.Has(AMD) && (l.Has(SM) || l.Has(PTX) || l.Has(LTO)) {
		return nil, errors.New("one clang command cannot compile for both NVIDIA and AMD targets: keep one vendor's")
	}
	var args []string
	for _, spec := range l {
		for _, target := range spec.Targets {
			arg := "--cuda-gpu-arch=sm_" + target.Arch
			switch {
			case target.Kind == AMD || target.Arch == Native:
				arg = "--offload-arch=" + target.Arch
			case target.Kind == Alias:
				return nil, fmt.Errorf("clang has no architecture %s: list the chips", target)
			}
			if !slices.Contains(args, arg) {
				args = append(args, arg)
			}
		}
	}
	return args, nil
}

package archs

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ParseOptions reads the compilers' own options, with each value after an equals
// sign or in the next argument: nvcc's -arch, -code and -gencode, clang's
// --offload-arch, --cuda-gpu-arch and their --no- forms. Any other argument is an error.
//
// They mean what they mean to the compiler: -arch=sm_80 is machine code and PTX.
// --offload-arch=sm_80 is machine code, as whether clang adds PTX depends on other options.
func ParseOptions(args []string) (List, error) {
	var o options
	for len(args) > 0 {
		name, value, joined := strings.Cut(args[0], "=")
		args = args[1:]
		if !joined && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		if err := o.add(name, value); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	first, err := o.archAndCode()
	if err != nil {
		return nil, err
	}
	return append(first, o.list...), nil
}

// options gathers -arch and -code, which mean something only once all are seen.
type options struct {
	arch string
	code []string
	list List
}

func (o *options) add(name, value string) error {
	switch name {
	case "-arch", "--gpu-architecture":
		if o.arch = unquote(value); o.arch == "" {
			return errNoValue
		}
	case "-code", "--gpu-code":
		o.code = append(o.code, unquote(value))
	case "-gencode", "--generate-code":
		spec, err := parseGencode(value)
		o.list = append(o.list, spec)
		return err
	case "--offload-arch", "--cuda-gpu-arch":
		specs, err := parseOffloadArch(value)
		o.list = append(o.list, specs...)
		return err
	case "--no-offload-arch", "--no-cuda-gpu-arch":
		names := strings.Split(value, ",")
		o.list = slices.DeleteFunc(o.list, func(s Spec) bool {
			return value == All || slices.Contains(names, join(s.Targets, ","))
		})
	default:
		return errors.New("not an architecture option: use -arch, -code, -gencode or --offload-arch")
	}
	return nil
}

var errNoValue = errors.New("an architecture must follow")

func (o *options) archAndCode() (List, error) {
	switch {
	case o.arch == "" && o.code == nil:
		return nil, nil
	case o.arch == "":
		return nil, errors.New("-code needs -arch=compute_N beside it")
	case o.code != nil:
		spec, err := parseNVCCPass(o.arch, strings.Join(o.code, ","))
		return List{spec}, err
	case isAlias(o.arch):
		return parseEach([]string{o.arch})
	}
	target, err := parseTarget(o.arch)
	if err != nil {
		return nil, fmt.Errorf("-arch: %w", err)
	}
	if target.Kind != SM {
		return List{specOf(target.Arch, target.Kind)}, nil
	}
	var list List
	// PTX for sm_90a runs on no later chip, so nvcc adds the portable PTX too.
	if number, suffix := splitChip(target.Arch); suffix != "" {
		list = List{specOf(strconv.Itoa(number), PTX)}
	}
	return append(list, specOf(target.Arch, SM, PTX)), nil
}

// parseGencode reads arch=A,code=B in either order; B may be a list in brackets or quotes.
func parseGencode(value string) (Spec, error) {
	text := unquote(value)
	first, code, ok := strings.Cut(text, ",code=")
	arch, named := strings.CutPrefix(first, "arch=")
	if !ok {
		first, arch, ok = strings.Cut(text, ",arch=")
		code, named = strings.CutPrefix(first, "code=")
	}
	if !ok || !named {
		return Spec{}, fmt.Errorf("cannot read %q: write arch=compute_80,code=sm_80", value)
	}
	return parseNVCCPass(arch, code)
}

// parseNVCCPass differs from rules_cuda's grammar in taking lto_N as the virtual architecture.
func parseNVCCPass(arch, code string) (Spec, error) {
	if chip, ok := strings.CutPrefix(arch, prefixes[LTO]); ok {
		arch = prefixes[PTX] + chip
	}
	return parsePass(arch, code)
}

func parseOffloadArch(value string) (List, error) {
	names := strings.Split(value, ",")
	for _, name := range names {
		if name != Native && !strings.HasPrefix(name, prefixes[SM]) && !strings.HasPrefix(name, "gfx") {
			return nil, fmt.Errorf("clang has no architecture %q: write sm_86, gfx90a or native", name)
		}
	}
	return parseEach(names)
}

// unquote drops the marks that keep a list of targets together, and the blanks within.
func unquote(s string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`[]"'\ `, r) {
			return -1
		}
		return r
	}, s)
}

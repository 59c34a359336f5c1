package archs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const digits = "0123456789"

// Parse reads a list of architectures. Its elements are separated by semicolons,
// commas or blanks, and each has the meaning it has in its own grammar:
//
//	sm_86  compute_86  lto_86     machine code, PTX, IR for LTO (rules_cuda)
//	compute_80:sm_80,sm_86        several targets from one pass (rules_cuda)
//	86  86-real  86-virtual       both, machine code, PTX (CMake)
//	8.6  8.6+PTX                  machine code, both (PyTorch)
//	gfx90a:xnack+                 an AMD target
//	native  all  all-major        aliases
//
// A spec that starts with a dash is compiler options, as for [ParseOptions].
func Parse(spec string) (List, error) {
	spec = strings.TrimSpace(spec)
	if strings.HasPrefix(spec, "-") {
		return ParseOptions(strings.Fields(spec))
	}
	var list List
	for piece := range strings.SplitSeq(spec, ";") {
		for _, word := range words(piece) {
			specs, err := parseWord(word)
			if err != nil {
				return nil, err
			}
			list = append(list, specs...)
		}
	}
	return list, nil
}

// words splits at blanks, except at those beside a comma or a colon.
func words(piece string) []string {
	var groups [][]string
	continued := false
	for field := range strings.FieldsSeq(piece) {
		if last := len(groups) - 1; last >= 0 && (continued || strings.ContainsAny(field[:1], ",:")) {
			groups[last] = append(groups[last], field)
		} else {
			groups = append(groups, []string{field})
		}
		continued = strings.ContainsAny(field[len(field)-1:], ",:")
	}
	joined := make([]string, len(groups))
	for i, group := range groups {
		joined[i] = strings.Join(group, "")
	}
	return joined
}

// parseWord reads a comma-separated list. In rules_cuda's grammar its targets
// share a pass; in the others each stands alone.
func parseWord(word string) (List, error) {
	elements := strings.Split(word, ",")
	foreign := func(element string) bool { return !isRulesCUDA(element) }
	if isRulesCUDA(word) && strings.Contains(elements[0], ":") || !slices.ContainsFunc(elements, foreign) {
		spec, err := parseRulesCUDA(word)
		return List{spec}, err
	}
	return parseEach(elements)
}

func parseEach(elements []string) (List, error) {
	list := make(List, len(elements))
	for i, element := range elements {
		var err error
		if list[i], err = parseElement(element); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func parseElement(s string) (Spec, error) {
	switch {
	case s == "":
		return Spec{}, errEmpty
	case isAlias(s):
		return Spec{Targets: []Target{{Alias, s}}}, nil
	case isRulesCUDA(s):
		return parseRulesCUDA(s)
	case strings.HasPrefix(s, "gfx"):
		return parseAMD(s)
	case strings.Contains(s, "."):
		return parsePyTorch(s)
	}
	return parseCMake(s)
}

var errEmpty = errors.New("empty architecture: remove the stray comma, or name a target after the colon")

func unknown(s string) error {
	return fmt.Errorf("unknown architecture %q: write sm_86, compute_86, lto_86, 86, 86-real, 86-virtual, "+
		"8.6, 8.6+PTX, gfx90a, native, all or all-major", s)
}

func isAlias(s string) bool { return s == Native || s == All || s == AllMajor }

func isRulesCUDA(s string) bool {
	_, ok := cutKind(s)
	return ok
}

func cutKind(s string) (Target, bool) {
	for _, kind := range [...]Kind{SM, PTX, LTO} {
		if arch, ok := strings.CutPrefix(s, prefixes[kind]); ok {
			return Target{kind, arch}, true
		}
	}
	return Target{}, false
}

// parseRulesCUDA reads [compute_N:]target[,target...].
func parseRulesCUDA(s string) (Spec, error) {
	left, right, explicit := strings.Cut(s, ":")
	switch {
	case !explicit:
		targets, err := parseTargets(s)
		if err != nil {
			return Spec{}, err
		}
		oldest := slices.MinFunc(targets, func(a, b Target) int { return compareChips(a.Arch, b.Arch) })
		return Spec{oldest.Arch, targets}, nil
	case strings.Contains(right, ":"):
		return Spec{}, fmt.Errorf("architecture %q has more than one colon: separate specs with a semicolon", s)
	}
	return parsePass(left, right)
}

// parsePass reads a virtual architecture and the targets made from it.
func parsePass(virtual, targets string) (Spec, error) {
	from, err := parseTarget(virtual)
	if err != nil {
		return Spec{}, err
	}
	if from.Kind != PTX {
		return Spec{}, fmt.Errorf("%s is not a virtual architecture: write compute_%s before the targets", from, from.Arch)
	}
	made, err := parseTargets(targets)
	return Spec{from.Arch, made}, err
}

func parseTargets(s string) ([]Target, error) {
	var targets []Target
	for name := range strings.SplitSeq(s, ",") {
		target, err := parseTarget(name)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	return targets, nil
}

func parseTarget(s string) (Target, error) {
	target, ok := cutKind(s)
	switch {
	case s == "":
		return Target{}, errEmpty
	case !ok && isChip(s):
		return Target{}, fmt.Errorf("target %q needs its kind here: write sm_%[1]s or compute_%[1]s", s)
	case !ok || !isChip(target.Arch):
		return Target{}, unknown(s)
	}
	return target, nil
}

// parseCMake reads an element of CMAKE_CUDA_ARCHITECTURES.
func parseCMake(s string) (Spec, error) {
	chip, _, _ := strings.Cut(s, "-")
	if isChip(chip) {
		switch s[len(chip):] {
		case "":
			return specOf(chip, SM, PTX), nil
		case "-real":
			return specOf(chip, SM), nil
		case "-virtual":
			return specOf(chip, PTX), nil
		}
	}
	return Spec{}, unknown(s)
}

// parsePyTorch reads an element of TORCH_CUDA_ARCH_LIST.
func parsePyTorch(s string) (Spec, error) {
	version, withPTX := strings.CutSuffix(s, "+PTX")
	major, minor, _ := strings.Cut(version, ".")
	switch {
	case major == "" || !isChip(major+minor) || len(strings.TrimRight(minor, "af")) != 1:
		return Spec{}, unknown(s)
	case withPTX:
		return specOf(major+minor, SM, PTX), nil
	}
	return specOf(major+minor, SM), nil
}

// parseAMD reads a target ID: a processor, then features each switched on or off.
func parseAMD(s string) (Spec, error) {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	parts := strings.Split(s, ":")
	model := strings.TrimPrefix(parts[0], "gfx")
	if len(model) < 3 || !only(model[:1], digits) || !only(model, digits+letters+"-") {
		return Spec{}, unknown(s)
	}
	for _, feature := range parts[1:] {
		name := strings.TrimRight(feature, "+-")
		if len(name) != len(feature)-1 || !only(name, letters) {
			return Spec{}, fmt.Errorf("bad feature %q in architecture %q: write a name and + or -, as in gfx90a:xnack+", feature, s)
		}
	}
	return Spec{Targets: []Target{{AMD, s}}}, nil
}

func specOf(chip string, kinds ...Kind) Spec {
	spec := Spec{Virtual: chip}
	for _, kind := range kinds {
		spec.Targets = append(spec.Targets, Target{kind, chip})
	}
	return spec
}

func only(s, alphabet string) bool { return s != "" && strings.Trim(s, alphabet) == "" }

// splitChip takes 90a apart. The number is 0 where there is none.
func splitChip(chip string) (number int, suffix string) {
	suffix = strings.TrimLeft(chip, digits)
	if text := strings.TrimSuffix(chip, suffix); len(text) <= 4 && !strings.HasPrefix(text, "0") {
		number, _ = strconv.Atoi(text)
	}
	return number, suffix
}

// isChip accepts chips yet to come, but no suffix on one older than that suffix.
func isChip(chip string) bool {
	number, suffix := splitChip(chip)
	return suffix == "" && number >= 10 || suffix == "a" && number >= 90 || suffix == "f" && number >= 100
}

func compareChips(a, b string) int {
	numberA, suffixA := splitChip(a)
	numberB, suffixB := splitChip(b)
	return cmp.Or(cmp.Compare(numberA, numberB), cmp.Compare(suffixA, suffixB))
}

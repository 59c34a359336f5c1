package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
)

// This file lists what clang's driver consults and does not print: the files that
// its configuration includes, and the installations that it would have preferred.

// configurations returns the configuration files behind the output of -###.
func configurations(text string) plan.Basis {
	var basis plan.Basis
	for line := range strings.Lines(text) {
		if path, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "Configuration file: "); ok {
			addConfiguration(&basis, path)
		}
	}
	return basis
}

func addConfiguration(basis *plan.Basis, path string) {
	const maxFiles = 100 // clang itself refuses a cycle
	basis.Files = append(basis.Files, path)
	text, err := os.ReadFile(path)
	if err != nil || len(basis.Files) > maxFiles {
		basis.Doubt = "the configuration file " + path + " cannot be followed"
		return
	}
	dir := filepath.Dir(path)
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for word := range strings.FieldsSeq(line) {
			included, includes := strings.CutPrefix(strings.Trim(word, `"'`), "@")
			included = strings.Replace(included, "<CFGDIR>", dir+"/", 1)
			switch {
			case strings.Contains(word, "--config"), strings.Contains(word, "=native"):
				basis.Doubt = "the configuration file " + path + " holds " + word
			case includes && filepath.IsAbs(included):
				addConfiguration(basis, included)
			case includes:
				addConfiguration(basis, dir+"/"+included)
			}
		}
	}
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

// gccInstallations returns a pattern for the versions of gcc among which clang
// chose its C++ library: installing a newer one changes the choice.
func gccInstallations(cc1 []string) []string {
	for i, word := range cc1 {
		if version, _, ok := strings.Cut(word, "/../"); ok && i > 0 && cc1[i-1] == "-internal-isystem" && strings.Contains(word, "/c++/") {
			if _, after, ok := strings.Cut(word, "/lib/gcc/"); ok {
				target, _, _ := strings.Cut(after, "/")
				return []string{word[:len(word)-len(after)] + target + "/*"}
			}
			return []string{filepath.Dir(version) + "/*"}
		}
	}
	return nil
}

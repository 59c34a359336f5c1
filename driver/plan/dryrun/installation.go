package dryrun

import (
	"os"
	"path/filepath"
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

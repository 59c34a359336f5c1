package dryrun

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/driver/plan"
)

// gcc's specs make its commands, and a hit does not ask for those. So a specs file is followed
// only if each function that it calls goes by the command line alone, or by a variable that it names.

var (
	pureFunctions = []string{
		"sanitize", "gt", "version-compare", "debug-level-gt", "dwarf-version-gt", "dumps", "replace-outfile", "remove-outfile", "replace-extension",
		"compare-debug-dump-opt", "compare-debug-self-opt", "compare-debug-auxbase-opt", "pass-through-libs", "find-plugindir", "join",
		"print-asm-header", "rewrite_mcpu", "local_cpu_detect", // for -march=native, under which the processor is in the key
	}
	// linkSpecs are those of gcc's own that no compile uses.
	linkSpecs = []string{"*link:", "*link_command:", "*lib:", "*libgcc:", "*link_gcc_c_sequence:", "*startfile:", "*endfile:", "*post_link:"}

	specsCall = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`%:([\w-]+)\((\w*)|(?:^|[\s:])-m(?:arch|tune|cpu)=native`)
	})
)

// specsFile returns what the specs in a file consult, and the names of those that it includes.
func specsFile(path string) (basis plan.Basis, included []string) {
	text, err := os.ReadFile(path)
	if err != nil {
		return plan.Basis{Doubt: err.Error()}, nil
	}
	forLink := false
	for line := range strings.Lines(string(text)) {
		if name := strings.TrimSpace(line); name == "" || name[0] == '*' && strings.HasSuffix(name, ":") {
			forLink = slices.Contains(linkSpecs, name)
		}
		for _, call := range specsCall().FindAllStringSubmatch(line, -1) {
			switch function, operand := call[1], call[2]; {
			case forLink, slices.Contains(pureFunctions, function):
			case function == "getenv" && operand != "":
				basis.Variables = append(basis.Variables, operand)
			default:
				basis.Doubt = "the specs file " + path + " holds " + strings.Trim(call[0], " \t:(")
			}
		}
	}
	return basis, includedSpecs(string(text))
}

// builtInSpecs returns the variables that the specs in gcc's driver read, as those of some cross compilers do.
func builtInSpecs(driver string) (basis plan.Basis) {
	program, _ := os.ReadFile(driver) // one that cannot be read cannot be hashed either
	for _, rest := range bytes.Split(program, []byte("%:getenv("))[1:] {
		name, _, _ := bytes.Cut(rest, []byte(" "))
		basis.Variables = append(basis.Variables, string(name))
	}
	return basis
}

// includedSpecs returns the names that a specs file includes, whether or not gcc found them. conda's gcc has one that is optional.
func includedSpecs(text string) (names []string) {
	for line := range strings.Lines(text) {
		if _, name, ok := strings.Cut(line, "<"); ok && strings.HasPrefix(strings.TrimSpace(line), "%include") {
			names = append(names, strings.TrimSuffix(strings.TrimSpace(name), ">"))
		}
	}
	return names
}

// soughtSpecs returns the places in which gcc looks for specs files of these names. dirs are those of its folders that exist, and of LIBRARY_PATH.
func soughtSpecs(names, dirs []string) (basis plan.Basis) {
	for _, name := range names {
		if filepath.IsAbs(name) {
			basis.Files = append(basis.Files, name)
			continue
		}
		basis.Variables = []string{"LIBRARY_PATH"}
		for _, dir := range dirs {
			basis.Files = append(basis.Files, strings.TrimSuffix(cmp.Or(dir, "."), "/")+"/"+name)
		}
	}
	return basis
}

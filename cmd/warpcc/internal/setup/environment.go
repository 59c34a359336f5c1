package setup

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command/catch"
	"github.com/warpcc/warpcc/driver/command/resolve"
)

// A Variable is one of the environment.
type Variable struct{ Name, Value string }

// Paths says which folders may stay out of the hash, beyond those that the settings name.
type Paths int

// The choices.
const (
	Installers Paths = iota // those in which installers keep dependencies, under fixed names
	Keep                    // none
	Relative                // the project's too, as base directories
)

// Environment returns the variables that send the compiles of any build through warpcc. None of them changes
// which programs the build finds. forAll says that other users may get them.
// An error says why compilers cannot be caught; the variables then reach only CMake.
func (m Machine) Environment(paths Paths, forAll bool) ([]Variable, error) {
	var variables []Variable
	unlessSet := func(name, value string) {
		if _, taken := os.LookupEnv(name); !taken {
			variables = append(variables, Variable{name, value})
		}
	}
	// With these, a build folder goes on using warpcc afterwards. A semicolon would make a list.
	for _, language := range m.launchedLanguages() {
		if !strings.Contains(m.Warpcc, ";") {
			unlessSet("CMAKE_"+language+"_COMPILER_LAUNCHER", m.Warpcc)
		}
	}
	switch {
	case paths == Relative:
		variables = append(variables, Variable{"WARPCC_BASE_DIR", strings.Join(baseDirs(m.Settings.BaseDir), ":")})
	case paths == Keep && m.Settings.FixedNames:
		variables = append(variables, Variable{"WARPCC_FIXED_NAMES", "0"})
	case paths == Installers && m.Settings.Source("fixed_names") == "default":
		variables = append(variables, Variable{"WARPCC_FIXED_NAMES", "1"})
	}

	prefix := ccachePrefix()
	if words := strings.Fields(prefix); len(words) > 0 && resolve.IsFarm(words[0]) && m.Settings.Source("prefix") == "default" {
		// A project that finds a launcher leaves ccache out, and would lose the farm with it. One that never
		// called ccache must not fail for want of that program, whatever its PATH.
		if program, err := exec.LookPath(words[0]); err == nil && !strings.Contains(program, " ") {
			variables = append(variables, Variable{"WARPCC_PREFIX", strings.Join(append([]string{program}, words[1:]...), " ")})
		}
	}

	library, err := catch.Install(m.Settings.Dir, forAll)
	if err != nil {
		return variables, err
	}
	if m.Settings.CacheHost && !m.Settings.Disable && prefix == "" && !userChoseCcache() {
		// Meson, PyTorch and many projects put ccache in front by themselves. It then only starts the compiler.
		unlessSet("CCACHE_DISABLE", "1")
	}
	return append(variables, Variable{catch.WarpccVariable, m.Warpcc}, Variable{catch.LoaderVariable, catch.With(os.Getenv(catch.LoaderVariable), library)}), nil
}

// ccachePrefix returns the command that the user's ccache puts in front of the compiler. It may be in any of its files.
func ccachePrefix() string {
	answer, _ := exec.Command("ccache", "--get-config", "prefix_command").Output() // there need be no ccache on PATH
	return cmp.Or(os.Getenv("CCACHE_PREFIX"), strings.TrimSpace(string(answer)))
}

func userChoseCcache() bool {
	return slices.ContainsFunc(os.Environ(), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return name == "CCACHE_NODISABLE" ||
			(strings.HasSuffix(name, "_LAUNCHER") || name == "CC" || name == "CXX") && strings.Contains(value, "ccache")
	})
}

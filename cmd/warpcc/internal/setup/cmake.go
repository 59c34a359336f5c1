package setup

import (
	"fmt"
	"strings"

	"github.com/warpcc/warpcc/flags"
)

// launchedLanguages returns those whose compiles warpcc caches, by CMake's names.
func (m Machine) launchedLanguages() []string {
	if m.Settings.CacheHost {
		return []string{"C", "CXX", "CUDA", "HIP"}
	}
	return []string{"CUDA", "HIP"}
}

const cmakeFile = `# Sends compiles and device links through warpcc. Made by "warpcc setup cmake".
# Name this file in CMAKE_PROJECT_INCLUDE, or include() it before the first target.
include_guard(GLOBAL)

%[1]s
# Only this property reaches device links. warpcc executes other links as they are.
function(warpcc_launch_links)
  # CMake puts the property into its build files as it is, for a shell to read.
  set(launcher %[2]s)
  if(CMAKE_GENERATOR MATCHES "Ninja")
    string(REPLACE "$" "$$" launcher "${launcher}")
  endif()
  get_property(outer GLOBAL PROPERTY RULE_LAUNCH_LINK)
  string(STRIP "${outer} ${launcher}" launcher)
  set_property(GLOBAL PROPERTY RULE_LAUNCH_LINK "${launcher}")
endfunction()
warpcc_launch_links()
`

// CMake returns a file that makes warpcc the launcher of a project.
func (m Machine) CMake() (string, error) {
	warpcc := m.Warpcc
	// These make lists, placeholders and generator expressions however they are quoted.
	if strings.ContainsAny(warpcc, ";<>\r\n") {
		return "", fmt.Errorf("CMake cannot run a program whose path has ; < > or a line break: move %q", warpcc)
	}
	var launchers strings.Builder
	for _, language := range m.launchedLanguages() {
		fmt.Fprintf(&launchers, "set(CMAKE_%s_COMPILER_LAUNCHER %s)\n", language, cmakeString(warpcc))
	}
	return fmt.Sprintf(cmakeFile, &launchers, cmakeString(flags.Quote(warpcc))), nil
}

func cmakeString(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, `@`, `\@`).Replace(text) + `"`
}

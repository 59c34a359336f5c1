package journal

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/flags"
)

// Autoconf, CMake, Meson and nvcc try out a compiler under these names, most of which never return.
var (
	checkFiles   = []string{"conftest.", "CMakeCCompiler", "CMakeCXXCompiler", "sanitycheck", "tmpxft_"}
	checkFolders = []string{"/CMakeFiles/CMakeScratch/", "/CMakeFiles/CMakeTmp/", "/meson-private/"}
	// A project may have these in its paths too, so they keep a call only out of a summary.
	likelyChecks = []string{"/CMakeFiles/CMakeTmp", "/CompilerId", "/output.obj", "/dummy.o"}
)

// IsConfigureCheck reports whether a file is one on which a configure step tries out a compiler.
func IsConfigureCheck(path string) bool {
	return flags.HasAnyPrefix(filepath.Base(path), checkFiles) || containsAny(path, checkFolders)
}

// IsConfigureCheck reports whether the call was one, and so built no part of the project.
func (e Event) IsConfigureCheck() bool {
	output := e.Path(e.Output())
	return IsConfigureCheck(output) || containsAny(output, likelyChecks)
}

// IsCompile reports whether the call was to build a part of the project. Questions and preprocessing that pass through leave nothing to gain.
func (e Event) IsCompile() bool {
	if e.Outcome == Passthrough && (e.Reason == "probe" || e.Reason == "preprocess") || e.Outcome != Passthrough && len(e.Outputs) == 0 {
		return false
	}
	return !e.IsConfigureCheck()
}

func containsAny(path string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(path, part) })
}

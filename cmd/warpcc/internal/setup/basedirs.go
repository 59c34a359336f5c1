package setup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/roots"
)

// movingFolders are those that package builders name anew for each build. A base directory
// is known by its place in the list, so a new one goes at the end.
var movingFolders = []string{
	"**/pip-build-env-*",    // pip's isolated environment
	"**/pip-req-build-*",    // its copy of a repository or an archive
	"**/pip-install-*/*",    // a source distribution, unpacked by pip install
	"**/pip-wheel-*/*",      // and by pip wheel
	"**/build-env-*",        // the environment of "python -m build"
	"**/build-via-sdist-*",  // and its copy of the sources
	"**/builds-v*/.tmp*",    // uv's isolated environment
	"**/sdists-v*/**/src",   // a source distribution that uv unpacked
	"**/.mesonpy-*",         // meson-python's build folder
	"**/conda-bld/*_[0-9]*", // conda-build's sources and both its environments
	"**/rattler-build_*",    // rattler-build's
}

// baseDirs returns the user's own base directories, and then those for a build that starts in the working directory.
func baseDirs(own []string) []string {
	cwd, _ := os.Getwd()
	// Python resolves links in some of its temporary paths, and the working directory has none.
	temp, _ := filepath.Abs(os.TempDir())
	physical, _ := filepath.EvalSymlinks(temp)
	if physical == "" {
		physical = temp
	}
	// These are the names of Python's tempfile: scikit-build-core builds in one, and so does an editable install.
	const python = "/tmp????????"
	dirs := append([]string{
		literally(cwd), roots.QuotePattern(physical) + python, roots.QuotePattern(temp) + python, roots.QuotePattern(physical) + python + ".build-*",
	}, movingFolders...)
	if os.Getenv("CONDA_BUILD") != "" { // inside a recipe, wherever its builder works
		dirs = append(dirs, literally(os.Getenv("BUILD_PREFIX")), literally(os.Getenv("PREFIX")))
	}
	isOwn := func(dir string) bool { return slices.Contains(own, dir) } // as in a run inside another
	return slices.Concat(own, slices.DeleteFunc(dirs, isOwn))
}

// literally returns the entry for one folder. One that is missing keeps its place.
func literally(dir string) string {
	switch {
	case dir == "":
		return os.DevNull + "/none"
	case strings.Contains(dir, ":"):
		return roots.QuotePattern(dir)
	}
	return dir
}

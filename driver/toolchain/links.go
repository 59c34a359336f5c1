package toolchain

import (
	"os"
	"path/filepath"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// Behind returns the program for which a compiler cache's link stands: the one that
// .real/NAME beside it leads to, or else the next of its name on PATH. With the first,
// a build folder keeps its compiler when PATH changes, as it would without the link.
func Behind(env process.Env, link string) (string, error) {
	if path, ok := recordedCompiler(link); ok {
		return path, nil
	}
	return Next(env, filepath.Base(link))
}

// Reached returns the program that runs when a step names one on the user's PATH, or "".
func Reached(env process.Env, name string) string {
	path := firstOnPath(env, name, IsRunnable)
	if isCacheLink(path) {
		if next, err := Behind(env, path); err == nil {
			return next
		}
	}
	return path
}

// isCacheLink reports whether path is a compiler cache under a compiler's name.
func isCacheLink(path string) bool { return IsCompilerCache(path) && !isScript(path) }

func recordedCompiler(link string) (path string, ok bool) {
	dir, name := filepath.Split(link)
	path, err := os.Readlink(dir + ".real/" + name)
	return path, dir != "" && err == nil && IsReal(path)
}

// Package toolchain finds the installed toolkits, compilers and other programs, and says what each consists of.
//
// A result is reused only where its tools are the same, so the rule here is to
// list every file and variable that decides what a program does, and to call the
// program opaque wherever that list may be short. Finding starts no process.
package toolchain

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// Find returns the program that a word of a command names, or "".
func Find(env process.Env, word string) string {
	if strings.Contains(word, "/") {
		return word
	}
	return firstOnPath(env, word, IsRunnable)
}

// Next returns the first program of that name on PATH that is no compiler cache.
func Next(env process.Env, name string) (string, error) {
	if path := firstOnPath(env, name, IsReal); path != "" {
		return env.Abs(path), nil
	}
	return "", fmt.Errorf("no %s on PATH, other than a compiler cache standing in for it; looked in %s", name, env.Get("PATH"))
}

func firstOnPath(env process.Env, name string, accept func(path string) bool) string {
	for _, dir := range env.List("PATH") {
		if path := cmp.Or(dir, ".") + "/" + name; accept(path) {
			return path
		}
	}
	return ""
}

// IsRunnable reports whether path leads to a file that may be executed.
func IsRunnable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// SameFile reports whether two paths lead to one file.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// IsReal reports whether path leads to a program that is no compiler cache.
func IsReal(path string) bool { return IsRunnable(path) && !IsCompilerCache(path) }

// IsHipcc reports whether a program is ROCm's driver of clang, which takes C++ files for HIP.
func IsHipcc(path string) bool { return strings.HasPrefix(filepath.Base(path), "hipcc") }

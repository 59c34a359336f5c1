// Package toolchain finds programs, and says what each consists of.
//
// A result is reused only where its tools are the same, so the rule here is to
// list every file and variable that decides what a program does, and to call the
// program opaque wherever that list may be short. Nothing here starts a process.
package toolchain

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// OnPath returns the first program of a name on the user's PATH, or "".
func OnPath(name string) string { return firstOnPath(os.Getenv("PATH"), name, IsRunnable) }

// Find returns the program that a word of a command names in the environment env, or "".
func Find(word string, env []string) string {
	if strings.Contains(word, "/") {
		return word
	}
	path, _ := Lookup(env, "PATH")
	return firstOnPath(path, word, IsRunnable)
}

// Next returns the first program of that name on PATH that is no wrapper.
func Next(name string) (string, error) {
	if path := firstOnPath(os.Getenv("PATH"), name, IsReal); path != "" {
		return filepath.Abs(path)
	}
	return "", fmt.Errorf("no %s on PATH, other than a compiler cache standing in for it; looked in %s", name, os.Getenv("PATH"))
}

func firstOnPath(dirs, name string, accept func(path string) bool) string {
	for _, dir := range filepath.SplitList(dirs) {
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

// Lookup returns the last value that env gives a variable.
func Lookup(env []string, name string) (string, bool) {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// IsHipcc reports whether a program is ROCm's driver of clang, which takes C++ files for HIP.
func IsHipcc(path string) bool { return strings.HasPrefix(filepath.Base(path), "hipcc") }

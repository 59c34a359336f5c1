// Package toolchain finds the installed toolkits, compilers and other programs, and says what each consists of.
//
// A result is reused only where its tools are the same, so the rule here is to
// list every file and variable that decides what a program does, and to call the
// program opaque wherever that list may be short. Finding starts no process.
package toolchain

import (
	"cmp"
	"context"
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

// askProgram returns all that a program prints, without the options that the environment adds to nvcc's.
func askProgram(env process.Env, program string, args ...string) (string, error) {
	command := process.Command{Path: program, Args: args, Env: env.With("NVCC_PREPEND_FLAGS=", "NVCC_APPEND_FLAGS=")}
	result, err := process.Run(context.Background(), command)
	out := string(result.Stdout) + string(result.Stderr)
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, strings.TrimSpace(out))
	}
	return out, nil
}

// placeProgram returns the absolute path of a program given by path, or by a name on PATH.
func (h Hints) placeProgram(program string) (string, bool) {
	if !strings.Contains(program, "/") {
		path, err := Next(h.Env, program)
		return path, err == nil
	}
	return h.Env.Abs(program), IsRunnable(h.Env.Abs(program))
}

// names reports whether the compiler's name, or that of the file it links to, has the word in it.
func (h Hints) names(word string) bool {
	if h.Compiler == "" {
		return false
	}
	path, _ := h.Env.LookPath(h.Compiler)
	target, _ := filepath.EvalSymlinks(path)
	return strings.Contains(filepath.Base(h.Compiler), word) || strings.Contains(filepath.Base(target), word)
}

func onDisk(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// firstHolding returns the first folder that has the named file, or "".
func firstHolding(name string, dirs ...string) string {
	for _, dir := range dirs {
		if onDisk(dir, name) {
			return dir
		}
	}
	return ""
}

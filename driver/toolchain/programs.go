package toolchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/warpcc/warpcc/driver/runner/process"
)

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

package toolchain

import (
	"bufio"
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// A Tool is a program together with all that decides how it behaves.
type Tool struct {
	Path string
	// Parts are the files that it consists of: itself and its shared libraries.
	Parts []string
	// Basis is what led to those parts.
	Basis plan.Basis
	// Math is the libm with which cicc folds constants. It is no part, since keys that are stored were made without it.
	Math string
	// Opaque says that the program is a wrapper, which may depend on more than is
	// listed here. Only its answer to a dry run tells what it comes to.
	Opaque bool

	name      string      // as it was asked for
	user, env process.Env // the second has what its compiler adds
	indirect  bool        // a script or a compiler cache has that name
}

// MayStartServer reports whether the tool's name leads to more than the tool itself.
// A server that it starts would keep its TMPDIR, and so must not get one that is removed.
func (t *Tool) MayStartServer() bool { return t.indirect || t.Opaque }

// Command returns the command that runs the tool, with temporary files in tempDir where that is safe.
func (t *Tool) Command(args []string, tempDir string) process.Command {
	c := process.Command{Path: t.Path, Name: t.name, Args: args, Env: t.env}
	if t.MayStartServer() {
		c.Name, tempDir = t.Path, t.user.TempDir()
	}
	if tempDir != "" {
		c.Env = c.Env.With("TMPDIR=" + tempDir)
	}
	return c
}

func isScript(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var start [2]byte
	_, _ = f.Read(start[:]) // a short file is no script
	return string(start[:]) == "#!"
}

// Identify finds a program as a step would to which its compiler has added some variables, and lists what it consists of.
func Identify(env process.Env, name string, added ...string) (*Tool, error) {
	t := &Tool{name: name, user: env, env: env.With(added...)}
	if t.Path = t.program(name); t.Path == "" {
		return nil, fmt.Errorf("%s: %w", name, os.ErrNotExist)
	}
	return t, nil
}

// program adds a program and returns its path, or "" if there is none.
func (t *Tool) program(name string) string {
	path := name
	if !strings.Contains(name, "/") {
		path = t.onPath(name)
	}
	if path == "" || !IsRunnable(path) {
		return ""
	}
	if isCacheLink(path) {
		// A compiler cache's link stands for the next program of its name, which runs in
		// its place: nothing is cached twice, and a cache's server cannot see the scratch folder.
		t.Basis.Files = append(t.Basis.Files, path)
		if _, ok := recordedCompiler(path); ok {
			t.Basis.Files = append(t.Basis.Files, filepath.Dir(path)+"/.real/"+filepath.Base(path))
		} else {
			t.Basis.Variables = append(t.Basis.Variables, "PATH")
		}
		if next, err := Behind(t.user, path); err == nil {
			path = next
		} else {
			t.Opaque = true // such as warpcc-cc, which holds every mark
		}
		t.indirect = true
	}
	t.part(path, true)
	return path
}

// onPath searches the folders that the compiler put in front of PATH, then the
// user's own. Only for the first does it matter which folders they are.
func (t *Tool) onPath(name string) string {
	added, _ := strings.CutSuffix(t.env.Get("PATH"), t.user.Get("PATH"))
	for _, dir := range filepath.SplitList(strings.TrimSuffix(added, ":")) {
		if IsRunnable(dir + "/" + name) {
			return dir + "/" + name
		}
		t.Basis.Files = append(t.Basis.Files, dir+"/"+name)
	}
	t.Basis.Programs = append(t.Basis.Programs, name)
	path := Reached(t.user, name)
	t.indirect = path != Find(t.user, name)
	return path
}

func (t *Tool) part(path string, isProgram bool) {
	if slices.Contains(t.Parts, path) {
		return
	}
	t.Parts = append(t.Parts, path)
	f, err := os.Open(path)
	if err != nil {
		t.Opaque = true
		return
	}
	defer f.Close()
	if binary, err := elf.NewFile(f); err == nil {
		t.Opaque = t.Opaque || isProgram && !isToolItself(path, binary)
		t.libraries(path, binary)
	} else {
		t.indirect = true
		t.script(path, f)
	}
}

// hipccFiles are what the Perl hipcc loads, relative to its own folder.
var hipccFiles = []string{"hipcc.pl", "hipvars.pm", ".hipVersion", "../lib/.hipInfo", "../share/perl5/hipvars.pm"}

// script adds what the Perl hipcc loads. No other script is known by its text.
func (t *Tool) script(path string, text io.Reader) {
	shebang, _ := bufio.NewReader(text).ReadSlice('\n') // what is cut short names no interpreter
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !IsHipcc(resolved) || !bytes.Contains(shebang, []byte("perl")) {
		t.Opaque = true
		return
	}
	for _, file := range hipccFiles {
		t.Basis.Files = append(t.Basis.Files, filepath.Dir(resolved)+"/"+file)
	}
	t.Basis.Programs = append(t.Basis.Programs, "nvcc") // its presence picks the platform
}

// The environment that matters, by the start of each name. A name that ends in
// "=" is whole.
var (
	// Variables can change what any tool makes of its command line.
	Variables = []string{
		"CPATH=", "C_INCLUDE_PATH=", "CPLUS_INCLUDE_PATH=", "OBJC_INCLUDE_PATH=", "OBJCPLUS_INCLUDE_PATH=",
		"COMPILER_PATH=", "GCC_EXEC_PREFIX=", "GCC_COMPARE_DEBUG=", "GCC_EXTRA_DIAGNOSTIC_OUTPUT=",
		"LD_PRELOAD=", "POSIXLY_CORRECT=",
		"EDG_", "LIBNVVM_", "NVVM_IR_", "NV_NVVM_", "NVVMCCWIZ=", "CUDA_DEVCODE_", "OFFLOAD_BUNDLER_", "COMPRESSED_BUNDLE_",
		"GCC_ROOT=", "G++_ROOT=", "BINUTILS_ROOT=", // they move gcc's own headers and programs
		"LLVM_OVERRIDE_PRODUCER=", "LLD_VERSION=", // they are written into bitcode and into AMD code objects
	}
	// Inherited adds those of the locale, which bear on messages and on rare character sets alone.
	Inherited = append(Variables[:len(Variables):len(Variables)], "LANG=", "LANGUAGE=", "LC_ALL=", "LC_CTYPE=", "LC_MESSAGES=")
	// SideFileVariables make a host compiler write a file or a report.
	SideFileVariables = []string{"DEPENDENCIES_OUTPUT=", "SUNPRO_DEPENDENCIES=", "CC_PRINT_", "CC_LOG_DIAGNOSTICS"}
)

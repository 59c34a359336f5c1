package toolchain

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/warpcc/warpcc/driver/plan"
)

// maxScript is the size past which a script is not read for what it runs.
const maxScript = 1 << 20

// A Tool is a program together with all that decides how it behaves.
type Tool struct {
	Path string
	// Parts are the files that it consists of: itself, its shared libraries, and
	// the programs that a script hands over to.
	Parts []string
	// Basis is what led to those parts, and the variables that a script reads.
	Basis plan.Basis
	// Opaque says that a script may depend on more than is listed here, or do more
	// than hand its arguments on.
	Opaque bool
}

// Identify finds a program as a step with env added to this process's
// environment would, and lists what it consists of.
func Identify(name string, env []string) (*Tool, error) {
	id := identifier{Tool: &Tool{}, env: slices.Concat(os.Environ(), env)}
	if id.Path = id.program(name); id.Path == "" {
		return nil, fmt.Errorf("%s: %w", name, os.ErrNotExist)
	}
	return id.Tool, nil
}

type identifier struct {
	*Tool
	env []string
}

// program adds a program and returns its path, or "" if there is none.
func (id identifier) program(name string) string {
	path := name
	if !strings.Contains(name, "/") {
		path = id.onPath(name)
	}
	if path == "" || !isRunnable(path) {
		return ""
	}
	id.part(path)
	if IsWrapper(path) {
		// A compiler cache's link stands for the next program of its name.
		id.Basis.Variables = append(id.Basis.Variables, "PATH")
		if next, err := Next(filepath.Base(path)); err == nil {
			id.part(next)
		} else {
			id.Opaque = true
		}
	}
	return path
}

// onPath searches the folders that the compiler put in front of PATH, then the
// user's own. Only for the first does it matter which folders they are.
func (id identifier) onPath(name string) string {
	full, _ := lookup(id.env, "PATH")
	added, _ := strings.CutSuffix(full, os.Getenv("PATH"))
	for _, dir := range filepath.SplitList(strings.TrimSuffix(added, ":")) {
		if isRunnable(dir + "/" + name) {
			return dir + "/" + name
		}
		id.Basis.Files = append(id.Basis.Files, dir+"/"+name)
	}
	id.Basis.Programs = append(id.Basis.Programs, name)
	return OnPath(name)
}

func (id identifier) part(path string) {
	if slices.Contains(id.Parts, path) {
		return
	}
	id.Parts = append(id.Parts, path)
	f, err := os.Open(path)
	if err != nil {
		id.Opaque = true
		return
	}
	defer f.Close()
	if binary, err := elf.NewFile(f); err == nil {
		id.libraries(path, binary)
	} else if text, err := io.ReadAll(io.LimitReader(f, maxScript)); err == nil && len(text) < maxScript {
		id.script(path, text)
	} else {
		id.Opaque = true
	}
}

// runtimeLibraries do not decide what a compiler makes of its input, and differ
// between machines that could otherwise share a cache.
var runtimeLibraries = []string{
	"ld-linux", "libc.so", "libm.so", "libdl.so", "librt.so", "libpthread.so", "libgcc_s.so", "libstdc++.so",
	"libtinfo.so", "libedit.so", "libxml2.so", "libffi.so",
}

var systemLibraryDirs = []string{
	"/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib",
}

// libraries adds the shared libraries of a binary: most of clang is in them.
func (id identifier) libraries(path string, binary *elf.File) {
	needed, _ := binary.DynString(elf.DT_NEEDED)
	needed = slices.DeleteFunc(needed, func(library string) bool { return hasAnyPrefix(library, runtimeLibraries) })
	if len(needed) == 0 {
		return
	}
	rpath, _ := binary.DynString(elf.DT_RPATH)
	runpath, _ := binary.DynString(elf.DT_RUNPATH)
	fromEnv, _ := lookup(id.env, "LD_LIBRARY_PATH")
	resolved, _ := filepath.EvalSymlinks(path)
	origin := strings.NewReplacer("${ORIGIN}", filepath.Dir(resolved), "$ORIGIN", filepath.Dir(resolved))
	dirs := filepath.SplitList(origin.Replace(strings.Join(slices.Concat(rpath, []string{fromEnv}, runpath, systemLibraryDirs), ":")))
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" })
	for _, library := range needed {
		for _, dir := range dirs {
			if _, err := os.Stat(dir + "/" + library); err == nil {
				id.part(dir + "/" + library)
				break
			}
			id.Basis.Files = append(id.Basis.Files, dir+"/"+library)
		}
	}
}

// hipccFiles are what the Perl hipcc loads, relative to its own folder.
var hipccFiles = []string{"hipcc.pl", "hipvars.pm", ".hipVersion", "../lib/.hipInfo", "../share/perl5/hipvars.pm"}

// quietBuiltins are the shell commands that read no file and set no variable.
var quietBuiltins = []string{":", "echo", "printf", "set", "shift", "exit", "true"}

// script adds what a wrapper script hands over to. It understands a shell script
// that uses variables, prints, and passes its arguments to programs that it
// names outright. Any other is opaque: one that changes the environment can change
// what every tool below it does, and which tools those are.
func (id identifier) script(path string, text []byte) {
	shebang, _, _ := bytes.Cut(text, []byte("\n"))
	if resolved, err := filepath.EvalSymlinks(path); err == nil && filepath.Base(resolved) == "hipcc" && bytes.Contains(shebang, []byte("perl")) {
		for _, file := range hipccFiles {
			id.Basis.Files = append(id.Basis.Files, filepath.Dir(resolved)+"/"+file)
		}
		id.Basis.Programs = append(id.Basis.Programs, "nvcc") // its presence picks the platform
		return
	}
	file, err := syntax.NewParser().Parse(bytes.NewReader(text), path)
	if err != nil || !bytes.HasPrefix(shebang, []byte("#!")) || !bytes.HasSuffix(bytes.TrimSpace(shebang), []byte("sh")) {
		id.Opaque = true
		return
	}
	id.Opaque = id.Opaque || bytes.Contains(text, []byte("=native"))
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			id.call(node)
		case *syntax.ParamExp:
			if node.Param != nil && syntax.ValidName(node.Param.Value) {
				id.Basis.Variables = append(id.Basis.Variables, node.Param.Value)
			}
		case *syntax.Redirect:
			id.Opaque = id.Opaque || node.Op == syntax.RdrIn
		case *syntax.Word:
			id.Opaque = id.Opaque || dependsOnShell(node)
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.TestClause, *syntax.DeclClause:
			id.Opaque = true
		}
		return true
	})
}

func (id identifier) call(call *syntax.CallExpr) {
	words := call.Args
	for _, assign := range call.Assigns {
		// A variable stays the script's own unless it stands before a command, or was inherited.
		_, inherited := lookup(id.env, assign.Name.Value)
		id.Opaque = id.Opaque || inherited || len(words) > 0
		id.Basis.Variables = append(id.Basis.Variables, assign.Name.Value)
	}
	exportsAll := func(word *syntax.Word) bool { return strings.Contains(word.Lit(), "a") && word.Lit() != "pipefail" }
	if len(words) > 0 && words[0].Lit() == "set" && slices.ContainsFunc(words, exportsAll) {
		id.Opaque = true
	}
	if len(words) > 0 && words[0].Lit() == "exec" {
		words = words[1:]
	}
	if len(words) == 0 || slices.Contains(quietBuiltins, words[0].Lit()) {
		return
	}
	forwards := false
	for _, word := range words[1:] {
		// Any word but an option or a variable may be a file, or a program that this one starts in turn.
		text := source(word)
		forwards = forwards || text == `"$@"`
		id.Opaque = id.Opaque || !hasAnyPrefix(strings.TrimLeft(text, `"'`), []string{"-", "$"})
	}
	if !forwards || id.program(strings.Trim(source(words[0]), `"'`)) == "" {
		id.Opaque = true
	}
}

// source returns a word as it is written.
func source(word *syntax.Word) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, word) // a Builder does not fail
	return text.String()
}

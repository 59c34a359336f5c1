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
	"sync"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/flags"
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

	name     string // as it was asked for
	indirect bool   // a script or a compiler cache has that name
}

// MayStartServer reports whether the tool's name leads to more than the tool itself.
// A server that it starts would keep its TMPDIR, and so must not get one that is removed.
func (t *Tool) MayStartServer() bool { return t.indirect || t.Opaque }

// Command returns the command that runs the tool, with temporary files in tempDir where that is safe.
func (t *Tool) Command(args, env []string, tempDir string, terminal bool) process.Command {
	c := process.Command{Path: t.Path, Name: t.name, Args: args, Env: slices.Clone(env), Terminal: terminal}
	if t.MayStartServer() {
		c.Name, c.Env = t.Path, append(c.Env, "TMPDIR="+os.TempDir())
	} else if tempDir != "" {
		c.Env = append(c.Env, "TMPDIR="+tempDir)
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

// Identify finds a program as a step with env added to this process's
// environment would, and lists what it consists of.
func Identify(name string, env []string) (*Tool, error) {
	id := identifier{Tool: &Tool{name: name}, env: slices.Concat(os.Environ(), env)}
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
	if path == "" || !IsRunnable(path) {
		return ""
	}
	if isCacheLink(path) {
		// A compiler cache's link stands for the next program of its name, which runs in
		// its place: nothing is cached twice, and a cache's server cannot see the scratch folder.
		id.Basis.Files = append(id.Basis.Files, path)
		if _, ok := recordedCompiler(path); ok {
			id.Basis.Files = append(id.Basis.Files, filepath.Dir(path)+"/.real/"+filepath.Base(path))
		} else {
			id.Basis.Variables = append(id.Basis.Variables, "PATH")
		}
		if next, err := Behind(path); err == nil {
			path = next
		} else {
			id.Opaque = true // such as warpcc-cc, which holds every mark
		}
		id.indirect = true
	}
	id.part(path, true)
	return path
}

// onPath searches the folders that the compiler put in front of PATH, then the
// user's own. Only for the first does it matter which folders they are.
func (id identifier) onPath(name string) string {
	full, _ := Lookup(id.env, "PATH")
	added, _ := strings.CutSuffix(full, os.Getenv("PATH"))
	for _, dir := range filepath.SplitList(strings.TrimSuffix(added, ":")) {
		if IsRunnable(dir + "/" + name) {
			return dir + "/" + name
		}
		id.Basis.Files = append(id.Basis.Files, dir+"/"+name)
	}
	id.Basis.Programs = append(id.Basis.Programs, name)
	path := Reached(name)
	id.indirect = path != OnPath(name)
	return path
}

func (id identifier) part(path string, isProgram bool) {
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
		id.Opaque = id.Opaque || isProgram && !isToolItself(path, binary)
		id.libraries(path, binary)
	} else {
		id.indirect = true
		id.script(path, f)
	}
}

// runtimeLibraries do not decide what a compiler makes of its input, and differ
// between machines that could otherwise share a cache. See [foldsWithLibm] for the exception.
var runtimeLibraries = []string{
	"ld-linux", "libc.so", "libm.so", "libdl.so", "librt.so", "libpthread.so", "libgcc_s.so", "libstdc++.so",
	"libtinfo.so", "libedit.so", "libxml2.so", "libffi.so",
}

var systemLibraryDirs = []string{
	"/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib",
}

// libraries adds the shared libraries of a binary: most of clang is in them.
func (id identifier) libraries(path string, binary *elf.File) {
	resolved, _ := filepath.EvalSymlinks(path)
	if filepath.Base(path) == "cicc" {
		id.Math = id.mathLibrary()
	}
	needed := slices.DeleteFunc(dynamicStrings(binary, elf.DT_NEEDED), func(library string) bool {
		return flags.HasAnyPrefix(library, runtimeLibraries) && (!strings.HasPrefix(library, "libm.so") || !foldsWithLibm(resolved))
	})
	if len(needed) == 0 {
		return
	}
	rpath, runpath := dynamicStrings(binary, elf.DT_RPATH), dynamicStrings(binary, elf.DT_RUNPATH)
	fromEnv, _ := Lookup(id.env, "LD_LIBRARY_PATH")
	origin := strings.NewReplacer("${ORIGIN}", filepath.Dir(resolved), "$ORIGIN", filepath.Dir(resolved))
	dirs := filepath.SplitList(origin.Replace(strings.Join(slices.Concat(rpath, []string{fromEnv}, runpath, systemLibraryDirs), ":")))
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" })
	for _, library := range needed {
		found := ""
		for _, dir := range dirs {
			if _, err := os.Stat(dir + "/" + library); err == nil {
				found = dir + "/" + library
				id.part(found, false)
				break
			}
			id.Basis.Files = append(id.Basis.Files, dir+"/"+library)
		}
		if found == "" || slices.Contains(systemLibraryDirs, filepath.Dir(found)) {
			id.registered(library, found, binary)
		}
	}
}

// foldsWithLibm reports whether a program or library is LLVM's, which works out sin(0.3) by calling sin. gcc uses MPFR.
func foldsWithLibm(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return slices.ContainsFunc([]string{"clang", "llvm", "lld", "llc"}, func(mark string) bool { return strings.Contains(name, mark) })
}

func (id identifier) mathLibrary() string {
	fromEnv, _ := Lookup(id.env, "LD_LIBRARY_PATH")
	for _, dir := range slices.Concat(filepath.SplitList(fromEnv), systemLibraryDirs) {
		if _, err := os.Stat(dir + "/libm.so.6"); err == nil && dir != "" {
			return dir + "/libm.so.6"
		}
	}
	return ""
}

// registered adds the copies of a library that ldconfig knows, other than found. The loader prefers them to its own folders.
func (id identifier) registered(library, found string, user *elf.File) {
	known, _ := os.Stat(found) // nil is the same as no file
	for _, path := range loaderCache()[library] {
		if info, err := os.Stat(path); err != nil || os.SameFile(info, known) {
			continue
		}
		if other, err := elf.Open(path); err == nil {
			if other.Machine == user.Machine && other.Class == user.Class {
				id.part(path, false)
			}
			_ = other.Close()
		}
	}
}

var loaderCache = sync.OnceValue(func() map[string][]string { return readLoaderCache("/etc/ld.so.cache") })

// readLoaderCache returns the paths in ldconfig's cache by their last name. Each of its formats holds them as C strings.
func readLoaderCache(path string) map[string][]string {
	data, _ := os.ReadFile(path) // not every system has one
	paths := map[string][]string{}
	for text := range strings.SplitSeq(string(data), "\x00") {
		if strings.HasPrefix(text, "/") {
			paths[filepath.Base(text)] = append(paths[filepath.Base(text)], text)
		}
	}
	return paths
}

// dynamicStrings is DynString without reading the whole table of strings, which for a compiler is megabytes.
func dynamicStrings(binary *elf.File, tag elf.DynTag) (found []string) {
	offsets, _ := binary.DynValue(tag)
	for _, offset := range offsets {
		if link := int(binary.SectionByType(elf.SHT_DYNAMIC).Link); link < len(binary.Sections) {
			text, _ := bufio.NewReaderSize(io.NewSectionReader(binary.Sections[link], int64(offset), 1<<20), 256).ReadString(0)
			found = append(found, strings.TrimSuffix(text, "\x00"))
		}
	}
	return found
}

// hipccFiles are what the Perl hipcc loads, relative to its own folder.
var hipccFiles = []string{"hipcc.pl", "hipvars.pm", ".hipVersion", "../lib/.hipInfo", "../share/perl5/hipvars.pm"}

// script adds what the Perl hipcc loads. No other script is known by its text.
func (id identifier) script(path string, text io.Reader) {
	shebang, _ := bufio.NewReader(text).ReadSlice('\n') // what is cut short names no interpreter
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !IsHipcc(resolved) || !bytes.Contains(shebang, []byte("perl")) {
		id.Opaque = true
		return
	}
	for _, file := range hipccFiles {
		id.Basis.Files = append(id.Basis.Files, filepath.Dir(resolved)+"/"+file)
	}
	id.Basis.Programs = append(id.Basis.Programs, "nvcc") // its presence picks the platform
}

package toolchain

import (
	"bufio"
	"cmp"
	"debug/elf"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/flags"
)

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
func (t *Tool) libraries(path string, binary *elf.File) {
	resolved, _ := filepath.EvalSymlinks(path)
	if filepath.Base(path) == "cicc" {
		t.Math = cmp.Or(OnLibraryPath(t.env, MathLibrary), new(Tool).firstOf(MathLibrary, systemLibraryDirs))
	}
	needed := slices.DeleteFunc(dynamicStrings(binary, elf.DT_NEEDED), func(library string) bool {
		return flags.HasAnyPrefix(library, runtimeLibraries) && (!strings.HasPrefix(library, "libm.so") || !foldsWithLibm(resolved))
	})
	if len(needed) == 0 {
		return
	}
	rpath, runpath := dynamicStrings(binary, elf.DT_RPATH), dynamicStrings(binary, elf.DT_RUNPATH)
	origin := strings.NewReplacer("${ORIGIN}", filepath.Dir(resolved), "$ORIGIN", filepath.Dir(resolved))
	listed := func(lists ...string) []string { return filepath.SplitList(origin.Replace(strings.Join(lists, ":"))) }
	added, _ := strings.CutSuffix(t.env.Get(libraryPath), t.user.Get(libraryPath)) // by the compiler
	for _, library := range needed {
		found := t.firstOf(library, listed(append(rpath, added)...))
		if found == "" {
			t.Basis.Libraries, found = append(t.Basis.Libraries, library), OnLibraryPath(t.user, library)
		}
		if found == "" {
			found = t.firstOf(library, listed(slices.Concat(runpath, systemLibraryDirs)...))
		}
		if found != "" {
			t.part(found, false)
		}
		if found == "" || slices.Contains(systemLibraryDirs, filepath.Dir(found)) {
			t.registered(library, found, binary)
		}
	}
}

const libraryPath = "LD_LIBRARY_PATH"

// OnLibraryPath returns the library of a name to which LD_LIBRARY_PATH leads, or "".
func OnLibraryPath(env process.Env, name string) string {
	return new(Tool).firstOf(name, env.List(libraryPath))
}

// firstOf looks for a library in some folders, and notes where it is not.
func (t *Tool) firstOf(library string, dirs []string) string {
	for _, dir := range dirs {
		if _, err := os.Stat(dir + "/" + library); dir != "" && err == nil {
			return dir + "/" + library
		} else if dir != "" {
			t.Basis.Files = append(t.Basis.Files, dir+"/"+library)
		}
	}
	return ""
}

// foldsWithLibm reports whether a program or library is LLVM's, which works out sin(0.3) by calling sin. gcc uses MPFR.
func foldsWithLibm(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return slices.ContainsFunc([]string{"clang", "llvm", "lld", "llc"}, func(mark string) bool { return strings.Contains(name, mark) })
}

// MathLibrary is the name of [Tool.Math].
const MathLibrary = "libm.so.6"

// registered adds the copies of a library that ldconfig knows, other than found. The loader prefers them to its own folders.
func (t *Tool) registered(library, found string, user *elf.File) {
	known, _ := os.Stat(found) // nil is the same as no file
	for _, path := range loaderCache()[library] {
		if info, err := os.Stat(path); err != nil || os.SameFile(info, known) {
			continue
		}
		if other, err := elf.Open(path); err == nil {
			if other.Machine == user.Machine && other.Class == user.Class {
				t.part(path, false)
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

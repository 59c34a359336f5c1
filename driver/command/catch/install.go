package catch

import (
	"bytes"
	"cmp"
	_ "embed" // for the library
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
)

//go:generate library/build.sh library

var (
	//go:embed library/amd64.so
	forAMD64 []byte
	//go:embed library/386.so
	for386 []byte
	//go:embed library/arm64.so
	forARM64 []byte
)

// libraries returns the library for each value that the loader gives ${PLATFORM}. It complains of one
// that is for another processor, and a build may run 32-bit or emulated programs. The folder
// above them serves where a script has expanded the name to nothing.
func libraries() map[string][]byte {
	return map[string][]byte{
		"x86_64": forAMD64, "haswell": forAMD64, "xeon_phi": forAMD64, "i586": for386, "i686": for386, "aarch64": forARM64,
		".": map[string][]byte{"amd64": forAMD64, "arm64": forARM64}[runtime.GOARCH],
	}
}

// A place is a folder for the library.
type place struct {
	dir    string
	public bool // it serves only if every user can read it
}

// places lists them, the best first. The loader complains in every program once the library is gone,
// so a place must last, and people delete caches. A home serves best, for a cluster's nodes share it.
func places(cacheDir string, forAll bool) []place {
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		data = filepath.Join(os.Getenv("HOME"), ".local", "share")
	}
	data, temp := filepath.Join(data, "warpcc"), fmt.Sprint("/var/tmp/warpcc-", os.Geteuid())
	own := []place{{dir: data}, {dir: cacheDir}, {dir: temp}}
	// Others change user through a set-user-ID program, for which the loader drops the variable.
	if forAll || os.Geteuid() == 0 {
		return append([]place{{data, true}, {"/usr/local/lib/warpcc", true}, {temp, true}}, own...)
	}
	return own
}

// Install makes sure that the library is in a place from which the loader takes it, and returns
// its entry for [LoaderVariable]. forAll says that other users may get that variable.
func Install(cacheDir string, forAll bool) (library string, err error) {
	if libraries()["."] == nil {
		return "", errors.New("compilers are caught only on x86-64 and arm64")
	}
	var faults []string
	for _, p := range places(cacheDir, forAll) {
		if library, err = p.install(); err == nil {
			return library, nil
		} else if !p.public {
			faults = append(faults, err.Error())
		}
	}
	return "", fmt.Errorf("there is no place for %s (%s): set XDG_DATA_HOME to a folder that can be written and is not mounted noexec",
		libraryName, strings.Join(faults, "; "))
}

func (p place) install() (library string, err error) {
	const longestEntry = 254 // the loader skips a longer one in silence
	dir := filepath.Join(p.dir, "catch")
	if library = filepath.Join(dir, platform(), libraryName); !filepath.IsAbs(dir) || strings.ContainsAny(dir, ":$\n") || len(library) > longestEntry {
		return "", fmt.Errorf("the loader takes no path like %q", dir)
	}
	if p.public && !isPublic(dir) {
		return "", fs.ErrPermission
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(p.dir), 0o777), ownFolder(p.dir), ownFolder(dir)); err != nil {
		return "", err
	}
	for name, content := range libraries() {
		if err := write(filepath.Join(dir, name, libraryName), content); err != nil {
			return "", err
		}
	}
	if p.public && !isPublic(dir) { // as under a strict umask
		return "", fs.ErrPermission
	}
	return library, mapForExecution(filepath.Join(dir, libraryName))
}

// platform is empty where the kernel names none, and the loader would therefore refuse the name.
func platform() string {
	const atPlatform = 15
	if vector, _ := unix.Auxv(); slices.ContainsFunc(vector, func(entry [2]uintptr) bool { return entry[0] == atPlatform }) {
		return "${PLATFORM}"
	}
	return ""
}

// isPublic reports whether every user can pass through those folders of a path that exist.
func isPublic(dir string) bool {
	if physical, err := filepath.EvalSymlinks(dir); err == nil && physical != dir && !isPublic(physical) {
		return false
	}
	info, err := os.Stat(dir)
	return (err != nil || info.Mode()&0o001 != 0) && (dir == "/" || isPublic(filepath.Dir(dir)))
}

// ownFolder makes a folder that all can read. It refuses one of another user, who could put code into every program.
func ownFolder(dir string) error {
	if err := os.Mkdir(dir, 0o755); err == nil {
		return os.Chmod(dir, 0o755)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	var st unix.Stat_t
	if err := unix.Lstat(dir, &st); err != nil || st.Uid != 0 && int(st.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	return nil
}

// write replaces a file in one step, for other builds are loading it.
func write(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	if err := ownFolder(filepath.Dir(path)); err != nil {
		return err
	}
	err := cache.WriteFile(path, 0o644, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
	return cmp.Or(err, os.Chmod(path, 0o644))
}

// mapForExecution does what the loader will, which a noexec mount or a security policy may refuse.
func mapForExecution(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	mapped, err := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE)
	if err != nil {
		return &fs.PathError{Op: "execute", Path: path, Err: err}
	}
	return unix.Munmap(mapped)
}

package setup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
)

const generated = "# Made by \"warpcc setup bazel\". Run that again to change it.\n"

// ErrNoCache says that the settings name no cache folder, and that there is no default.
var ErrNoCache = errors.New("there is no cache folder: set WARPCC_DIR or HOME")

// Bazel returns the folders that Bazel needs, the first of them at dir, and text
// to add to a .bazelrc. Each of headers is NAME=DIR.
func (m Machine) Bazel(dir string, headers []string) (folders []Folder, advice string, err error) {
	if m.Settings.Dir == "" {
		return nil, "", ErrNoCache
	}
	if paths := dir + m.Settings.Dir; strings.ContainsAny(paths, "\r\n") {
		return nil, "", errors.New("a .bazelrc cannot hold a path with a line break: choose other folders for the overlay and the cache")
	}
	hints := resolve.Hints(m.Settings, process.Current())
	toolkit, errToolkit := toolchain.FindToolkit(hints)
	clang, errClang := toolchain.FindClang(hints)
	backend, err := resolve.Backend(m.Settings, process.Current())
	if err != nil {
		// HIP needs no toolkit, but a toolkit that was named must exist.
		if _, errROCm := toolchain.FindROCm(hints); errROCm != nil || errClang != nil || hints.CUDAPath+hints.Compiler != "" {
			return nil, "", err
		}
		backend = clang
	}

	f := newFolder(dir)
	standIn := func(folder, compiler string, names ...string) {
		for _, name := range names {
			f.link(filepath.Join(folder, name), m.Warpcc)
		}
		f.file(filepath.Join(folder, "warpcc.toml"), m.settingsFile(compiler, toolkit.Root))
	}
	rc := []string{"build " + rcWord("--sandbox_writable_path="+m.Settings.Dir)}
	if errToolkit == nil {
		overlay(f, "cuda", toolkit)
		standIn("cuda/bin", toolkit.NVCC, "nvcc")
		rc = append(rc, "common "+rcWord("--repo_env=CUDA_PATH="+filepath.Join(dir, "cuda")),
			"build --flag_alias=cuda_compiler=@rules_cuda//cuda:compiler")
		// Only Bazel's probe of the compiler sees this, and so learns to accept CUDA's headers in a depfile.
		// It knows the system's folder already, which in front of the C++ library's would break #include_next.
		if !toolchain.SameFile(toolkit.Include, "/usr/include") {
			rc = append(rc, "build:warpcc-cc "+rcWord("--repo_env=CPLUS_INCLUDE_PATH="+toolkit.Include))
		}
	}
	if errClang == nil {
		standIn("clang", clang, filepath.Base(clang))
		rc = append(rc, "common "+rcWord("--repo_env=CUDA_CLANG_PATH="+filepath.Join(dir, "clang", filepath.Base(clang))))
	}
	// Bazel's default toolchain keeps its compiler. A "build" line of the user's outranks this one.
	if host, err := exec.LookPath(cmp.Or(os.Getenv("CC"), "gcc")); err == nil && m.Settings.CacheHost && m.caches(filepath.Base(host)) {
		name := filepath.Base(host)
		standIn("host", backend, name)
		if host, err = filepath.Abs(host); err == nil && !toolchain.IsCompilerCache(host) {
			m.standIn(f, "host", host)
		}
		rc = append(rc, "common "+rcWord("--repo_env=CC="+filepath.Join(dir, "host", name)))
	}
	standIn("cc", backend, "warpcc-cc", "warpcc-c++")
	rc = append(rc, "build:warpcc-cc "+rcWord("--repo_env=CC="+filepath.Join(dir, "cc", "warpcc-cc")))

	folders = []Folder{f}
	needed := []string{dir, m.Warpcc, m.Settings.Dir, toolkit.Root, clang}
	for _, spec := range headers {
		library, err := headerLibrary(spec)
		if err != nil {
			return nil, "", err
		}
		if slices.ContainsFunc(folders, func(other Folder) bool { return other.dir == library.dir }) {
			return nil, "", fmt.Errorf("--headers %s: the name is taken: give each folder its own", spec)
		}
		folders, needed = append(folders, library), append(needed, library.entries["include"].target)
	}
	if slices.ContainsFunc(needed, func(path string) bool { return strings.HasPrefix(path, "/tmp/") }) {
		rc = append(rc, "# The sandbox's own /tmp would hide what warpcc needs.", "build --sandbox_add_mount_pair=/tmp")
	}
	f.file("warpcc.bazelrc", generated+strings.Join(rc, "\n")+"\n")

	advice = "# For the workspace's .bazelrc, or for ~/.bazelrc:\n"
	if m.hasCredentials() {
		advice = "# The address of a server was left out of warpcc.toml, as it holds credentials.\n" + advice
	}
	return folders, advice + "try-import " + rcWord(filepath.Join(dir, "warpcc.bazelrc")) + "\n", nil
}

// rcWord quotes one word of a .bazelrc.
func rcWord(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
}

func holdsCredentials(url string) bool { return settings.Redact(url) != url }

func (m Machine) hasCredentials() bool {
	return holdsCredentials(m.Settings.Remote) || holdsCredentials(m.Settings.Executor)
}

// settingsFile returns the warpcc.toml for a link that stands in for compiler. An
// action has neither the user's environment nor HOME, so it holds the present settings.
func (m Machine) settingsFile(compiler, cudaPath string) string {
	s := m.withoutCredentials()
	s.Compiler, s.CUDAPath = compiler, cudaPath
	s.BaseDir = []string{"."} // each action has a new working directory
	always := []string{"dir", "compiler", "cuda_path", "base_dir"}
	var text strings.Builder
	for _, e := range s.Entries() {
		if e.Value != `""` && (e.Source != "default" || slices.Contains(always, e.Key)) {
			fmt.Fprintf(&text, "%s = %s\n", e.Key, e.Value)
		}
	}
	return generated + text.String()
}

func (m Machine) withoutCredentials() settings.Settings {
	s := *m.Settings
	if holdsCredentials(s.Remote) {
		s.Remote = ""
	}
	if holdsCredentials(s.Executor) {
		s.Executor = ""
	}
	return s
}

const libraryFile = generated + `cc_library(
    name = "%s",
    hdrs = glob(["include/**"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)
`

// headerLibrary returns the package third_party/NAME for NAME=DIR. Bazel accepts
// a header only by a path inside the workspace, but that may lead through a link.
func headerLibrary(spec string) (Folder, error) {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+."
	name, dir, _ := strings.Cut(spec, "=")
	if dir == "" || strings.Trim(name, ".") == "" || strings.Trim(name, nameCharacters) != "" || name == "include" {
		return Folder{}, fmt.Errorf("--headers %s: write NAME=DIR, with a NAME of letters, digits and _-+. other than \"include\"", spec)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Folder{}, err
	}
	if !exists(dir + "/.") {
		return Folder{}, fmt.Errorf("--headers %s: %s is not a folder: name the one that -I would", spec, dir)
	}
	workspace, err := findWorkspace()
	if err != nil {
		return Folder{}, err
	}
	f := newFolder(filepath.Join(workspace, "third_party", name))
	if build := filepath.Join(f.dir, "BUILD"); exists(build) { // BUILD.bazel would hide it
		return Folder{}, inTheWay(build)
	}
	f.link("include", dir)
	f.file("BUILD.bazel", fmt.Sprintf(libraryFile, name))
	return f, nil
}

func findWorkspace() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		for _, name := range []string{"MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE"} {
			if exists(filepath.Join(dir, name)) {
				return dir, nil
			}
		}
	}
	return "", errors.New("--headers writes into a workspace: run it in or below the folder that has MODULE.bazel or WORKSPACE")
}

package setup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// linksName is the folder of all environments' links. The driver knows it too, and takes it off a compiler's PATH.
const linksName = "warpcc-links"

// A Variable is one of the environment.
type Variable struct{ Name, Value string }

// An Environment sends the compiles of any build through warpcc.
type Environment struct {
	Bin       string     // goes in front of PATH
	Variables []Variable // none of which the user has set
	Command   []string   // the build, with what it must be told by arguments
}

// Environment writes the links for a build, which may be nil, and returns what leads to them.
//
// Build folders remember the links, so they lie outside the cache, which people delete,
// and a folder of them is named after its content and never changes.
func (m Machine) Environment(command []string, keepPaths bool) (Environment, error) {
	var bases []string
	if !keepPaths && m.Settings.Source("base_dir") == "default" {
		bases = baseDirs()
	}
	f, compilers := newFolder(""), m.compilersToLink()
	f.link("bin/warpcc", m.Warpcc)
	f.file("bin/warpcc.toml", m.settingsBesideLinks(bases))
	for _, path := range compilers {
		m.standIn(f, "bin", path)
	}
	if nvcc := compilers["nvcc"]; nvcc != "" {
		m.standInToolkit(f, ".", nvcc)
	}
	// FindCUDA asks the nvcc on PATH for its toolkit, and then takes the real one from there.
	findCUDA := nvccOfFindCUDA(compilers["nvcc"], append(strings.Fields(os.Getenv("CMAKE_ARGS")), command...))
	forFindCUDA := "bin/nvcc"
	if findCUDA != "" && !sameFile(findCUDA, compilers["nvcc"]) {
		m.standInToolkit(f, "findcuda", findCUDA)
		f.link("findcuda/bin/warpcc.toml", "../../bin/warpcc.toml")
		forFindCUDA = "findcuda/bin/nvcc"
	}
	dir, err := m.place(f)
	if err != nil {
		return Environment{}, err
	}

	warpcc := filepath.Join(dir, "bin", "warpcc")
	e := Environment{Bin: filepath.Dir(warpcc), Command: command}
	for _, language := range m.launchedLanguages() {
		e.set("CMAKE_"+language+"_COMPILER_LAUNCHER", warpcc)
	}
	if findCUDA != "" {
		e.set("CUDA_NVCC_EXECUTABLE", filepath.Join(dir, forFindCUDA))
	}
	if compiler := m.compilerOfPyTorch(compilers["nvcc"]); compiler != "" {
		e.set("PYTORCH_NVCC", ninjaCommand(warpcc, compiler))
	}
	e.set("WARPCC_BASE_DIR", strings.Join(bases, ":"))
	if site := m.siteFile(); exists(site) {
		e.set("WARPCC_CONFIG", site)
	}
	if m.Settings.CacheHost && !m.Settings.Disable && !userChoseCcache() && !strings.Contains(warpcc, " ") {
		// Meson, PyTorch and many projects put ccache in front by themselves. It then only hands calls on.
		e.set("CCACHE_DISABLE", "1")
		e.set("CCACHE_PREFIX", warpcc)
	}
	e.Command, err = m.forMeson(command, e.Bin)
	return e, err
}

func (e *Environment) set(name, value string) {
	if _, taken := os.LookupEnv(name); !taken && value != "" {
		e.Variables = append(e.Variables, Variable{name, value})
	}
}

// compilersToLink has an nvcc only if PATH does or the settings name one. Any
// other would make a build use CUDA that did not before.
func (m Machine) compilersToLink() map[string]string {
	compilers := m.compilersOnPath()
	if hints := driver.Hints(m.Settings); compilers["nvcc"] == "" && hints.CUDAPath != "" {
		if t, err := toolchain.FindToolkit(hints); err == nil && filepath.Base(t.NVCC) == "nvcc" {
			compilers["nvcc"] = t.NVCC
		}
	}
	return compilers
}

func userChoseCcache() bool {
	return slices.ContainsFunc(os.Environ(), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return name == "CCACHE_DISABLE" || name == "CCACHE_NODISABLE" || name == "CCACHE_PREFIX" ||
			(strings.HasSuffix(name, "_LAUNCHER") || name == "CC" || name == "CXX") && strings.Contains(value, "ccache")
	})
}

// compilerOfPyTorch returns the GPU compiler that torch.utils.cpp_extension would choose, given the nvcc on PATH.
func (m Machine) compilerOfPyTorch(onPath string) string {
	nvcc := cmp.Or(onPath, nvccAt("", "/usr/local/cuda"))
	if home := cmp.Or(os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH")); home != "" {
		if nvcc = nvccAt("", home); nvcc == "" {
			return ""
		}
	}
	if nvcc != "" && os.Getenv("PYTORCH_ROCM_ARCH") == "" {
		return nvcc
	}
	// Without a word from the user, a machine's hipcc may not be that of its PyTorch, or that may be for CUDA.
	if home := cmp.Or(os.Getenv("ROCM_HOME"), os.Getenv("ROCM_PATH")); home != "" && exists(home+"/bin/hipcc") {
		return filepath.Join(home, "bin", "hipcc")
	}
	return ""
}

// ninjaCommand spells words as the value of a Ninja variable that a shell will run.
func ninjaCommand(words ...string) string {
	for i, word := range words {
		if strings.ContainsAny(word, " \t\"'\\$`&;|<>()*?[]#~{}!") {
			words[i] = strings.ReplaceAll(Quote(word), "$", "$$")
		}
	}
	return strings.Join(words, " ")
}

// siteFile holds settings that warpcc reads under its own path, and not under a link's.
func (m Machine) siteFile() string { return filepath.Join(filepath.Dir(m.Warpcc), "warpcc.toml") }

// settingsBesideLinks returns the warpcc.toml by which a build folder keeps its base directories, and the site's settings.
func (m Machine) settingsBesideLinks(bases []string) string {
	s := m.withoutCredentials()
	if bases != nil {
		s.BaseDir = bases
	}
	return tomlOf(s, func(key, source string) bool {
		return key == "base_dir" && bases != nil || strings.HasPrefix(source, m.siteFile()+":")
	})
}

// place writes a folder under a name that follows from its content, and returns its path.
func (m Machine) place(f Folder) (string, error) {
	h := cache.NewHasher("links")
	for _, name := range f.Names() {
		h.String(name, f.entries[name].mark())
	}
	name := cache.Digest(h.Key()).String()[:16]

	data := os.Getenv("XDG_DATA_HOME")
	if home, err := os.UserHomeDir(); err == nil && !filepath.IsAbs(data) {
		data = filepath.Join(home, ".local", "share")
	}
	err := errors.New("there is no folder for them")
	for _, parent := range []string{data, m.Settings.Dir} {
		// A colon would split PATH, and a semicolon a value of CMake.
		if filepath.IsAbs(parent) && !strings.ContainsAny(parent, ":;\n") {
			f.dir = filepath.Join(parent, linksName, name)
			if err = writeAlone(f); err == nil {
				return f.dir, nil
			}
		}
	}
	return "", fmt.Errorf("cannot make the links to warpcc: %w: set XDG_DATA_HOME to a folder that can be written", err)
}

// writeAlone is Write for a folder that other builds may be writing at this moment.
func writeAlone(f Folder) error {
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return err
	}
	lock, err := os.Open(f.dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	_ = unix.Flock(int(lock.Fd()), unix.LOCK_EX) // not every file system has locks
	return Write(f)
}

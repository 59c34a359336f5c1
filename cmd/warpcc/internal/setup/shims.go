package setup

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// Shims are links that stand in for the compilers.
type Shims struct {
	Folder
	Programs []string // the names that lead to warpcc
	Path     []string // the folders to put in front of PATH
	FindCUDA string   // the link for CUDA_NVCC_EXECUTABLE, if there is one
}

// Shims returns the links for dir. There is one only for a compiler that
// exists, since build systems and hipcc take a name on PATH as proof of that.
func (m Machine) Shims(dir string) Shims {
	s := Shims{Folder: newFolder(dir), Path: []string{dir}}
	compilers := m.CompilersOnPath()
	if t, err := toolchain.FindToolkit(resolve.Hints(m.Settings, process.Current())); err == nil && compilers["nvcc"] == "" {
		compilers["nvcc"] = t.NVCC
	}
	s.Programs = append(slices.Sorted(maps.Keys(compilers)), "warpcc-c++", "warpcc-cc")
	for _, name := range s.Programs {
		s.link(name, m.Warpcc)
	}
	if nvcc := compilers["nvcc"]; filepath.Base(nvcc) == "nvcc" {
		m.standInToolkit(s.Folder, "cuda", nvcc)
		s.Path = []string{filepath.Join(dir, "cuda", "bin"), dir}
		if toolchain.SameFile(nvccOfFindCUDA(nvcc), nvcc) {
			s.FindCUDA = filepath.Join(dir, "cuda", "bin", "nvcc")
		}
	}
	return s
}

// CompilersOnPath returns, by name, the real compilers that PATH leads to.
func (m Machine) CompilersOnPath() map[string]string {
	compilers := map[string]string{}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		programs, _ := os.ReadDir(folder) // PATH may name folders that do not exist
		for _, program := range programs {
			if name := program.Name(); m.caches(name) && compilers[name] == "" {
				if path, err := toolchain.Next(process.Current(), name); err == nil {
					compilers[name] = path
				}
			}
		}
	}
	return compilers
}

// caches reports whether a program is a compiler to stand in for. Its name may start with a target and end in a version.
func (m Machine) caches(name string) bool {
	_, forGPUs := resolve.StyleOfProgram(name)
	stem := strings.TrimSuffix(strings.TrimRight(name, "0123456789."), "-")
	forHosts := slices.Contains([]string{"cc", "c++", "gcc", "g++"}, stem[strings.LastIndexByte(stem, '-')+1:])
	return forGPUs || forHosts && m.Settings.CacheHost && !strings.Contains(name, "warpcc")
}

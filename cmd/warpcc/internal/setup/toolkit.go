package setup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// toolkitPrograms are linked by name, as a toolkit's bin can be the system's.
var toolkitPrograms = []string{
	"__nvcc_device_query", "bin2c", "crt", "cu++filt", "cudafe++", "cuobjdump", "fatbinary", "nvcc.profile", "nvdisasm", "nvlink", "nvprune", "ptxas",
}

// overlay links a toolkit of any layout into top, in NVIDIA's own, without its nvcc.
func overlay(f Folder, top string, t toolchain.Toolkit) {
	link := func(name string, candidates ...string) {
		if i := slices.IndexFunc(candidates, exists); i >= 0 {
			f.link(filepath.Join(top, name), candidates[i])
		}
	}
	for _, program := range toolkitPrograms {
		link("bin/"+program, filepath.Join(t.Root, "bin", program), filepath.Join(t.Bin, program))
	}
	link("include", t.Include)
	link("lib64", t.Lib)
	link("nvvm", filepath.Join(t.Root, "nvvm"), filepath.Join(t.ClangPath, "nvvm"))
	for _, name := range []string{"extras", "targets", "version.json", "version.txt"} {
		link(name, filepath.Join(t.Root, name))
	}
}

// standInToolkit makes top a toolkit whose bin/nvcc is warpcc, standing for nvcc.
// A script that takes it for CUDA_HOME finds there what it would two levels above nvcc.
func (m Machine) standInToolkit(f Folder, top, nvcc string) {
	m.standIn(f, filepath.Join(top, "bin"), nvcc)
	t, err := toolchain.FindToolkit(toolchain.Hints{Compiler: nvcc, Env: process.Current()})
	if err != nil {
		return
	}
	overlay(f, top, t)
	// conda keeps cuDNN, NCCL and their like in its prefix, apart from the toolkit. The rest
	// of the prefix stays out: CMake looks for packages beside each folder of PATH.
	if beside := filepath.Join(t.Root, "include"); beside != t.Include {
		if extra := entriesOf(beside, "cu", "nv", "nccl"); len(extra) > 0 {
			delete(f.entries, filepath.Join(top, "include"))
			linkEach(f, filepath.Join(top, "include"), append(extra, entriesOf(t.Include, "")...))
		}
	}
	if beside := filepath.Join(t.Root, "lib"); exists(beside) {
		prefixes := []string{"libcu", "libnv", "libnccl", "libnpp", "stubs"}
		linkEach(f, filepath.Join(top, "lib"), append(entriesOf(beside, prefixes...), entriesOf(t.Lib, prefixes...)...))
	}
}

// standIn puts warpcc into dir under the name of a program, and notes that it stands for that very one.
func (m Machine) standIn(f Folder, dir, program string) {
	f.link(filepath.Join(dir, filepath.Base(program)), m.Warpcc)
	f.link(filepath.Join(dir, ".real", filepath.Base(program)), program)
}

// entriesOf returns the paths in dir whose names start with one of prefixes.
func entriesOf(dir string, prefixes ...string) []string {
	var paths []string
	entries, _ := os.ReadDir(dir) // one that does not exist has none
	for _, e := range entries {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(e.Name(), prefix) }) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

func linkEach(f Folder, dir string, paths []string) {
	for _, path := range paths {
		f.link(filepath.Join(dir, filepath.Base(path)), path)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// nvccOfFindCUDA returns the nvcc that CMake's FindCUDA would choose, given the one on PATH.
func nvccOfFindCUDA(onPath string) string {
	for _, name := range []string{"CUDA_TOOLKIT_ROOT", "CUDA_PATH", "CUDA_BIN_PATH"} {
		if root := os.Getenv(name); root != "" {
			if t, err := toolchain.FindToolkit(toolchain.Hints{CUDAPath: root, Env: process.Current()}); err == nil {
				return t.NVCC
			}
		}
	}
	return onPath
}

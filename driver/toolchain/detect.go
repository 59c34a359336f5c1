package toolchain

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// Hints is what the settings say of where the tools are. A hint that is wrong is
// an error; an environment variable that is wrong is passed over.
type Hints struct {
	Compiler, CUDAPath, ROCmPath string
	Env                          process.Env
}

// ROCm is an installation of HIP for AMD GPUs. DeviceLibs is empty if it has none.
type ROCm struct{ Root, Include, Lib, DeviceLibs string }

// lead is one place to look: what names it, and what it is.
type lead struct {
	source, place string
	binding       bool // the user said so: there is no looking further
}

func (h Hints) envLead(name string) lead { return lead{source: "$" + name, place: h.Env.Get(name)} }

// follow returns what open makes of the first lead that it accepts.
func follow[T any](what, remedy string, leads []lead, open func(place string) (T, bool)) (T, error) {
	var looked []string
	for _, l := range leads {
		if l.place != "" {
			if found, ok := open(l.place); ok {
				return found, nil
			}
		}
		looked = append(looked, fmt.Sprintf("%s (%s)", l.source, cmp.Or(l.place, "unset")))
		if l.binding && l.place != "" {
			break
		}
	}
	var none T
	return none, fmt.Errorf("no %s found; looked at %s. Install one, or set %s", what, strings.Join(looked, ", "), remedy)
}

// FindClang finds a clang++. Of the versioned names on PATH, it takes the newest.
func FindClang(h Hints) (string, error) {
	setting, llvm := lead{source: "the setting compiler", binding: true}, h.envLead("BAZEL_LLVM")
	if h.names("clang") {
		setting.place = h.Compiler
	}
	if llvm.place != "" {
		llvm.place = filepath.Join(llvm.place, "bin/clang++")
	}
	const versioned = "clang++-N"
	return follow("clang", "WARPCC_COMPILER to one", []lead{
		setting, h.envLead("CUDA_CLANG_PATH"), llvm, {source: "PATH", place: "clang++"}, {source: "PATH", place: versioned},
	}, func(place string) (string, bool) {
		if place == versioned {
			return newestOnPath(h.Env, "clang++-")
		}
		path, ok := h.placeProgram(place)
		// Only under its C++ name does clang link the C++ library.
		dir, name := filepath.Split(path)
		if cxx := dir + strings.Replace(name, "clang", "clang++", 1); ok && !strings.Contains(name, "++") && IsReal(cxx) {
			return cxx, true
		}
		return path, ok && IsReal(path)
	})
}

// newestOnPath returns the program whose name is the prefix and the highest number.
func newestOnPath(env process.Env, prefix string) (path string, ok bool) {
	newest := 0
	for _, dir := range env.List("PATH") {
		entries, _ := os.ReadDir(cmp.Or(dir, "."))
		for _, e := range entries {
			suffix, named := strings.CutPrefix(e.Name(), prefix)
			if !named {
				continue
			}
			candidate := env.Abs(filepath.Join(dir, e.Name()))
			if version, _ := strconv.Atoi(suffix); version > newest && IsReal(candidate) {
				newest, path = version, candidate
			}
		}
	}
	return path, path != ""
}

// FindROCm finds HIP, in AMD's layout or a distribution's. It starts no process.
func FindROCm(h Hints) (ROCm, error) {
	_, multiarch := machineFolders()
	return follow("ROCm installation", "WARPCC_ROCM_PATH to the folder that has include/hip", []lead{
		{"the setting rocm_path", h.ROCmPath, true},
		h.envLead("ROCM_PATH"),
		h.envLead("HIP_PATH"),
		{source: "PATH", place: "hipcc"},
		{source: "the usual place", place: "/opt/rocm"},
		{source: "the system", place: "/usr"},
	}, func(root string) (ROCm, bool) {
		if root == "hipcc" {
			hipcc, _ := Next(h.Env, root)
			target, err := filepath.EvalSymlinks(hipcc)
			if hipcc == "" || err != nil {
				return ROCm{}, false
			}
			root = filepath.Dir(filepath.Dir(target))
		}
		root = h.Env.Abs(root)
		lib := firstHolding("libamdhip64.so", filepath.Join(root, "lib", multiarch), filepath.Join(root, "lib64"))
		r := ROCm{Root: root, Include: filepath.Join(root, "include"), Lib: cmp.Or(lib, filepath.Join(root, "lib"))}
		r.DeviceLibs = firstHolding("ocml.bc", filepath.Join(root, "amdgcn/bitcode"), filepath.Join(r.Lib, "amdgcn/bitcode"))
		return r, onDisk(r.Include, "hip/hip_runtime.h")
	})
}

// hostDrivers pairs the names of a host compiler for C and for C++.
var hostDrivers = [][2]string{{"clang", "clang++"}, {"gcc", "g++"}, {"cc", "c++"}}

// FindHost finds the host compiler for C or for C++: the one that the settings name,
// under its name for that language, or else the usual one on PATH.
func FindHost(env process.Env, configured string, cxx bool) (string, error) {
	want, other := 0, 1
	if cxx {
		want, other = 1, 0
	}
	path, err := env.LookPath(configured)
	switch {
	case configured == "" || err == nil && RunsWarpcc(path):
		return Next(env, hostDrivers[len(hostDrivers)-1][want])
	case err != nil:
		return "", err
	}
	dir, name := filepath.Split(path)
	for _, names := range hostDrivers {
		if sibling := dir + strings.Replace(name, names[other], names[want], 1); sibling != path && IsRunnable(sibling) {
			return sibling, nil
		}
	}
	return path, nil
}

package features

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/flags/features/internal/engine"
)

// Inputs is what features know of the machine and the settings. What is empty is left out of commands.
type Inputs struct {
	CUDAMajor, CUDAMinor int    // the toolkit's version
	CUDAPath             string // the toolkit, as clang's --cuda-path wants it
	CUDABin              string // its folder of programs
	CUDAInclude, CUDALib string // its folders of headers and libraries
	CUDADriverPath       string // has libcuda.so, itself or in its lib

	Path string // the variable

	ROCmPath, ROCmDeviceLibs string
	ROCmInclude, ROCmLib     string

	// The LL_* settings of rules_ll. LDFlags and AMDLibraries are for the linker itself.
	CFlags, LDFlags           []string
	NVCCCFlags, NVCCLDFlags   []string
	AMDIncludes, AMDLibraries []string
	DynamicLinker             string

	Tools Tools // these win over the toolchain file's
}

// Tools places the programs that a compiler runs.
type Tools struct {
	HostCompiler  string
	Linker        string
	LinkerWrapper string
	Bundler       string
	Packager      string
}

func (t Tools) or(other Tools) Tools {
	return Tools{
		cmp.Or(t.HostCompiler, other.HostCompiler),
		cmp.Or(t.Linker, other.Linker),
		cmp.Or(t.LinkerWrapper, other.LinkerWrapper),
		cmp.Or(t.Bundler, other.Bundler),
		cmp.Or(t.Packager, other.Packager),
	}
}

// check refuses a tool that the compiler would pass over: it can be told a folder, but not a name.
func (t Tools) check() error {
	for _, tool := range [...]struct {
		key, path string
		names     []string
	}{
		{"linker", t.Linker, []string{"ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold"}},
		{"linker_wrapper", t.LinkerWrapper, []string{"clang-linker-wrapper"}},
		{"bundler", t.Bundler, []string{"clang-offload-bundler"}},
		{"packager", t.Packager, []string{"clang-offload-packager", "llvm-offload-binary"}},
	} {
		if tool.path != "" && (!slices.Contains(tool.names, filepath.Base(tool.path)) || !strings.Contains(tool.path, "/")) {
			return fmt.Errorf("tools.%s is %q, but the compiler looks for it by name: give the path of a file or link named %s",
				tool.key, tool.path, strings.Join(tool.names, " or "))
		}
	}
	return nil
}

func (t Tools) variables() engine.Struct {
	var offloadDirs []string
	for _, path := range [...]string{t.LinkerWrapper, t.Bundler, t.Packager} {
		if dir := filepath.Dir(path); path != "" && !slices.Contains(offloadDirs, dir) {
			offloadDirs = append(offloadDirs, dir)
		}
	}
	linkerDir, linkerName := filepath.Split(t.Linker)
	vars := nonEmpty(map[string]string{
		"host_compiler": t.HostCompiler,
		"linker":        t.Linker,
		"linker_dir":    linkerDir,
		"linker_kind":   strings.TrimPrefix(filepath.Ext(linkerName), "."),
	})
	vars["offload_dirs"] = engine.Strings(offloadDirs)
	return vars
}

// variables returns the inputs as build variables, with those of one command on top.
func (s *Set) variables(command engine.Struct) engine.Struct {
	in := &s.inputs
	vars := nonEmpty(map[string]string{
		"cuda_toolkit_path":    in.CUDAPath,
		"cuda_include_path":    in.CUDAInclude,
		"cuda_driver_path":     in.CUDADriverPath,
		"rocm_path":            in.ROCmPath,
		"rocm_device_lib_path": in.ROCmDeviceLibs,
		"hip_include_path":     unlessSearched(in.ROCmInclude),
		"rocm_library_path":    unlessSearched(in.ROCmLib),
		"dynamic_linker":       in.DynamicLinker,
	})
	maps.Copy(vars, engine.Struct{
		"cuda_since_10_2": in.since(10, 2) || in.CUDAMajor == 0,
		"cuda_since_11_7": in.since(11, 7),
		"cuda_since_12_9": in.since(12, 9),
		"cflags":          engine.Strings(in.CFlags),
		"ldflags":         engine.Strings(in.LDFlags),
		"nvcc_cflags":     engine.Strings(in.NVCCCFlags),
		"nvcc_ldflags":    engine.Strings(in.NVCCLDFlags),
		"amd_includes":    asOptions("-I", in.AMDIncludes),
		"amd_libraries":   asOptions("-L", in.AMDLibraries),
		"tools":           in.Tools.variables(),
	})
	if in.CUDABin != "" {
		vars["cuda_search_path"] = engine.String(strings.TrimSuffix(in.CUDABin+":"+in.Path, ":"))
	}
	if s.enabled("cuda_libraries") || s.enabled(modeNVCC) {
		maps.Copy(vars, in.cudaLibraries())
	}
	maps.Copy(vars, command)
	return vars
}

// asOptions puts an option before each word that is a bare folder.
func asOptions(option string, words []string) engine.List {
	words = slices.Clone(words)
	for i, word := range words {
		if info, err := os.Stat(word); err == nil && info.IsDir() && (i == 0 || !takesFolder(words[i-1])) {
			words[i] = option + word
		}
	}
	return engine.Strings(words)
}

func takesFolder(option string) bool {
	return slices.Contains([]string{"-I", "-isystem", "-iquote", "-idirafter", "-L", "-rpath", "-rpath-link"}, option)
}

func (in *Inputs) since(major, minor int) engine.Bool {
	return cmp.Or(cmp.Compare(in.CUDAMajor, major), cmp.Compare(in.CUDAMinor, minor)) >= 0
}

// cudaLibraries names the driver, the runtime and CUPTI, as far as they are
// installed. The driver's folder is first, so that its libcuda wins over the stub.
func (in *Inputs) cudaLibraries() engine.Struct {
	var rpaths []string
	if dir := in.CUDADriverPath; hasLibrary(dir, "cuda") {
		rpaths = append(rpaths, dir)
	} else if dir != "" {
		rpaths = append(rpaths, filepath.Join(dir, "lib"))
	}
	searched := rpaths
	if in.CUDALib != "" {
		rpaths = append(rpaths, in.CUDALib)
		searched = append(slices.Clone(rpaths), filepath.Join(in.CUDALib, "stubs"))
	}
	libraries := slices.DeleteFunc([]string{"cuda", "cudart", "cupti"}, func(name string) bool {
		return name != "cudart" && !slices.ContainsFunc(searched, func(dir string) bool { return hasLibrary(dir, name) })
	})
	return engine.Struct{
		"cuda_rpaths":        engine.Strings(rpaths),
		"cuda_library_paths": engine.Strings(searched),
		"cuda_libraries":     engine.Strings(libraries),
	}
}

func hasLibrary(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, "lib"+name+".so"))
	return dir != "" && err == nil
}

// unlessSearched drops a folder of the system itself, which naming would move ahead of others.
func unlessSearched(dir string) string {
	if dir == "/usr/include" || dir == "/usr/lib" || filepath.Dir(dir) == "/usr/lib" {
		return ""
	}
	return dir
}

func nonEmpty(values map[string]string) engine.Struct {
	vars := engine.Struct{}
	for name, value := range values {
		if value != "" {
			vars[name] = engine.String(value)
		}
	}
	return vars
}

// archVariables describes a list of architectures to an action of a back end.
// The built-in toolchains read arch_flags; arch_specs has rules_cuda's shape.
func archVariables(backend, action string, list archs.List) (engine.Struct, error) {
	render := list.NVCCCompile
	switch {
	case backend == Clang:
		render = list.Clang
	case slices.Contains(links, action):
		render = list.NVCCLink
	}
	flags, err := render()
	specs := make(engine.List, len(list))
	for i, spec := range list {
		targets := make(engine.List, len(spec.Targets))
		for j, t := range spec.Targets {
			targets[j] = engine.Struct{
				"arch":    engine.String(t.Arch),
				"virtual": engine.Bool(t.Kind == archs.PTX),
				"gpu":     engine.Bool(t.Kind == archs.SM),
				"lto":     engine.Bool(t.Kind == archs.LTO),
			}
		}
		specs[i] = engine.Struct{"stage1_arch": engine.String(spec.Virtual), "stage2_archs": targets}
	}
	vars := engine.Struct{"arch_flags": engine.Strings(flags), "arch_specs": specs, "use_arch_native": engine.Bool(len(list) == 0)}
	if list.NeedsRDC() {
		vars["use_rdc"] = engine.Bool(true)
	}
	return vars, err
}

package toolchain

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// Toolkit is an installation of CUDA. Include, Lib and ClangPath are empty if it has no headers.
type Toolkit struct {
	Root      string
	NVCC      string
	Bin       string // has ptxas, nvlink and fatbinary
	Include   string
	Lib       string
	ClangPath string // for clang's --cuda-path; clang may need Bin on PATH as well
	LinkStub  string
}

// FindToolkit finds CUDA, in NVIDIA's, Debian's or conda's layout. It starts no process.
func FindToolkit(h Hints) (Toolkit, error) {
	if h.Compiler != "" && !h.names("clang") && !h.names("hipcc") {
		return follow("nvcc", "WARPCC_COMPILER to one", []lead{{"the setting compiler", h.Compiler, true}}, h.toolkitOfProgram)
	}
	return follow("CUDA toolkit", "WARPCC_CUDA_PATH to the folder that has bin/nvcc", []lead{
		{"the setting cuda_path", h.CUDAPath, true},
		h.envLead("CUDA_PATH"),
		h.envLead("CUDA_HOME"),
		{source: "PATH", place: "nvcc"},
		{source: "PATH", place: "ptxas"},
		{source: "the usual place", place: "/usr/local/cuda"},
	}, func(place string) (Toolkit, bool) {
		if place == "nvcc" || place == "ptxas" {
			return h.toolkitOfProgram(place)
		}
		return h.toolkitAt(place)
	})
}

// toolkitOfProgram returns the toolkit that an nvcc or a ptxas is part of.
func (h Hints) toolkitOfProgram(program string) (Toolkit, bool) {
	path, ok := h.placeProgram(program)
	switch {
	case !ok:
		return Toolkit{}, false
	case program == "ptxas" || strings.Contains(program, "/") && IsCompilerCache(path):
		return h.toolkitAt(filepath.Dir(filepath.Dir(path)))
	}
	return toolkitOfNVCC(path), true
}

// toolkitAt returns the toolkit in a folder. If its nvcc is a wrapper, the folder
// is an overlay, and its other links lead to the real one.
func (h Hints) toolkitAt(root string) (Toolkit, bool) {
	root = h.Env.Abs(root)
	if nvcc := filepath.Join(root, "bin/nvcc"); IsReal(nvcc) {
		return toolkitOfNVCC(nvcc), true
	}
	for _, link := range [...]string{"bin/ptxas", "bin/nvlink", "bin/nvcc.profile"} {
		target, err := filepath.EvalSymlinks(filepath.Join(root, link))
		if nvcc := filepath.Join(filepath.Dir(target), "nvcc"); err == nil && IsReal(nvcc) {
			return toolkitOfNVCC(nvcc), true
		}
	}
	if strings.HasSuffix(root, "/lib/cuda") { // what Debian keeps for clang
		root = filepath.Dir(filepath.Dir(root))
	}
	return debianToolkit(root)
}

func toolkitOfNVCC(nvcc string) Toolkit {
	// nvcc reads the profile beside the name it is called by, so a lone link to it does not work.
	if !onDisk(filepath.Dir(nvcc), "nvcc.profile") {
		if target, err := filepath.EvalSymlinks(nvcc); err == nil {
			nvcc = target
		}
		if t, ok := debianToolkit(filepath.Dir(filepath.Dir(nvcc))); ok && filepath.Base(nvcc) == "nvcc" {
			return t
		}
	}
	bin := filepath.Dir(nvcc)
	t := Toolkit{Root: filepath.Dir(bin), NVCC: nvcc, Bin: bin, LinkStub: filepath.Join(bin, "crt/link.stub")}
	if prefix, ok := strings.CutSuffix(t.Root, "/"+debianRoot); ok {
		if t, ok := debianToolkit(prefix); ok {
			return t
		}
	}
	target, _ := machineFolders()
	if top := firstHolding("include/cuda_runtime.h", t.Root, filepath.Join(t.Root, "targets", target)); top != "" {
		t.ClangPath, t.Include = top, filepath.Join(top, "include")
		t.Lib = cmp.Or(firstHolding(".", filepath.Join(top, "lib64")), filepath.Join(top, "lib"))
	}
	// Links in NVIDIA's layout over conda's keep a profile that names no lib64,
	// so nvcc can link only when it is called in its own place.
	if _, err := os.Readlink(nvcc); err == nil {
		if target, err := filepath.EvalSymlinks(nvcc); err == nil && SameFile(t.Include, toolkitOfNVCC(target).Include) {
			t.NVCC = target
		}
	}
	return t
}

const debianRoot = "lib/nvidia-cuda-toolkit"

// debianToolkit returns the toolkit that Debian spreads over a prefix such as /usr.
func debianToolkit(prefix string) (Toolkit, bool) {
	_, multiarch := machineFolders()
	root := filepath.Join(prefix, debianRoot)
	t := Toolkit{
		Root:      root,
		NVCC:      filepath.Join(root, "bin/nvcc"),
		Bin:       filepath.Join(prefix, "bin"),
		Include:   filepath.Join(prefix, "include"),
		Lib:       filepath.Join(prefix, "lib", multiarch),
		ClangPath: filepath.Join(prefix, "lib/cuda"),
		LinkStub:  filepath.Join(root, "bin/crt/link.stub"),
	}
	return t, IsReal(t.NVCC)
}

// machineFolders returns NVIDIA's and Debian's names for this kind of machine.
func machineFolders() (target, multiarch string) {
	switch runtime.GOARCH {
	case "arm64":
		return "sbsa-linux", "aarch64-linux-gnu"
	case "ppc64le":
		return "ppc64le-linux", "powerpc64le-linux-gnu"
	}
	return "x86_64-linux", "x86_64-linux-gnu"
}

// Version returns the toolkit's release. It asks nvcc only if there is no cuda.h to tell.
func (t Toolkit) Version(env process.Env) (major, minor int, err error) {
	if n := cudaHeaderVersion(t.Include); n > 0 {
		return n / 1000, n % 1000 / 10, nil
	}
	out, err := askProgram(env, t.NVCC, "--version")
	if err != nil {
		return 0, 0, err
	}
	_, release, _ := strings.Cut(out, ", release ")
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil {
		return 0, 0, fmt.Errorf("%s --version names no release: is it nvcc?", t.NVCC)
	}
	return major, minor, nil
}

func cudaHeaderVersion(include string) int {
	if include == "" {
		return 0
	}
	f, err := os.Open(filepath.Join(include, "cuda.h"))
	if err != nil {
		return 0
	}
	defer f.Close()
	for lines := bufio.NewScanner(f); lines.Scan(); {
		if value, ok := bytes.CutPrefix(lines.Bytes(), []byte("#define CUDA_VERSION ")); ok {
			n, _ := strconv.Atoi(string(bytes.TrimSpace(value)))
			return n
		}
	}
	return 0
}

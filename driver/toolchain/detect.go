package toolchain

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// Hints is what the settings say of where the tools are. A hint that is wrong is
// an error; an environment variable that is wrong is passed over.
type Hints struct{ Compiler, CUDAPath, ROCmPath string }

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

// ROCm is an installation of HIP for AMD GPUs. DeviceLibs is empty if it has none.
type ROCm struct{ Root, Include, Lib, DeviceLibs string }

// lead is one place to look: what names it, and what it is.
type lead struct {
	source, place string
	binding       bool // the user said so: there is no looking further
}

func envLead(name string) lead { return lead{source: "$" + name, place: os.Getenv(name)} }

// follow returns what open makes of the first lead that it accepts.
func follow[T any](what, mend string, leads []lead, open func(place string) (T, bool)) (T, error) {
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
	return none, fmt.Errorf("no %s found; looked at %s. Install one, or set %s", what, strings.Join(looked, ", "), mend)
}

// FindToolkit finds CUDA, in NVIDIA's, Debian's or conda's layout. It starts no process.
func FindToolkit(h Hints) (Toolkit, error) {
	if h.Compiler != "" && !namedLike(h.Compiler, "clang") && !namedLike(h.Compiler, "hipcc") {
		return follow("nvcc", "WARPCC_COMPILER to one", []lead{{"the setting compiler", h.Compiler, true}}, toolkitOfProgram)
	}
	return follow("CUDA toolkit", "WARPCC_CUDA_PATH to the folder that has bin/nvcc", []lead{
		{"the setting cuda_path", h.CUDAPath, true},
		envLead("CUDA_PATH"),
		envLead("CUDA_HOME"),
		{source: "PATH", place: "nvcc"},
		{source: "PATH", place: "ptxas"},
		{source: "the usual place", place: "/usr/local/cuda"},
	}, func(place string) (Toolkit, bool) {
		if place == "nvcc" || place == "ptxas" {
			return toolkitOfProgram(place)
		}
		return toolkitAt(place)
	})
}

// toolkitOfProgram returns the toolkit that an nvcc or a ptxas is part of.
func toolkitOfProgram(program string) (Toolkit, bool) {
	path, ok := placeProgram(program)
	switch {
	case !ok:
		return Toolkit{}, false
	case program == "ptxas" || strings.Contains(program, "/") && IsWrapper(path):
		return toolkitAt(filepath.Dir(filepath.Dir(path)))
	}
	return toolkitOfNVCC(path), true
}

// toolkitAt returns the toolkit in a folder. If its nvcc is a wrapper, the folder
// is an overlay, and its other links lead to the real one.
func toolkitAt(root string) (Toolkit, bool) {
	root, _ = filepath.Abs(root)
	if nvcc := filepath.Join(root, "bin/nvcc"); isRealProgram(nvcc) {
		return toolkitOfNVCC(nvcc), true
	}
	for _, link := range [...]string{"bin/ptxas", "bin/nvlink", "bin/nvcc.profile"} {
		target, err := filepath.EvalSymlinks(filepath.Join(root, link))
		if nvcc := filepath.Join(filepath.Dir(target), "nvcc"); err == nil && isRealProgram(nvcc) {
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
		if target, err := filepath.EvalSymlinks(nvcc); err == nil && sameFolder(t.Include, toolkitOfNVCC(target).Include) {
			t.NVCC = target
		}
	}
	return t
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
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
	return t, isRealProgram(t.NVCC)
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
func (t Toolkit) Version() (major, minor int, err error) {
	if n := cudaHeaderVersion(t.Include); n > 0 {
		return n / 1000, n % 1000 / 10, nil
	}
	out, err := askProgram(t.NVCC, "--version")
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

// FindClang finds a clang++. Of the versioned names on PATH, it takes the newest.
func FindClang(h Hints) (string, error) {
	setting, llvm := lead{source: "the setting compiler", binding: true}, envLead("BAZEL_LLVM")
	if namedLike(h.Compiler, "clang") {
		setting.place = h.Compiler
	}
	if llvm.place != "" {
		llvm.place = filepath.Join(llvm.place, "bin/clang++")
	}
	const versioned = "clang++-N"
	return follow("clang", "WARPCC_COMPILER to one", []lead{
		setting, envLead("CUDA_CLANG_PATH"), llvm, {source: "PATH", place: "clang++"}, {source: "PATH", place: versioned},
	}, func(place string) (string, bool) {
		if place == versioned {
			return newestOnPath("clang++-")
		}
		path, ok := placeProgram(place)
		// Only under its C++ name does clang link the C++ library.
		dir, name := filepath.Split(path)
		if cxx := dir + strings.Replace(name, "clang", "clang++", 1); ok && !strings.Contains(name, "++") && isRealProgram(cxx) {
			return cxx, true
		}
		return path, ok && isRealProgram(path)
	})
}

// newestOnPath returns the program whose name is the prefix and the highest number.
func newestOnPath(prefix string) (path string, ok bool) {
	newest := 0
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(cmp.Or(dir, "."))
		for _, e := range entries {
			suffix, named := strings.CutPrefix(e.Name(), prefix)
			if !named {
				continue
			}
			candidate, _ := filepath.Abs(filepath.Join(dir, e.Name()))
			if version, _ := strconv.Atoi(suffix); version > newest && isRealProgram(candidate) {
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
		envLead("ROCM_PATH"),
		envLead("HIP_PATH"),
		{source: "PATH", place: "hipcc"},
		{source: "the usual place", place: "/opt/rocm"},
		{source: "the system", place: "/usr"},
	}, func(root string) (ROCm, bool) {
		if root == "hipcc" {
			hipcc, _ := Next(root)
			target, err := filepath.EvalSymlinks(hipcc)
			if hipcc == "" || err != nil {
				return ROCm{}, false
			}
			root = filepath.Dir(filepath.Dir(target))
		}
		root, _ = filepath.Abs(root)
		lib := firstHolding("libamdhip64.so", filepath.Join(root, "lib", multiarch), filepath.Join(root, "lib64"))
		r := ROCm{Root: root, Include: filepath.Join(root, "include"), Lib: cmp.Or(lib, filepath.Join(root, "lib"))}
		r.DeviceLibs = firstHolding("ocml.bc", filepath.Join(root, "amdgcn/bitcode"), filepath.Join(r.Lib, "amdgcn/bitcode"))
		return r, onDisk(r.Include, "hip/hip_runtime.h")
	})
}

// askProgram returns all that a program prints, without the options that the environment adds to nvcc's.
func askProgram(program string, args ...string) (string, error) {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Env = append(os.Environ(), "NVCC_PREPEND_FLAGS=", "NVCC_APPEND_FLAGS=")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(out))
	}
	return string(out), nil
}

// placeProgram returns the absolute path of a program given by path, or by a name on PATH.
func placeProgram(program string) (string, bool) {
	if !strings.Contains(program, "/") {
		path, err := Next(program)
		return path, err == nil
	}
	path, err := filepath.Abs(program)
	return path, err == nil && isRunnable(path)
}

// namedLike reports whether a program's name, or that of the file it links to, has the word in it.
func namedLike(program, word string) bool {
	if program == "" {
		return false
	}
	path, _ := exec.LookPath(program)
	target, _ := filepath.EvalSymlinks(path)
	return strings.Contains(filepath.Base(program), word) || strings.Contains(filepath.Base(target), word)
}

func isRunnable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func isRealProgram(path string) bool { return isRunnable(path) && !IsWrapper(path) }

func onDisk(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// firstHolding returns the first folder that has the named file, or "".
func firstHolding(name string, dirs ...string) string {
	for _, dir := range dirs {
		if onDisk(dir, name) {
			return dir
		}
	}
	return ""
}

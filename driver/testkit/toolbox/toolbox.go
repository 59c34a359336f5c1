// Package toolbox tells tests and the benchmark where the real tools are, as
// .ci/tools installs them, and how each compiler is called.
package toolbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Path returns a path in the tools folder.
func Path(elem ...string) string {
	dir := os.Getenv("WARPCC_TEST_TOOLS")
	if dir == "" {
		cache, _ := os.UserCacheDir() // without it, the tool is reported as missing
		dir = filepath.Join(cache, "warpcc-tools")
	}
	return filepath.Join(dir, filepath.Join(elem...))
}

// Long reports whether sweeps run in full.
func Long() bool { return os.Getenv("WARPCC_TEST_LONG") == "1" }

// Samples returns n of a generator's examples, the same on every run, and more in a long sweep.
func Samples[V any](g interface{ Example(seed ...int) V }, n int) []V {
	if Long() {
		n *= 20
	}
	values := make([]V, n)
	for seed := range values {
		values[seed] = g.Example(seed)
	}
	return values
}

// Build builds every command of the module into dir, as a release is built.
func Build(dir string) error {
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", dir+"/", "github.com/warpcc/warpcc/cmd/...")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building warpcc: %w\n%s", err, out)
	}
	return nil
}

// A Compiler is one installed way to compile a .cu file.
type Compiler struct {
	Name     string
	Traits   []string // "nvcc" or "clang", and "cuda" or "hip"
	Program  string   // an absolute path, or a name on PATH
	Toolkit  string   // the CUDA or ROCm root
	LongOnly bool     // only make test-long installs it

	Flags     []string // that every compile needs
	LinkFlags []string // that every link needs
	RDC       []string // for relocatable device code
	Archs     [2]string
}

// Compilers lists the compilers that warpcc is tested with.
func Compilers() []Compiler {
	bitcode, _ := filepath.Glob("/usr/lib/*/amdgcn/bitcode") // without it, the compiler says what is missing
	rocm := []string{"--rocm-path=/usr", "--rocm-device-lib-path=" + strings.Join(bitcode, "")}
	asHIP := []string{"-x", "hip", "-include", "hip/hip_runtime.h"}
	return []Compiler{
		nvcc("nvcc12", "12.8"),
		nvcc("nvcc13", "13.0"),
		longOnly(nvcc("nvcc120", "12.0")),
		longOnly(nvcc("nvcc124", "12.4")),
		longOnly(nvcc("nvcc132", "13.2")),
		clang("19", "12.8"),
		clang("22", "13.0"),
		hip("hip", "clang++-19", slices.Concat(rocm, asHIP), append(rocm, "--hip-link")),
		hip("hipcc", "hipcc", asHIP, nil),
	}
}

// HostCompilers lists the compilers of plain C and C++. Each takes a source for the language that its name says.
func HostCompilers() []Compiler {
	return []Compiler{
		{Name: "gcc", Traits: []string{"host"}, Program: "gcc"},
		{Name: "gcc16", Traits: []string{"host"}, Program: Path("gcc-16", "bin", "x86_64-conda-linux-gnu-gcc")},
		{Name: "host19", Traits: []string{"host"}, Program: "clang-19"},
		{Name: "host22", Traits: []string{"host"}, Program: "clang-22"},
		{Name: "host23", Traits: []string{"host"}, Program: Path("clang-23", "bin", "clang"), LongOnly: true},
	}
}

// Find returns the compiler called name, with the absolute path of its program.
func Find(name string) (Compiler, error) {
	for _, c := range append(Compilers(), HostCompilers()...) {
		if c.Name != name {
			continue
		}
		var err error
		if c.Program, err = exec.LookPath(c.Program); err != nil {
			return c, fmt.Errorf("%s is not installed; run .ci/tools: %w", name, err)
		}
		return c, nil
	}
	return Compiler{}, fmt.Errorf("no compiler is called %q; see driver/testkit/toolbox", name)
}

func longOnly(c Compiler) Compiler {
	c.LongOnly = true
	return c
}

func nvcc(name, version string) Compiler {
	return Compiler{
		Name: name, Traits: []string{"nvcc", "cuda"},
		Program: Path("cuda-"+version, "bin", "nvcc"), Toolkit: Path("cuda-" + version),
		RDC:   []string{"-rdc=true"},
		Archs: [2]string{"-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"},
	}
}

func clang(version, cuda string) Compiler {
	toolkit := Path("std-" + cuda)
	return Compiler{
		Name: "clang" + version, Traits: []string{"clang", "cuda"},
		Program: "clang++-" + version, Toolkit: toolkit,
		Flags:     []string{"--cuda-path=" + toolkit, "-Wno-unknown-cuda-version"},
		LinkFlags: []string{"-L" + filepath.Join(toolkit, "lib64"), "-lcudart_static", "-ldl", "-lrt", "-lpthread"},
		RDC:       []string{"-fgpu-rdc"},
		Archs:     [2]string{"--offload-arch=sm_80", "--offload-arch=sm_90"},
	}
}

func hip(name, program string, flags, linkFlags []string) Compiler {
	return Compiler{
		Name: name, Traits: []string{"clang", "hip"},
		Program: program, Toolkit: "/usr",
		Flags: flags, LinkFlags: linkFlags,
		RDC:   []string{"-fgpu-rdc"},
		Archs: [2]string{"--offload-arch=gfx90a", "--offload-arch=gfx1030"},
	}
}

// Side returns text with the old (0) or the new (1) form of each change, which is written «old¦new».
func Side(text string, n int) string {
	parts := strings.FieldsFunc(" "+text+" ", func(r rune) bool { return r == '«' || r == '»' })
	for i, part := range parts {
		if forms := strings.Split(part, "¦"); len(forms) == 2 {
			parts[i] = forms[n]
		}
	}
	return strings.Join(parts, "")[1:]
}

// SkipIfShort marks a test that needs a compiler, a server or another installed tool.
func SkipIfShort(t testing.TB) {
	if testing.Short() {
		t.Skip("-short leaves out the tests with real tools")
	}
}

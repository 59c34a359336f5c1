package features

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/flags/features/internal/engine"
)

// The two files of a program whose kernel calls across them, which takes a device link.
const (
	modeCallee = "__device__ int twice(int x) { return 2 * x; }\n"
	modeCaller = `#include <stdio.h>
#include <stdlib.h>
__device__ int twice(int);
__global__ void kernel(int *p) { *p = twice(*p); }
int main(int argc, char **argv) {
	if (argc > 2) kernel<<<1, 1>>>(0);
#ifdef HIP_VERSION
	if (argc > 2) return hipDeviceSynchronize();
#endif
	volatile char *p = (char *)malloc(4);
	if (argc == 2) p[4] = 0;
	free((void *)p);
	printf("%d\n", FROM_CFLAGS);
}
`
)

func installedToolkit(t *testing.T) Inputs {
	t.Helper()
	root := toolbox.Path("std-12.8")
	require.DirExists(t, root, "run .ci/tools")
	return Inputs{CUDAMajor: 12, CUDAMinor: 8, CUDAPath: root, CUDABin: root + "/bin", CUDAInclude: root + "/include", CUDALib: root + "/lib64"}
}

// modeBuild is a build whose commands name only inputs, outputs and architectures.
type modeBuild struct {
	features []string
	inputs   Inputs
	compiler string
	args     []string // of compiles and the link
	rdc      string
	header   string
}

func (b modeBuild) program(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	b.inputs.CFlags = []string{"-DFROM_CFLAGS=42"}
	b.inputs.LDFlags = []string{"--defsym=from_ldflags=0"}
	set, err := Select(Backend(b.features), Options{Features: b.features, Inputs: b.inputs})
	require.NoError(t, err)
	added := func(action string) []string {
		parts, err := set.added(action, engine.Struct{})
		require.NoError(t, err)
		return parts.Flags()
	}
	run := func(args ...[]string) {
		cmd := exec.CommandContext(t.Context(), b.compiler, slices.Concat(args...)...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "PATH="+b.inputs.CUDABin+":"+os.Getenv("PATH")) // where clang looks for nvlink
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s\n%s", cmd, out)
		assert.NotContains(t, string(out), "argument unused")
	}
	for name, text := range map[string]string{"callee": modeCallee, "caller": modeCaller} {
		// The extension is C++'s: only the mode makes it GPU code.
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".cpp"), []byte(b.header+text), 0o600))
		run(added(actionCompile), b.args, []string{b.rdc, "-c", name + ".cpp", "-o", name + ".o"})
	}
	run(b.args, []string{"callee.o", "caller.o", "-o", "app"}, added(actionLink))
	return filepath.Join(dir, "app")
}

func TestModesCompileAndLink(t *testing.T) {
	toolbox.SkipIfShort(t)
	cuda := installedToolkit(t)
	rocm := Inputs{ROCmPath: "/usr", ROCmInclude: "/usr/include", ROCmDeviceLibs: "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode"}
	nvcc := cuda.CUDABin + "/nvcc"
	const hipHeader = "#include <hip/hip_runtime.h>\n"
	removedAPI, err := filepath.Abs("testdata/hip-on-cuda12")
	require.NoError(t, err)
	hipOnCUDA := cuda
	hipOnCUDA.AMDIncludes = []string{removedAPI}
	for _, c := range []struct {
		modeBuild
		image string
	}{
		{modeBuild{[]string{modeCUDA, "address"}, cuda, "clang++-19", []string{"--offload-arch=sm_80"}, "-fgpu-rdc", ""}, ".nv_fatbin"},
		{modeBuild{[]string{modeNVCC, "address"}, cuda, nvcc, []string{"-arch=sm_80"}, "-rdc=true", ""}, ".nv_fatbin"},
		{modeBuild{[]string{modeHIPOnCUDA, "address"}, hipOnCUDA, "clang++-19", []string{"--offload-arch=sm_80"}, "-fgpu-rdc", hipHeader}, ".nv_fatbin"},
		{modeBuild{[]string{modeHIP, "address"}, rocm, "clang++-19", []string{"--offload-arch=gfx90a"}, "-fgpu-rdc", hipHeader}, "amdgcn-amd-amdhsa--gfx90a"},
	} {
		t.Run(c.features[0], func(t *testing.T) {
			t.Parallel()
			app := c.program(t)
			content, err := os.ReadFile(app)
			require.NoError(t, err)
			assert.True(t, bytes.Contains(content, []byte(c.image)), "no device code")
			assert.True(t, bytes.Contains(content, []byte("from_ldflags")), "ldflags did not reach the linker")

			cmd := exec.CommandContext(t.Context(), app)
			cmd.Env = []string{"ASAN_OPTIONS=detect_leaks=0"} // the vendors' runtimes leak
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", out)
			assert.Equal(t, "42\n", string(out))

			out, err = exec.CommandContext(t.Context(), app, "overflow").CombinedOutput()
			require.Error(t, err)
			assert.Contains(t, string(out), "heap-buffer-overflow")
		})
	}
}

func TestCompilersAcceptEveryFeature(t *testing.T) {
	toolbox.SkipIfShort(t)
	cuda := installedToolkit(t)
	for backend, dryRun := range map[string][]string{
		NVCC:  {cuda.CUDABin + "/nvcc", "--dryrun", "-Wno-deprecated-gpu-targets", "-x", "cu"},
		Clang: {"clang++-19", "-###", "-O2", "-Wno-unknown-cuda-version", "--cuda-path=" + cuda.CUDAPath, "-x", "cu"},
	} {
		for _, f := range builtIn().byBackend[backend].Features {
			parts, err := selected(t, backend, f.Name, cuda).added(actionCompile, engine.Struct{"output_file": engine.String("a.o")})
			require.NoError(t, err)
			if len(parts) == 0 || backendOf(f.Name) != "" {
				continue
			}
			cmd := exec.CommandContext(t.Context(), dryRun[0], slices.Concat(dryRun[1:], parts.Flags(), []string{"-c", os.DevNull})...)
			out, err := cmd.CombinedOutput()
			assert.NoError(t, err, "%s\n%s", cmd, out)
			assert.NotRegexp(t, `warning ?:`, string(out), f.Name)
		}
	}
}

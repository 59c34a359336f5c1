package features

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/flags/features/internal/engine"
)

func selected(t *testing.T, backend, features string, in Inputs) *Set {
	t.Helper()
	set, err := Select(backend, Options{Features: strings.Split(features, ","), Inputs: in})
	require.NoError(t, err)
	return set
}

func addedLine(t *testing.T, set *Set, action string) string {
	t.Helper()
	parts, err := set.added(action, engine.Struct{"output_file": engine.String("a.o")})
	require.NoError(t, err)
	return strings.Join(parts.Flags(), " ")
}

func TestBuiltInsAreSoundAndAddNothingUnasked(t *testing.T) {
	for backend, toolchain := range builtIn().byBackend {
		require.NoError(t, toolchain.Check())
		set := selected(t, backend, "", Inputs{CUDAPath: "/cuda", CUDABin: "/cuda/bin", CUDAMajor: 13})
		for _, action := range everyAction {
			parts, err := set.added(action, nil)
			require.NoError(t, err)
			assert.Empty(t, parts)
		}
		for _, f := range toolchain.Features {
			assert.NotEmpty(t, f.Doc, f.Name)
			_, err := selected(t, backend, f.Name, Inputs{}).Report()
			assert.NoError(t, err, f.Name)
		}
	}
}

func TestAddedFlags(t *testing.T) {
	for _, c := range []struct {
		backend, features string
		major, minor      int
		want              string
	}{
		{NVCC, "opt", 11, 6, "-Xcompiler -g0 -O2 -DNDEBUG -Xcompiler -ffunction-sections -Xcompiler -fdata-sections"},
		{NVCC, "opt", 11, 7, "-Xcompiler -g0 -O2 -DNDEBUG -Xcompiler -ffunction-sections -Xcompiler -fdata-sections --dopt on"},
		{NVCC, "cuda_device_debug, dbg", 12, 8, "-O0 -g --device-debug"},
		{NVCC, "rules_cuda", 13, 0, "-Xcompiler -fPIC --expt-relaxed-constexpr --extended-lambda --frandom-seed=a.o"},
		{NVCC, "rules_cuda,-pic", 10, 1, "--expt-relaxed-constexpr --expt-extended-lambda"},
		{NVCC, "-dbg,dbg", 12, 8, ""},
		{Clang, "nvcc_extended_lambda,dbg", 12, 8, "-g"},
		{Clang, "opt", 12, 8, "-g0 -O2 -DNDEBUG -ffunction-sections -fdata-sections"},
	} {
		set := selected(t, c.backend, c.features, Inputs{CUDAMajor: c.major, CUDAMinor: c.minor})
		assert.Equal(t, c.want, addedLine(t, set, actionCompile), c.features)
	}
}

func TestWholeCommands(t *testing.T) {
	const from80 = " -gencode arch=compute_80,code="
	for _, c := range []struct {
		backend, features, action, spec string
		set                             string // a variable that is true
		start                           string
	}{
		{NVCC, "", actionCompile, "compute_80:lto_80,sm_86,compute_80", "", "-x cu" + from80 + "lto_80" + from80 + "sm_86" + from80 + "compute_80 -rdc=true"},
		{NVCC, "", actionDeviceLink, "compute_80:lto_80,compute_80", "", "-dlink" + from80 + "sm_80" + from80 + "compute_80 -dlto"},
		{NVCC, "arch_native", actionCompile, "", "", "-x cu -arch=native -ccbin g++"},
		{Clang, "", actionCompile, "sm_80", "use_rdc", "-x cu --cuda-gpu-arch=sm_80 -fcuda-rdc"},
	} {
		list, err := archs.Parse(c.spec)
		require.NoError(t, err)
		vars, err := archVariables(c.backend, c.action, list)
		require.NoError(t, err)
		vars[c.set], vars["source_file"], vars["host_compiler"] = engine.Bool(true), engine.String("a.cu"), engine.String("g++")
		parts, err := selected(t, c.backend, c.features, Inputs{}).command(c.action, vars)
		require.NoError(t, err)
		line := strings.Join(parts.Flags(), " ")
		assert.Equal(t, c.start, line[:min(len(line), len(c.start))])
	}
}

func TestSelectRefuses(t *testing.T) {
	for features, want := range map[string]string{
		"fastbuild,opt":          "both provide compilation_mode",
		"asan,leak":              "features address (implied by asan) and leak (requested) both provide sanitizer_runtime",
		"cuda_nvptx,hip_amdgpu":  "both provide mode",
		"cuda_nvptx_nvcc":        "compiles with nvcc, but the back end is clang",
		"adress":                 `unknown feature "adress" (did you mean address?)`,
		"-extended_lambda":       "(did you mean nvcc_extended_lambda?)",
		"asan,-address":          "feature asan cannot be on: it implies address, which is off (switched off)",
		"-compiler_output_flags": "action cuda-compile cannot work",
	} {
		_, err := Select(Clang, Options{Features: strings.Split(features, ",")})
		assert.ErrorContains(t, err, want)
	}
}

func TestSettingsReachTheModes(t *testing.T) {
	driver := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(driver, "libcuda.so"), nil, 0o600))
	in := Inputs{
		CUDALib: "/cuda/lib", CUDADriverPath: driver, DynamicLinker: "/my/ld.so",
		NVCCCFlags: []string{"--nvcc-c"}, NVCCLDFlags: []string{"--nvcc-ld"},
		AMDIncludes: []string{driver, "-isystem", driver}, AMDLibraries: []string{driver, "-lhsa"},
		Tools: Tools{Linker: "/llvm/ld.lld", Bundler: "/llvm/clang-offload-bundler"},
	}
	for _, c := range []struct{ mode, action, want string }{
		{modeNVCC, actionCompile, "--nvcc-c"},
		{modeNVCC, actionLink, "-lcuda -lcudart --nvcc-ld"},
		{modeNVCC, actionLink, "-Xcompiler -B/llvm/ -Xcompiler -fuse-ld=lld"},
		{modeCUDA, actionLink, "-Xlinker -rpath=" + driver + " -Xlinker -rpath=/cuda/lib"},
		{modeCUDA, actionLink, "--dynamic-linker=/my/ld.so"},
		{modeHIP, actionCompile, "-I" + driver + " -isystem " + driver},
		{modeHIP, actionLink, "-Xlinker -L" + driver + " -Xlinker -lhsa"},
		{modeHIP, actionLink, "-B/llvm --ld-path=/llvm/ld.lld"},
	} {
		assert.Contains(t, addedLine(t, selected(t, Backend([]string{c.mode}), c.mode, in), c.action), c.want)
	}
}

func TestFlagsOfTheSettingsShowInTheReport(t *testing.T) {
	report, err := selected(t, Clang, "", Inputs{CFlags: []string{"-DX"}}).Report()
	require.NoError(t, err)
	status := report[slices.IndexFunc(report, func(f Status) bool { return f.Name == "ll_flags" })]
	require.Len(t, status.Adds, 1)
	assert.Equal(t, []string{"-DX"}, status.Adds[0].Flags)
}

func TestReport(t *testing.T) {
	report, err := selected(t, Clang, "ubsan", Inputs{}).Report()
	require.NoError(t, err)
	status := report[slices.IndexFunc(report, func(f Status) bool { return f.Name == "undefined_behavior" })]
	assert.True(t, status.On)
	assert.Equal(t, "implied by ubsan", status.Why)
	require.Len(t, status.Adds, 2)
	assert.Equal(t, []string{"-Xarch_host", "-fsanitize=undefined"}, status.Adds[0].Flags)
	assert.Subset(t, status.Adds[0].Actions, []string{actionCompile, actionPreprocess})
	assert.Equal(t, Addition{Actions: finalLink, Flags: []string{"-fsanitize=undefined"}}, status.Adds[1])
}

package toolchain

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func installedFolder(t *testing.T, name string) string {
	t.Helper()
	dir := toolbox.Path(name)
	require.DirExists(t, dir, "run .ci/tools")
	return dir
}

// layOut makes a folder of programs. A content of "-> target" is a link.
func layOut(t *testing.T, files map[string]string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "a földer")
	for name, content := range files {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o700))
		}
	}
	return root
}

// onlyLeads empties every variable that detection reads, then sets the given ones.
func onlyLeads(t *testing.T, env map[string]string) {
	t.Helper()
	for _, name := range []string{"PATH", "CUDA_PATH", "CUDA_HOME", "CUDA_CLANG_PATH", "BAZEL_LLVM", "ROCM_PATH", "HIP_PATH"} {
		t.Setenv(name, env[name])
	}
}

func TestFindToolkitFollowsEachLead(t *testing.T) {
	toolbox.SkipIfShort(t)
	conda, std := installedFolder(t, "cuda-12.8"), installedFolder(t, "std-13.0")
	overlay := layOut(t, map[string]string{"warpcc": "x", "bin/nvcc": "-> ../warpcc", "bin/ptxas": "-> " + conda + "/bin/ptxas"})
	lone := layOut(t, map[string]string{"nvcc": "-> " + conda + "/bin/nvcc"})
	for name, c := range map[string]struct {
		hints Hints
		env   map[string]string
		root  string
	}{
		"compiler before all":   {Hints{Compiler: std + "/bin/nvcc", CUDAPath: conda}, nil, std},
		"compiler by name":      {Hints{Compiler: "nvcc"}, map[string]string{"PATH": std + "/bin", "CUDA_PATH": conda}, std},
		"clang is no lead":      {Hints{Compiler: "clang++", CUDAPath: std}, map[string]string{"CUDA_PATH": conda}, std},
		"CUDA_PATH":             {Hints{}, map[string]string{"CUDA_PATH": std, "CUDA_HOME": conda}, std},
		"stale CUDA_PATH":       {Hints{}, map[string]string{"CUDA_PATH": "/gone", "CUDA_HOME": conda, "PATH": std + "/bin"}, conda},
		"nvcc on PATH":          {Hints{}, map[string]string{"PATH": overlay + "/bin:" + std + "/bin"}, std},
		"a lone link":           {Hints{}, map[string]string{"PATH": lone}, conda},
		"conda's target folder": {Hints{CUDAPath: conda + "/targets/x86_64-linux"}, nil, conda},
		"overlay":               {Hints{}, map[string]string{"CUDA_PATH": overlay}, conda},
		"overlay on PATH":       {Hints{}, map[string]string{"PATH": overlay + "/bin"}, conda},
		"overlay as compiler":   {Hints{Compiler: overlay + "/bin/nvcc"}, nil, conda},
	} {
		t.Run(name, func(t *testing.T) {
			onlyLeads(t, c.env)
			found, err := FindToolkit(here(c.hints))
			require.NoError(t, err)
			assert.Equal(t, c.root, found.Root)
			assert.Equal(t, strings.Replace(c.root, "/std-", "/cuda-", 1)+"/bin/nvcc", found.NVCC)
			for _, file := range []string{
				found.Bin + "/ptxas", found.Include + "/cuda.h", found.Lib + "/libcudadevrt.a",
				found.ClangPath + "/nvvm/libdevice/libdevice.10.bc", found.LinkStub,
			} {
				assert.FileExists(t, file)
			}
		})
	}
}

func TestFindToolkitInDebiansLayout(t *testing.T) {
	usr := layOut(t, map[string]string{"bin/nvcc": "#!/bin/sh", "bin/ptxas": "x", debianRoot + "/bin/nvcc": "x", debianRoot + "/bin/nvcc.profile": ""})
	_, multiarch := machineFolders()
	root := usr + "/" + debianRoot
	want := Toolkit{root, root + "/bin/nvcc", usr + "/bin", usr + "/include", usr + "/lib/" + multiarch, usr + "/lib/cuda", root + "/bin/crt/link.stub"}
	onlyLeads(t, map[string]string{"PATH": usr + "/bin"})
	for _, path := range []string{"", usr, root, usr + "/lib/cuda"} {
		found, err := FindToolkit(here(Hints{CUDAPath: path}))
		require.NoError(t, err)
		assert.Equal(t, want, found, path)
	}
}

func TestFindingNothingSaysWhere(t *testing.T) {
	toolbox.SkipIfShort(t)
	onlyLeads(t, map[string]string{"CUDA_PATH": installedFolder(t, "std-12.8"), "BAZEL_LLVM": "/llvm"})
	_, err := FindToolkit(here(Hints{CUDAPath: "/gone"}))
	require.ErrorContains(t, err, "the setting cuda_path (/gone)")
	_, err = FindROCm(here(Hints{ROCmPath: "/gone"}))
	require.ErrorContains(t, err, "the setting rocm_path (/gone)")
	_, err = FindClang(here(Hints{}))
	require.ErrorContains(t, err, "$CUDA_CLANG_PATH (unset), $BAZEL_LLVM (/llvm/bin/clang++), PATH (clang++), PATH (clang++-N)")
}

func TestToolkitVersion(t *testing.T) {
	toolbox.SkipIfShort(t)
	for name, want := range map[string][2]int{"cuda-12.8": {12, 8}, "std-13.0": {13, 0}} {
		found, err := FindToolkit(here(Hints{CUDAPath: installedFolder(t, name)}))
		require.NoError(t, err)
		for _, half := range []Toolkit{{Include: found.Include}, {NVCC: found.NVCC}} {
			major, minor, err := half.Version(process.Current())
			require.NoError(t, err)
			assert.Equal(t, want, [2]int{major, minor})
		}
	}
}

func TestFindClang(t *testing.T) {
	dir := layOut(t, map[string]string{
		"a/clang++-9": "x", "a/clang++": "-> ../ccache", "b/clang++-19": "x", "b/clang-19": "x", "b/clang++-30": "-> ../ccache",
		"ccache": "x", "llvm/bin/clang++": "x",
	})
	path := dir + "/a:" + dir + "/b"
	for _, c := range []struct {
		compiler string
		env      map[string]string
		want     string
	}{
		{"", map[string]string{"PATH": path}, "/b/clang++-19"},
		{"nvcc", map[string]string{"PATH": path + ":" + dir + "/llvm/bin"}, "/llvm/bin/clang++"},
		{"", map[string]string{"PATH": path, "BAZEL_LLVM": dir + "/llvm"}, "/llvm/bin/clang++"},
		{"", map[string]string{"CUDA_CLANG_PATH": dir + "/b/clang-19", "BAZEL_LLVM": dir + "/llvm"}, "/b/clang++-19"},
		{"clang++-9", map[string]string{"PATH": path, "CUDA_CLANG_PATH": dir + "/b/clang-19"}, "/a/clang++-9"},
	} {
		onlyLeads(t, c.env)
		found, err := FindClang(here(Hints{Compiler: c.compiler}))
		require.NoError(t, err)
		assert.Equal(t, dir+c.want, found)
	}
}

func TestFindROCm(t *testing.T) {
	opt := layOut(t, map[string]string{"bin/hipcc": "x", "include/hip/hip_runtime.h": "", "amdgcn/bitcode/ocml.bc": ""})
	onlyLeads(t, map[string]string{"PATH": opt + "/bin"})
	found, err := FindROCm(here(Hints{}))
	require.NoError(t, err)
	assert.Equal(t, ROCm{opt, opt + "/include", opt + "/lib", opt + "/amdgcn/bitcode"}, found)

	found, err = FindROCm(here(Hints{ROCmPath: "/usr"}))
	require.NoError(t, err)
	assert.FileExists(t, found.Lib+"/libamdhip64.so")
	assert.FileExists(t, found.DeviceLibs+"/ocml.bc")
}

func TestNextPassesOverWrappers(t *testing.T) {
	const program = "package main\nfunc main() {}\n"
	dir := layOut(t, map[string]string{
		"go.mod": "module example.com/fork\n", "warpcc/main.go": program, "other/main.go": program,
		"ccache": "x", "hop": "-> ccache", "links/nvcc": "-> ../hop", "loop/nvcc": "-> nvcc", "folder/nvcc/x": "",
		"script/nvcc": "#!/bin/sh\nexec \"/opt/warpcc\" nvcc \"$@\"\n",
		"real/nvcc":   "#!/bin/sh\n# not warpcc\nexec /opt/warpcc-tools/nvcc \"$@\"\n",
	})
	for output, source := range map[string]string{"copy/nvcc": "./warpcc", "unrelated": "./other"} {
		build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -buildid=", "-o", output, source)
		build.Dir = dir
		out, err := build.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	assert.False(t, IsCompilerCache(dir+"/unrelated"))

	wrappers := strings.ReplaceAll("@links:@loop:@folder:@script:@copy", "@", dir+"/")
	t.Setenv("PATH", wrappers)
	_, err := Next(process.Current(), "nvcc")
	require.ErrorContains(t, err, wrappers)

	t.Setenv("PATH", wrappers+":"+dir+"/real")
	found, err := Next(process.Current(), "nvcc")
	require.NoError(t, err)
	assert.Equal(t, dir+"/real/nvcc", found)
}

func TestResolveAsksNVCC(t *testing.T) {
	toolbox.SkipIfShort(t)
	t.Setenv("NVCC_APPEND_FLAGS", "-arch=sm_80")
	t.Setenv("CUDA_VISIBLE_DEVICES", "-1")
	toolkit, err := FindToolkit(here(Hints{CUDAPath: installedFolder(t, "cuda-13.0")}))
	require.NoError(t, err)
	resolve := func(spec string) (string, error) {
		list, err := archs.Parse(spec)
		require.NoError(t, err)
		list, err = toolkit.Resolve(process.Current(), list)
		return list.String(), err
	}
	got, err := resolve("all-major;sm_86")
	require.NoError(t, err)
	assert.Equal(t, "compute_75:sm_75;compute_80:sm_80;compute_90:sm_90;compute_100:sm_100;compute_110:sm_110;"+
		"compute_120:compute_120,sm_120;compute_86:sm_86", got)
	got, err = resolve("all")
	require.NoError(t, err)
	assert.Contains(t, got, "compute_88:sm_88")
	_, err = resolve("native")
	require.ErrorContains(t, err, "no GPU")
}

func TestResolveNativeAMD(t *testing.T) {
	// The script stands in for GPUs, which a test machine need not have.
	t.Setenv("PATH", layOut(t, map[string]string{"rocm_agent_enumerator": "#!/bin/sh\necho gfx000 gfx90a gfx1030 gfx90a\n"}))
	list, err := archs.Parse("native")
	require.NoError(t, err)
	list, err = Toolkit{}.Resolve(process.Current(), list)
	require.NoError(t, err)
	assert.Equal(t, "gfx1030;gfx90a", list.String())
}

func FuzzFatbinImages(f *testing.F) {
	f.Add(`#$ fatbinary "--image3=kind=elf,sm=80,file=a" "--image3=kind=ptx,sm=80,file=b"`)
	f.Add(`#$ fatbinary "--image=profile=sm_70,file=a"`)
	f.Fuzz(func(t *testing.T, dryRun string) {
		list, err := targetsOfDryRun(dryRun)
		assert.Equal(t, err == nil, len(list) > 0)
	})
}

func here(h Hints) Hints {
	h.Env = process.Current()
	return h
}

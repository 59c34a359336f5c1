package features

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/flags"
)

func rewriteWords(t *testing.T, style flags.Style, args []string, r Request) (Command, error) {
	t.Helper()
	inv, err := flags.Parse(style, args)
	require.NoError(t, err)
	return Rewrite(inv, r)
}

func rewritten(t *testing.T, style flags.Style, line string, r Request) string {
	t.Helper()
	cmd, err := rewriteWords(t, style, strings.Fields(line), r)
	require.NoError(t, err, line)
	return strings.Join(cmd.Args, " ")
}

func archList(t *testing.T, spec string) archs.List {
	t.Helper()
	list, err := archs.Parse(spec)
	require.NoError(t, err)
	return list
}

func TestRewriteChangesNothingUnasked(t *testing.T) {
	for style, line := range map[flags.Style]string{
		flags.NVCC:  "-O2 -O3 --generate-code=arch=compute_80,code=[sm_80] -DA=1,B -c a.cu -c -o=a.o",
		flags.Clang: "-xcuda --offload-arch=sm_80 -Wl,-x -c a.cc -oa.o",
	} {
		assert.Equal(t, line, rewritten(t, style, line, Request{Backend: style, Options: Options{Inputs: Inputs{CUDAPath: "/cuda", CUDAMajor: 13}}}))
	}
}

func TestRewriteReplacesArchs(t *testing.T) {
	const sm86, lto86 = "-gencode arch=compute_86,code=sm_86", "-gencode arch=compute_86,code=lto_86"
	for _, c := range []struct {
		style            flags.Style
		spec, line, want string
	}{
		{flags.NVCC, "sm_86", "-O3 -arch compute_70 -c -code=sm_70 a.cu -gencode=arch=compute_80,code=sm_80", "-O3 " + sm86 + " -c a.cu"},
		{flags.NVCC, "sm_90;sm_86", "-optix-ir a.cu", "-gencode arch=compute_86,code=compute_86 -optix-ir a.cu"},
		{flags.NVCC, "sm_86", "-c a.cu", sm86 + " -c a.cu"},
		{flags.NVCC, "sm_86", "-v -c a.cu", sm86 + " -v -c a.cu"},
		{flags.NVCC, "sm_86", "--version", "--version"},
		{flags.NVCC, "sm_86", "-dlink -arch=sm_80 -dlto a.o", "-dlink " + sm86 + " a.o"},
		{flags.NVCC, "sm_86", "-c -arch=sm_80 -dlto a.cu", "-c " + sm86 + " -rdc=true a.cu"},
		{flags.NVCC, "sm_86", "a.o -o app", sm86 + " a.o -o app"},
		{flags.NVCC, "sm_86;gfx90a", "-c a.cu", sm86 + " -c a.cu"},
		{flags.NVCC, "gfx90a", "-arch=sm_80 -c a.cu", "-arch=sm_80 -c a.cu"},
		{flags.NVCC, "sm_100;sm_86", "-ptx a.cu", "-gencode arch=compute_86,code=compute_86 -ptx a.cu"},
		{flags.NVCC, "86", "-cubin a.cu", sm86 + " -cubin a.cu"},
		{flags.NVCC, "lto_86", "-dc a.cu", lto86 + " -dc a.cu"},
		{flags.NVCC, "lto_86", "-dw -rdc=false a.cu", "-c " + lto86 + " -rdc=true a.cu"},
		{flags.NVCC, "lto_86", "-dlink a.o", sm86 + " -dlto -dlink a.o"},
		{flags.NVCC, "lto_86", "a.cu b.cu", "-dlto -arch=sm_86 -rdc=true a.cu b.cu"},
		{flags.Clang, "sm_86;gfx90a", "-c --offload-arch=sm_70,sm_80 --no-offload-arch=sm_70 a.cu", "-c --cuda-gpu-arch=sm_86 a.cu"},
		{flags.Clang, "sm_86;gfx90a", "-c --offload-arch=gfx906 a.cpp", "-c --offload-arch=gfx90a a.cpp"},
		{flags.Clang, "sm_86;gfx90a", "--hip-link a.o", "--offload-arch=gfx90a --hip-link a.o"},
		{flags.Clang, "lto_86", "-c a.cu", "--cuda-gpu-arch=sm_86 -fgpu-rdc -c a.cu"},
		{flags.Clang, "sm_86", "-c a.cpp", "-c a.cpp"},
		{flags.Clang, "sm_86", "a.o -o app", "a.o -o app"},
	} {
		assert.Equal(t, c.want, rewritten(t, c.style, c.line, Request{Backend: c.style, Archs: archList(t, c.spec)}), "%s: %s", c.spec, c.line)
	}

	for line, want := range map[string]string{"-cubin a.cu": "one chip", "a.cu b.cu": "-dc first"} {
		_, err := rewriteWords(t, flags.NVCC, strings.Fields(line), Request{Archs: archList(t, "lto_80;lto_90")})
		assert.ErrorContains(t, err, want)
	}
}

func TestRewriteAddsFeatures(t *testing.T) {
	for _, c := range []struct {
		style                flags.Style
		features, line, want string
	}{
		{flags.NVCC, "dbg", "-c a.cu", "-O0 -g -c a.cu"},
		{flags.NVCC, "dbg", "-O3 -c a.cu", "-g -O3 -c a.cu"},
		{flags.NVCC, "dbg", "a.o", "a.o"},
		{flags.NVCC, "pic,cuda_device_debug", "a.cu -o app", "-Xcompiler -fPIC a.cu -o app --device-debug"},
		{flags.NVCC, "arch_native", "-c a.cu", "-arch=native -c a.cu"},
		{flags.NVCC, "arch_native", "-arch=sm_80 -c a.cu", "-arch=sm_80 -c a.cu"},
		{flags.Clang, "pic,random_seed", "-c -- a.cu", "-frandom-seed=a.o -c -fPIC -- a.cu"},
	} {
		assert.Equal(t, c.want, rewritten(t, c.style, c.line, Request{Backend: c.style, Options: Options{Features: strings.Split(c.features, ",")}}), c.line)
	}

	mode := Request{Options: Options{Features: []string{modeNVCC}}}
	assert.Contains(t, rewritten(t, flags.NVCC, "-c a.cpp", mode), "-x cu")
	assert.NotContains(t, rewritten(t, flags.NVCC, "a.cu b.o", mode), "-x cu")

	settings := Request{Backend: flags.Clang, Options: Options{Inputs: Inputs{CFlags: []string{"-DX"}, LDFlags: []string{"-s"}}}}
	assert.Equal(t, "a.cu -DX -Xlinker -s", rewritten(t, flags.Clang, "a.cu", settings))

	tools := Request{Options: Options{Inputs: Inputs{Tools: Tools{HostCompiler: "/bin/c++"}}}}
	assert.Equal(t, "-ccbin /bin/c++ -c a.cu", rewritten(t, flags.NVCC, "-c a.cu", tools))
	assert.Equal(t, "-ccbin gcc -c a.cu", rewritten(t, flags.NVCC, "-ccbin gcc -c a.cu", tools))

	_, err := rewriteWords(t, flags.NVCC, []string{"-c", "a.cu"}, Request{Options: Options{Features: []string{"dgb"}}})
	assert.ErrorContains(t, err, "dgb")
}

func TestRewriteExpandsOptionFiles(t *testing.T) {
	file := filepath.Join(t.TempDir(), "options")
	require.NoError(t, os.WriteFile(file, []byte(`-arch=sm_70 -I"a b"`), 0o600))
	cmd, err := rewriteWords(t, flags.NVCC, []string{"-optf", file, "-c", "a.cu"}, Request{Archs: archList(t, "sm_86")})
	require.NoError(t, err)
	assert.Equal(t, []string{"-gencode", "arch=compute_86,code=sm_86", "-Ia b", "-c", "a.cu"}, cmd.Args)
}

func TestDeviceLinkForClangStaysInNVCCStyle(t *testing.T) {
	r := Request{Backend: flags.Clang, Options: Options{Features: []string{modeCUDA, "pic"}, Inputs: Inputs{CUDAMajor: 13}}}
	for line, want := range map[string]string{
		"-dlink a.o": "-Xcompiler -fPIC -gencode arch=compute_75,code=sm_75 -dlink a.o",
		"-dlink -dlto -gencode arch=compute_80,code=[compute_80,sm_86] a.o": "-Xcompiler -fPIC -dlink " +
			"-gencode arch=compute_80,code=sm_80 -gencode arch=compute_86,code=sm_86 a.o",
	} {
		cmd, err := rewriteWords(t, flags.NVCC, strings.Fields(line), r)
		require.NoError(t, err)
		assert.Equal(t, flags.NVCC, cmd.Style)
		assert.Equal(t, want, strings.Join(cmd.Args, " "))
	}
}

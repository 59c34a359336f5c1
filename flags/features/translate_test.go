package features

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/flags"
)

func other(style flags.Style) flags.Style { return flags.Clang - style }

func TestTranslateCommands(t *testing.T) {
	in := Inputs{CUDAMajor: 12, CUDAMinor: 8, CUDAPath: "/cuda", CUDALib: "/cuda/lib"}
	for _, c := range []struct {
		style      flags.Style
		line, want string
	}{
		{
			flags.NVCC,
			"-forward-unknown-to-host-compiler -O2 -g -arch=sm_80 -std=c++17 -UA -DA=1,B -Ii -isystem=s -Xcompiler=-fPIC,-ffast-math -Wall " +
				"-MD -MT t -MF d -x cu -rdc=true -c a.cc -o a.o",
			"-x cu --cuda-gpu-arch=sm_80 -fcuda-rdc --cuda-path=/cuda -UA -DA=1 -DB -Ii -isystem s -std=c++17 -Wno-unknown-cuda-version " +
				"--no-cuda-include-ptx=all --cuda-include-ptx=sm_80 --no-offload-new-driver -Qunused-arguments -fPIC -Xarch_host -ffast-math " +
				"-Wall -O2 -Xarch_host -g -Xarch_device -O3 -MD -MF d -MT t -c a.cc -o a.o",
		},
		{
			flags.NVCC,
			"-arch=sm_80 -lm a.o -Xlinker -s -Ld b.a -shared -cudart shared -o x.so",
			"-Qunused-arguments -Xlinker --start-group a.o b.a -Xlinker -s -Ld -lm -L/cuda/lib/stubs -L/cuda/lib -lcudadevrt -lcudart " +
				"-Xlinker --end-group -shared --driver-mode=g++ -o x.so",
		},
		{flags.NVCC, "--version", "--version"},
		{
			flags.Clang,
			"-MD -MF k.d -frandom-seed=k.o -iquote . -x cuda --cuda-gpu-arch=sm_80 --cuda-include-ptx=sm_80 -nvcc_options=relaxed-constexpr " +
				"-nvcc_options ftz=true -Xcuda-fatbinary=--compress-all -Wa,-x -c k.cc -o k.o",
			"-x cu -gencode arch=compute_80,code=sm_80 -gencode arch=compute_80,code=compute_80 --expt-relaxed-constexpr --ftz=true --extended-lambda " +
				`-Xcompiler -frandom-seed=k.o -Xcompiler -iquote -Xcompiler . -Xcompiler -Wa\,-x -Xfatbin --compress-all -MD -MF k.d -c k.cc -o k.o`,
		},
		{
			flags.Clang,
			"a.o -lm -Wl,--whole-archive b.a -lc -Wl,--no-whole-archive c.so.1 -lcudart -o app",
			"a.o -lm -Xlinker --whole-archive -Xlinker b.a -Xnvlink b.a -Xlinker -lc -Xnvlink -lc -Xlinker --no-whole-archive " +
				"-Xlinker c.so.1 -Xlinker -lcudart -Xnvlink -lcudart -Wno-deprecated-gpu-targets -cudart none -o app",
		},
	} {
		assert.Equal(t, c.want, rewritten(t, c.style, c.line, Request{Backend: other(c.style), Options: Options{Inputs: in}}))
	}
}

func TestTranslateDetails(t *testing.T) {
	for _, c := range []struct {
		style      flags.Style
		line, want string
	}{
		{flags.NVCC, "-c a.cu", "--cuda-gpu-arch=sm_52"},
		{flags.NVCC, "-c a.cu -odir d -MD", "-MD -MT d/a.o -c a.cu -o d/a.o"},
		{flags.NVCC, "-c a.cu b.c", "-c -x cu a.cu -x c b.c"},
		{flags.NVCC, "a.cu b.o -rdc=true", "--no-offload-new-driver"},
		{flags.NVCC, "a.cu b.o", "-x cu a.cu -x none b.o"},
		{flags.NVCC, "-G -lineinfo -c a.cu", "-Xarch_device -gline-tables-only -Xarch_device -O0 -Xarch_device -g "},
		{flags.NVCC, "-ftz=false -use_fast_math -c a.cu", "-nvptx-prec-sqrtf32=0 -fno-gpu-flush-denormals-to-zero"},
		{flags.NVCC, "--dryrun -c a.cu", "-### -x cu"},
		{flags.Clang, "-std=c++14 -std=gnu++17 -c a.cu", "-x cu -std=c++17 -Xcompiler -std=gnu++17"},
		{flags.Clang, "-MD -MT a -MQ $b -c a.cu", "-MT a $$b"},
		{flags.Clang, "-c -x cuda a.cc b.cc", "-c -x cu a.cc b.cc"},
	} {
		assert.Contains(t, rewritten(t, c.style, c.line, Request{Backend: other(c.style)}), c.want, c.line)
	}
}

func TestTranslateInAMode(t *testing.T) {
	r := Request{Backend: flags.Clang, Options: Options{Features: []string{modeCUDA}, Inputs: Inputs{CUDABin: "/cuda/bin", Path: os.Getenv("PATH")}}}
	cmd, err := rewriteWords(t, flags.NVCC, strings.Fields("-rdc=true a.cu b.o"), r)
	require.NoError(t, err)
	assert.Equal(t, []string{"PATH=/cuda/bin:" + os.Getenv("PATH")}, cmd.Env)
	assert.Subset(t, cmd.Args, []string{"--offload-new-driver", "--offload-link", "-lcudart"})
	assert.NotContains(t, cmd.Args, "-lcudart_static")

	r = Request{Backend: flags.Clang, Archs: archList(t, "gfx90a"), Options: Options{Features: []string{modeHIP}}}
	line := rewritten(t, flags.NVCC, "-arch=sm_80 -c a.cu", r)
	assert.Contains(t, line, "--offload-arch=gfx90a -xhip")
	assert.NotContains(t, line, "sm_80")
}

func TestTensorFlowStyleForClang(t *testing.T) {
	line := "-x cuda --cuda_log -nvcc_options=relaxed-constexpr -nvcc_options=maxrregcount=32 -Xcuda-fatbinary=--compress-all -Wall -c a.cc"
	cmd, err := rewriteWords(t, flags.Clang, strings.Fields(line), Request{Backend: flags.Clang})
	require.NoError(t, err)
	assert.True(t, cmd.Log)
	assert.Equal(t, "-x cu -Wall -Xcuda-ptxas --maxrregcount=32 -Xcuda-fatbinary --compress-all -c a.cc -o a.o", strings.Join(cmd.Args, " "))
}

func TestTranslateRefusesByName(t *testing.T) {
	for _, c := range []struct {
		style      flags.Style
		line, want string
	}{
		{flags.NVCC, "-c a.cu -ewp", "-ewp"},
		{flags.NVCC, "-c a.cu --keep-dir d", "--keep-dir d"},
		{flags.NVCC, "-fatbin a.cu", "-fatbin"},
		{flags.NVCC, "-run a.cu", "-run"},
		{flags.NVCC, "-c a.cu -DV=$X", "-DV=$X"},
		{flags.NVCC, "-c a.cu -Xcompiler -Ofast", "-Ofast"},
		{flags.NVCC, "-c a.cu -Xcudafe --restrict", "-Xcudafe --restrict"},
		{flags.NVCC, "-cubin a.ptx", "a.ptx"},
		{flags.NVCC, "-c a.cu b.cu -odir d", "-odir"},
		{flags.Clang, "-c a.cu -Xclang -x", "-Xclang -x"},
		{flags.Clang, "-c a.cu -Xarch_device -DX", "-Xarch_device -DX"},
		{flags.Clang, "-c a.cu -std=c++23", "-std=c++23"},
		{flags.Clang, "-c a.cu -Iit's", "it's"},
		{flags.Clang, "-c a.hip", "HIP"},
		{flags.Clang, "-S a.cu", "-S"},
		{flags.Clang, "-x cuda a.cc -x none b.o", "a.cc"},
	} {
		_, err := rewriteWords(t, c.style, strings.Fields(c.line), Request{Backend: other(c.style)})
		assert.ErrorContains(t, err, c.want, c.line)
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add(true, true, "-arch=sm_80 -Xcompiler a,-g -dc a.cu -odir d -MD")
	f.Add(false, false, "-x cuda -nvcc_options=rdc=true a.cc b.o -Wl,--whole-archive x.a")
	f.Add(false, true, "-nvcc_options=ftz=true -c -- a.cu")
	f.Fuzz(func(t *testing.T, fromNVCC, toClang bool, line string) {
		style := map[bool]flags.Style{true: flags.NVCC, false: flags.Clang}
		if strings.Contains(line, "/") {
			t.Skip("may name a file outside the test")
		}
		inv, err := flags.Parse(style[fromNVCC], strings.Fields(line))
		if err != nil {
			return
		}
		if cmd, err := Rewrite(inv, Request{Backend: style[!toClang]}); err == nil && len(inv.Inputs) > 0 {
			assert.NotEmpty(t, cmd.Args)
		}
	})
}

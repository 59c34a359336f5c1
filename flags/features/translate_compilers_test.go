package features

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/flags"
)

// workbench is a folder with sources, and a real compiler of each style for one toolkit.
type workbench struct {
	dir       string
	compilers [2]string
	inputs    Inputs
}

func eachWorkbench(t *testing.T, files map[string]string, test func(t *testing.T, w workbench)) {
	tools := toolbox.Path()
	for _, c := range []struct {
		version, clang string
		major, minor   int
	}{{"12.8", "clang++-19", 12, 8}, {"13.0", "clang++-22", 13, 0}} {
		t.Run(c.version, func(t *testing.T) {
			t.Parallel()
			root := filepath.Join(tools, "std-"+c.version)
			require.DirExists(t, root, "run .ci/tools")
			w := workbench{t.TempDir(), [2]string{filepath.Join(tools, "cuda-"+c.version, "bin/nvcc"), c.clang}, Inputs{
				CUDAMajor: c.major, CUDAMinor: c.minor, Path: os.Getenv("PATH"),
				CUDAPath: root, CUDABin: root + "/bin", CUDAInclude: root + "/include", CUDALib: root + "/lib64",
			}}
			for name, text := range files {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(w.dir, name)), 0o700))
				require.NoError(t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
			}
			test(t, w)
		})
	}
}

func (w workbench) exec(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = w.dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%q\n%s", cmd.Args, out)
	return string(out)
}

// translated runs a command on the back end of the other style.
func (w workbench) translated(t *testing.T, style flags.Style, args ...string) string {
	t.Helper()
	cmd, err := rewriteWords(t, style, args, Request{Backend: other(style), Options: Options{Inputs: w.inputs}})
	require.NoError(t, err)
	return w.exec(t, cmd.Env, w.compilers[cmd.Style], cmd.Args...)
}

// build runs translated commands that must print nothing.
func (w workbench) build(t *testing.T, style flags.Style, lines ...string) {
	t.Helper()
	for _, line := range lines {
		assert.Empty(t, w.translated(t, style, strings.Fields(line)...), line)
	}
}

// Debian has the toolkit's headers in /usr/include, which must stay behind libstdc++'s folder.
func TestToolkitHeadersInTheSystemFolder(t *testing.T) {
	toolbox.SkipIfShort(t)
	eachWorkbench(t, map[string]string{"a.cpp": "#include <cstdlib>\n"}, func(t *testing.T, w workbench) {
		w.inputs.CUDAInclude = "/usr/include"
		w.build(t, flags.NVCC, "-c a.cpp")
	})
}

func (w workbench) read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(w.dir, name))
	require.NoError(t, err)
	return string(text)
}

var project = map[string]string{
	"inc/h.h":   "__device__ float twice(float);\n",
	"callee.cu": "#include <h.h>\n__device__ float twice(float x) { return 2 * x; }\n",
	"caller.cc": `#include <h.h>
#include <stdio.h>
extern "C" int plain(void);
__global__ void kernel(float *p) { *p = twice(*p); }
int main(int argc, char **) { if (argc > 1) kernel<<<1, 1>>>(0); printf("%d\n", plain()); }
`,
	"plain.c": "#include <cuda_runtime_api.h>\nint plain(void) { int new = 42; return new; }\n",
	"math.cu": `constexpr float half(float x) { return x / 2; }
__global__ void math(float *p) { p[0] = p[1] / p[2]; p[3] = p[4] * p[5] + half(p[6]); }
int main(int argc, char **) { if (argc > 1) math<<<1, 1>>>(0); }
`,
	"start.c":  "#include <stdio.h>\n__attribute__((constructor)) static void start(void) { puts(\"started\"); }\n",
	"macro.cc": "A\nB\n#include <h.h>\n",
	"a, b/h.h": "found\n",
}

func TestNVCCProjectBuildsWithClang(t *testing.T) {
	toolbox.SkipIfShort(t)
	eachWorkbench(t, project, func(t *testing.T, w workbench) {
		const options = "-arch=sm_80 -O2 -g -std=c++17 -Iinc -Werror all-warnings -Xcompiler -fPIC,-Wall -lm -t2 "
		w.build(t, flags.NVCC,
			options+"-dc callee.cu -MMD -MP -lineinfo",
			options+"-x cu -rdc=true -c caller.cc -default-stream per-thread",
			options+"-c plain.c",
			options+"-dlink caller.o callee.o -o dlink.o",
			options+"-lib callee.o plain.o -o libp.a",
			options+"-L. -lp caller.o dlink.o -o app",
			options+"-G math.cu plain.o -cudart shared -o single",
			options+"-x cu -rdc=true -c caller.cc -o again.o -maxrregcount=32",
			options+"-ptx math.cu --use_fast_math -fmad=false",
			options+"-cubin math.cu")
		assert.Equal(t, "42\n", w.exec(t, nil, "./app"))
		assert.Regexp(t, `^callee.o: callee.cu (?s:.*)inc/h.h`, w.read(t, "callee.d"))
		assert.Contains(t, w.read(t, "caller.o"), "cudaLaunchKernel_ptsz")
		assert.Contains(t, w.read(t, "single"), "libcudart.so")
		assert.Contains(t, w.read(t, "math.ptx"), "div.approx.ftz.f32")
		assert.NotContains(t, w.read(t, "math.ptx"), "fma.")
		assert.Contains(t, w.read(t, "math.cubin"), "\x7fELF")
		assert.Contains(t, w.translated(t, flags.NVCC, "-M", "-Iinc", "callee.cu", "-odir", "d"), "d/callee.o:")
		assert.Contains(t, w.translated(t, flags.NVCC, "-E", "-Iinc", "callee.cu"), "return 2 * x")
	})
}

func TestClangProjectBuildsWithNVCC(t *testing.T) {
	toolbox.SkipIfShort(t)
	eachWorkbench(t, project, func(t *testing.T, w workbench) {
		const options = "--cuda-gpu-arch=sm_80 --cuda-path=/nowhere -O2 -g -Iinc -iquote . -fPIC -Wall -Wthread-safety -fcolor-diagnostics "
		w.build(t, flags.Clang,
			options+"-std=gnu++17 -fgpu-rdc -c callee.cu -MD -MF callee.deps",
			options+`-x cuda -nvcc_options=relocatable-device-code=true -nvcc_options=relaxed-constexpr `+
				`-D__DATE__="redacted" -Wno-builtin-macro-redefined -c caller.cc`,
			options+"-std=c11 -c plain.c start.c",
			"--emit-static-lib start.o callee.o -o libp.a",
			options+"caller.o -Wl,--whole-archive libp.a -Wl,--no-whole-archive plain.o -Wl,-rpath,$ORIGIN/a -pthread -o app",
			options+"--cuda-device-only -S math.cu -ffp-contract=off -o math.ptx",
			options+"--cuda-device-only -c math.cu -o math.cubin")
		assert.Equal(t, "started\n42\n", w.exec(t, nil, "./app"))
		assert.Contains(t, w.read(t, "app"), "$ORIGIN/a")
		assert.Contains(t, w.read(t, "callee.deps"), "inc/h.h")
		assert.NotContains(t, w.read(t, "math.ptx"), "fma.")
		assert.Contains(t, w.read(t, "math.cubin"), "\x7fELF")
	})
}

// Text goes from a clang command through nvcc and its shell to the preprocessor, and from that nvcc command back to clang.
func TestTextSurvivesTranslation(t *testing.T) {
	toolbox.SkipIfShort(t)
	pieces := rapid.SampledFrom([]string{"a", "é", " ", ",", `\"`, `\\`, "'", "$HOME", "`x`", ";", "(", "*", "#", "%{x}"})
	eachWorkbench(t, project, func(t *testing.T, w workbench) {
		for _, text := range toolbox.Samples(rapid.SliceOfN(pieces, 3, 9), 12) {
			literal := `"` + strings.Join(text, "") + `"`
			want := literal + "\n" + literal + "\nfound"
			cmd, err := rewriteWords(t, flags.Clang,
				[]string{"-E", "-P", "-DA=" + literal, "-Xarch_host", "-DB=" + literal, "-I", "a, b", "macro.cc"}, Request{})
			require.NoError(t, err)
			assert.Equal(t, want, strings.TrimSpace(w.exec(t, nil, w.compilers[flags.NVCC], cmd.Args...)))
			assert.Equal(t, want, strings.TrimSpace(w.translated(t, flags.NVCC, cmd.Args...)))
		}
	})
}

// commands makes a command from one of the heads and any of the options, whose words are separated by |.
func commands(heads, options []string) *rapid.Generator[[]string] {
	return rapid.Custom(func(t *rapid.T) []string {
		chosen := rapid.Permutation(options).Draw(t, "options")[:rapid.IntRange(3, len(options)).Draw(t, "count")]
		head := strings.Fields(rapid.SampledFrom(heads).Draw(t, "head"))
		return slices.Concat(strings.Split(strings.Join(chosen, "|"), "|"), head)
	})
}

var temporaryName = regexp.MustCompile(`tmpxft_[0-9a-f_]+-\d+|-[0-9a-f]{6}\b`)

// steps returns each step of a dry run as its sorted words, then those whose order matters.
func steps(dryRun string) [][]string {
	var all [][]string
	for line := range strings.Lines(temporaryName.ReplaceAllString(dryRun, "")) {
		words := strings.Fields(strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(line))
		ordered := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.Contains(word, "ORDER") })
		slices.Sort(words)
		all = append(all, append(words, ordered...))
	}
	slices.SortFunc(all, slices.Compare) // nvcc lists independent steps in an order that depends on the spelling
	return all
}

func TestRenderingInTheSameStyleKeepsTheSteps(t *testing.T) {
	toolbox.SkipIfShort(t)
	generators := [2]*rapid.Generator[[]string]{
		flags.NVCC: commands([]string{
			"-c math.cu -arch=sm_80", "-dc math.cu -gencode arch=compute_80,code=[sm_80,sm_86] -gencode arch=compute_90,code=compute_90 -o o.o",
			"-x cu -rdc=true -c caller.cc", "-c math.cu plain.c", "-ptx math.cu -arch=compute_80", "-cubin math.cu -arch=compute_80 -code=sm_86",
			"math.cu x.o -o app", "-dlink x.o -arch=sm_80", "-lib math.cu x.o", "x.o libx.a -shared",
		}, []string{
			"-DORDER=1,ORDER2", "-U|ORDER", `--define-macro=S="a,b"`, "-Iinc", `-I"a, b"`, "-isystem=s", "-include|f.h", "-O2", "-g", "-lineinfo",
			`-Xcompiler|,"-fPIC","-Wa,-x"`, "-Xcompiler=-fa -fb", "-Xptxas|-v,-O2", "-Xfatbin=-compress-all", "-ccbin|g++", "--std|c++17",
			"--use_fast_math", "-lm", "-Ld", "-Xlinker|-rpath,$ORIGIN", "-cudart=shared", "-MMD|-MP|-MT|t|-MF|f.d",
			"--forward-unknown-to-host-compiler|-Wextra",
		}),
		flags.Clang: commands([]string{
			"-c math.cu --offload-arch=sm_80,sm_86", "-x cuda -fgpu-rdc -c caller.cc --cuda-gpu-arch=sm_90 -o o.o",
			"-c math.cu -x c++ plain.c --offload-arch=sm_80", "--cuda-device-only -S math.cu --offload-arch=sm_80 -o m.ptx",
			"math.cu plain.c --offload-arch=sm_80 -o app",
		}, []string{
			"-DORDER=1,2", "-U|ORDER", "-Iinc", "-I|a, b", "-isystem|s", "-iquote|q", "-include|f.h", "-O2", "-g", "-fPIC", "-Xarch_host|-fexceptions",
			"-Xcuda-ptxas|-v", "-Xcuda-fatbinary|--compress-all", "-mllvm|-x", "-Wall", "--cuda-include-ptx=all", "-MMD|-MP|-MQ|t|-MF|f.d",
		}),
	}
	eachWorkbench(t, project, func(t *testing.T, w workbench) {
		dryRuns := [2][]string{{"--dryrun"}, {"-###", "-cuid=1", "--cuda-path=" + w.inputs.CUDAPath}}
		for style, generator := range generators {
			r := Request{Backend: flags.Style(style), Options: Options{Inputs: w.inputs}}
			set, err := Select(r.Backend.String(), r.Options)
			require.NoError(t, err)
			for _, args := range toolbox.Samples(generator, 25) {
				inv, err := flags.Parse(r.Backend, args)
				require.NoError(t, err)
				cmd, err := set.translate(inv, r)
				require.NoError(t, err, "%q", args)
				want := w.exec(t, nil, w.compilers[style], slices.Concat(dryRuns[style], args)...)
				got := w.exec(t, nil, w.compilers[style], slices.Concat(dryRuns[style], cmd.Args)...)
				require.Equal(t, steps(want), steps(got), "%q\n%q", args, cmd.Args)
			}
		}
	})
}

func TestRewrittenArchsAreAcceptedByNVCC(t *testing.T) {
	toolbox.SkipIfShort(t)
	eachWorkbench(t, nil, func(t *testing.T, w workbench) {
		for _, spec := range []string{"86", "lto_86"} {
			for _, line := range []string{"-dw a.cu", "-c -dlto a.cu", "-ptx a.cu", "-cubin a.cu", "-dlink -dlto a.o", "a.cu b.o", "-lib a.cu"} {
				args := strings.Fields(rewritten(t, flags.NVCC, "--dryrun -arch=sm_80 "+line, Request{Archs: archList(t, spec)}))
				out := w.exec(t, nil, w.compilers[flags.NVCC], args...)
				assert.Regexp(t, "(sm|compute)_86", out)
				assert.NotRegexp(t, "(sm|compute)_80|nvcc warning", out)
			}
		}
	})
}

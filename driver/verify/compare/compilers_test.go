package compare

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

const external = `
namespace { __global__ void hidden(int* p) { *p = 7; } }
struct Pair { int a, b; };
__attribute__((noinline)) static int far(int x, int unused) { asm volatile(""); return x + 1; }
static inline int near(const Pair* p, double d) { return far(p->a, p->b) + far(int(d), 3); }
__global__ void k(int* p) { *p = 1111; }
int launch(int* p, int n) {
  Pair pair = {n, n * 2};
  k<<<1, 1>>>(p);
  hidden<<<1, 1>>>(p);
  return near(&pair, n) + 2222;
}
`

// internal has no external definition, so its module id is random.
const internal = `
namespace {
__device__ int value = 3;
__device__ __forceinline__ int twice(int x) { return x * value; }
__global__ void hidden(int* p) { *p = twice(*p) + 1111; }
struct Start { Start() { hidden<<<1, 1>>>(nullptr); __builtin_printf("%s %d", "first", 2222); } } start;
}
static __constant__ int limit = 4;
static __global__ void k(int* p) { *p = limit; }
static int launch = (k<<<1, 1>>>(nullptr), 1);
`

// For sm_100, the order of several variables would change with the id's length.
const oneVariable = `
static __device__ int value = 3;
namespace { __global__ void hidden(int* p) { *p = value; } }
static int launch = (hidden<<<1, 1>>>(nullptr), 1);
`

const withMain = external + "int main() { return launch(nullptr, 1); }\n"

func nvcc(version string) []string {
	return []string{toolbox.Path("cuda-"+version, "bin", "nvcc"), "-arch=sm_80"}
}

func clang(version, cuda string) []string {
	return []string{"clang++-" + version, "--cuda-path=" + toolbox.Path("std-"+cuda), "--offload-arch=sm_80", "-cuid=fixed"}
}

func hip() []string {
	bitcode, _ := filepath.Glob("/usr/lib/*/amdgcn/bitcode") // without it, the compile fails
	return []string{
		"clang++-19", "-x", "hip", "--offload-arch=gfx90a", "-cuid=fixed", "-include", "hip/hip_runtime.h",
		"--rocm-path=/usr", "--rocm-device-lib-path=" + strings.Join(bitcode, ""),
	}
}

// A project is a folder with the source file a.cu.
type project struct {
	dir    string
	builds int
}

func newProject(t testing.TB, source string) *project {
	p := &project{dir: t.TempDir()}
	require.NoError(t, os.WriteFile(p.source(), []byte(source), 0o644))
	return p
}

func (p *project) source() string { return filepath.Join(p.dir, "a.cu") }

func (p *project) run(t testing.TB, argv ...string) string {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = p.dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", argv, out)
	return string(out)
}

// keep moves what was just built out of the way of the next build.
func (p *project) keep(t testing.TB) string {
	p.builds++
	kept := filepath.Join(p.dir, fmt.Sprint("build", p.builds))
	require.NoError(t, os.Rename(filepath.Join(p.dir, "out.o"), kept))
	if _, err := os.Stat(filepath.Join(p.dir, "out.dwo")); err == nil {
		require.NoError(t, os.Rename(filepath.Join(p.dir, "out.dwo"), kept+".dwo"))
	}
	return kept
}

func (p *project) build(t testing.TB, compiler []string, args ...string) string {
	p.run(t, slices.Concat(compiler, args, []string{"a.cu", "-o", "out.o"})...)
	return p.keep(t)
}

// restage runs nvcc's steps as warpcc does: with other temporary names, a
// module id of another length, and no length on the array that holds the fatbin.
func (p *project) restage(t testing.TB, compiler []string, args ...string) string {
	scratch := t.TempDir()
	temporary := regexp.MustCompile(`tmpxft_[0-9a-f_]{17}-`)
	variable := regexp.MustCompile(`^(\w+)=(.*)`)
	var script []string
	for line := range strings.Lines(p.run(t, slices.Concat(compiler, args, []string{"--dryrun", "a.cu", "-o", "out.o"})...)) {
		line, isStep := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "#$ ")
		line = temporary.ReplaceAllString(line, "tmpxft_00000000_00000000-10")
		line = strings.ReplaceAll(line, os.TempDir()+"/tmpxft_", scratch+"/tmpxft_")
		switch {
		case !isStep || strings.HasPrefix(line, "rm "):
		case variable.MatchString(line):
			script = append(script, variable.ReplaceAllString(line, "export $1='$2'"))
		case strings.HasPrefix(line, "cudafe++"):
			script = append(script, line, `sed -i -E 's/_[0-9a-f]{8}_[0-9]+$/_0123abcd_1234567890123/' `+scratch+"/*.module_id",
				strings.Replace(line, "--gen_module_id_file", "", 1))
		case strings.HasPrefix(line, "fatbinary") && strings.Contains(line, "--embedded-fatbin"):
			script = append(script, line, `sed -i -E 's/fatbinData\[[0-9]+\]/fatbinData[]/; /^"fatbinData:/G' `+scratch+"/*.fatbin.c")
		default:
			script = append(script, line)
		}
	}
	p.run(t, "bash", "-ec", strings.Join(script, "\n"))
	return p.keep(t)
}

func (p *project) touch(t testing.TB) {
	then := time.Unix(1000, 0) // shorter than today as LEB128
	require.NoError(t, os.Chtimes(p.source(), then, then))
}

func (p *project) edit(t testing.TB, from, to string) {
	text, err := os.ReadFile(p.source())
	require.NoError(t, err)
	require.Contains(t, string(text), from)
	require.NoError(t, os.WriteFile(p.source(), []byte(strings.ReplaceAll(string(text), from, to)), 0o644))
}

// toolkits returns both toolkits in a long run, and else one of them by turns.
func toolkits(turn int) []string {
	both := []string{"12.8", "13.0"}
	if toolbox.Long() {
		return both
	}
	return both[turn%2:][:1]
}

func TestSameNvccResult(t *testing.T) {
	toolbox.SkipIfShort(t)
	for i, c := range []struct{ name, source, args string }{
		{"external", external, "-c"},
		{"external", external, "-c -g -O2"},
		{"external", external, "-c -g -O2 -Xcompiler=-gdwarf-4,-g3"},
		{"external", external, "-c -g -O2 -Xcompiler=-gsplit-dwarf"},
		{"external", external, "-c -g -ccbin=clang++-19 -allow-unsupported-compiler"},
		{"external", external, "-c -G"},
		{"external", external, "-c -lineinfo"},
		{"external", external, "-dc -dlto"},
		{"external", external, "-fatbin -lineinfo -Xfatbin=-compress-all"},
		{"external", external, "-cubin -G -arch=sm_100"},
		{"external", external, "-lib"},
		{"external", external, "-dlink -rdc=true -g"},
		{"main", withMain, "-g -O2 -rdc=true"},
		{"internal", internal, "-c"},
		{"internal", internal, "-dc -g -G"},
		{"internal", internal, "-dc -g -O2 -lineinfo"},
		{"internal", oneVariable, "-dc -G -arch=sm_100"},
		{"internal", internal, "-dc -dlto"},
		{"internal", internal, "-ptx -G"},
		{"internal", internal, "-dlink -rdc=true"},
	} {
		for _, version := range toolkits(i) {
			args := strings.Fields(c.args)
			t.Run(fmt.Sprintf("%d-%s-%s", i, c.name, version), func(t *testing.T) {
				t.Parallel()
				p := newProject(t, c.source)
				want := p.build(t, nvcc(version), args...)
				p.touch(t)
				for _, got := range []string{p.build(t, nvcc(version), args...), p.restage(t, nvcc(version), args...)} {
					assert.NoError(t, Files(got, want), c.args)
					if strings.Contains(c.args, "split-dwarf") {
						assert.NoError(t, Files(got+".dwo", want+".dwo"))
					}
				}
			})
		}
	}
}

func TestDifferentNvccResult(t *testing.T) {
	toolbox.SkipIfShort(t)
	for i, c := range []struct{ source, args, from, to, difference string }{
		{external, "-c", "1111", "1112", `sm_80 cubin: section \.text\._Z1kPi: offset \w+ in _Z1kPi`},
		{external, "-c", "2222", "2223", `section \.text: offset \w+ in _Z6launchPii`},
		{external, "-c -Xcompiler=-flto", "2222", "2223", `section \.gnu\.lto__Z6launchPii`},
		{external, "-c", "far", "fur", `symbol _ZL3fur`},
		{external, "-c -g", "\nstruct Pair", "\n\nstruct Pair", `section \.debug_info`},
		{external, "-c -g -O2", "int a, b;", "int a; unsigned b;", `section \.debug_info`},
		{external, "-c -lineinfo", "\n__global__ void k(int* p) { *p = 1111; }", "__global__ void k(int* p) { *p = 1111; }\n", `sm_80 cubin: section \.debug_line`},
		{external, "-dc -arch=lto_80", "1111", "1112", `lto_80 IR`},
		{external, "-ptx", "1111", "1112", `line \d+: got .*1112.*want .*1111`},
		{external, "-lib", "2222", "2223", `member tmpxft_a\.o: section \.text`},
		{internal, "-dc -g -G", "1111", "1112", `sm_80 cubin`},
		{internal, "-dc -O2", "first", "frost", `section \.rodata`},
		{internal, "-dc", "value", "valve", `valve`},
		{internal, "-dc -dlto", "1111", "1112", `compute_80 PTX`},
	} {
		for _, version := range toolkits(i) {
			t.Run(fmt.Sprintf("%d-%s", i, version), func(t *testing.T) {
				t.Parallel()
				p := newProject(t, c.source)
				want := p.build(t, nvcc(version), strings.Fields(c.args)...)
				p.edit(t, c.from, c.to)
				err := Files(p.build(t, nvcc(version), strings.Fields(c.args)...), want)
				require.Error(t, err)
				assert.Regexp(t, c.difference, err.Error())
				assert.NotErrorIs(t, err, ErrOpaque)
			})
		}
	}
}

func TestSourcePathCounts(t *testing.T) {
	toolbox.SkipIfShort(t)
	t.Parallel()
	const source = "int f() { return 1; }\n"
	got := newProject(t, source).build(t, nvcc("12.8"), "-c", "-g")
	want := newProject(t, source).build(t, nvcc("12.8"), "-c", "-g")
	assert.ErrorContains(t, Files(got, want), "section .debug_info")
}

func TestOpaqueIR(t *testing.T) {
	toolbox.SkipIfShort(t)
	t.Parallel()
	p := newProject(t, internal)
	args := []string{"-dc", "-arch=lto_80"}
	assert.ErrorIs(t, Files(p.build(t, nvcc("13.0"), args...), p.build(t, nvcc("13.0"), args...)), ErrOpaque)
}

func TestClang(t *testing.T) {
	toolbox.SkipIfShort(t)
	for name, c := range map[string]struct {
		compiler         []string
		args, difference string
	}{
		"19":            {clang("19", "12.8"), "-c -g", "sm_80 cubin"},
		"19 new driver": {clang("19", "12.8"), "-c -g -O2 -fgpu-rdc --offload-new-driver", "offload image sm_80"},
		"22":            {clang("22", "13.0"), "-c -g -O2", "sm_80 cubin"},
		"22 rdc":        {clang("22", "13.0"), "-c -g -fgpu-rdc --offload-new-driver", "offload image sm_80"},
		"hip":           {hip(), "-c -O2", "gfx90a"},
		"hip rdc":       {hip(), "-c -fgpu-rdc", "gfx90a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, args := newProject(t, external), strings.Fields(c.args)
			want := p.build(t, c.compiler, args...)
			p.touch(t)
			assert.NoError(t, Files(p.build(t, c.compiler, args...), want))
			p.edit(t, "1111", "1112")
			assert.ErrorContains(t, Files(p.build(t, c.compiler, args...), want), c.difference)
		})
	}
}

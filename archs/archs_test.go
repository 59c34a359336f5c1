package archs

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func mustParse(t *testing.T, spec string) List {
	t.Helper()
	list, err := Parse(spec)
	require.NoError(t, err, spec)
	return list
}

func TestParse(t *testing.T) {
	for spec, want := range map[string]string{
		// rules_cuda
		"":                            "",
		" ; ;":                        "",
		"sm_86,sm_80":                 "compute_80:sm_86,sm_80",
		"sm_80;sm_86":                 "compute_80:sm_80;compute_86:sm_86",
		"compute_80":                  "compute_80:compute_80",
		"compute_80:compute_80,sm_86": "compute_80:compute_80,sm_86",
		"sm_100,sm_90":                "compute_90:sm_100,sm_90",
		"sm_90a":                      "compute_90a:sm_90a",
		"sm_90a,sm_90":                "compute_90:sm_90a,sm_90",
		"sm_100f,sm_100a":             "compute_100a:sm_100f,sm_100a",
		"sm_80,sm_80":                 "compute_80:sm_80,sm_80",
		"compute_90:sm_80":            "compute_90:sm_80",
		// Where rules_cuda sorts by suffix first, drops a target, or knows no such chip.
		"sm_90a,sm_100":            "compute_90a:sm_90a,sm_100",
		"sm_80, sm_86":             "compute_80:sm_80,sm_86",
		"compute_80 : lto_80 \r\n": "compute_80:lto_80",
		"sm_88":                    "compute_88:sm_88",
		// CMake
		"86":                  "compute_86:sm_86,compute_86",
		"80-real;90a-virtual": "compute_80:sm_80;compute_90a:compute_90a",
		"80-real,90-real":     "compute_80:sm_80;compute_90:sm_90",
		// PyTorch
		"8.0 8.6+PTX":  "compute_80:sm_80;compute_86:sm_86,compute_86",
		"9.0a;12.0":    "compute_90a:sm_90a;compute_120:sm_120",
		"sm_80,8.6,90": "compute_80:sm_80;compute_86:sm_86;compute_90:sm_90,compute_90",
		// AMD and aliases
		"gfx90a:sramecc-:xnack+,gfx10-3-generic": "gfx90a:sramecc-:xnack+;gfx10-3-generic",
		"sm_80,gfx90a:xnack+":                    "compute_80:sm_80;gfx90a:xnack+",
		"native all all-major":                   "native;all;all-major",
		// Options
		"-arch=sm_80": "compute_80:sm_80,compute_80",
		"-gencode arch=compute_80,code=[sm_80,sm_86]":                       "compute_80:sm_80,sm_86",
		"--offload-arch=sm_80,sm_86 --no-offload-arch=sm_80":                "compute_86:sm_86",
		"--cuda-gpu-arch=sm_80 --no-offload-arch=all --offload-arch=gfx900": "gfx900",
	} {
		assert.Equal(t, want, mustParse(t, spec).String(), spec)
	}
}

func TestParseRefuses(t *testing.T) {
	for spec, want := range map[string]string{
		"sm_80:sm_80":            "not a virtual architecture",
		"lto_80:sm_80":           "not a virtual architecture",
		"sm_90f":                 `unknown architecture "sm_90f"`,
		"sm_80,":                 "empty architecture",
		"compute_80:":            "empty architecture",
		"compute_80:sm_80:sm_86": "more than one colon",
		"compute_80:86":          "write sm_86 or compute_86",
		"sm80":                   `unknown architecture "sm80"`,
		"8":                      "unknown architecture",
		"1.20":                   "unknown architecture",
		".86":                    "unknown architecture",
		"80-rael":                "unknown architecture",
		"gfx90a:xnack":           `bad feature "xnack"`,
		"gfx$(x)":                "unknown architecture",
		"-arch":                  "an architecture must follow",
		"-code=sm_80":            "-code needs -arch",
		"-gencode sm_80":         "write arch=compute_80,code=sm_80",
		"--offload-arch=80":      "clang has no architecture",
		"-O2":                    "not an architecture option",
	} {
		_, err := Parse(spec)
		assert.ErrorContains(t, err, want, spec)
	}
}

func TestRulesCUDAGrammarHasNoOtherSpellings(t *testing.T) {
	for _, spec := range []string{"80", "native", "all", "8.0", "gfx90a"} {
		_, err := parseRulesCUDA(spec)
		assert.Error(t, err, spec)
	}
}

func TestRender(t *testing.T) {
	const from80 = "-gencode arch=compute_80,code="
	for _, c := range []struct {
		render     func(List) ([]string, error)
		spec, want string
	}{
		{List.NVCCCompile, "compute_80:lto_80,sm_86,compute_80", from80 + "lto_80 " + from80 + "sm_86 " + from80 + "compute_80"},
		{List.NVCCLink, "compute_80:lto_80,compute_80", from80 + "sm_80 " + from80 + "compute_80 -dlto"},
		{List.NVCCLink, "all-major;sm_80", "-arch=all-major " + from80 + "sm_80"},
		{List.Clang, "80;lto_86;native", "--cuda-gpu-arch=sm_80 --cuda-gpu-arch=sm_86 --offload-arch=native"},
		{List.Clang, "gfx90a:xnack+", "--offload-arch=gfx90a:xnack+"},
		{List.NVCCCompile, "gfx90a", "nvcc cannot compile for the AMD target gfx90a: use clang"},
		{List.NVCCCompile, "all;native", "nvcc cannot take both all and native: keep one"},
		{List.Clang, "all", "clang has no architecture all: list the chips"},
		{List.Clang, "gfx90a;80", "one clang command cannot compile for both NVIDIA and AMD targets: keep one vendor's"},
	} {
		args, err := c.render(mustParse(t, c.spec))
		if err != nil {
			args = []string{err.Error()}
		}
		assert.Equal(t, c.want, strings.Join(args, " "))
	}
}

func TestOnlyLTOForcesRDC(t *testing.T) {
	assert.True(t, mustParse(t, "sm_80;lto_90").NeedsRDC())
	assert.False(t, mustParse(t, "80;native;gfx90a").NeedsRDC())
}

func TestVendorsAndAliases(t *testing.T) {
	list := mustParse(t, "sm_80;native;gfx90a;all")
	assert.Equal(t, "compute_80:sm_80;native;all", list.NVIDIA().String())
	assert.Equal(t, "native;gfx90a", list.AMD().String())

	resolved, err := list.AMD().Resolve(func(string) (List, error) { return Parse("gfx900,gfx906") })
	require.NoError(t, err)
	assert.Equal(t, "gfx900;gfx906;gfx90a", resolved.String())
	_, err = list.Resolve(func(string) (List, error) { return nil, errors.New("no GPU") })
	assert.EqualError(t, err, "architecture native: no GPU")
}

func seedRapid(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		require.NoError(t, seed.Value.Set("1"))
	}
}

func TestListsSurvivePrintingAndParsing(t *testing.T) {
	seedRapid(t)
	chip := rapid.StringMatching(`[1-8][0-9]|9[0-9]a?|1[0-9][0-9][af]?`)
	target := rapid.Custom(func(t *rapid.T) Target {
		return Target{rapid.SampledFrom([]Kind{SM, PTX, LTO}).Draw(t, "kind"), chip.Draw(t, "chip")}
	})
	nvidia := rapid.Custom(func(t *rapid.T) Spec {
		return Spec{chip.Draw(t, "virtual"), rapid.SliceOfN(target, 1, 4).Draw(t, "targets")}
	})
	alone := func(kind Kind, pattern string) *rapid.Generator[Spec] {
		return rapid.Map(rapid.StringMatching(pattern), func(name string) Spec { return Spec{Targets: []Target{{kind, name}}} })
	}
	anySpec := rapid.OneOf(nvidia, alone(AMD, `gfx[0-9]{2,3}[0-9a-f](:(xnack|sramecc)[+-]){0,2}`), alone(Alias, `native|all|all-major`))
	rapid.Check(t, func(t *rapid.T) {
		list := List(rapid.SliceOfN(anySpec, 1, 5).Draw(t, "list"))
		parsed, err := Parse(list.String())
		require.NoError(t, err)
		require.Equal(t, list, parsed)
	})
	rapid.Check(t, func(t *rapid.T) {
		args, err := List(rapid.SliceOfN(nvidia, 1, 5).Draw(t, "list")).NVCCCompile()
		require.NoError(t, err)
		parsed, err := ParseOptions(args)
		require.NoError(t, err)
		again, err := parsed.NVCCCompile()
		require.NoError(t, err)
		require.Equal(t, args, again)
	})
}

// TestOptionsMeanWhatNVCCMakesOfThem compares the device passes and images of two dry runs.
func TestOptionsMeanWhatNVCCMakesOfThem(t *testing.T) {
	toolbox.SkipIfShort(t)
	nvcc := toolbox.Path("cuda-13.0/bin/nvcc")
	deviceWork := regexp.MustCompile(`kind=\w+,sm=\w+|-arch[= ](compute|sm)_\w+|__CUDA_ARCH_LIST__=\S+`)
	dryRun := func(args []string) []string {
		out, err := exec.CommandContext(t.Context(), nvcc, slices.Concat(args, []string{"--dryrun", "-dc", "-x", "cu", os.DevNull})...).CombinedOutput()
		require.NoError(t, err, "%s", out)
		work := deviceWork.FindAllString(string(out), -1)
		require.NotEmpty(t, work)
		return slices.Sorted(slices.Values(work))
	}
	for _, options := range []string{
		"-arch=sm_80", "-arch sm_90a", "-arch=sm_100f", "-arch=compute_80", "-arch=lto_80", "-arch=all-major",
		"-arch=sm_80 -arch=sm_86",
		"--gpu-architecture=compute_80 --gpu-code=sm_86,compute_80 -code sm_89",
		"-gencode=code=sm_80,arch=compute_80 -arch=sm_90",
		`--generate-code arch=compute_80,code="sm_80,compute_80" -gencode arch=compute_90,code=[lto_90,sm_90]`,
		"-gencode arch=lto_80,code=sm_80",
	} {
		args, err := mustParse(t, options).NVCCCompile()
		require.NoError(t, err)
		assert.Equal(t, dryRun(strings.Fields(options)), dryRun(args), options)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"compute_80:sm_80, lto_86;90-real", "8.6+PTX gfx90a:xnack+", "-arch=sm_90a -gencode arch=compute_80,code=[sm_80]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		if list, err := Parse(spec); err == nil {
			assert.Equal(t, list.String(), mustParse(t, list.String()).String())
		}
	})
}

func ExampleParse() {
	list, _ := Parse("80-real;9.0+PTX")
	fmt.Println(list)
	// Output: compute_80:sm_80;compute_90:sm_90,compute_90
}

package nvcc

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/compiler/nvcc/device"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// A mutation is a source in which «old¦new» marks what changes, and flags likewise.
// In testdata each starts with "== name | flags". K is the head of a kernel there, and D is __device__.
type mutation struct{ name, flags, source string }

func mutationsIn(t *testing.T, names ...string) (all []mutation) {
	for _, name := range names {
		for _, entry := range regexp.MustCompile(`(?m)^== `).Split(string(contentOf(t, "testdata/"+name+".mutations")), -1)[1:] {
			head, source, _ := strings.Cut(entry, "\n")
			name, flags, _ := strings.Cut(head, " | ")
			all = append(all, mutation{name, flags, source})
		}
	}
	return all
}

// generated returns mutations that each put one token of a seed in the place of another of its kind.
func generated(seed string, random *rand.Rand, n int) (all []mutation) {
	kinds := [][]string{
		strings.Fields("char short int long unsigned float double bool"), strings.Fields("+ - * / % & | ^ >>"), strings.Fields("< <= > >= == != && ||"),
		strings.Fields("+= -= ="), strings.Fields("0 1 2 3 4 5 6u 7 8 9 63 64 256"), strings.Fields("0.1 0.5f 1.25f 2.0f 1e-3"),
		{"const", "volatile", "static", "constexpr", "virtual", "__restrict__", "__noinline__", "__shared__", ""},
	}
	tokens := regexp.MustCompile(`[\w.]+(-3)?|[<>=!+&|-]{2} |\S`).FindAllStringIndex(seed, -1)
	for len(all) < n {
		at := tokens[random.IntN(len(tokens))]
		old := strings.TrimSpace(seed[at[0]:at[1]])
		if i := slices.IndexFunc(kinds, func(kind []string) bool { return slices.Contains(kind, old) }); i >= 0 {
			other := kinds[i][random.IntN(len(kinds[i]))]
			all = append(all, mutation{fmt.Sprintf("%s at %d to %s", old, at[0], other), "", seed[:at[0]] + "«" + old + "¦" + other + "»" + seed[at[0]+len(old):]})
		}
	}
	return all
}

// TestFingerprintFollowsTheOutput is what earns a toolkit its fingerprint in versions.
func TestFingerprintFollowsTheOutput(t *testing.T) {
	toolbox.SkipIfShort(t)
	traps, others := mutationsIn(t, "traps"), mutationsIn(t, "attributes", "language", "builtins", "lines")
	harmless, seed := mutationsIn(t, "harmless"), string(contentOf(t, "testdata/seed.cu"))
	dir, err := scratch.Open(os.TempDir())
	require.NoError(t, err)
	defer dir.Close()
	forToolkits(t, func(a abilities) bool { return a.fingerprint }, func(t *testing.T, version, nvcc string) {
		random := rand.New(rand.NewChaCha8(cache.Sum([]byte(os.Getenv("WARPCC_TEST_SEED") + version))))
		written, made := slices.Clone(others), generated(seed, random, 60)
		if random.Shuffle(len(written), func(i, j int) { written[i], written[j] = written[j], written[i] }); !toolbox.Long() {
			written, made = written[:20], made[:10]
		}
		lab, effective := laboratory{nvcc, map[string]*plan.Plan{}}, 0
		for _, m := range slices.Concat(traps, written, made) {
			t.Run(m.name, func(t *testing.T) {
				before, after, err := lab.compile(t, m)
				switch {
				case err != nil && version == "13.2" && !slices.Contains(made, m):
					t.Fatal(err)
				case err != nil: // a construct of a later toolkit, or a token that does not fit
					t.Log("it does not compile")
				case before.ptx != after.ptx:
					effective++
					assert.NotEqual(t, before.fingerprint, after.fingerprint)
				}
			})
		}
		tried := len(traps) + len(written) + len(made)
		t.Logf("CUDA %s: %d of %d mutations changed the PTX", version, effective, tried)
		assert.Greater(t, effective, tried/3, "too few mutations test anything")
		for _, m := range harmless {
			t.Run(m.name, func(t *testing.T) {
				before, after, err := lab.compile(t, m)
				require.NoError(t, err)
				assert.Equal(t, before, after)
			})
		}
	})
}

func TestEveryKnownAttributeAndPragmaHasAMutation(t *testing.T) {
	sources := strings.NewReplacer("«", " ", "¦", " ", "»", " ").Replace(fmt.Sprint(mutationsIn(t, "traps", "attributes")))
	for _, name := range device.Attributes {
		assert.Regexp(t, `(\b|__)`+name+`(\b|__)`, sources)
	}
	for _, start := range device.Pragmas {
		assert.Contains(t, sources, "#pragma "+start)
	}
}

// lean spares most mutations the toolkit's headers, which take ten times as long as they do.
const lean = `#include <builtin_types.h>
#include <device_launch_parameters.h>
extern "C" __host__ __device__ unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, CUstream_st* = 0);
`

// A laboratory runs one toolkit's cicc.
type laboratory struct {
	nvcc  string
	plans map[string]*plan.Plan // by flags
}

type compiled struct {
	ptx         string
	fingerprint cache.Key
}

func (l laboratory) compile(t *testing.T, m mutation) (before, after compiled, err error) {
	require.NoError(t, os.WriteFile("lean.h", []byte(lean), 0o666))
	source := regexp.MustCompile(`\bK\b`).ReplaceAllString(m.source, "__global__ void k(int* p, float* q)")
	source = regexp.MustCompile(`\bD\b`).ReplaceAllString(source, "__device__")
	for _, headers := range []string{"-D__CUDA_RUNTIME_H__ -include lean.h ", ""} {
		if before, err = l.side(t, headers+toolbox.Side(m.flags, 0), toolbox.Side(source, 0)); err == nil {
			after, err = l.side(t, headers+toolbox.Side(m.flags, 1), toolbox.Side(source, 1))
		}
		if err == nil || strings.Contains(m.source, "generated mutations") {
			break
		}
	}
	return before, after, err
}

// side runs the real cicc on a source, in full and as a probe.
func (l laboratory) side(t *testing.T, flags, source string) (_ compiled, err error) {
	require.NoError(t, os.WriteFile("a.cu", []byte(source), 0o666))
	ask := func(env []string, tool string, args ...string) (string, error) {
		result, err := process.Run(t.Context(), process.Command{Path: tool, Args: args, Env: process.Current().With(env...)})
		if err != nil {
			err = fmt.Errorf("%w: %s", err, result.Stderr)
		}
		return string(result.Stderr), err
	}
	if l.plans[flags] == nil {
		l.plans[flags], err = DryRun(ask, process.Current(), l.nvcc, append(strings.Fields(flags), "-arch=sm_90", "-c", "a.cu"), false)
		require.NoError(t, err)
	}
	p := l.plans[flags]
	cicc := p.Steps[slices.IndexFunc(p.Steps, func(s *plan.Step) bool { return s.Kind == plan.Cicc })]
	require.Empty(t, obstacleOf(p, cicc))
	require.NoError(t, os.WriteFile(cicc.Value(idFile), []byte("_00000000_4_a_cu_00000000"), 0o600))
	preprocess := p.Producer(cicc.Args[inputOf(cicc)])
	var messages string
	for _, s := range []*plan.Step{preprocess, cicc} {
		if messages, err = ask(p.Env, s.Tool, s.Args...); err != nil {
			return compiled{}, err
		}
	}
	input := device.NewInput(contentOf(t, preprocess.Outputs[0]), cicc.Has(lineTables))
	assert.Empty(t, input.Obstacle())
	code, stub := device.Read(contentOf(t, cicc.Value(deviceText)), input), string(contentOf(t, cicc.Value(stubFile)))

	probe := probeOf(cicc, ".probe")
	require.NoError(t, writeInput(probe, preprocess.Outputs[0]))
	probed, err := ask(p.Env, probe.Tool, probe.Args...)
	if err != nil {
		return compiled{}, err
	}
	assert.GreaterOrEqual(t, strings.Count(probed, "warning #"), strings.Count(messages, "warning #"), "the probe misses a warning of the front end")
	assert.Equal(t, stub, string(contentOf(t, cicc.Value(stubFile))), "the probe's stub stands for the real one")
	assert.Equal(t, code, device.Read(contentOf(t, probe.Value(deviceText)), input), "and so does its device text")
	assert.Empty(t, input.Changed(code.Functions))
	h := cache.NewHasher("test").Strings("arguments", cicc.Args).Digest("code", code.Digest).Digest("probe", cache.Sum(contentOf(t, probe.Value("-o"))))
	return compiled{string(contentOf(t, cicc.Value("-o"))), h.Key()}, nil
}

package nvcc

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

	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// forToolkits runs a test with the nvcc of each release that claims an ability.
// Two of them are always installed, and the others for the long tests.
func forToolkits(t *testing.T, claims func(abilities) bool, test func(t *testing.T, version, nvcc string)) {
	for _, row := range versions {
		if claims(row) && (toolbox.Long() || row.version == "12.8" || row.version == "13.0") {
			t.Run(row.version, func(t *testing.T) {
				t.Chdir(t.TempDir())
				test(t, row.version, toolbox.Path("cuda-"+row.version, "bin", "nvcc"))
			})
		}
	}
}

func execute(t *testing.T, argv ...string) string {
	out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func contentOf(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// unnamed has the kinds of thing for which a front end must make up a name.
const unnamed = `#include <cstdio>
namespace { struct { int a; union { int b; float c; }; } u; enum { A }; __device__ int hidden; }
template <class F> __global__ void call(F f) { f(); }
extern "C" __global__ void c(int* p) {
  __shared__ int shared[32];
  const int table[] = {1, 2, 3, 4, 5};
  static __device__ int counter;
  struct { int q; } local{1};
  shared[threadIdx.x] = table[*p] + local.q + counter++ + hidden;
  if (*p) goto end;
  printf("text");
end:
  *p = shared[3];
}
__managed__ int managed;
inline void lambdas(int* p) {
  call<<<1, 1>>>([=] __device__() { *p = 1; });
  call<<<1, 1>>>([=] __host__ __device__() { *p = 2; });
  static union { int x; };
}
void host(int* p) { lambdas(p); managed++; }
`

func TestMovedLinesChangeOnlyMarkers(t *testing.T) {
	toolbox.SkipIfShort(t)
	sources := []string{unnamed}
	if toolbox.Long() {
		// Without an external definition other than main, the module id is random.
		sources = append(sources, "int anchor() { return 0; }\n"+string(contentOf(t, "../../../testdata/corpus/thrust.cu")))
	}
	forToolkits(t, func(a abilities) bool { return a.linesFree }, func(t *testing.T, _, nvcc string) {
		for _, source := range sources {
			var inputs, hosts [2]*preprocessed.Text
			var ptx, stubs [2][]byte
			for i, gap := range []string{"\n", "\n// moved" + strings.Repeat("\n", 11)} {
				require.NoError(t, os.WriteFile("a.cu", []byte(strings.ReplaceAll(source, "\n", gap)), 0o666))
				execute(t, nvcc, "-w", "-arch=compute_80", "-code=compute_80", "--extended-lambda", "-rdc=true", "--keep", "-cuda", "a.cu")
				inputs[i], hosts[i] = preprocessed.Parse(contentOf(t, "a.cpp1.ii"), preprocessed.KeepSwitchedOff), preprocessed.Parse(contentOf(t, "a.cudafe1.cpp"), preprocessed.DropSwitchedOff)
				ptx[i], stubs[i] = contentOf(t, "a.ptx"), contentOf(t, "a.cudafe1.stub.c")
			}
			require.NotEqual(t, inputs[0].Detail, inputs[1].Detail)
			assert.Equal(t, inputs[0].Code, inputs[1].Code)
			assert.Equal(t, hosts[0].Code, hosts[1].Code)
			assert.Equal(t, string(ptx[0]), string(ptx[1]))
			portable, _ := inputs[0].Renumber(stubs[0], true)
			moved, _ := inputs[1].Renumber(portable, false)
			assert.Equal(t, preprocessed.Parse(stubs[1], preprocessed.KeepSwitchedOff).Code, preprocessed.Parse(moved, preprocessed.KeepSwitchedOff).Code)
			// Across a short gap the stub has blank lines in place of a marker, and those do not move.
			if source == unnamed {
				assert.Equal(t, string(stubs[1]), string(moved))
			}
		}
	})
}

func TestRenamedTextIsThatOfASecondRun(t *testing.T) {
	toolbox.SkipIfShort(t)
	const source = `namespace { struct S {}; }
template <class T> __global__ void k(T*) {}
template <int N> void run();
template <> void run<1>() { k<<<1, 1>>>((S*)0); auto l = [] __device__() {}; k<<<1, 1>>>(&l); }
`
	forToolkits(t, func(a abilities) bool { return a.linesFree }, func(t *testing.T, _, nvcc string) {
		require.NoError(t, os.WriteFile("a.cu", []byte(source), 0o666))
		script := execute(t, nvcc, "-w", "-arch=sm_80", "--extended-lambda", "--keep", "--dryrun", "-c", "a.cu")
		line := func(pattern string) string {
			return regexp.MustCompile(`(?m)^#\$ (` + pattern + `)$`).FindStringSubmatch(script)[1]
		}
		cudafe := filepath.Dir(nvcc) + "/" + line(`cudafe\+\+ .*`)
		execute(t, "sh", "-ec", line(`gcc .*cpp4.ii" `)+"\n"+strings.Replace(strings.Replace(cudafe, generateID, "", 1), idFile, generateID+" "+idFile, 1))
		random := contentOf(t, "a.module_id")
		id := append(slices.Clone(randomID().FindSubmatch(random)[1]), "_0123abcd_1234567"...)
		renamed, ok := renameID(contentOf(t, "a.cudafe1.cpp"), random, id)
		require.True(t, ok)

		require.NoError(t, os.WriteFile("a.module_id", id, 0o666))
		execute(t, "sh", "-ec", strings.Replace(cudafe, generateID, "", 1))
		assert.Equal(t, string(contentOf(t, "a.cudafe1.cpp")), string(renamed))
	})
	_, ok := renameID([]byte("/* __nv_static_31__id */"), []byte("_id"), []byte("_other"))
	assert.False(t, ok)
}

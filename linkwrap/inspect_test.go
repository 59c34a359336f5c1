package linkwrap

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// makeInputs has the real tools write an input of each kind into a folder.
func makeInputs(t testing.TB) (dir string) {
	dir = t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/a.cu", []byte("__global__ void k(int* p) { *p = 1; }\n"), 0o666))
	for _, c := range []struct{ compiler, args string }{
		{"nvcc12", "-gencode=arch=compute_80,code=[sm_80,compute_80] -dc a.cu -o relocatable.o"},
		{"nvcc12", "-arch=sm_80 -dlink relocatable.o -o link.o"},
		{"nvcc12", "-arch=sm_80 -lib relocatable.o link.o -o both.a"},
		{"clang19", "--offload-arch=sm_90 -fgpu-rdc --offload-new-driver -c a.cu -o packaged.o"},
	} {
		compiler, err := toolbox.Find(c.compiler)
		require.NoError(t, err)
		cmd := exec.Command(compiler.Program, slices.Concat(compiler.Flags, strings.Fields(c.args))...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	return dir
}

func TestInspect(t *testing.T) {
	toolbox.SkipIfShort(t)
	t.Chdir(makeInputs(t))
	relocatable, link, both, packaged := Inspect("relocatable.o"), Inspect("link.o"), Inspect("both.a"), Inspect("packaged.o")
	assert.ElementsMatch(t, []Image{{Arch: 80}, {Arch: 80, Virtual: true}}, relocatable.Images)
	assert.Equal(t, Input{Path: "packaged.o", Images: []Image{{Arch: 90}}, Packaged: true, CUDA: true}, packaged)
	assert.True(t, both.Archive && both.CUDA)
	assert.Equal(t, Input{Path: "a.cu"}, Inspect("a.cu"))

	assert.Equal(t, []Input{relocatable}, Unlinked([]Input{relocatable, packaged}))
	assert.Empty(t, Unlinked([]Input{relocatable, link}))
	assert.Empty(t, Unlinked([]Input{both}))
}

func FuzzInspect(f *testing.F) {
	toolbox.SkipIfShort(f)
	dir := makeInputs(f)
	for _, name := range []string{"relocatable.o", "both.a", "packaged.o"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "input")
		require.NoError(t, os.WriteFile(path, data, 0o666))
		assert.Equal(t, strings.HasPrefix(string(data), "!<arch>\n"), Inspect(path).Archive)
	})
}

func TestPlaces(t *testing.T) {
	t.Setenv("LIBRARY_PATH", "/late:")
	assert.Equal(t, []Place{{"a/libm.so", "a/libm.a"}, {"/late/libm.so", "/late/libm.a"}, {"./libm.so", "./libm.a"}}, Places(process.Current(), "m", []string{"a"}))
	assert.Equal(t, "a/m.a", Places(process.Current(), ":m.a", []string{"a"})[0].Archive)
}

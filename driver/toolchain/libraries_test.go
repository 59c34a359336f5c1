package toolchain

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func shell(t *testing.T, script string) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "sh", "-ec", script).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func hasPart(t *testing.T, program, name string) bool {
	t.Helper()
	tool, err := Identify(process.Current(), program)
	require.NoError(t, err)
	return slices.ContainsFunc(tool.Parts, func(part string) bool { return filepath.Base(part) == name })
}

func TestTheMathLibraryIsPartOfLLVM(t *testing.T) {
	toolbox.SkipIfShort(t)
	t.Chdir(t.TempDir())
	shell(t, `echo 'int main(void) {}' | cc -xc - -Wl,--no-as-needed -lm -o clang-99; ln -s clang-99 cc; cp clang-99 ptxas`)
	assert.True(t, hasPart(t, "./cc", "libm.so.6"))
	assert.False(t, hasPart(t, "./ptxas", "libm.so.6"))
}

func TestALibraryThatOnlyLdconfigKnows(t *testing.T) {
	toolbox.SkipIfShort(t)
	dir := t.TempDir()
	t.Chdir(dir)
	shell(t, `mkdir lib; cc -shared -xc /dev/null -Wl,-soname,libpasses.so.1 -o lib/libpasses.so.1
		echo 'int main(void) {}' | cc -xc - -xnone -Wl,--no-as-needed lib/libpasses.so.1 -o tool`)
	require.NoError(t, os.WriteFile("ld.so.cache", []byte("glibc-ld.so.cache1.1\x00"+dir+"/lib/libpasses.so.1\x00"), 0o666))
	assert.False(t, hasPart(t, "./tool", "libpasses.so.1"))
	assert.Equal(t, []string{dir + "/lib/libpasses.so.1"}, readLoaderCache("ld.so.cache")["libpasses.so.1"])
	saved := loaderCache
	t.Cleanup(func() { loaderCache = saved })
	loaderCache = func() map[string][]string { return readLoaderCache("ld.so.cache") }
	assert.True(t, hasPart(t, "./tool", "libpasses.so.1"))
}

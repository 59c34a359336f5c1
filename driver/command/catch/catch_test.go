package catch

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/compiler/known"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func TestTheSourceGivesTheEmbeddedLibraries(t *testing.T) {
	toolbox.SkipIfShort(t)
	dir := t.TempDir()
	said, err := exec.Command("library/build.sh", dir).CombinedOutput()
	require.NoError(t, err, "%s", said)
	for name, embedded := range map[string][]byte{"amd64.so": forAMD64, "386.so": for386, "arm64.so": forARM64} {
		built, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, built, embedded, "run go generate ./driver/command/catch")
	}
}

func TestTheLibraryHandsOverWhatMayBeACompiler(t *testing.T) {
	library, err := place{dir: filepath.Join(t.TempDir(), "a b")}.install()
	require.NoError(t, err)
	program, err := os.ReadFile("/bin/true")
	require.NoError(t, err)
	dir := t.TempDir()
	isCaught := func(name string, args ...string) bool {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), program, 0o755))
		cmd := exec.Command(filepath.Join(dir, name), args...)
		cmd.Env = []string{LoaderVariable + "=" + library, WarpccVariable + "=/bin/echo"}
		said, err := cmd.CombinedOutput()
		require.NoError(t, err)
		return string(said) == strings.Join(append([]string{Flag, cmd.Path, cmd.Path}, args...), " ")+"\n"
	}
	for _, name := range []string{
		"nvcc", "hipcc", "cc", "c++", "gcc12", "g++-12", "clang-19.1", "clang++", "amdclang++", "x86_64-conda-linux-gnu-c++",
		"gcc-ar", "c++filt", "clang-tidy-19", "nvcc.real", "yacc", "mpicc", "parser.cc", "cc1plus",
	} {
		assert.Equal(t, known.OfProgram(name) != nil, isCaught(name, "a.o"), name)
	}
	for name, caught := range map[string]bool{"nvcc.real": true, "clang++_original": true, "x86_64-w64-mingw32-gcc-posix": true, "mpicc": false, "wc": false} {
		assert.Equal(t, caught, isCaught(name, "-c", "a.c"), name)
	}
	for args, caught := range map[string]bool{"@list": true, "--options-file=list": true, "-v": false, "-c sub/conftest.c": false, "-cc1 a.c": false} {
		assert.Equal(t, caught, isCaught("clang", strings.Fields(args)...), args)
	}
}

func TestTheLoadersListKeepsTheUsersEntries(t *testing.T) {
	assert.Equal(t, "/new/"+libraryName, With("", "/new/"+libraryName))
	assert.Equal(t, "a.so:b.so:/new/"+libraryName, With("a.so:/old/"+libraryName+":b.so", "/new/"+libraryName))
	assert.Empty(t, Without("/old/"+libraryName))
}

func TestInstallRefusesWhatTheLoaderWouldMisread(t *testing.T) {
	for _, name := range []string{"a:b", "$LIB", strings.Repeat("x", 240)} {
		_, err := place{dir: filepath.Join(t.TempDir(), name)}.install()
		assert.ErrorContains(t, err, "the loader takes no path")
	}
}

func TestInstallMendsADamagedLibrary(t *testing.T) {
	p := place{dir: t.TempDir()}
	_, err := p.install()
	require.NoError(t, err)
	path := filepath.Join(p.dir, "catch", "i686", libraryName)
	require.NoError(t, os.Truncate(path, 100))
	_, err = p.install()
	require.NoError(t, err)
	mended, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, for386, mended)
}

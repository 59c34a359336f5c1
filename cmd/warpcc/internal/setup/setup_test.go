package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

func TestWriteReplacesAndRemovesOnlyItsOwn(t *testing.T) {
	dir := t.TempDir()
	first := newFolder(dir)
	first.file("sub/text", "one")
	first.file("edited", "one")
	first.link("link", "/a")
	first.link("stale", "/a")
	require.NoError(t, Write(first))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "edited"), []byte("mine"), 0o666))

	second := newFolder(dir)
	second.file("sub/text", "two")
	second.link("link", "/b")
	require.NoError(t, Write(second))
	assert.Equal(t, "two", read(t, dir, "sub/text"))
	assert.Equal(t, "mine", read(t, dir, "edited"))
	assert.Equal(t, entry{target: "/b"}.mark(), markOf(filepath.Join(dir, "link")))
	assert.Empty(t, markOf(filepath.Join(dir, "stale")))
}

func TestWriteChangesNothingIfAnythingIsInTheWay(t *testing.T) {
	for name, obstruct := range map[string]func(path string) error{
		"file":   func(path string) error { return os.WriteFile(path, []byte("mine"), 0o666) },
		"link":   func(path string) error { return os.Symlink("nowhere", path) },
		"folder": func(path string) error { return os.Mkdir(path, 0o777) },
		"receipt": func(path string) error {
			return os.WriteFile(filepath.Join(filepath.Dir(path), receiptName), []byte("mine"), 0o666)
		},
	} {
		t.Run(name, func(t *testing.T) {
			free, taken := newFolder(t.TempDir()), newFolder(t.TempDir())
			free.file("a", "text")
			taken.file("a", "text")
			require.NoError(t, obstruct(filepath.Join(taken.dir, "a")))
			assert.ErrorContains(t, Write(free, taken), "is not as warpcc setup wrote it")
			assert.NoFileExists(t, filepath.Join(free.dir, "a"))
		})
	}
}

func machine(t *testing.T) Machine {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("WARPCC_CUDA_PATH", toolbox.Path("cuda-12.8"))
	s, err := settings.Load("/nowhere/warpcc")
	require.NoError(t, err)
	return Machine{Warpcc: "/nowhere/warpcc", Settings: s}
}

func TestBazelCarriesTheSettingsButNoCredentials(t *testing.T) {
	toolbox.SkipIfShort(t)
	const awkward = `/é "x" 'y' \z #`
	t.Setenv("WARPCC_DIR", awkward)
	t.Setenv("WARPCC_MAX_SIZE", "123456789")
	t.Setenv("WARPCC_REMOTE", "https://me:secret@127.0.0.1/cache")
	t.Setenv("WARPCC_EXECUTOR", "grpcs://127.0.0.1?ca=/etc/ca.pem")
	dir := t.TempDir()
	folders, advice, err := machine(t).Bazel(dir, nil)
	require.NoError(t, err)
	require.NoError(t, Write(folders...))
	assert.Contains(t, advice, "credentials")
	assert.Contains(t, read(t, dir, "warpcc.bazelrc"), `build "--sandbox_writable_path=/é \"x\" 'y' \\z #"`)
	assert.FileExists(t, filepath.Join(dir, "cuda/bin/crt/link.stub"))
	assert.FileExists(t, filepath.Join(dir, "cuda/lib64/libcudadevrt.a"))

	for _, name := range []string{"DIR", "MAX_SIZE", "REMOTE", "EXECUTOR", "CUDA_PATH"} {
		t.Setenv("WARPCC_"+name, "")
	}
	s, err := settings.Load(filepath.Join(dir, "cuda/bin/nvcc"))
	require.NoError(t, err)
	assert.Equal(t, awkward, s.Dir)
	assert.EqualValues(t, 123456789, s.MaxSize)
	assert.Equal(t, []string{"."}, s.BaseDir)
	assert.Equal(t, toolbox.Path("cuda-12.8", "bin", "nvcc"), s.Compiler)
	assert.Empty(t, s.Remote)
	assert.Equal(t, "grpcs://127.0.0.1?ca=/etc/ca.pem", s.Executor)
}

func TestBazelRefusesBadHeaders(t *testing.T) {
	toolbox.SkipIfShort(t)
	m := machine(t)
	t.Chdir(t.TempDir())
	_, _, err := m.Bazel("/overlay", []string{"a=/usr"})
	assert.ErrorContains(t, err, "run it in or below the folder that has MODULE.bazel")

	require.NoError(t, os.WriteFile("MODULE.bazel", nil, 0o666))
	require.NoError(t, os.MkdirAll("third_party/own/BUILD", 0o777))
	for want, specs := range map[string][]string{
		"write NAME=DIR":           {"a", "=/usr", "..=/usr", "a/b=/usr", `a"=/usr`},
		"is not a folder":          {"a=/nowhere", "a=MODULE.bazel"},
		"the name is taken":        {"first=/usr"},
		"is not as warpcc setup w": {"own=/usr"},
	} {
		for _, spec := range specs {
			_, _, err := m.Bazel("/overlay", []string{"first=/usr", spec})
			assert.ErrorContains(t, err, want, spec)
		}
	}
}

func TestCMakeRefusesWhatItCannotQuote(t *testing.T) {
	_, err := Machine{Warpcc: "/a;b/warpcc"}.CMake()
	assert.ErrorContains(t, err, "CMake cannot run")
}

// debianLayout returns a prefix with a toolkit whose headers are the system's.
func debianLayout(t *testing.T) string {
	prefix := t.TempDir()
	bin := filepath.Join(prefix, "lib/nvidia-cuda-toolkit/bin")
	require.NoError(t, os.MkdirAll(bin, 0o777))
	require.NoError(t, os.Symlink(toolbox.Path("cuda-12.8", "bin", "nvcc"), filepath.Join(bin, "nvcc")))
	require.NoError(t, os.Symlink("/usr/include", filepath.Join(prefix, "include")))
	return prefix
}

// With that variable, g++ finds no <stdlib.h> behind the C++ library's.
func TestBazelLeavesTheSystemsHeadersInTheirPlace(t *testing.T) {
	toolbox.SkipIfShort(t)
	m := machine(t)
	for toolkit, named := range map[string]bool{m.Settings.CUDAPath: true, debianLayout(t): false} {
		m.Settings.CUDAPath = toolkit
		folders, _, err := m.Bazel("/overlay", nil)
		require.NoError(t, err)
		assert.Equal(t, named, strings.Contains(folders[0].entries["warpcc.bazelrc"].text, "CPLUS_INCLUDE_PATH"), toolkit)
	}
}

func TestCompilersByName(t *testing.T) {
	m := machine(t)
	for _, name := range []string{"cc", "c++", "g++-12", "x86_64-conda-linux-gnu-cc", "clang++-19", "nvcc", "hipcc"} {
		assert.True(t, m.caches(name), name)
	}
	for _, name := range []string{"gcc-ar", "gcc-nm-12", "c++filt", "clang-format-19", "warpcc-cc", "yacc"} {
		assert.False(t, m.caches(name), name)
	}
}

func TestStandInToolkitHasWhatCondaKeepsBesideIt(t *testing.T) {
	toolbox.SkipIfShort(t)
	prefix := t.TempDir()
	for _, file := range []string{"bin/nvcc", "bin/nvcc.profile", "include/cudnn.h", "include/zlib.h", "lib/libcudnn.so", "lib/cmake/other.cmake"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(prefix, file)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(prefix, file), nil, 0o777))
	}
	require.NoError(t, os.Symlink(toolbox.Path("cuda-12.8", "targets"), filepath.Join(prefix, "targets")))
	f := newFolder(t.TempDir())
	machine(t).standInToolkit(f, ".", filepath.Join(prefix, "bin/nvcc"))
	require.NoError(t, Write(f))
	for _, file := range []string{"include/cudnn.h", "include/cuda_runtime.h", "include/crt/host_config.h", "lib/libcudnn.so", "lib/libcudart.so"} {
		assert.FileExists(t, filepath.Join(f.dir, file))
	}
	assert.NoDirExists(t, filepath.Join(f.dir, "lib/cmake"))
}

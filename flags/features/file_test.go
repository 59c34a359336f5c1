package features

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/flags/features/internal/engine"
	"github.com/warpcc/warpcc/flags/tomlfile"
)

func sampleToolchainFile(t testing.TB) string {
	text, err := os.ReadFile("testdata/toolchain.toml")
	require.NoError(t, err)
	return string(text)
}

func writeToolchainFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "my tööls.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestFileAddsAndOverrides(t *testing.T) {
	sample := sampleToolchainFile(t)
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n")} {
		set, err := Select(NVCC, Options{Features: []string{"traced", "fast_math"}, File: writeToolchainFile(t, text)})
		require.NoError(t, err)
		parts, err := set.added(actionCompile, engine.Struct{"output_file": engine.String("a b.o")})
		require.NoError(t, err)
		assert.Equal(t, []string{"-ccbin", "g++-12", "-O3", "--use_fast_math", "-DTRACE_AS=a b.o"}, parts.Flags())
		assert.Equal(t, []string{"TRACE=100%"}, parts.Env())
		tool, err := set.tool(actionCompile)
		require.NoError(t, err)
		assert.Equal(t, "/opt/traced/nvcc", tool)
	}
}

func TestFileDefaultsPathsAndArtifacts(t *testing.T) {
	path := writeToolchainFile(t, `tools.linker = "bin/ld.lld"
feature = [{name = "pic", enabled = true}]
artifact_name_pattern = [{category = "object_file", prefix = "gpu_", extension = ".obj"}]`)
	set, err := Select(Clang, Options{File: path})
	require.NoError(t, err)
	assert.Equal(t, "-fPIC", addedLine(t, set, actionCompile))
	assert.Equal(t, "--ld-path="+filepath.Dir(path)+"/bin/ld.lld", addedLine(t, set, actionLink))
}

func TestFileExpandsVariablesInPaths(t *testing.T) {
	t.Setenv("LLVM", "/opt/llvm")
	path := writeToolchainFile(t, `tools.linker = "${LLVM}/$$/ld.lld"`)
	set, err := Select(Clang, Options{File: path})
	require.NoError(t, err)
	assert.Contains(t, addedLine(t, set, actionLink), "--ld-path=/opt/llvm/$/ld.lld")
	_, err = Select(Clang, Options{File: writeToolchainFile(t, `tools.linker = "$NO_SUCH/ld.lld"`)})
	assert.ErrorContains(t, err, ".toml:1: the variable NO_SUCH is not set")
}

func TestFileFaultsNameTheLine(t *testing.T) {
	sample := sampleToolchainFile(t)
	for _, c := range []struct{ old, replacement, want string }{
		{`[tools]`, `[tools`, `:1: expected`},
		{`[tools]`, `[tool]`, `:1: unknown key "tool" (did you mean tools?)`},
		{`host_compiler =`, `linker =`, `:1: tools.linker is "g++-12"`},
		{`toolchain = "nvcc"`, `toolchain = "nvc"`, `:6: unknown toolchain "nvc" (did you mean nvcc?)`},
		{`name = "fast_math"`, `nmae = "x"`, `:5: unknown key "nmae" (did you mean name?)`},
		{`name = "fast_math"`, ``, `:4: feature needs the key name`},
		{`name = "fast_math"`, `name = "a,b"`, `:5: "a,b" cannot name a feature`},
		{`name = "fast_math"`, `name = "opt"`, `:11: feature opt is defined twice`},
		{`name = "fast_math"`, `name = "cuda-link"`, `:4: cuda-link: defined twice`},
		{`["--use_fast_math"]`, `"--use_fast_math"`, `:8: flags needs a list`},
		{`["--use_fast_math"]`, "[\n3]", `:9: flags needs a string`},
		{`implies = ["opt"]`, `implies = ["otp"]`, `:9: unknown feature "otp" (did you mean opt?)`},
		{`implies = ["opt"]`, `implies = ["random_seed"]`, `:9: the nvcc toolchain has no feature random_seed`},
		{`["-O3"]`, `["50%"]`, `:13: bad template "50%"`},
		{`[["opt"], ["dbg"]]`, `["opt"]`, `:17: requires needs a list`},
		{`["cuda-compile"]`, `["compile"]`, `:20: unknown action "compile" (did you mean cuda-compile?)`},
		{`flags = ["-DTRACE_AS=%{output_file}"]`, ``, `:23: a flag group needs either`},
		{`features = ["traced"]`, `features = ["trace"]`, `:35: unknown feature "trace" (did you mean traced?)`},
		{`[tools]`, strings.Repeat("#", 256<<10), `: the file may be at most 256 KiB`},
	} {
		path := writeToolchainFile(t, strings.Replace(sample, c.old, c.replacement, 1))
		_, err := Select(Clang, Options{File: path})
		assert.ErrorContains(t, err, path+c.want)
	}
}

func TestFileNamesWhatAnEditorDid(t *testing.T) {
	for text, want := range map[string]string{
		"tools.host_compiler = “g++”": "curly quotes", "tools =\u00a0{}": "no-break space", "\xff\xfet\x00": "save it as UTF-8",
	} {
		_, err := Select(NVCC, Options{File: writeToolchainFile(t, text)})
		assert.ErrorContains(t, err, want)
	}
}

func TestMisspelledVariable(t *testing.T) {
	path := writeToolchainFile(t, "\n[[feature]]\nname = 'f'\nflags = ['%{outptu_file}']")
	set, err := Select(NVCC, Options{Features: []string{"f"}, File: path})
	require.NoError(t, err)
	_, err = set.Report()
	assert.ErrorContains(t, err, path+":2: f: variable outptu_file is not set in cuda-compile (did you mean output_file?)")
}

func FuzzToolchainFile(f *testing.F) {
	f.Add(sampleToolchainFile(f))
	f.Add("feature = [1, {name = []}, [2]]\ntools = 3")
	f.Fuzz(func(t *testing.T, text string) {
		root, err := tomlfile.Parse("f.toml", []byte(text))
		if err == nil {
			err = builtIn().apply(root)
		}
		if err != nil {
			assert.True(t, strings.HasPrefix(err.Error(), "f.toml:"), err)
		}
	})
}

package roots

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// tree returns a folder with a checkout, a link to that and an environment, and what spells those and the aliases in a text.
func tree(t *testing.T) (expand func(string) string) {
	top := t.TempDir()
	for _, dir := range []string{"/tree/build/sub", "/pip env"} {
		require.NoError(t, os.MkdirAll(top+dir, 0o777))
	}
	require.NoError(t, os.Symlink("tree", top+"/link"))
	t.Chdir(top + "/tree/build/sub")
	return strings.NewReplacer("TOP", top, "ENV", "/proc/self/fd/101", "HERE", hereAlias, "^", above).Replace
}

func TestSpellings(t *testing.T) {
	expand := tree(t)
	dirs := []string{expand("TOP/pip env"), expand("TOP/link"), expand("TOP/missing")}
	for word, key := range map[string]string{
		"TOP/tree/src/a.cu":          "HERE^^/src/a.cu",
		"-ITOP/link/build/gen":       "-IHERE^/gen",
		"TOP/tree/build/sub/a.o":     "HERE/a.o",
		"-ITOP/tree":                 "-IHERE^^",
		"TOP/tree/x/../y":            "HERE^^/x/../y",
		"--x=TOP/tree,TOP/pip env/a": "--x=HERE^^,ENV/a",
		"TOP/link/a TOP/tree/b":      "HERE^^/a HERE^^<real>/b",
		"TOP/tree2/a":                "TOP/tree2/a",
		"/chrootTOP/tree/a":          "/chrootTOP/tree/a",
	} {
		r := New(process.Current(), dirs, nil, expand(word))
		assert.Equal(t, expand(key), r.ForKey(expand(word)))
		assert.Equal(t, expand(word), r.Actual(expand(key)))
		assert.Equal(t, expand(word), r.ForTool(expand(word)), "tools see the true path")
	}
}

func TestMapsMakeEachPathThatIsSpelledRelative(t *testing.T) {
	expand := tree(t)
	dirs, words := []string{expand("TOP/pip env"), expand("TOP/tree")}, []string{expand("-ITOP/tree/build/gen"), expand("TOP/tree/a.cu")}
	assert.Equal(t, []places.Map{{Old: expand("TOP/tree/"), New: "../../"}, {Old: expand("TOP/tree/build/"), New: "../"}}, New(process.Current(), dirs, nil, words...).Maps())
	assert.Empty(t, New(process.Current(), dirs, []places.Map{{Old: expand("TOP"), New: "/above", Macro: true}}, words...).Maps(), "the user's own map keeps the folder's name")
}

func TestOnlyWhatTheCallLeadsToFollowsItsRoot(t *testing.T) {
	expand := tree(t)
	r := New(process.Current(), []string{expand("TOP/tree")}, nil, expand("-ITOP/tree/include/"), expand("TOP/tree/env/bin/gcc"), expand("--cuda-path=TOP/tree/cuda"))
	for path, follows := range map[string]bool{
		"TOP/tree/include": true, "TOP/tree/env/bin/../lib/gcc/include": true, "TOP/tree/cuda/include": true,
		"TOP/tree/include/below": false, "TOP/tree/other": false, "TOP/tree": false,
	} {
		assert.Equal(t, follows, r.Follows(expand(path)), path)
	}
}

func TestWorkingDirectoryThatIsGone(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, os.Remove(dir))
	assert.False(t, New(process.Current(), []string{"."}, nil).InUse())
}

func TestLeaksAcrossWindows(t *testing.T) {
	dir, file := t.TempDir(), t.TempDir()+"/a.o"
	r := New(process.Current(), []string{dir}, nil, dir+"/a.cu")
	for _, before := range []int{0, 256<<10 - 3, 1 << 20} {
		require.NoError(t, os.WriteFile(file, []byte(strings.Repeat("x", before)+dir+"/a.cu"), 0o666))
		assert.True(t, r.Leaks(nil, file))
	}
	assert.False(t, r.Leaks([]byte("../a.cu")))
}

func TestPatterns(t *testing.T) {
	top := t.TempDir()
	for _, dir := range []string{"/tree/build", "/tree/env-in", "/env-a/env-deep", "/env-b", "/job-1/tree", "/job-1/tools", "/a[1]", "/x/y/src/z/src"} {
		require.NoError(t, os.MkdirAll(top+dir, 0o777))
	}
	expand := strings.NewReplacer("TOP", top, "#", "/proc/self/fd/10", "HERE", hereAlias, "^", above).Replace
	for _, c := range []struct{ why, cwd, dirs, words, key string }{
		{"each match is a root", "/tree", ". TOP/env-*", "-ITOP/env-b/i -ITOP/env-a TOP/tree/a", "-I#2/i -I#3 HERE/a"},
		{"the outermost match counts", "/tree", "**/env-*", "TOP/env-a/env-deep/a", "#1/env-deep/a"},
		{"a path ends at a separator", "/tree", "**/env-*", "-fmap=TOP/env-a=/x /bin:TOP/env-b:/usr", "-fmap=#1=/x /bin:#2:/usr"},
		{"only folders match", "/tree", "TOP/env-*", "TOP/env-gone/a", "TOP/env-gone/a"},
		{"a wildcard does not go up", "/tree", "TOP/tree/*", "TOP/tree/../env-a", "TOP/tree/../env-a"},
		{"a match inside the home moves by itself", "/tree/build", "TOP/tree **/env-*", "TOP/tree/env-in/a TOP/tree/a", "#2/a HERE^/a"},
		{"a match may be the home", "/job-1/tree", "**/job-*", "TOP/job-1/tools/a", "HERE^/tools/a"},
		{"a named folder inside a match is the home", "/job-1/tree", ". **/job-*", "TOP/job-1/tree/a TOP/job-1/tools/a", "HERE/a #2/tools/a"},
		{"a folder's own name is no pattern", "/tree", "TOP/a[1]", "TOP/a[1]/a", "#1/a"},
		{"** in the middle", "/tree", "TOP/x/**/src", "TOP/x/y/src/z/src/a", "#1/z/src/a"},
	} {
		t.Chdir(top + c.cwd)
		words := strings.Fields(expand(c.words))
		r := New(process.Current(), strings.Fields(expand(c.dirs)), nil, words...)
		for i := range words {
			words[i] = r.ForKey(words[i])
		}
		assert.Equal(t, expand(c.key), strings.Join(words, " "), c.why)
	}
}

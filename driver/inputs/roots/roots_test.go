package roots

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/runner/process"
)

var escape = strings.NewReplacer(" ", `\ `).Replace

func TestSpellings(t *testing.T) {
	top := t.TempDir()
	for _, dir := range []string{"/tree/build/sub", "/pip env"} {
		require.NoError(t, os.MkdirAll(top+dir, 0o777))
	}
	require.NoError(t, os.Symlink("tree", top+"/link"))
	t.Chdir(top + "/tree/build/sub")
	r := New(process.Current(), []string{top + "/pip env", top + "/link", top + "/missing"})
	expand := strings.NewReplacer("TOP", top, "ENV", "/proc/self/fd/101", "TREE", "/proc/self/fd/102").Replace

	for _, c := range []struct{ word, portable, forTool string }{
		{"TOP/tree/src/a.cu", "TREE/src/a.cu", "../../src/a.cu"},
		{"-ITOP/link/build/gen", "-ITREE/build/gen", "-I../../build/gen"},
		{"TOP/tree/build/sub/a.o", "TREE/build/sub/a.o", "../../build/sub/a.o"},
		{"-ITOP/tree", "-ITREE", "-I../.."},
		{"TOP/tree/x/../y", "TREE/x/../y", "../../x/../y"},
		{"--x=TOP/tree,TOP/pip env/a", "--x=TREE,ENV/a", "--x=../..,ENV/a"},
		{"TOP/tree2/a", "TOP/tree2/a", "TOP/tree2/a"},
		{"/chrootTOP/tree/a", "/chrootTOP/tree/a", "/chrootTOP/tree/a"},
	} {
		assert.Equal(t, expand(c.portable), r.Portable(expand(c.word)))
		assert.Equal(t, expand(c.forTool), r.ForTool(expand(c.word)))
	}
	assert.Equal(t, []Map{{expand("ENV"), "."}}, r.Maps())
	assert.Equal(t, expand("TOP/pip env/a TOP/link/b"), r.Actual(expand("ENV/a TREE/b")))

	for _, c := range []struct{ folders, stored, local string }{
		{"", "ENV/a ../b", `TOP/pip\ env/a ../b`},
		{"TOP/tree/src;TOP/link/build/", ": ../../src/a.cu \\\n ../../build/g\\ h /usr/x\n\n../../build/g\\ h:\n", ": TOP/tree/src/a.cu \\\n TOP/link/build/g\\ h /usr/x\n\nTOP/link/build/g\\ h:\n"},
		{"TOP/tree;TOP/link/build", "../../build/a ../../builder/b", "TOP/link/build/a TOP/tree/builder/b"},
		{"TOP/tree/src;../../src", "../../src/a\n../../src/a:", "../../src/a TOP/tree/src/a\n../../src/a TOP/tree/src/a:\n../../src/a TOP/tree/src/a:\n"},
		{"TOP/tree;.", "../../../outside", "../../../outside"},
		{"TOP/tree/src;../gen", "../../src/a ../gen/b", "TOP/tree/src/a ../gen/b"},
	} {
		assert.Equal(t, expand(c.local), r.Prerequisites(expand(c.stored), Spellings{Folders: strings.Split(expand(c.folders), ";"), Escape: escape}))
	}
	t.Chdir(top + "/tree")
	r = New(process.Current(), []string{"."})
	call := Spellings{Folders: []string{top + "/tree", top + "/tree/./gen"}, Escape: escape}
	assert.Equal(t, expand(": TOP/tree/a \\\n TOP/tree/./gen/b /usr/x\n"), r.Prerequisites(": ./a \\\n gen/b /usr/x\n", call))
	call = Spellings{Files: []string{"a.cu", top + "/tree/b.cu"}, Folders: []string{top + "/tree", "."}, Escape: escape}
	assert.Equal(t, expand(": a.cu TOP/tree/b.cu"), r.Prerequisites(": a.cu b.cu", call), "a source is named once")
}

func FuzzPrerequisites(f *testing.F) {
	f.Add(": a.cu \\\n ../b\\ c.h\n\n../b\\ c.h:\n", "../include")
	f.Fuzz(func(t *testing.T, text, folder string) {
		assert.Equal(t, text, New(process.Current(), nil).Prerequisites(text, Spellings{[]string{folder}, []string{folder}, escape}), "with no root, nothing changes")
	})
}

func TestWorkingDirectoryThatIsGone(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, os.Remove(dir))
	assert.False(t, New(process.Current(), []string{"."}).InUse())
}

func TestLeaksAcrossWindows(t *testing.T) {
	dir := t.TempDir()
	r := New(process.Current(), []string{dir})
	for _, before := range []int{0, 256<<10 - 3, 1 << 20} {
		aliases, err := r.Leaks(strings.NewReader(strings.Repeat("x", before) + dir + "/a.cu"))
		require.NoError(t, err)
		assert.Len(t, aliases, 1)
	}
	aliases, err := r.Leaks(strings.NewReader("../a.cu"))
	require.NoError(t, err)
	assert.Empty(t, aliases)
}

func TestPatterns(t *testing.T) {
	top := t.TempDir()
	for _, dir := range []string{"/tree/build", "/tree/env-in", "/env-a/env-deep", "/env-b", "/job-1/tree", "/job-1/tools", "/a[1]", "/x/y/src/z/src"} {
		require.NoError(t, os.MkdirAll(top+dir, 0o777))
	}
	expand := strings.NewReplacer("TOP", top, "#", "/proc/self/fd/10").Replace
	for _, c := range []struct{ why, cwd, dirs, words, forTool string }{
		{"each match is a root", "/tree", ". TOP/env-*", "-ITOP/env-b/i -ITOP/env-a TOP/tree/a", "-I#2/i -I#3 a"},
		{"the outermost match counts", "/tree", "**/env-*", "TOP/env-a/env-deep/a", "#1/env-deep/a"},
		{"a path ends at a separator", "/tree", "**/env-*", "-fmap=TOP/env-a=/x /bin:TOP/env-b:/usr", "-fmap=#1=/x /bin:#2:/usr"},
		{"only folders match", "/tree", "TOP/env-*", "TOP/env-gone/a", "TOP/env-gone/a"},
		{"a wildcard does not go up", "/tree", "TOP/tree/*", "TOP/tree/../env-a", "TOP/tree/../env-a"},
		{"a match inside the home moves by itself", "/tree/build", "TOP/tree **/env-*", "TOP/tree/env-in/a TOP/tree/a", "#2/a ../a"},
		{"a match may be the home", "/job-1/tree", "**/job-*", "TOP/job-1/tools/a", "../tools/a"},
		{"a named folder inside a match is the home", "/job-1/tree", ". **/job-*", "TOP/job-1/tree/a TOP/job-1/tools/a", "a #2/tools/a"},
		{"a folder's own name is no pattern", "/tree", "TOP/a[1]", "TOP/a[1]/a", "#1/a"},
		{"** in the middle", "/tree", "TOP/x/**/src", "TOP/x/y/src/z/src/a", "#1/z/src/a"},
	} {
		t.Chdir(top + c.cwd)
		words := strings.Fields(expand(c.words))
		r := New(process.Current(), strings.Fields(expand(c.dirs)), words...)
		for i := range words {
			words[i] = r.ForTool(words[i])
		}
		assert.Equal(t, expand(c.forTool), strings.Join(words, " "), c.why)
	}
}

package roots

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var escape = strings.NewReplacer(" ", `\ `).Replace

func TestSpellings(t *testing.T) {
	top := t.TempDir()
	for _, dir := range []string{"/tree/build/sub", "/pip env"} {
		require.NoError(t, os.MkdirAll(top+dir, 0o777))
	}
	require.NoError(t, os.Symlink("tree", top+"/link"))
	t.Chdir(top + "/tree/build/sub")
	r := New([]string{top + "/pip env", top + "/link", top + "/missing"})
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
	assert.Equal(t, []string{expand("ENV")}, r.Aliases())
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
	r = New([]string{"."})
	call := Spellings{Folders: []string{top + "/tree", top + "/tree/./gen"}, Escape: escape}
	assert.Equal(t, expand(": TOP/tree/a \\\n TOP/tree/./gen/b /usr/x\n"), r.Prerequisites(": ./a \\\n gen/b /usr/x\n", call))
	call = Spellings{Files: []string{"a.cu", top + "/tree/b.cu"}, Folders: []string{top + "/tree", "."}, Escape: escape}
	assert.Equal(t, expand(": a.cu TOP/tree/b.cu"), r.Prerequisites(": a.cu b.cu", call), "a source is named once")
}

func FuzzPrerequisites(f *testing.F) {
	f.Add(": a.cu \\\n ../b\\ c.h\n\n../b\\ c.h:\n", "../include")
	f.Fuzz(func(t *testing.T, text, folder string) {
		assert.Equal(t, text, New(nil).Prerequisites(text, Spellings{[]string{folder}, []string{folder}, escape}), "with no root, nothing changes")
	})
}

func TestWorkingDirectoryThatIsGone(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, os.Remove(dir))
	assert.False(t, New([]string{"."}).InUse())
}

func TestLeaksAcrossWindows(t *testing.T) {
	dir := t.TempDir()
	r := New([]string{dir})
	for _, before := range []int{0, 256<<10 - 3, 1 << 20} {
		aliases, err := r.Leaks(strings.NewReader(strings.Repeat("x", before) + dir + "/a.cu"))
		require.NoError(t, err)
		assert.Len(t, aliases, 1)
	}
	aliases, err := r.Leaks(strings.NewReader("../a.cu"))
	require.NoError(t, err)
	assert.Empty(t, aliases)
}

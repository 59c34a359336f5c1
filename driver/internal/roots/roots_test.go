package roots

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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
	assert.Equal(t, expand(`TOP/pip\ env/a`), r.ActualForMake(expand("ENV/a")))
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

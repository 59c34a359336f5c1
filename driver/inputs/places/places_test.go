package places

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func checkout(top string, maps ...Map) Place {
	p := Place{Dir: top + "/build", Files: []string{top + "/src/a.c", top + "/include/h.h", "/usr/include/stdio.h"}, IDs: []string{"_" + top[len(top)-2:] + "cdef01_"}}
	p.Record(p.Dir, maps, false)
	return p
}

func moveOf(t testing.TB, from, to Place) Move {
	require.Equal(t, from.Shape(), to.Shape())
	m, err := Between(Decode(from.Encode()), to)
	require.NoError(t, err)
	return m
}

func TestShapeHoldsAllButTheFolders(t *testing.T) {
	shape := func(files ...string) string {
		p := Place{Files: files}
		p.Record("/work/build", nil, false)
		return p.Shape().String()
	}
	usual := shape("/work/a/x.c", "/work/b/y.h")
	assert.Equal(t, usual, shape("/home/é a/x.c", "/opt/b/y.h"))
	for why, files := range map[string][]string{
		"another name": {"/work/a/x.c", "/work/b/z.h"}, "one folder": {"/work/a/x.c", "/work/a/y.h"}, "the directory": {"/work/build/x.c", "/work/b/y.h"},
		"relative": {"a/x.c", "/work/b/y.h"}, "a quote": {`/wo"rk/a/x.c`, "/work/b/y.h"}, "short": {"/a/x.c", "/work/b/y.h"},
	} {
		assert.NotEqual(t, usual, shape(files...), why)
	}
	assert.NotEqual(t, Place{Files: []string{"./x.h"}}.Shape(), Place{Files: []string{"sub/x.h"}}.Shape(), "a message may leave out the dot")
	a, b := checkout("/w/ab"), checkout("/w/cd")
	a.Fixed, b.Fixed = true, true
	assert.NotEqual(t, a.Shape(), b.Shape())
}

func TestMapsThatCompilersReadDifferentlyFixAPlace(t *testing.T) {
	for words, fixed := range map[string]bool{
		"-ffile-prefix-map=/w/ab=.": false, "-fdebug-prefix-map=/w=/x -fdebug-prefix-map=/w/ab=/y": false,
		"-fdebug-prefix-map=/w/ab=/y -fdebug-prefix-map=/w=/x": true, "-fdebug-prefix-map=/w=a=b": true, "-fdebug-prefix-map=/w=/w/w": true,
	} {
		assert.Equal(t, fixed, checkout("/w/ab", MapsIn(strings.Fields(words))...).Fixed, words)
	}
}

func TestMessagesMoveOnlyByTheirLocations(t *testing.T) {
	m := moveOf(t, checkout("/w/ab"), checkout("/w/ab/é/12"))
	for text, want := range map[string]string{
		"In file included from /w/ab/src/a.c:1:\n\x1b[01m\x1b[K/w/ab/include/h.h:2:3:": "In file included from /w/ab/é/12/src/a.c:1:\n\x1b[01m\x1b[K/w/ab/é/12/include/h.h:2:3:",
		"/w/ab/src/a.c(4): _GLOBAL__N__abcdef01_4 at line 5 of /w/ab/include/h.h\n":    "/w/ab/é/12/src/a.c(4): _GLOBAL__N__12cdef01_4 at line 5 of /w/ab/é/12/include/h.h\n",
		"/w/abc/src/a.c:1":                "/w/abc/src/a.c:1",
		"    3 | // from /w/ab/src/a.c:1": "", "note: /w/ab/data": "",
	} {
		got, err := m.Messages([]byte(text))
		if assert.Equal(t, want == "", err != nil, text) && err == nil {
			assert.Equal(t, want, string(got))
		}
	}
}

func TestTidiedNamesMoveToo(t *testing.T) {
	m := moveOf(t, Place{Files: []string{"/w/one/../shared/x.h"}}, Place{Files: []string{"/v/two/../shared/x.h"}})
	got, err := m.Messages([]byte("/w/shared/x.h(1): warning"))
	require.NoError(t, err)
	assert.Equal(t, "/v/shared/x.h(1): warning", string(got))
}

func TestTextsMoveOnlyWhereCodeCannotSee(t *testing.T) {
	m := moveOf(t, checkout("/w/ab"), checkout("/é/12"))
	for text, want := range map[string]string{
		"\t.file 0 \"/w/ab/build\" \"/w/ab/src/a.c\"\n# 3 \"/w/ab/include/h.h\" 1\n": `	.file 0 "/\303\251/12/build" "/\303\251/12/src/a.c"` + "\n" + `# 3 "/\303\251/12/include/h.h" 1` + "\n",
		".LASF1:\n\t.string\t\"/w/ab/build\"\n":                                      ".LASF1:\n\t.string\t" + `"/\303\251/12/build"` + "\n",
		"\t.ascii\t\"x_abcd\"\n\t.string\t\"ef01_\"\n":                               "\t.ascii\t\"x_12cd\"\n\t.string\t\"ef01_\"\n",
		".b8 95,97 // a\n.b8 98\n.b8 99,100,101,102,48,49,95\n":                      ".b8 95,49 // a\n.b8 50\n.b8 99,100,101,102,48,49,95\n",
		".LC0:\n\t.string\t\"/w/ab/src/a.c\"\n":                                      "", "\t.file 1 \"ab/src/a.c\"\n": "", ".global .b8 s[] = {47, 119, 47, 97, 98, 47, 0};\n": "",
	} {
		got, err := m.Text([]byte(text))
		if assert.Equal(t, want == "", err != nil, text) && err == nil {
			assert.Equal(t, want, string(got))
		}
	}
}

// compiled returns the object of a small project in a folder, and its place.
func compiled(t testing.TB, top, compiler, option string) ([]byte, Place) {
	for name, text := range map[string]string{"src/a.c": "#include <h.h>\nint f(int x) { return h(x); }\n", "include/h.h": "static int h(int x) { return x + 1; }\n", "build/a.o": ""} {
		require.NoError(t, os.MkdirAll(filepath.Dir(top+"/"+name), 0o777))
		require.NoError(t, os.WriteFile(top+"/"+name, []byte(text), 0o666))
	}
	cmd := exec.Command(compiler, option, "-ffunction-sections", "-I"+top+"/include", "-c", top+"/src/a.c")
	cmd.Dir = top + "/build"
	said, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", said)
	data, err := os.ReadFile(top + "/build/a.o")
	require.NoError(t, err)
	p := Place{Dir: cmd.Dir, Files: []string{top + "/src/a.c", top + "/include/h.h"}}
	p.Record(p.Dir, nil, compiler != "gcc")
	return data, p
}

// gcc orders its strings by their hashes, so the scripts compare its objects by structure.
func TestAMovedObjectOfClangIsItsOwnByteForByte(t *testing.T) {
	toolbox.SkipIfShort(t)
	for _, option := range []string{"-gdwarf-5", "-gdwarf-4", "-gdwarf-3"} {
		top := t.TempDir()
		first, from := compiled(t, top+"/first", "clang-19", option)
		want, to := compiled(t, top+"/another/checkout", "clang-19", option)
		got, err := moveOf(t, from, to).Object(first)
		require.NoError(t, err)
		assert.Equal(t, want, got, option)
	}
}

func FuzzObject(f *testing.F) {
	toolbox.SkipIfShort(f)
	data, from := compiled(f, f.TempDir(), "gcc", "-gdwarf-4")
	_, to := compiled(f, f.TempDir()+"/below", "gcc", "-gdwarf-4")
	m := moveOf(f, from, to)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if moved, err := m.Object(data); err == nil {
			_, err := readObject(moved)
			assert.NoError(t, err)
		}
	})
}

package headers

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/flags"
)

type files map[string]string

func (f files) write(t *testing.T) {
	t.Helper()
	for _, path := range slices.Sorted(maps.Keys(f)) {
		text := f[path]
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		_ = os.RemoveAll(path)
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else if text == "from the future" {
			require.NoError(t, os.WriteFile(path, nil, 0o666))
			require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
		} else if text != "gone" {
			require.NoError(t, os.WriteFile(path, []byte(text+"\n"), 0o666))
		}
	}
}

func world() *facts.Observer {
	return facts.NewObserver(cache.Open("", cache.Options{}), process.Current(), new(roots.Roots), nil)
}

// preprocess runs the real gcc on src/a.c, and tracks the pass.
func preprocess(t *testing.T, options string, meanwhile ...files) (string, facts.Set, error) {
	t.Helper()
	tracker := NewTracker(world(), facts.NewEpoch(time.Now()), []string{"a"})
	var stderr strings.Builder
	args := strings.Fields("-x c++ -E -v -MD -MF read.d -iquote q -Ia -Ib -isystem c src/a.c " + options)
	cmd := exec.Command("gcc", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "LC_ALL=C"), &stderr
	text, err := cmd.Output()
	if err != nil {
		return "", nil, fmt.Errorf("%w: %s", err, &stderr)
	}
	if strings.Contains(stderr.String(), "older than") {
		text = append(text, "warned"...)
	}
	search, err := dryrun.ReadSearchPath(stderr.String())
	require.NoError(t, err)
	read, err := os.ReadFile("read.d")
	require.NoError(t, err)
	for _, change := range meanwhile {
		change.write(t)
	}
	require.NoError(t, os.WriteFile("text.ii", text, 0o666))
	set, err := tracker.Track(Pass{Source: "src/a.c", Args: cmd.Args, Effects: flags.EffectsOf(append([]string{"cc1"}, args...)), Text: "text.ii", AssemblesUnseen: true, Search: search, Read: ReadDepfile(string(read))})
	return string(text), set, err
}

func TestFactsFailExactlyWhenTheTextChanges(t *testing.T) {
	toolbox.SkipIfShort(t)
	for name, c := range map[string]struct {
		source, options string
		before, after   files
		harmless        bool
	}{
		"an earlier folder":         {source: "#include <h.h>", before: files{"b/h.h": "1", "a/x": ""}, after: files{"a/h.h": "2"}},
		"a later folder":            {source: "#include <h.h>", before: files{"a/h.h": "1", "b/x": ""}, after: files{"b/h.h": "2"}, harmless: true},
		"a missing folder":          {source: "#include <h.h>", before: files{"b/h.h": "1"}, after: files{"a/h.h": "2"}},
		"the includer's":            {source: `#include "h.h"`, before: files{"b/h.h": "1"}, after: files{"src/h.h": "2"}},
		"not the includer's":        {source: "#include <h.h>", before: files{"b/h.h": "1"}, after: files{"src/h.h": "2"}, harmless: true},
		"the quote path":            {source: `#include "s/h.h"`, before: files{"b/s/h.h": "1", "q/s/x": ""}, after: files{"q/s/h.h": "2"}},
		"a dangling link":           {source: "#include <h.h>", before: files{"b/h.h": "1", "a/h.h": "-> ../t/h.h"}, after: files{"t/h.h": "2"}},
		"a link that moves":         {source: "#include <h.h>", before: files{"x/h.h": "1", "y/h.h": "2", "a": "-> x"}, after: files{"a": "-> y"}},
		"a twin folder":             {source: "#include <h.h>", before: files{"c/h.h": "1", "y/h.h": "2", "a": "-> c"}, after: files{"a": "-> y"}},
		"include_next":              {source: "#include <h.h>", before: files{"a/h.h": "#include_next <h.h>", "b/x": "", "c/h.h": "1"}, after: files{"b/h.h": "2"}},
		"a skipped include":         {source: "#include <h.h>\n#include \"h.h\"", before: files{"a/h.h": "#pragma once"}, after: files{"src/h.h": "2"}},
		"a computed include":        {source: "#define H(x) <x.h>\n#include H(h)", before: files{"b/h.h": "1", "a/x": ""}, after: files{"a/h.h": "2"}},
		"a computed quote":          {source: "#include <h.h>\n#define S(x) #x\n#include S(h.h)", before: files{"b/h.h": "#pragma once"}, after: files{"src/h.h": "2"}},
		"odd spelling":              {source: "\xef\xbb\xbf/* c */ # /*\r\n*/ inc\\\r\nlude <h é.h>\r", before: files{"b/h é.h": "1", "a/x": ""}, after: files{"a/h é.h": "2"}},
		"after odd literals":        {source: "int n = 1'000; auto s = \"it's /*\"; auto r = R\"(/*\n\")\";\n#include <h.h>", before: files{"b/h.h": "1", "a/x": ""}, after: files{"a/h.h": "2"}},
		"a probe turns true":        {source: "#if __has_include(<s/h.h>)\n1\n#endif", before: files{"b/x": ""}, after: files{"b/s/h.h": ""}},
		"a probe turns false":       {source: "#if __has_include(\"h.h\")\n1\n#endif", before: files{"src/h.h": ""}, after: files{"src/h.h": "gone"}},
		"a forwarded probe":         {source: "#define A(x) __has_include(x)\n#define B(y) A(y)\n#if B(<h.h>)\n1\n#endif", before: files{"b/x": ""}, after: files{"b/h.h": ""}},
		"a renamed probe":           {source: "#define D E\n#define E s\n#define A(x) __has_include(x)\n#if A(<D/h.h>)\n1\n#endif", before: files{"b/x": ""}, after: files{"b/s/h.h": ""}},
		"a probe not renamed":       {source: "#if 0\n#define D s\n#endif\n#define A(x) __has_include(x)\n#if A(<D/h.h>)\n1\n#endif", before: files{"b/x": ""}, after: files{"b/D/h.h": ""}},
		"an aliased probe":          {source: "#define A __has_include\n#if A(<h.h>)\n1\n#endif", before: files{"b/x": ""}, after: files{"b/h.h": ""}},
		"a named probe":             {source: "#define H <h.h>\n#if defined(__has_include) && __has_include(H)\n1\n#endif", before: files{"b/x": ""}, after: files{"b/h.h": ""}},
		"a probe in a macro":        {source: "#include <m.h>\n#if HAVE\n1\n#endif", before: files{"b/m.h": `#define HAVE __has_include("h.h")`}, after: files{"src/h.h": ""}},
		"folders become one":        {source: "#include <h.h>", options: "-isystem d", before: files{"a/h.h": "1", "b/h.h": "2", "d/x": ""}, after: files{"d": "-> a"}},
		"-I-":                       {source: "#include \"h.h\"", options: "-I- -Id -Ie", before: files{"src/h.h": "0", "b/h.h": "1", "a/x": ""}, after: files{"a/h.h": "2"}},
		"a prefix":                  {source: "#include <h.h>", options: "-iprefix p/ -iwithprefixbefore d", before: files{"c/h.h": "1", "p/d/x": ""}, after: files{"p/d/h.h": "2"}},
		"a sysroot":                 {source: "#include <h.h>", options: "--sysroot=r -Wp,-I=/d", before: files{"c/h.h": "1"}, after: files{"r/d/h.h": "2"}},
		"a file for a folder":       {source: "#include <h.h>", before: files{"b/h.h": "1", "a": ""}, after: files{"a": "gone", "a/h.h": "2"}},
		"a dangling folder":         {source: "#include <s/h.h>", before: files{"b/s/h.h": "1", "t/h.h": "2", "a/s": "-> ../u"}, after: files{"a/s": "-> ../t"}},
		"a pasted probe":            {source: "#define HAS __has_include\n#define H(x) HA##x\n#if H(S)(\"h.h\")\n1\n#endif", before: files{"b/x": ""}, after: files{"b/h.h": ""}},
		"pieces that make no probe": {source: "#define T(n) struct __has_##n : b\n#define W f(include, embed)", before: files{"b/x": ""}, after: files{"b/h.h": ""}, harmless: true},
		"a case twin":               {source: "#if __has_include(<s/h.h>)\n1\n#endif", before: files{"a/S/x": ""}, after: files{"a/s/h.h": ""}},
		"a dependency goes":         {source: "#pragma GCC dependency \"g\"", before: files{"src/g": ""}, after: files{"src/g": "gone"}},
		"a dependency is newer":     {source: "#pragma GCC dependency <g>", before: files{"b/g": ""}, after: files{"b/g": "from the future"}},
		"a dependency stays older":  {source: "#pragma GCC dependency <g>", before: files{"b/g": ""}, after: files{"b/g": "2"}, harmless: true},
		"a dependency by operator":  {source: `_Pragma("GCC dependency \"g\"")`, before: files{"src/g": ""}, after: files{"src/g": "gone"}},
		"a pasted dependency":       {source: "#define S(x) _Pragma(#x)\n#define P(x) S(x)\n#define C(a, b) a##b\nP(GCC C(depen, dency) \"g\")", before: files{"src/g": ""}, after: files{"src/g": "gone"}},
		"the time switched off":     {source: "#if 0\n__TIME__\n#embed <h.h>\n#endif\n#define D __DATE__\n\"Jan  2 2006\"", before: files{"b/x": ""}, after: files{"b/h.h": "2"}, harmless: true},
		"the time in comments":      {source: "// __TIME__\n#include <h.h>", before: files{"b/h.h": "1"}, after: files{"b/h.h": "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			files{"src/a.c": c.source}.write(t)
			c.before.write(t)
			require.NoError(t, os.Chtimes("src/a.c", time.Time{}, time.Now().Add(time.Minute)))
			before, set, err := preprocess(t, c.options)
			require.NoError(t, err)
			require.True(t, world().Holds(set, set.Digest()))

			c.after.write(t)
			after, _, _ := preprocess(t, c.options)
			assert.Equal(t, c.harmless, before == after)
			assert.Equal(t, c.harmless, world().Holds(set, set.Digest()))
		})
	}
}

func TestDoubts(t *testing.T) {
	toolbox.SkipIfShort(t)
	for source, doubt := range map[string]string{
		"#define C(a, b) a##b\nC(__TI, ME__)":                                      "__TIME__",
		"#define C(a, b) a##b\n#define H C(__has_, include)(<h.h>)\n#if H\n#endif": "paste",
		"#define H(x) __has_ ## x (<h.h>)\n#if H(include)\n#endif":                 "paste",
		"#define P(x) _Pragma(#x)\n#define D(f) P(GCC dependency f)":               "dependency",
		`__asm__ volatile(".In" "cb\151n \"data\"");`:                              ".incbin",
		`asm(R"x(.INCLUDE "data")x");`:                                             ".include",
		`asm(".irp x,bin; .inc\\x \"data\"; .endr");`:                              ".irp",
		`asm(".incbin \"data\"");`:                                                 ".incbin",
		`asm(".include \"data\"");`:                                                ".include",
		"#define S(x) #x\n#if __has_include(S(h.h))\n#endif":                       "cannot be worked out",
		"#define HAS(x) __has_include(<x.h>)\n#if HAS(h)\n#endif":                  "cannot be worked out",
		"#define D s/t\n#define HAS(x) __has_include(x)\n#if HAS(<D/h.h>)\n#endif": "cannot be worked out",
		"#define H \"/dev/null\"\n#include H":                                      "no include",
	} {
		t.Chdir(t.TempDir())
		files{"src/a.c": source}.write(t)
		_, _, err := preprocess(t, "")
		assert.ErrorContains(t, err, doubt, source)
	}
}

func TestAPinnedClockIsNoDoubt(t *testing.T) {
	toolbox.SkipIfShort(t)
	t.Chdir(t.TempDir())
	t.Setenv("SOURCE_DATE_EPOCH", fmt.Sprint(time.Now().Unix()))
	files{"src/a.c": "__DATE__ __TIME__"}.write(t)
	_, _, err := preprocess(t, "")
	require.NoError(t, err)
}

func TestTheDateIsAFact(t *testing.T) {
	toolbox.SkipIfShort(t)
	for _, source := range []string{"__DATE__", "#define S(x) #x\n#define X(x) S(x)\nX(__TIMESTAMP__)"} {
		t.Chdir(t.TempDir())
		files{"src/a.c": source}.write(t)
		t.Setenv("TZ", "Pacific/Kiritimati")
		_, set, err := preprocess(t, "")
		require.NoError(t, err)
		assert.True(t, world().Holds(set, set.Digest()))
		assert.True(t, set.Has(facts.Call, facts.Date))

		require.NoError(t, os.Chtimes("src/a.c", time.Time{}, time.Now().Add(-time.Hour)))
		assert.Equal(t, source == "__DATE__", world().Holds(set, set.Digest()))

		t.Setenv("TZ", "Pacific/Pago_Pago") // where it is never the same day
		assert.False(t, world().Holds(set, set.Digest()))

		t.Setenv("TZ", "ABC-3")
		_, _, err = preprocess(t, "")
		assert.ErrorContains(t, err, "uses __")
	}
}

func TestRemappedHeadersAreADoubt(t *testing.T) {
	toolbox.SkipIfShort(t)
	t.Chdir(t.TempDir())
	files{"src/a.c": ""}.write(t)
	_, _, err := preprocess(t, "-remap")
	assert.ErrorContains(t, err, "-remap")
}

func TestAProbedHeaderGoesDuringThePass(t *testing.T) {
	toolbox.SkipIfShort(t)
	for name, c := range map[string]struct {
		before, meanwhile files
		doubt             bool
	}{
		"from a surveyed folder": {files{"a/h.h": ""}, files{"a/h.h": "gone"}, true},
		"from another":           {files{"b/h.h": ""}, files{"b/h.h": "gone"}, true},
		"behind a link":          {files{"t/h.h": "", "a/h.h": "-> ../t/h.h"}, files{"t/h.h": "gone"}, true},
		"with a folder's link":   {files{"t/h.h": "", "u/x": "", "c": "-> t"}, files{"c": "-> u"}, true},
		"only an object":         {files{"a/a.o": ""}, files{"a/a.o": "gone", "b/b.o": ""}, false},
		"a dangling link stays":  {files{"a/h.h": "-> ../t/h.h"}, files{"a/a.o": ""}, false},
		"a case twin stays":      {files{"a/H.h": ""}, files{"a/a.o": ""}, false},
	} {
		t.Chdir(t.TempDir())
		files{"src/a.c": "#if __has_include(<h.h>)\n#endif", "a/x": "", "b/x": ""}.write(t)
		c.before.write(t)
		_, _, err := preprocess(t, "", c.meanwhile)
		assert.Equal(t, c.doubt, err != nil, "%s: %v", name, err)
	}
}

func TestReadDepfile(t *testing.T) {
	assert.Equal(t, []string{"a.c", "b c.h", "d#$.h", `e\f.h`}, ReadDepfile("read: a.c b\\ c.h \\\n d\\#$$.h e\\f.h\n"))
}

func TestPhonyRulesAreNoPrerequisites(t *testing.T) {
	assert.Equal(t, []string{"a.cu", "b c.h"}, ReadDepfile("a.o: a.cu \\\n b\\ c.h\nb\\ c.h:\n"))
}

func FuzzReaders(f *testing.F) {
	f.Add("#include <a.h>\n#define H(x) __has_include(x)\n#if H(\"b.h\") /* c */\nauto s = R\"x(\n)x\";")
	f.Add("# 1 \"a.h\" 1 3\n# 1 \"<built-in>\"\n")
	f.Add("read: a\\ b.h \\\n c$$.h\n  header_0 [ shape=\"box\", label=\"a\\\\b\"];\n")
	f.Fuzz(func(t *testing.T, text string) {
		s := summarize([]byte(text))
		probes, _ := findProbes(macroIndex{[]sourceFile{{"a.c", s}}, map[string][]macro{}})
		for _, p := range probes {
			assert.NotEmpty(t, p.name)
		}
		assert.NotContains(t, ReadDepfile(text), "")
		assert.LessOrEqual(t, len(ReadGraph(text)), strings.Count(text, "label="))
	})
}

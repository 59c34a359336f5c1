package headers

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/roots"
	"github.com/warpcc/warpcc/driver/toolchain"
)

type files map[string]string

func (f files) write(t *testing.T) {
	t.Helper()
	for path, text := range f {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		_ = os.Remove(path)
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else if text != "gone" {
			require.NoError(t, os.WriteFile(path, []byte(text+"\n"), 0o666))
		}
	}
}

func world() *facts.Observer {
	return facts.NewObserver(cache.Open("", cache.Options{}), roots.New(nil), nil)
}

// preprocess runs the real gcc on src/a.c, and tracks the pass.
func preprocess(t *testing.T, meanwhile ...files) (string, facts.Set, error) {
	t.Helper()
	tracker := NewTracker(world(), facts.NewEpoch(time.Now()), []string{"a"})
	var stderr strings.Builder
	cmd := exec.Command("gcc", "-x", "c++", "-E", "-v", "-MD", "-MF", "read.d", "-iquote", "q", "-Ia", "-Ib", "-isystem", "c", "src/a.c")
	cmd.Env, cmd.Stderr = append(os.Environ(), "LC_ALL=C"), &stderr
	text, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	search, err := toolchain.ReadSearchPath(stderr.String())
	require.NoError(t, err)
	read, err := os.ReadFile("read.d")
	require.NoError(t, err)
	for _, change := range meanwhile {
		change.write(t)
	}
	set, err := tracker.Track(Pass{Source: "src/a.c", Search: search, Read: ReadDepfile(string(read))})
	return string(text), set, err
}

func TestFactsFailExactlyWhenTheTextChanges(t *testing.T) {
	for name, c := range map[string]struct {
		source        string
		before, after files
		harmless      bool
	}{
		"an earlier folder":    {source: "#include <h.h>", before: files{"b/h.h": "1", "a/x": ""}, after: files{"a/h.h": "2"}},
		"a later folder":       {source: "#include <h.h>", before: files{"a/h.h": "1", "b/x": ""}, after: files{"b/h.h": "2"}, harmless: true},
		"a missing folder":     {source: "#include <h.h>", before: files{"b/h.h": "1"}, after: files{"a/h.h": "2"}},
		"the includer's":       {source: `#include "h.h"`, before: files{"b/h.h": "1"}, after: files{"src/h.h": "2"}},
		"not the includer's":   {source: "#include <h.h>", before: files{"b/h.h": "1"}, after: files{"src/h.h": "2"}, harmless: true},
		"the quote path":       {source: `#include "s/h.h"`, before: files{"b/s/h.h": "1", "q/s/x": ""}, after: files{"q/s/h.h": "2"}},
		"a dangling link":      {source: "#include <h.h>", before: files{"b/h.h": "1", "a/h.h": "-> ../t/h.h"}, after: files{"t/h.h": "2"}},
		"a link that moves":    {source: "#include <h.h>", before: files{"x/h.h": "1", "y/h.h": "2", "a": "-> x"}, after: files{"a": "-> y"}},
		"a twin folder":        {source: "#include <h.h>", before: files{"c/h.h": "1", "y/h.h": "2", "a": "-> c"}, after: files{"a": "-> y"}},
		"include_next":         {source: "#include <h.h>", before: files{"a/h.h": "#include_next <h.h>", "b/x": "", "c/h.h": "1"}, after: files{"b/h.h": "2"}},
		"a skipped include":    {source: "#include <h.h>\n#include \"h.h\"", before: files{"a/h.h": "#pragma once"}, after: files{"src/h.h": "2"}},
		"a computed include":   {source: "#define H(x) <x.h>\n#include H(h)", before: files{"b/h.h": "1", "a/x": ""}, after: files{"a/h.h": "2"}},
		"a computed quote":     {source: "#include <h.h>\n#define S(x) #x\n#include S(h.h)", before: files{"b/h.h": "#pragma once"}, after: files{"src/h.h": "2"}},
		"odd spelling":         {source: "\xef\xbb\xbf/* c */ # /*\r\n*/ inc\\\r\nlude <h é.h>\r", before: files{"b/h é.h": "1", "a/x": ""}, after: files{"a/h é.h": "2"}},
		"after odd literals":   {source: "int n = 1'000; auto s = \"it's /*\"; auto r = R\"(/*\n\")\";\n#include <h.h>", before: files{"b/h.h": "1", "a/x": ""}, after: files{"a/h.h": "2"}},
		"a probe turns true":   {source: "#if __has_include(<s/h.h>)\n1\n#endif", before: files{"b/x": ""}, after: files{"b/s/h.h": ""}},
		"a probe turns false":  {source: "#if __has_include(\"h.h\")\n1\n#endif", before: files{"src/h.h": ""}, after: files{"src/h.h": "gone"}},
		"a forwarded probe":    {source: "#define A(x) __has_include(x)\n#define B(y) A(y)\n#if B(<h.h>)\n1\n#endif", before: files{"b/x": ""}, after: files{"b/h.h": ""}},
		"an aliased probe":     {source: "#define A __has_include\n#if A(<h.h>)\n1\n#endif", before: files{"b/x": ""}, after: files{"b/h.h": ""}},
		"a named probe":        {source: "#define H <h.h>\n#if defined(__has_include) && __has_include(H)\n1\n#endif", before: files{"b/x": ""}, after: files{"b/h.h": ""}},
		"a probe in a macro":   {source: "#include <m.h>\n#if HAVE\n1\n#endif", before: files{"b/m.h": `#define HAVE __has_include("h.h")`}, after: files{"src/h.h": ""}},
		"the time in comments": {source: "// __TIME__\n#include <h.h>", before: files{"b/h.h": "1"}, after: files{"b/h.h": "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			files{"src/a.c": c.source}.write(t)
			c.before.write(t)
			before, set, err := preprocess(t)
			require.NoError(t, err)
			require.True(t, world().Holds(set, set.Digest()))

			c.after.write(t)
			after, _, _ := preprocess(t)
			assert.Equal(t, c.harmless, before == after)
			assert.Equal(t, c.harmless, world().Holds(set, set.Digest()))
		})
	}
}

func TestDoubts(t *testing.T) {
	for source, doubt := range map[string]string{
		"auto s = __DATE__;":                                                     "__DATE__",
		`asm(".incbin \"data\"");`:                                               ".incbin",
		`asm(".include \"data\"");`:                                              ".include",
		"#define S(x) #x\n#if __has_include(S(h.h))\n#endif":                     "cannot be worked out",
		"#define HAS(x) __has_include(<x.h>)\n#if HAS(h)\n#endif":                "cannot be worked out",
		"#define D s\n#define HAS(x) __has_include(x)\n#if HAS(<D/h.h>)\n#endif": "cannot be worked out",
		"#define H \"/dev/null\"\n#include H":                                    "no include",
	} {
		t.Chdir(t.TempDir())
		files{"src/a.c": source}.write(t)
		_, _, err := preprocess(t)
		assert.ErrorContains(t, err, doubt, source)
	}
}

func TestAProbedHeaderGoesDuringThePass(t *testing.T) {
	for path, doubt := range map[string]bool{"a/h.h": true, "b/h.h": true, "a/a.o": false} {
		t.Chdir(t.TempDir())
		files{"src/a.c": "#if __has_include(<h.h>)\n#endif", "a/x": "", "b/x": "", path: ""}.write(t)
		_, _, err := preprocess(t, files{path: "gone"})
		assert.Equal(t, doubt, err != nil, path)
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
		macros := map[string][]macro{}
		for _, m := range s.macros {
			macros[m.name] = append(macros[m.name], m)
		}
		probes, _ := findProbes([]sourceFile{{"a.c", s}}, macros)
		for _, p := range probes {
			assert.NotEmpty(t, p.name)
		}
		assert.NotContains(t, ReadDepfile(text), "")
		assert.LessOrEqual(t, len(ReadGraph(text)), strings.Count(text, "label="))
		rule := Rule{Target: "a.o", Source: "a.c"}
		if rule.Add(strings.NewReader(text)) == nil {
			assert.True(t, strings.HasPrefix(rule.String(), "a.o : a.c"))
		}
	})
}

package headers

import (
	"cmp"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/flags"
)

var alternatives = regexp.MustCompile(`«([^¦]*)¦([^»]*)»`)

// textKey runs the real gcc on a.c, which includes a.h, and digests its text. side is "$1" or "$2", for the alternatives in each.
func textKey(t *testing.T, side, source, header, options string) (_ cache.Digest, cause string) {
	t.Helper()
	choose := func(text string) string { return alternatives.ReplaceAllString(text, side) }
	files{"a.c": "#include \"a.h\"\n" + choose(source), "a.h": choose(header)}.write(t)
	args := strings.Fields(choose(options))
	said, err := exec.Command("gcc", slices.Concat(args, strings.Fields("-E -v -MD -MF read.d a.c -o a.i"))...).CombinedOutput()
	require.NoError(t, err, "%s", said)
	read, err := os.ReadFile("read.d")
	require.NoError(t, err)
	pass := Pass{
		Source: "a.c", Args: args, Effects: flags.EffectsOf(append([]string{"cc1"}, args...)), Defines: values(args, "-D"),
		Text: "a.i", Read: ReadDepfile(string(read)),
	}
	pass.Search, err = dryrun.ReadSearchPath(string(said))
	require.NoError(t, err)

	tracker := NewTracker(world(), facts.NewEpoch(time.Now()), nil)
	outline, err := tracker.Outline(pass)
	require.NoError(t, err)
	_, err = tracker.Track(pass)
	require.NoError(t, err)
	id, err := tracker.TextID(pass, outline, false)
	require.NoError(t, err)
	return id.Code, cmp.Or(id.Obstacle, id.Whole)
}

func TestTextKeyFollowsAllThatCanReachTheResult(t *testing.T) {
	toolbox.SkipIfShort(t)
	for name, c := range map[string]struct {
		source, header, options string
		same                    bool
	}{
		"a comment at a line's end":       {source: "int a; // «one¦another»", same: true},
		"a comment on its own lines":      {source: "/* «one¦twö»\n * «¦three» */\nint a;", same: true},
		"a comment for a blank line":      {source: "int a;\n«¦// b»\nint c;", same: true},
		"CRLF":                            {source: "int a; // «one¦two»\r\nint b;\r", same: true},
		"code that is switched off":       {source: "#if 0\n«a¦b c»\n#endif\nint a;", same: true},
		"a statement that is":             {source: "#ifdef X\nint «b¦c»;\n#endif\nint a;", same: true},
		"a macro that no code names":      {source: "#define COMMIT «1¦22»\nint a;", same: true},
		"a new one in a header of macros": {source: "int a = USED;", header: "#pragma once\n«¦#define NEW\n»#define USED 1", same: true},
		"an option for one":               {source: "#ifdef X\n#endif\nint a;", options: "-DX=«1¦2»", same: true},
		"gcc's own intrinsics":            {source: "#include <x86intrin.h>\nint a; // «one¦two»", same: true},
		"known pragmas":                   {source: "#pragma pack(push, 1)\n#pragma GCC diagnostic ignored \"-Wall\"\nint a; // «one¦two»", same: true},

		"a column":                       {source: "int «¦ »a;"},
		"a comment before a token":       {source: "int /* «\t¦ » */ a;"},
		"a tab in the indentation":       {source: "int a;\n« ¦\t»int b;"},
		"a line that is indented less":   {source: "  int a;\n«  ¦ »// b\n  int c;"},
		"a case that falls through":      {source: "int a; // «fall through¦carry on»"},
		"a directive between two lines":  {source: "int a;\n«¦#undef X»\nint b;"},
		"a column in a macro":            {source: "int a = M;", header: "#define M 1 «¦ »+ 2"},
		"a macro behind a macro":         {source: "int a = M;", header: "#define M N\n#define ONE 1\n#define N «1¦ONE»"},
		"the choice of a definition":     {source: "int a;", header: "#ifdef X\n#define a a\n#endif", options: "«¦-DX»"},
		"a macro that is pasted":         {source: "int a = CAT(M_, 1);", header: "#define CAT(a, b) a##b\n#define ONE 1\n#define M_1 «1¦ONE»"},
		"the order of -D and -U":         {source: "int a;", options: "«-Da=a -Ua¦-Ua -Da=a»"},
		"a pragma that gives no text":    {source: "int a;", header: "#ifdef X\n#pragma GCC poison b\n#endif", options: "«¦-DX»"},
		"a macro for nothing":            {source: "#define NONE\n#if 1\n«NONE¦NONE NONE»\n#endif\nint a;"},
		"the choice of an argument":      {source: "#define ID(x) x\nID(\n#ifdef X\nint a;\n#else\nint a;\n#endif\n)", options: "«¦-DX»"},
		"a comment after #line":          {source: "#line 9 \"a.y\"\nint a; // «one¦two»"},
		"a line that a return ends":      {source: "// b\rint «¦ »a;"},
		"what only looks like a comment": {source: "#if 0\nint a = 4 //**/ 2; /*\n#endif\n*/\n#endif\nint «¦ »b;", options: "-std=c89"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			before, cause := textKey(t, "$1", c.source, c.header, c.options)
			after, _ := textKey(t, "$2", c.source, c.header, c.options)
			assert.Empty(t, cause)
			assert.Equal(t, c.same, before == after)
		})
	}
}

func TestNoTextKeyBeyondWhatIsKnown(t *testing.T) {
	toolbox.SkipIfShort(t)
	t.Chdir(t.TempDir())
	for _, c := range []struct{ source, options, cause string }{
		{"#pragma GCC target(\"avx2\")", "", `#pragma GCC target("avx2")`},
		{`_Pragma("GCC push_options")`, "", "#pragma GCC push_options"},
		{"#pragma  acme   fast", "", "#pragma acme fast"},
		{"#pragma GCC diagnostic error \"-Wall\"", "", `#pragma GCC diagnostic error "-Wall"`},
		{"#define N 1\n#pragma pack(N)", "", "the macro N in #pragma pack(N)"},
		{"#if 0\n#define N 1\n#endif\n#pragma unroll N", "", "the macro N in #pragma unroll N"},
		{"#pragma unroll N", "-DN=2", "the macro N in #pragma unroll N"},
		{"#pragma unroll __COUNTER__", "", "the macro __COUNTER__ in #pragma unroll __COUNTER__"},
		{"#pragma unroll N", "", ""},
		{"asm(\".incbin \\\"f\\\"\");", "", "assembly that may read a file"},
		{"int a __attribute__((section(\".data\\n.incbin \\\"f\\\" #\")));", "", "assembly that may read a file"},
		{"", "-g3", "-g3"},
		{"", "-Werror=implicit-fallthrough=1", "-Werror=implicit-fallthrough=1"},
		{"", "-fanalyzer", "-fanalyzer"},
	} {
		_, cause := textKey(t, "", c.source, "", c.options)
		assert.Equal(t, c.cause, cause, c.source)
	}
}

func TestWholeFilesCountWhereTheTextIsNotEnough(t *testing.T) {
	toolbox.SkipIfShort(t)
	t.Chdir(t.TempDir())
	key := func(source, options string) cache.Digest {
		key, _ := textKey(t, "", source, "", options)
		return key
	}
	assert.NotEqual(t, key("int a; // one", "-g3"), key("int a; // two", "-g3"))
	assert.NotEqual(t, key("int a;", "-g3 -DUNUSED=1"), key("int a;", "-g3 -DUNUSED=2"))
	assert.NotEqual(t, key("#define N 1\n#pragma pack(N)", ""), key("#define N 2\n#pragma pack(N)", ""))
}

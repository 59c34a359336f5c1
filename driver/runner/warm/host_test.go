package warm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// editHost reports whether the host compile of a new source used a header. It waits for the builder.
func (b *bench) editHost(source string) bool {
	defer b.eventually("the builder ends", func() bool {
		jobs, _ := os.ReadDir(filepath.Join(homePath(b.dir), building))
		return len(jobs) == 0
	})
	defer b.preprocess(source)()
	for _, label := range []string{cudafe, cicc} {
		_, err := plain(b.Context(), b.step(label).Command)
		require.NoError(b, err)
	}
	b.write(plan.Scratch+"/a.fatbin.c", placeholder)
	s := hostStep{b.step(host), runner.Compile{Files: slices.Collect(maps.Keys(b.files())), Output: plan.Scratch + "/a.s"}}
	s.Args = append(s.Args, "-MD", "-MF", scratch.Private+"/read", "-MT", "read")
	s.Input, s.Lean = s.Text, s.Args
	listed := func() []string {
		list, err := os.ReadFile(readList(s.Args))
		require.NoError(b, errors.Join(err, os.Remove(readList(s.Args))))
		paths := slices.DeleteFunc(strings.Fields(string(list)), func(word string) bool { return word == `\` })
		return slices.Compact(slices.Sorted(slices.Values(paths)))
	}
	result, err := b.likePlain(s.step, func(ctx context.Context) (runner.Result, error) {
		want := listed()
		defer func() { assert.Equal(b, want, listed()) }()
		return b.host(ctx, s)
	})
	require.NoError(b, err, "%s", result.Stderr)
	return result.Saved > 0
}

// placeholder stands for the fatbin's C text, of which the stub needs only this.
const placeholder = "#ifdef __NV_MODULE_ID\nint __FATIDNAME(__NV_MODULE_ID);\n#else\nint __fatDeviceText;\n#endif\n"

func program(n int) string {
	return fmt.Sprintf("#include \"library.h\"\nint f() { return scaled(%d); }\n", n)
}

func TestHeaderGivesThePlainResult(t *testing.T) {
	if !toolbox.Long() {
		t.Skip("the random edits in cmd/warpcc are the sample of this")
	}
	variants := [][]string{nil, {"-g", "-O2", "-Xcompiler", "-Wall"}, {"-G", "-g"}, {"-rdc=true", "-O3", "-Xcompiler", "-fPIC,-fopenmp,-fvisibility=hidden"}}
	for _, toolkit := range toolkits() {
		for _, flags := range variants {
			t.Run(fmt.Sprint(toolkit, flags), func(t *testing.T) {
				b := newBench(t, toolkit, flags...)
				b.write("library.h", "template <class T> T scaled(T t) { return t * 3; }\n")
				assert.False(t, b.editHost(program(0)))
				assert.Equal(t, nothingWarm, Look(b.dir), "a file that is not being edited is left alone")
				assert.False(t, b.editHost(program(1)))
				assert.True(t, b.editHost(program(2)+kernel(1)+"float g(float x) { return rsqrtf(x); }\n"), Look(b.dir).Trouble)
				assert.False(t, b.editHost(program(2)+"#pragma message \"a warning of gcc's\"\n"))

				b.write("library.h", "template <class T> T scaled(T t) { return t * 4; }\n")
				assert.False(t, b.editHost(program(2)), "an edit of the prefix")
			})
		}
	}
}

func TestHeaderThatChangesTheOutputIsRefused(t *testing.T) {
	toolbox.SkipIfShort(t)
	b := newBench(t, toolkits()[0], append(slices.Clip(lean), "-Xcompiler", "--debug=3")...)
	b.write("library.h", "template <class T> T scaled(T t) { return t * 3; }\n")
	b.editHost(program(0))
	b.editHost(program(1))
	assert.Empty(t, Look(b.dir).Headers)
	assert.Contains(t, Look(b.dir).Trouble, errDifferent.Error())
}

func TestTextIsCutOnlyWhereGccKeepsAllState(t *testing.T) {
	for _, text := range []string{ // ^ marks each boundary
		"^# 1 \"a\"\nint a;\n# 5 \"a\"\n# 6\n^# 1 \"b\" 3\nint b;\n",
		"^# 1 \"a\"\nnamespace n { char c = '}', *s = \"\\\"}\";\n# 1 \"b\"\n}\n^# 1 \"c\"\n",
		"#if 0\n{\n# 1 \"a\"\n#endif\n^# 1 \"b\"\n",
		"#pragma pack ( push, 1 )\n# 1 \"a\"\n#pragma pack ( pop )\n^# 1 \"b\"\n",
		"#pragma GCC visibility push ( default )\n# 1 \"a\"\n#pragma GCC visibility pop\n^# 1 \"b\"\n",
		"#pragma GCC push_options\n#pragma pack ( 1 )\n#pragma GCC pop_options\n# 1 \"b\"\n",
		"#if 0\n#pragma nv_unknown\n#endif\n^# 1 \"a\"\n#if X\n#pragma pack ( push )\n#endif\n#pragma pack ( pop )\n# 1 \"b\"\n",
		"^# 1 \"a\"\n#pragma pack ( 1 )\n# 1 \"b\"\n",
		"^# 1 \"a\"\n#pragma GCC diagnostic error \"-Wall\"\n# 1 \"b\"\n",
		"^# 1 \"a\"\n#include \"stub.c\"\n# 1 \"b\"\n",
	} {
		marked := strings.ReplaceAll(text, "^", "")
		for _, at := range slices.Backward(generated{}.boundaries([]byte(marked))) {
			marked = marked[:at] + "^" + marked[at:]
		}
		assert.Equal(t, text, marked)
	}
}

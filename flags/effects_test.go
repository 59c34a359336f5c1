package flags

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func TestEffectTablesNameEachOptionOnce(t *testing.T) {
	for _, tbl := range []effectTable{
		slices.Concat(compilerEffects, gccEffects), slices.Concat(compilerEffects, clangEffects), assemblerEffects, translatorEffects, packerEffects,
	} {
		var seen []string
		for _, row := range tbl {
			for option := range strings.FieldsSeq(row.options) {
				assert.True(t, strings.HasPrefix(option, "-"), option)
				assert.NotContains(t, seen, option)
				seen = append(seen, option)
			}
		}
	}
}

func TestEffects(t *testing.T) {
	for command, want := range map[string]Effect{
		"cc1plus -O2 -Wall -march=znver3 -fno-rtti -fno-lto -g0 -DX -o - a.cc": 0,
		"cc1 -g":                               Lines | DebugFolder,
		"cc1 -g -gz=zlib":                      Lines | DebugFolder | Folder,
		"cc1 -Werror=implicit-fallthrough=1":   Source,
		"cc1 -Wimplicit-fallthrough=3":         0,
		"cc1 -fsanitize=undefined":             Lines | IncludeOrder,
		"cc1 -fsanitize=undefined,address":     Lines | IncludeOrder | WholeUnit,
		"cc1 -fopenmp":                         Offload,
		"cc1 -fcontracts":                      Unlisted,
		"cc1 -fno-such-option":                 Unlisted,
		"cc1 -gctf":                            Unlisted,
		"cc1 @options":                         Unlisted,
		"clang -cc1 -target-feature -avx":      0,
		"clang -cc1 -emit-llvm-bc":             Lines | Offsets,
		"clang -cc1 -dwarf-version=5":          Checksums,
		"clang -cc1 -dwarf-version=6":          Unlisted,
		"clang -cc1 -mllvm -opt-bisect-limit":  Unlisted,
		"clang -cc1 -module-file-info":         Unlisted,
		"x86_64-linux-gnu-as --64 --gdwarf-5":  Lines | DebugFolder,
		"cicc --c++17 -arch compute_80 -ftz=0": 0,
		"cicc -generate-line-info":             Lines | Folder | LineTables,
		"gfortran":                             Unlisted,
	} {
		var got Effect
		for _, cause := range EffectsOf(strings.Fields(command)) {
			got |= cause.Effect
		}
		assert.Equal(t, want, got, command)
	}
	unlisted := EffectsOf([]string{"cc1", "-fnew", "-g"})
	assert.Equal(t, "-fnew", unlisted.Cause(Lines))
	assert.Equal(t, "-g", unlisted.Surely(Lines))
}

// The two sources differ in their folder, their lines and columns, their comments, an unused macro and the name of their object.
func TestOptionsWithNoEffectHaveNoneInGCC(t *testing.T) {
	toolbox.SkipIfShort(t)
	const code = "struct S { virtual int f(int); };\nint S::f(int x) { int a[4]{}; for (int& i : a) i = x++; return a[x & 3] / x; }\n"
	inFolder(t, map[string]string{})
	for folder, text := range map[string]string{"one": code, "other": "#define UNUSED 1\n// moved\n" + strings.ReplaceAll(code, " ", "  ")} {
		require.NoError(t, os.Mkdir(folder, 0o777))
		require.NoError(t, os.WriteFile(folder+"/a.cc", []byte(text), 0o666))
	}
	var options []string
	for _, row := range slices.Concat(compilerEffects, gccEffects) {
		for option := range strings.FieldsSeq(row.options) {
			if row.effect == 0 && (option[1] == 'f' || option[1] == 'g') && !strings.HasSuffix(option, "*") && option != "-fsyntax-only" {
				options = append(options, option)
			}
		}
	}
	// Options that gcc refuses, or that need a value, drop out of their group.
	compared := 0
	for group := range slices.Chunk(options, 8) {
		group = slices.DeleteFunc(slices.Clone(group), func(option string) bool {
			_, ok := output(t, "g++", "-###", "-c", "one/a.cc", option)
			return !ok
		})
		var objects [2][]byte
		for i, folder := range []string{"one", "other"} {
			if _, ok := output(t, "env", slices.Concat([]string{"-C", folder, "g++", "-O1", "-c", "a.cc", "-o", folder + ".o"}, group)...); ok {
				objects[i], _ = os.ReadFile(folder + "/" + folder + ".o")
			}
		}
		if assert.Equal(t, objects[0], objects[1], group); objects[0] != nil {
			compared += len(group)
		}
	}
	assert.Greater(t, compared, 120)
}

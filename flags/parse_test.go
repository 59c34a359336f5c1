package flags

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parsed(t *testing.T, style Style, line string) *Invocation {
	t.Helper()
	inv, err := Parse(style, strings.Fields(line))
	require.NoError(t, err, line)
	return inv
}

// inFolder moves the test into a new folder with these files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestTablesSpellEachOptionOnce(t *testing.T) {
	for _, tbl := range []table{nvccOptions, clangOptions, hostOptions, gccOptions, passedOptions, assemblerOptions, cudaToolOptions, llvmOptions} {
		var seen []string
		for _, o := range tbl {
			assert.NotZero(t, o.form&(commas-1), o.spelling)
			for _, spelling := range slices.DeleteFunc([]string{o.spelling, o.alias}, func(s string) bool { return s == "" }) {
				assert.True(t, strings.HasPrefix(spelling, "-"), spelling)
				assert.NotContains(t, seen, spelling)
				seen = append(seen, spelling)
			}
		}
	}
}

func TestArgs(t *testing.T) {
	for _, c := range []struct {
		style  Style
		line   string
		name   string
		values []string
	}{
		{NVCC, "-o=a,b", "output-file", []string{"a,b"}},
		{NVCC, "--output-file -c", "output-file", []string{"-c"}},
		{NVCC, `-DA=1,B=2\,3,C="4,5"`, "define-macro", []string{"A=1", "B=2,3", `C="4,5"`}},
		{NVCC, `-I"a,b",c\d`, "include-path", []string{"a,b", `c\d`}},
		{NVCC, "-lineinfo", "generate-line-info", nil},
		{NVCC, "-lineinf", "library", []string{"ineinf"}},
		{NVCC, "-O3", "optimize", []string{"3"}},
		{NVCC, "-G", "device-debug", nil},
		{NVCC, `-Xcompiler ,"-O3","-Wa,-x",'-g'`, "compiler-options", []string{"-O3", "-Wa,-x", "-g"}},
		{NVCC, "-Xlinker -rpath,$ORIGIN", "linker-options", []string{"-rpath", "$ORIGIN"}},
		{NVCC, "-Wl,a,b --forward-unknown-opts", "forwarded", []string{"-Wl,a,b"}},
		{NVCC, "-z --forward-unknown-to-host-linker", "linker-options", []string{"-z"}},
		{Clang, "-oa.o", "o", []string{"a.o"}},
		{Clang, "--include-directory=a", "I", []string{"a"}},
		{Clang, "-I=a", "I", []string{"=a"}},
		{Clang, "-isystem-after a", "isystem-after", []string{"a"}},
		{Clang, "--cuda-gpu-arch=sm_80,sm_90", "offload-arch", []string{"sm_80", "sm_90"}},
		{Clang, "-cuid=x", "cuid", []string{"x"}},
		{Clang, "-fcuda-rdc", "fgpu-rdc", nil},
		{Clang, "-Xarch_sm_80 -O1", "Xarch_", []string{"-O1"}},
		{Clang, "-sectalign a b c", "sectalign", []string{"a", "b", "c"}},
	} {
		inv := parsed(t, c.style, c.line)
		assert.Equal(t, c.name, inv.Args[0].Name, c.line)
		assert.Equal(t, c.values, inv.Args[0].Values, c.line)
		assert.Empty(t, inv.Inputs, c.line)
		assert.Equal(t, strings.Fields(c.line), inv.Words())
	}
}

func TestNotUnderstood(t *testing.T) {
	for line, want := range map[string]string{
		"-c a.cu -fPIC":       "-fPIC is unknown to warpcc",
		"-c a.cu -oa.o":       "-oa.o is unknown to warpcc",
		"-c a.cu -o":          "-o needs a value",
		`-c a.cu -DA="`:       "quote",
		"-optf missing":       "option file missing",
		"-Xcompiler @missing": "option file missing",
	} {
		_, err := Parse(NVCC, strings.Fields(line))
		assert.ErrorContains(t, err, want)
		assert.NotErrorIs(t, err, errLimit)
	}
}

func TestPhase(t *testing.T) {
	for phase, lines := range map[Phase][2][]string{
		Probe:      {{"", "--version", "-c", "-v x", "--dryrun -c a.cu", "-arch-ls"}, {"-### a.cu", "-v -c a.cu", "-print-search-dirs a.o"}},
		Preprocess: {{"-E -c a.cu", "-M a.cu", "-cuda a.cu"}, {"-MM a.cu", "-c -fsyntax-only a.cu", "-E a.h"}},
		Compile:    {{"-c -c a.cu", "-dc -dlink a.cu", "-dw a.cu"}, {"-c -MD a.cu", "-c -- -a.cu"}},
		PTX:        {{"-dc -ptx a.cu"}},
		Cubin:      {{"-cubin a.ptx"}, {"-c --cuda-device-only a.cu -o a"}},
		Fatbin:     {{"-fatbin a.cu"}},
		DeviceLink: {{"-dlink a.o", "-dlink -cubin a.o"}},
		Library:    {{"-lib a.o"}, {"--emit-static-lib a.o"}},
		Link:       {{"a.cu b.o", "-shared a.o"}, {"a.o libx.so.1"}},
		Other:      {{"-run a.cu", "-optix-ir a.cu", "-c a.cup"}, {"-S a.cu", "-c -emit-llvm a.cu", "-c a.h", "-c --cuda-device-only a.cu"}},
	} {
		for style, lines := range lines {
			for _, line := range lines {
				assert.Equal(t, phase, parsed(t, Style(style), line).Phase, line)
			}
		}
	}
	assert.Equal(t, Compile, parsed(t, NVCC, "-v -c a.cu").Goal())
}

func TestLanguages(t *testing.T) {
	assert.Equal(t, []Input{{"a.cpp", CUDA}, {"b.c", CUDA}}, parsed(t, NVCC, "a.cpp -x c -x cu b.c").Inputs)
	assert.Equal(t, []Input{{"a.cpp", CXX}, {"b.c", CUDA}, {"c.cu", HIP}, {"d.a", Archive}, {"e.hip", HIP}},
		parsed(t, Clang, "a.cpp -x cuda b.c -xhip c.cu -x none d.a e.hip").Inputs)
}

func TestDeps(t *testing.T) {
	assert.Equal(t, Deps{Enabled: true, Phony: true, File: "f", Targets: []string{"b"}},
		parsed(t, NVCC, "--generate-dependencies-with-compile --dependency-output f -MT a -MT b -MP -c a.cu").Deps)
	inv, err := Parse(Clang, []string{"-MMD", "-MD", "-MTa", "-MQ", `$b\ #`, "-c", "a.cu"})
	require.NoError(t, err)
	assert.Equal(t, Deps{Enabled: true, SkipSystem: true, Targets: []string{"a", `$$b\\\ \#`}}, inv.Deps)
}

func TestObstacles(t *testing.T) {
	inFolder(t, map[string]string{"host": "-O2 @inner", "inner": "--coverage", "ptxas": "-o x", "nvcc": "-Xcompiler -gsplit-dwarf"})
	for reason, lines := range map[string][2][]string{
		"": {{
			"-Xptxas -v", "-res-usage", "-G", "-lineinfo", "-arch=native", "-Xcompiler -march=native,-flto,-fsanitize=address",
			"-Xcompiler -include,-H", "-Xcompiler -Xlinker,-v", "-Xcompiler -grecord-gcc-switches", `-DV=\\$X`, "-Xlinker -rpath,$ORIGIN",
		}, {
			"-fprofile-use=f", "-fprofile-instr-use=f", "-fprofile-generate", "-Xarch_host -fprofile-instr-generate", "-fcoverage-mapping",
			"-fsanitize-ignorelist=f", "-Xcuda-ptxas -v", "-fuse-cuid=hash", "-fno-modules", "-DV=$X", "-MD", "-Wp,-DX",
		}},
		"keep": {{"--keep", "-save-temps", "--keep-dir d", "-clean", "-objtemp", "-Xcompiler -save-temps=obj"}, {"--save-temps"}},
		"side-files": {{
			"--time f", "--fdevice-time-trace=f", `-Xcompiler ,"-O3","--coverage"`, `-Xcompiler='-fstack-usage'`, "--coverage",
			"-Xcompiler -fprofile-generate", "-Xcompiler -MD", `-Xcompiler -Wp\,-MD\,f`, "-Wa,-al=f", "-Xcompiler -Xassembler,-al",
			"-Xcompiler @host", "-Xptxas -optf,ptxas", "-o -",
		}, {"-gsplit-dwarf", "-Xarch_host -MJf", "-Xclang -ftime-trace", "-Wp,-MD,f", "--serialize-diagnostics f", "-fsave-optimization-record"}},
		"hidden-inputs": {
			{"-src-in-ptx", "-Xcompiler -fprofile-use=f", "-fplugin=f", "-DV=$X", "-Xcompiler $X", "-"},
			{"-fmodules", "-ivfsoverlay f", "-include-pch f", "-Xclang -load", "-fuse-cuid=random", "--config=f", "-"},
		},
		"reports": {{"-Xcompiler=-v", "-Xcompiler -H", "-ftime-report"}, {"-H", "-ftime-report=per-pass", "-mllvm -time-passes"}},
	} {
		for style, lines := range lines {
			for _, line := range lines {
				inv := parsed(t, Style(style), line+[]string{NVCC: " --forward-unknown-to-host-compiler", Clang: ""}[style]+" -c a.cu")
				if reason == "" {
					assert.Nil(t, inv.Obstacle, line)
				} else {
					assert.Equal(t, &Obstacle{reason, line}, inv.Obstacle)
				}
			}
		}
	}
	assert.Equal(t, &Obstacle{"side-files", "-Xcompiler -gsplit-dwarf"}, parsed(t, NVCC, "-optf nvcc --keep").Obstacle)
}

func TestOptionFilesAreListed(t *testing.T) {
	inFolder(t, map[string]string{
		"a": "-optf b -DA", "b": "-Xcompiler @c", "c": "-Wa,@d -Wp,@e", "d": "", "e": "@d", "f": "--options-file=g", "g": "", "h é": "", "o": "-o",
	})
	inv, err := Parse(NVCC, []string{"-optf", "a", "-Xptxas", "-optf", "-Xptxas", "f", "-Xnvlink", `-optf,"h é"`, "a.cu"})
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c", "d", "e", "f", "g", "h é"}, inv.OptionFiles)
	assert.Equal(t, []string{"-Xcompiler", "@c", "-DA", "-Xptxas"}, inv.Words()[:4])

	assert.Equal(t, []string{"x.o"}, parsed(t, Clang, "@o x.o -c a.cu").Outputs())
	_, err = Parse(NVCC, []string{"-optf", "o", "x.o"})
	assert.ErrorContains(t, err, "needs a value")
}

func TestOptionFileLimits(t *testing.T) {
	inFolder(t, map[string]string{
		"self": "-optf self", "at": "@at @at", "huge": "", "empty": "",
		"wide": strings.Repeat("@wider ", 100), "wider": strings.Repeat("@empty ", 100), "utf16": "\xff\xfe-\x00",
		"words": strings.Repeat("-w ", maxOptionItems+1), "list": "-DA" + strings.Repeat(",A", maxOptionItems),
		"half": strings.Repeat("-w\n", maxOptionItems/2+1),
	})
	require.NoError(t, os.Truncate("huge", 1<<40))
	for _, line := range []string{
		"-optf self", "-Xptxas -optf=self", "-Xcompiler @at", "-optf huge", "-Xcompiler @wide",
		"-optf words", "-optf list", "-optf half,half", "-Xcompiler @words", "-Xlinker @words", "-Xptxas -optf=words",
	} {
		_, err := Parse(NVCC, strings.Fields(line))
		assert.ErrorIs(t, err, errLimit, line)
	}
	for _, word := range []string{"@at", "@huge", "@wide", "@words", "-Wp,@words", "-Wl,@list"} {
		_, err := Parse(Clang, []string{word})
		assert.ErrorIs(t, err, errLimit, word)
	}

	require.NoError(t, syscall.Mkfifo("pipe", 0o600))
	for word, want := range map[string]string{"@pipe": "not a regular file", "@utf16": "UTF-8"} {
		_, err := Parse(Clang, []string{word})
		assert.ErrorContains(t, err, want)
	}
}

func TestOptionFilesCostMemoryInProportion(t *testing.T) {
	inFolder(t, map[string]string{
		"over": strings.Repeat("-w ", 4_000_000), "words": strings.Repeat("-w ", maxOptionItems),
		"list": "-DA" + strings.Repeat(",A", maxOptionItems-1),
	})
	for _, name := range []string{"over", "words", "list"} {
		for style, args := range map[Style][]string{NVCC: {"-optf", name}, Clang: {"@" + name}} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Parse(style, args)
			runtime.ReadMemStats(&after)
			assert.Equal(t, name == "over", err != nil, "%s: %v", args, err)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(200<<20), args)
		}
	}
}

func TestStyleOf(t *testing.T) {
	for want, lines := range map[string][]string{
		"nvcc": {
			"-arch=sm_80 -c a.cu", "-x cu -c a.cpp", "-dc a.cu", "-lineinfo -c a.cu", "-Xcompiler -fgpu-rdc -c a.cu", "-isystem=x -c a.cu",
			"-Wall --forward-unknown-to-host-compiler --cuda-host-only a.cu", "--output-file x a.o", "-t4 a.o",
		},
		"clang": {
			"--offload-arch=sm_80 -c a.cu", "-x cu --cuda-gpu-arch=sm_80 a.cc", "-MD -MF d -iquote . -x cuda -nvcc_options=rdc=true a.cc",
			"-c a.hip", "-fPIC -c a.cu", "-Xcuda-ptxas --maxrregcount=8 a.cu", "@link", "-target x86_64-linux-gnu -xcuda a.cc",
		},
		"none": {"", "--version", "-c a.cu -o a.o", "-O3 -g -std=c++17 -DX -I. -c a.cu", "a.o -Wl,-s -pthread -lm -o app", "-o -dc a.o", "-Werror -c a.cu"},
	} {
		for _, line := range lines {
			got := "none"
			if style, ok := StyleOf(strings.Fields(line)); ok {
				got = style.String()
			}
			assert.Equal(t, want, got, line)
		}
	}
}

func TestWithoutThreads(t *testing.T) {
	assert.Equal(t, strings.Fields("-Xptxas -t4 -time f -traditional -optf f a.cu -t"),
		WithoutThreads(strings.Fields("-t 2 -Xptxas -t4 -t4 -time f -t=0 -traditional --threads 3 -optf f --threads=1 a.cu -t")))
}

func FuzzParse(f *testing.F) {
	f.Add("-c\na.cu\n-Xcompiler\n,\"-O3\",'-g'\n-MD\n-odir=d")
	f.Add("-x\ncuda\n-Wp,-MD,f\n-Xarch_host\n-Xclang\n--\n-a")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "/") {
			t.Skip("may name a file outside the test")
		}
		args := strings.Split(text, "\n")
		StyleOf(args)
		assert.Subset(t, args, WithoutThreads(args))
		for _, style := range []Style{NVCC, Clang} {
			inv, err := Parse(style, args)
			if err != nil || strings.Contains(text, "opt") || len(inv.OptionFiles) > 0 {
				continue
			}
			assert.Equal(t, args, inv.Words())
			assert.LessOrEqual(t, len(inv.Outputs()), len(inv.Inputs))
			assert.LessOrEqual(t, len(inv.DepFiles()), len(inv.Inputs))
		}
	})
}

func FuzzOptionFile(f *testing.F) {
	f.Add("-I\"a b\" -DA=\\\\\\\"x\\\\\\\"\r\n")
	f.Add("\ufeff'a\\ b' \"\" c\\")
	f.Fuzz(func(t *testing.T, text string) {
		ofNVCC, _ := splitNVCCFile(text)
		ofClang, _ := splitClangFile(text)
		ofShell, _ := SplitShell(text, nil)
		for _, words := range [][]string{ofNVCC, ofClang, ofShell, SplitVariable(text)} {
			assert.LessOrEqual(t, len(strings.Join(words, " ")), len(text))
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, folders := range []int{10, 100, 1000} {
		args := strings.Fields("-forward-unknown-to-host-compiler -O3 -DNDEBUG -std=c++17 --generate-code=arch=compute_80,code=[compute_80,sm_80] " +
			"-Xcompiler=-fPIC -MD -MT a.o -MF a.d -x cu -c a.cu -o a.o")
		for i := range folders {
			args = append(args, fmt.Sprint("-I/include/", i))
		}
		b.Run(fmt.Sprint(folders, "_folders"), func(b *testing.B) {
			for b.Loop() {
				_, err := Parse(NVCC, args)
				require.NoError(b, err)
			}
		})
	}
}

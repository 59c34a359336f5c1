package flags

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// These tests compare the package with the real compilers.

func tool(t *testing.T, path string) string {
	t.Helper()
	path = toolbox.Path(path)
	_, err := os.Stat(path)
	require.NoError(t, err, "run .ci/tools")
	return path
}

func eachNVCC(t *testing.T, test func(t *testing.T, nvcc string)) {
	for _, version := range []string{"12.8", "13.0"} {
		t.Run(version, func(t *testing.T) { test(t, tool(t, "cuda-"+version+"/bin/nvcc")) })
	}
}

// installedNVCCs returns the nvcc of every toolkit in the tools folder, newest first.
func installedNVCCs(t *testing.T) []string {
	found, err := filepath.Glob(toolbox.Path("cuda-*/bin/nvcc"))
	require.NoError(t, err)
	for _, c := range toolbox.Compilers() {
		if slices.Contains(c.Traits, "nvcc") && (!c.LongOnly || toolbox.Long()) {
			require.Contains(t, found, c.Program, "run .ci/tools %s", filepath.Base(c.Toolkit))
		}
	}
	slices.Reverse(found)
	return found
}

func eachClang(t *testing.T, test func(t *testing.T, clang string)) {
	for _, clang := range []string{"clang++-19", "clang++-22"} {
		t.Run(clang, func(t *testing.T) {
			_, err := exec.LookPath(clang)
			require.NoError(t, err, "run .ci/tools")
			test(t, clang)
		})
	}
}

// output returns what a program prints, and whether it succeeded.
func output(t *testing.T, program string, args ...string) (string, bool) {
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	return string(out), err == nil
}

func submatches(pattern, text string) []string {
	var found []string
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func TestNVCCTableHasEveryOptionOfHelp(t *testing.T) {
	toolbox.SkipIfShort(t)
	for _, nvcc := range installedNVCCs(t) {
		help, _ := output(t, nvcc, "--help")
		rows := regexp.MustCompile(`(?m)^(--\S+) .*?(?:\((-\S+)\))? *$`).FindAllStringSubmatch(help, -1)
		require.Greater(t, len(rows), 120, nvcc)
		for _, row := range rows {
			m := nvccOptions.find(row[1])
			require.NotNil(t, m.option, "%s of %s", row[1], nvcc)
			assert.Equal(t, row[1], m.spelling)
			if row[1] != "--host-relocatable-link" { // 13.0 gave its -r to --relocatable-link
				assert.Equal(t, row[2], m.alias)
			}
		}
	}
}

// --help does not show every value, so the newest nvcc that has a spelling is asked about it.
func TestNVCCTableHasTheRightArity(t *testing.T) {
	toolbox.SkipIfShort(t)
	ofOtherToolkits := []string{
		"--m32", "--verbose2", "--fdevice-sanitize", "--skip-ptx-semantics-check",
		"--enable-tile", "--tile-only", "--simt-only", "--tilebc", "--tilecubin", "--tilefatbin", "--tileiras-options",
		"--nvprune-options", "--apply-controls", "--prune", "--safety-compatibility",
	}
	installed := installedNVCCs(t)
	for _, o := range nvccOptions {
		for _, spelling := range []string{o.spelling, cmp.Or(o.alias, o.spelling)} {
			var out string
			known := slices.ContainsFunc(installed, func(nvcc string) bool {
				out, _ = output(t, nvcc, spelling+"=?")
				isThreads := strings.HasPrefix(spelling, "-tile") && strings.Contains(out, "expected a number") // read as -t
				return !strings.Contains(out, "Unknown option") && !isThreads
			})
			if known {
				assert.Equal(t, o.form&bare != 0, strings.Contains(out, "no argument expected"), "%s: %s", spelling, out)
			} else {
				assert.Contains(t, ofOtherToolkits, o.spelling)
			}
		}
	}
}

// Each option is followed by three unknown ones, and clang reports those that it did not take as values.
func TestClangTableHasTheRightArity(t *testing.T) {
	toolbox.SkipIfShort(t)
	eachClang(t, func(t *testing.T, clang string) {
		listed, _ := output(t, clang, "--autocomplete=-")
		options := submatches(`(?m)^(--?[^W\s-]\S*)`, listed)
		require.Greater(t, len(options), 1500)
		for _, o := range clangOptions {
			options = append(options, o.spelling, cmp.Or(o.alias, o.spelling))
		}
		// These act before the options are read, or belong to gcc or TensorFlow, or left clang after 19.
		skipped := []string{
			"--config", "--driver-mode", "--rsp-quoting", "-nvcc_options", "-wrapper", "-aux-info", "-dumpbase", "-imultiarch", "--specs",
			"-ccc-arcmt-", "-ccc-objcmt-",
		}
		options = slices.DeleteFunc(options, func(o string) bool { return HasAnyPrefix(o, skipped) })

		var text strings.Builder
		for i, o := range options {
			fmt.Fprintf(&text, "%s -qq%[2]d_ -qq%[2]d_ -qq%[2]d_\n", o, i)
		}
		inFolder(t, map[string]string{"options": text.String()})
		out, _ := output(t, clang, "-###", "-ferror-limit=0", "@options")
		left := map[string]int{}
		for _, word := range submatches(`unknown argument:? '([^']*)'`, out) {
			left[word]++
		}
		for i, o := range options {
			if unknown := left[o] > 0; !unknown {
				assert.Equal(t, 3-left[fmt.Sprintf("-qq%d_", i)], clangOptions.find(o).following(), o)
			}
		}
	})
}

var tmpxft = regexp.MustCompile(`tmpxft_[0-9a-f_]+`)

func dryRun(t *testing.T, nvcc string, args ...string) (string, bool) {
	out, ok := output(t, nvcc, append([]string{"--dryrun"}, args...)...)
	return tmpxft.ReplaceAllString(out, ""), ok
}

// textOf makes option text in which quotes, backslashes, commas and blanks meet in every way.
func textOf(pieces ...string) *rapid.Generator[string] {
	pieces = append(pieces, "a", "é", `"`, `"`, `\`, `\\`, "'", ",", " -DB", "\t-DC", `"x y"`)
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8), func(s []string) string { return "-DA" + strings.Join(s, "") })
}

func TestNVCCOptionFilesAreReadAsNVCCDoes(t *testing.T) {
	toolbox.SkipIfShort(t)
	eachNVCC(t, func(t *testing.T, nvcc string) {
		inFolder(t, nil)
		texts := []string{`-I"/p/inc sp" -DA=\\\"x\\\"`, "\ufeff-DA", `-o a\\\\"b"`, `-DA ""`, "-DA\x00-DB", `-o \ a\ `}
		for _, text := range append(texts, toolbox.Samples(textOf("\r\n-DD", "\n"), 40)...) {
			require.NoError(t, os.WriteFile("options", []byte(text), 0o600))
			want, accepted := dryRun(t, nvcc, "-E", "a.cpp", "-optf", "options")
			inv, err := Parse(NVCC, []string{"-E", "a.cpp", "-optf", "options"})
			if err != nil {
				assert.False(t, accepted, "%q: %v", text, err)
				continue
			}
			got, _ := dryRun(t, nvcc, inv.Words()...)
			assert.Equal(t, want, got, "%q", text)
		}
	})
}

func TestSplitVariableSplitsAsNVCCDoes(t *testing.T) {
	toolbox.SkipIfShort(t)
	nvcc := tool(t, "cuda-13.0/bin/nvcc")
	for _, text := range toolbox.Samples(textOf("\n"), 40) {
		args := append([]string{"-E", "a.cpp"}, SplitVariable(text)...)
		if _, err := Parse(NVCC, args); errors.Is(err, errOpenQuote) {
			continue // nvcc forgives that in a variable, and warpcc leaves such a call to it
		}
		t.Setenv("NVCC_APPEND_FLAGS", "")
		got, _ := dryRun(t, nvcc, args...)
		t.Setenv("NVCC_APPEND_FLAGS", text)
		if want, accepted := dryRun(t, nvcc, "-E", "a.cpp"); accepted {
			_, step, _ := strings.Cut(got, "#$ gcc")
			assert.NotEmpty(t, step, "%q", text)
			assert.Contains(t, want, step, "%q", text)
		}
	}
}

func TestClangOptionFilesAreReadAsClangDoes(t *testing.T) {
	toolbox.SkipIfShort(t)
	eachClang(t, func(t *testing.T, clang string) {
		inFolder(t, map[string]string{"a.cpp": "", "inner": "-DTOP", "sub/inner": "-DSUB", "sub/outer": "@inner"})
		for _, text := range append([]string{"\ufeff-DA\r\n-DB", `-D "" -DB`, "@sub/outer"}, toolbox.Samples(textOf("\r\n-DD"), 15)...) {
			require.NoError(t, os.WriteFile("options", []byte(text), 0o600))
			args := []string{"-###", "-E", "a.cpp", "@options"}
			inv, err := Parse(Clang, args)
			require.NoError(t, err)
			want, _ := output(t, clang, args...)
			got, _ := output(t, clang, inv.Words()...)
			assert.Equal(t, want, got, "%q", text)
		}
	})
}

func TestOutputsAreNamedAsNVCCDoes(t *testing.T) {
	toolbox.SkipIfShort(t)
	eachNVCC(t, func(t *testing.T, nvcc string) {
		inFolder(t, nil)
		lines := []string{
			"-c a.cu sub/b.cpp c.o -MD", "-ptx a.cu b.cpp", "-cubin a.ptx", "-fatbin a.cubin b.ptx", "-c a.o -o b.o", "-c a.cu -odir d/",
			"a.cu b.cpp -MD -o app", "-c a.cu b.cu -MMD -MF f", "-c a.cu -MD -o d.x/y", "-dlink a.o", "-cubin -fatbin a.cu",
		}
		for _, phase := range []string{"-c", "-dc -ptx", "-cubin", "-fatbin", "-dlink", "-dlink -cubin", "-dlink -fatbin", "-dlink -lib", "-lib", ""} {
			lines = append(lines, phase+" sub/k.x.cu -odir d -MD", phase+" sub/k.x.cu -odir d -o y/z.w.q -MD")
		}
		for _, line := range lines {
			out, ok := dryRun(t, nvcc, strings.Fields(line)...)
			require.True(t, ok, out)
			inv := parsed(t, NVCC, line)
			assert.Equal(t, submatches(`(?: -o |--create=|" cr )"([^/"][^"]*)"`, out), inv.Outputs(), line)
			assert.Equal(t, submatches(`Filter Dependencies -- > (\S+)`, out), inv.DepFiles(), line)
		}
	})
}

func TestOutputsAreNamedAsClangDoes(t *testing.T) {
	toolbox.SkipIfShort(t)
	eachClang(t, func(t *testing.T, clang string) {
		for _, line := range []string{
			"-c sub/k.x.cpp b.cpp -MD", "-c b.cpp -MMD -o sub/y.z.q", "-c b.cpp -MD -MFf --output=o", "b.cpp -MD", "b.cpp -MD -o app",
		} {
			inFolder(t, map[string]string{"sub/k.x.cpp": "", "b.cpp": "int main() {}"})
			out, ok := output(t, clang, strings.Fields(line)...)
			require.True(t, ok, out)
			top, _ := filepath.Glob("*")
			sub, _ := filepath.Glob("sub/*")
			inv := parsed(t, Clang, line)
			assert.ElementsMatch(t, slices.Concat(top, sub), slices.Concat([]string{"sub", "sub/k.x.cpp", "b.cpp"}, inv.Outputs(), inv.DepFiles()), line)
		}
	})
}

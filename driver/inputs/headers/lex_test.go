package headers

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// noise is what lexers disagree on, or get wrong.
var noise = []string{
	"/*", "/*", "*/", "//", "/", "*", "'", "'", `"`, `"`, `\`, "\\\n", "\\ \t\n", "\\\r\n", "??/\n", "??/", "??'", "??)", " ", "\n", "\r", "\f",
	"it's", "1'0", "0x1'f", "1e+1'0", "1.'", "u8'a'", "'\"'", `'\''`, `"\\"`, "x", "1", "<", ">", "(", ")",
	`R"(`, `)"`, `R"x(`, `)x"`, `u8R"(`, `xR"(`, `1.R"(`, ")\\\n\"",
}

var (
	hashes   = []string{"#", "#", " # ", "%:", "??=", "/* */#", "/*\n*/ #", "#/*\n*/", "\f#", "%\\\n:", "\x00#"}
	oddLines = []string{
		"#include <a/*b> ", "#include <it's> ", "#include <a//*b> ", `#include "q\" `, "#warning ", "#pragma mark ", "", "", "",
		"#if __has_include(<a/*b>)\n#endif\n", "#if __has_include(<it's>) /*\n*/\n#endif\n",
	}
)

// generate returns a source with numbered definitions among noise, some of it in skipped text.
func generate(random *rand.Rand, file int) string {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	some := func() (text string) {
		for range random.IntN(5) {
			text += pick(noise)
		}
		return text
	}
	var text strings.Builder
	for i := range 4 {
		odd := pick(oddLines) + some() + "\n"
		if random.IntN(2) == 0 {
			odd = "#if 0\n" + odd + pick(oddLines) + some() + "\n#endif\n"
		}
		fmt.Fprintf(&text, "%s%sdefine live_%d_%d %s end\n", odd, pick(hashes), file, i, some())
	}
	return text.String() + "/* )\" )x\" */\n"
}

// Each definition that a compiler accepts must be seen, and up to its end.
func TestScannerSeesWhatCompilersSee(t *testing.T) {
	toolbox.SkipIfShort(t)
	count := 600
	if toolbox.Long() {
		count = 20000
	}
	t.Chdir(t.TempDir())
	files{"a/*b": "", "it's": "", `q\`: ""}.write(t)
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(os.Getenv("WARPCC_TEST_SEED")))), 0))
	sources, all := make([]string, count), ""
	for i := range sources {
		sources[i] = generate(random, i)
		require.NoError(t, os.WriteFile(fmt.Sprintf("f%d.h", i), []byte(sources[i]), 0o666))
		all += fmt.Sprintf("#include \"f%d.h\"\n", i)
	}
	files{"all.c": all}.write(t)
	failure, definition := regexp.MustCompile(`f(\d+)\.h:\d+:(\d+:)? error`), regexp.MustCompile(`(?m)^#define (live_(\d+)_\d)\b.*?( end)?$`)

	for _, compiler := range []string{"gcc -fno-diagnostics-show-caret", "clang-19 -ferror-limit=0 -fno-caret-diagnostics"} {
		for _, language := range []string{"c -std=c89", "c -std=gnu11", "c++ -std=c++98", "c++ -std=c++11", "c++ -std=c++14", "c++ -std=gnu++20"} {
			words := strings.Fields(compiler + " -x " + language + " -w -I. -E -dM all.c")
			var stderr strings.Builder
			cmd := exec.Command(words[0], words[1:]...)
			cmd.Stderr = &stderr
			defined, _ := cmd.Output() // some sources are wrong, and are left out
			wrong := map[string]bool{}
			for _, m := range failure.FindAllStringSubmatch(stderr.String(), -1) {
				wrong[m[1]] = true
			}
			for _, m := range definition.FindAllStringSubmatch(string(defined), -1) {
				// The rest of a raw string in a macro is printed too, and looks like more macros.
				wrong[m[2]] = wrong[m[2]] || strings.HasPrefix(compiler, "clang") && strings.Contains(m[0], `R"`)
			}
			checked := 0
			for _, m := range definition.FindAllStringSubmatch(string(defined), -1) {
				var file int
				if _, err := fmt.Sscan(m[2], &file); err != nil || wrong[m[2]] {
					continue
				}
				checked++
				// C90 keeps // in a macro, which no condition can then use.
				open := m[3] == "" || strings.Contains(m[0], "//")
				seen := slices.ContainsFunc(summarize([]byte(sources[file])).macros, func(d macro) bool {
					return d.name == m[1] && (open || strings.HasSuffix(d.body, "end"))
				})
				assert.True(t, seen, "%s sees %s in %q", words, m[0], sources[file])
			}
			assert.Greater(t, checked, count/2, "%s: %s", words, stderr.String()[max(0, stderr.Len()-300):])
		}
	}
}

func TestScannerLeavesOutComments(t *testing.T) {
	s := summarize([]byte("/*\n#include <a>\n*/\n// \\\n#include <b>\nx /*\n*/ #include <c>\n#include <d> // <e>\n"))
	assert.Equal(t, []include{{name: "d"}}, s.includes)
}

// Package harness runs testscript files against warpcc and the real compilers.
//
//	# compilers: nvcc12 nvcc13 clang19 clang22 hip
//	like-bare $COMPILER $FLAGS $ARCH2 -c a.cu -o a.o
//	ran $DEVICE_PASS 2
//	like-bare $COMPILER $FLAGS $ARCH2 -c a.cu -o a.o
//	ran-nothing
//
//	-- a.cu --
//	__global__ void k(int* p) { *p = 1; }
//
// A script runs once for each name of toolbox.Compilers or toolbox.HostCompilers on its first line, by default
// nvcc12. "make test" takes the first and one other. The compiler's name and traits, such as [nvcc], [hip] and
// [host], are conditions, and so is [long].
//
// A script has these variables. Write them without braces, since they stand for any number of arguments.
//
//	$COMPILER, $TOOLKIT   the compiler's path, and its CUDA or ROCm root
//	$FLAGS, $LINK_FLAGS   what every compile and link needs; for clang, $FLAGS_NO_CUID lacks the fixed -cuid
//	$ARCH1, $ARCH2, $RDC  the flags for one architecture, for two, and for relocatable device code
//	$DEVICE_PASS          the argument for ran that matches one architecture's compile
//
// These are its main commands:
//
//	[!] traced PROGRAM ARGS
//		Like exec, under strace, remembering what it started besides warpcc.
//	[!] like-bare [-passthrough] COMPILER ARGS
//		Runs the compiler, undoes its work, and runs "traced warpcc COMPILER ARGS". Exit status, messages
//		and files must agree. The real compiler must get the whole command just if -passthrough says so.
//	[!] ran GLOB[:REGEXP] [COUNT]
//		A program with that name and those arguments was started.
//	[!] ran-nothing
//		No program was.
//	[!] same A B
//		Two files are the same result.
//	replace [-keep-stat] FILE OLD NEW
//		Replaces every OLD in place; \n is a newline. -keep-stat keeps size and mtime.
//	settle
//		Waits two seconds, until files are old enough to be remembered by stat.
//	[!] counter NAME N
//		A figure of "warpcc stats --json". passthrough is the sum and passthrough.REASON one reason.
//		It replaces the script's stdout.
package harness

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

const defaultCompiler = "nvcc12"

var (
	compilersLine = regexp.MustCompile(`(?m)^# compilers:(.*)$`)
	variable      = regexp.MustCompile(`\$\w+`)
)

// Run runs each .txtar file in dir, once for each of its compilers, with the
// programs in bin first on PATH.
func Run(t *testing.T, dir, bin string) {
	toolbox.SkipIfShort(t)
	files, err := filepath.Glob(filepath.Join(dir, "*.txtar"))
	require.NoError(t, err)
	require.NotEmpty(t, files, "no scripts in %s", dir)
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".txtar")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script, err := txtar.ParseFile(file)
			require.NoError(t, err)
			for _, name := range chosen(name, declared(script)) {
				compiler, err := toolbox.Find(name)
				require.NoError(t, err)
				testscript.Run(t, params(t, *script, compiler, bin))
			}
		})
	}
}

func declared(script *txtar.Archive) []string {
	if m := compilersLine.FindSubmatch(script.Comment); m != nil {
		return strings.Fields(string(m[1]))
	}
	return []string{defaultCompiler}
}

// chosen samples a script's compilers: the first, and one other by seed.
func chosen(script string, compilers []string) []string {
	if only := os.Getenv("WARPCC_TEST_COMPILERS"); only != "" {
		return slices.DeleteFunc(compilers, func(name string) bool {
			return only != "all" && !slices.Contains(strings.Split(only, ","), name)
		})
	}
	compilers = slices.DeleteFunc(compilers, func(name string) bool {
		c, _ := toolbox.Find(name) // an unknown one stays, and fails
		return c.LongOnly && !toolbox.Long()
	})
	if toolbox.Long() || len(compilers) <= 2 {
		return compilers
	}
	seed := fnv.New64a()
	seed.Write([]byte(script + os.Getenv("WARPCC_TEST_SEED")))
	other := 1 + rand.New(rand.NewPCG(seed.Sum64(), 0)).IntN(len(compilers)-1)
	return []string{compilers[0], compilers[other]}
}

// wordLists returns the variables that stand for any number of arguments.
func wordLists(c toolbox.Compiler) map[string][]string {
	flags := c.Flags
	if slices.Contains(c.Traits, "clang") {
		// Left to themselves, clang and warpcc choose different ones.
		flags = append(slices.Clone(flags), "-cuid=script")
	}
	return map[string][]string{
		"FLAGS": flags, "FLAGS_NO_CUID": c.Flags, "LINK_FLAGS": c.LinkFlags, "RDC": c.RDC,
		"ARCH1": c.Archs[:1], "ARCH2": c.Archs[:],
	}
}

// params writes out the script as it is for one compiler. testscript would
// expand a variable to one word, so lists of words are put in beforehand.
func params(t *testing.T, script txtar.Archive, c toolbox.Compiler, bin string) testscript.Params {
	lists := wordLists(c)
	script.Comment = variable.ReplaceAllFunc(script.Comment, func(name []byte) []byte {
		if words, ok := lists[string(name[1:])]; ok {
			return []byte(strings.Join(words, " "))
		}
		return name
	})
	file := filepath.Join(t.TempDir(), c.Name+".txtar")
	require.NoError(t, os.WriteFile(file, txtar.Format(&script), 0o644))

	return testscript.Params{
		Files:               []string{file},
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup:               func(env *testscript.Env) error { return setup(env, c, bin) },
		Condition:           func(name string) (bool, error) { return condition(name, c) },
		Cmds:                new(run).commands(),
	}
}

func setup(env *testscript.Env, c toolbox.Compiler, bin string) error {
	// Outside $WORK, so that all that changes there is the work of the compiler.
	state, err := os.MkdirTemp("", "warpcc-script")
	if err != nil {
		return err
	}
	env.Defer(func() { os.RemoveAll(state) })
	// For root, warpcc would put its library into /usr/local if others could not reach the home.
	if err := os.Chmod(state, 0o755); err != nil {
		return err
	}
	for _, name := range []string{"HOME", "TMPDIR", "SCRATCH"} {
		dir := filepath.Join(state, strings.ToLower(name))
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		env.Setenv(name, dir)
	}
	testdata, err := findTestdata()
	if err != nil {
		return err
	}
	devicePass := "cicc"
	if slices.Contains(c.Traits, "clang") {
		devicePass = "clang*:-fcuda-is-device.* -(S|emit-obj|emit-llvm-bc) |-(S|emit-obj|emit-llvm-bc) .*-fcuda-is-device"
	}
	for name, value := range map[string]string{
		"PATH":         strings.Join([]string{bin, toolbox.Path("build", "bin"), toolbox.Path("bazel", "bin"), withoutToolkits(env.Getenv("PATH"))}, ":"),
		"WARPCC_DIR":   filepath.Join(state, "cache"),
		"HIP_PLATFORM": "amd",
		"BIN":          bin,
		"TESTDATA":     testdata,
		"TOOLS":        toolbox.Path(),
		"COMPILER":     c.Program,
		"TOOLKIT":      c.Toolkit,
		"DEVICE_PASS":  devicePass,
		"CUDA12":       toolbox.Path("std-12.8"),
		"CUDA13":       toolbox.Path("std-13.0"),
	} {
		env.Setenv(name, value)
	}
	for name, words := range wordLists(c) {
		env.Setenv(name, strings.Join(words, " "))
	}
	for _, other := range toolbox.Compilers() {
		other, _ = toolbox.Find(other.Name) // a missing one fails the script that uses it
		env.Setenv(strings.ToUpper(other.Name), other.Program)
	}
	return nil
}

// findTestdata returns the folder at the module's root.
var findTestdata = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Join(filepath.Dir(string(module)), "testdata"), err
})

func condition(name string, c toolbox.Compiler) (bool, error) {
	if name == "long" {
		return toolbox.Long(), nil
	}
	is := func(c toolbox.Compiler) bool {
		return slices.Contains(c.Traits, name) || c.Name == name
	}
	if !slices.ContainsFunc(append(toolbox.Compilers(), toolbox.HostCompilers()...), is) {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	return is(c), nil
}

// withoutToolkits takes a developer's own CUDA off a PATH, where clang and warpcc would find it.
func withoutToolkits(path string) string {
	return strings.Join(slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool {
		_, err := os.Stat(dir + "/nvcc.profile")
		return err == nil
	}), ":")
}

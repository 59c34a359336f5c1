package warm

import (
	"context"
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
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func TestMain(m *testing.M) {
	Main()
	os.Exit(m.Run())
}

// toolkits are those on which the front ends are tried.
func toolkits() []string {
	if only := os.Getenv("WARPCC_TEST_TOOLKITS"); only != "" {
		return strings.Split(only, ",")
	} else if toolbox.Long() {
		return []string{"12.8", "13.0"}
	}
	return []string{"12.8"}
}

// lean leaves out most of the toolkit's headers.
var lean = []string{"-D__CUDA_RUNTIME_H__", "-D_GLIBCXX_INCLUDE_NEXT_C_HEADERS", "-include", "builtin_types.h,math.h,string.h"}

// A bench runs nvcc's first steps on one source, each time in a new scratch folder.
type bench struct {
	*testing.T
	Runner
	source   string
	env      []string
	commands map[string][]string // the shell's words of each tool's lines in the dry run
}

// The labels of the steps.
const (
	cudafe = "cudafe++"
	cicc   = "cicc"
	host   = "host"
)

func newBench(t *testing.T, toolkit string, flags ...string) *bench {
	t.Chdir(t.TempDir())
	t.Setenv("WARPCC_TEST_HURRY", "1")
	b := &bench{T: t, Runner: *New(t.TempDir(), 4<<30), source: "a.cu", commands: map[string][]string{}}
	t.Cleanup(func() { assert.NoError(t, Stop(b.dir)) })
	b.write(b.source, "")
	defer b.newScratch()()
	dryRun, err := exec.Command(toolbox.Path("cuda-"+toolkit, "bin", "nvcc"),
		append(slices.Clip(flags), "--dryrun", "--keep", "--keep-dir", plan.Scratch, "-arch=sm_80", "-c", b.source)...).CombinedOutput()
	require.NoError(t, err, "%s", dryRun)
	for line := range strings.Lines(string(dryRun)) {
		line = strings.TrimSpace(strings.TrimPrefix(line, "#$ "))
		first, _, _ := strings.Cut(line, " ")
		switch {
		case strings.Contains(first, "="):
			b.env = append(b.env, line)
		case strings.Contains(line, " -E "):
			b.commands["preprocess"] = append(b.commands["preprocess"], line)
		case first == cudafe:
			b.commands[cudafe] = b.words(line)
		case strings.HasSuffix(first, `cicc"`):
			b.commands[cicc] = b.words(line)
		case first == "gcc" && strings.Contains(line, ".cudafe1.cpp"):
			b.commands[host] = replaced(replaced(b.words(line), "-c", "-S"), "a.o", plan.Scratch+"/a.s")
		}
	}
	return b
}

func (b *bench) shell(line string) string {
	cmd := exec.Command("sh", "-c", line)
	cmd.Env = append(os.Environ(), b.env...)
	out, err := cmd.Output()
	require.NoError(b, err, line)
	return string(out)
}

func (b *bench) words(line string) []string {
	return strings.Split(strings.TrimSpace(b.shell(`printf '%s\n' `+line)), "\n")
}

func (b *bench) write(path, text string) { require.NoError(b, os.WriteFile(path, []byte(text), 0o600)) }

func (b *bench) newScratch() (remove func()) {
	dir, err := scratch.Open(os.TempDir())
	require.NoError(b, err)
	return dir.Close
}

func (b *bench) step(label string) step {
	words := b.commands[label]
	text := words[slices.IndexFunc(words, func(w string) bool {
		return strings.HasSuffix(w, ".ii") || label == host && strings.HasSuffix(w, ".cudafe1.cpp")
	})]
	return step{
		Command: process.Command{
			Path: strings.TrimSpace(b.shell("command -v " + words[0])), Name: words[0], Args: words[1:],
			Env: process.Current().With(b.env...).With("TMPDIR=" + scratch.Private), Terminal: true,
		},
		Resumable: runner.Resumable{ID: cache.NewHasher(label).String("source", b.source).Key(), Source: b.source, Label: label, Text: text},
	}
}

// preprocess writes the source, and the front ends' texts into a scratch folder that lasts until remove.
func (b *bench) preprocess(source string) (remove func()) {
	b.write("a.cu", source)
	remove = b.newScratch()
	for _, line := range b.commands["preprocess"] {
		b.shell(line)
	}
	return remove
}

// An outcome is all that a step leaves.
type outcome struct {
	Files                 map[string]string
	Stdout, Stderr, Error string
}

func (b *bench) files() map[string]string {
	files := map[string]string{}
	paths, _ := filepath.Glob(plan.Scratch + "/*.*")
	for _, path := range paths {
		digest, err := cache.SumFile(path)
		require.NoError(b, err)
		files[path] = digest.String()
	}
	return files
}

// likePlain runs a step plainly and then by way of run, and requires the same outcome.
func (b *bench) likePlain(s step, run func(context.Context) (runner.Result, error)) (runner.Result, error) {
	before := b.files()
	outcomeOf := func(r runner.Result, err error) outcome {
		return outcome{b.files(), string(r.Stdout), string(r.Stderr), fmt.Sprint(err)}
	}
	want := outcomeOf(plain(b.Context(), s.Command))
	for path := range maps.Keys(want.Files) {
		if before[path] == "" {
			require.NoError(b, os.Remove(path))
		}
	}
	result, err := run(b.Context())
	require.Equal(b, want, outcomeOf(result, err), s.Label)
	return result, err
}

// edit takes a new source through the steps, as far as they succeed, and returns those that were resumed.
func (b *bench) edit(source string, labels ...string) (resumed []string) {
	defer b.preprocess(source)()
	for _, label := range labels {
		s := b.step(label)
		result, err := b.likePlain(s, func(ctx context.Context) (runner.Result, error) { return b.frontEnd(ctx, s) })
		if result.Saved > 0 {
			resumed = append(resumed, label)
		}
		if err != nil {
			break
		}
	}
	return resumed
}

var nothingWarm = Status{Parked: []Entry{}, Headers: []Entry{}}

// eventually is for what another process does in its own time.
func (b *bench) eventually(what string, condition func() bool) {
	require.Eventually(b, condition, 5*time.Minute, 10*time.Millisecond, what)
}

// kernel is a source that differs for each n, also in its size.
func kernel(n int) string {
	return fmt.Sprintf("__global__ void k(int* p) { *p = %d;%s }\n", n, strings.Repeat(" ++p[1];", n))
}

package known

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/compiler/clang"
	"github.com/warpcc/warpcc/driver/compiler/nvcc"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

var record = flag.Bool("record", false, "record the dry runs again with the real compilers, and their plans")

// Each file holds a command, its dry run with the tools under /opt, and the plan read from that.
const dryRuns = "../../../testdata/dryruns/*.txtar"

func readRecorded(command, text string) (*plan.Plan, error) {
	links := !strings.Contains(command, " -c ") && !strings.Contains(command, " -d") && !strings.Contains(command, " -fatbin")
	if strings.Contains(command, "nvcc") {
		return nvcc.ReadDryRun(text, nil, links)
	}
	return clang.ReadDryRun(text, links)
}

func outline(p *plan.Plan) string {
	var text strings.Builder
	for _, s := range p.Steps {
		fmt.Fprintf(&text, "%s: %s -> %s\n", s, strings.Join(s.Inputs, " "), strings.Join(s.Outputs, " "))
	}
	for _, product := range p.Products {
		fmt.Fprintf(&text, "%s = %s\n", product.To, product.From)
	}
	return strings.NewReplacer(plan.Scratch+"/", "", "tmpxft_00000000_00000000-", "").Replace(text.String())
}

func recordDryRun(t *testing.T, command string) []byte {
	t.Helper()
	dir := t.TempDir()
	for _, source := range []string{"a.cu", "foo/k.cu", "bar/k.cu", "b.cpp"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(dir+"/"+source), 0o777))
		require.NoError(t, os.WriteFile(dir+"/"+source, nil, 0o666))
	}
	temporary := t.TempDir()
	words := strings.Fields(strings.ReplaceAll(command, "/opt", toolbox.Path()))
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "TMPDIR=" + temporary}
	text, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", text)
	return []byte(strings.NewReplacer(toolbox.Path(), "/opt", dir, "/project", temporary, plan.Scratch).Replace(string(text)))
}

func TestRecordedDryRuns(t *testing.T) {
	paths, err := filepath.Glob(dryRuns)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			require.NoError(t, err)
			command := string(archive.Comment)
			if *record {
				archive.Files = []txtar.File{{Name: "dry run", Data: recordDryRun(t, command)}, {Name: "plan"}}
			}
			p, err := readRecorded(command, string(archive.Files[0].Data))
			read := "passes through\n"
			if !errors.Is(err, dryrun.ErrUnrecognized) {
				require.NoError(t, err)
				read = outline(p)
			}
			if *record {
				archive.Files[1].Data = []byte(read)
				require.NoError(t, os.WriteFile(path, txtar.Format(archive), 0o666))
			}
			assert.Equal(t, string(archive.Files[1].Data), read)
		})
	}
}

func TestUnknownLinesAreRefused(t *testing.T) {
	const host = `#$ gcc -c -x c++ %s "a.cpp" -o "a.o"` + "\n"
	for name, text := range map[string]string{
		"a new tool":         `#$ tileiras "a.tilebc" -o "a.cubin"`,
		"two commands":       fmt.Sprintf(host, "; true"),
		"a redirection":      fmt.Sprintf(host, "2> log"),
		"a substitution":     fmt.Sprintf(host, "-DX=$(date)"),
		"a pattern":          fmt.Sprintf(host, "-I*"),
		"the process id":     fmt.Sprintf(host, "-DX=$$"),
		"an unwritten input": fmt.Sprintf(host, plan.Scratch+"/tmpxft_00000001_00000000-2_a.h"),
		"nothing":            "nvcc warning : nothing to do\n",
	} {
		_, err := nvcc.ReadDryRun(text, nil, false)
		assert.ErrorIs(t, err, dryrun.ErrUnrecognized, name)
	}
	_, err := clang.ReadDryRun(` "/usr/bin/spirv-link" "a.spv" "-o" "a.o"`, false)
	assert.ErrorIs(t, err, dryrun.ErrUnrecognized)
}

func TestExpandedVariablesAreNamed(t *testing.T) {
	p, err := nvcc.ReadDryRun(`#$ gcc -c -x c++ -D "V=$X" "a.cpp" -o "a.o"`, []string{"X=1 2"}, false)
	require.NoError(t, err)
	assert.Equal(t, "V=1 2", p.Steps[0].Value("-D"))
	assert.Equal(t, []string{"X"}, p.Basis.Variables)
}

func fuzzDryRun(f *testing.F, compiler string) {
	paths, _ := filepath.Glob(dryRuns)
	for _, path := range paths {
		if archive, err := txtar.ParseFile(path); err == nil && strings.Contains(string(archive.Comment), compiler) {
			f.Add(string(archive.Files[0].Data), false)
		}
	}
	f.Fuzz(func(t *testing.T, text string, links bool) {
		_, _ = dryrun.ReadSearchPath(text)
		_ = dryrun.ExpandHost(func([]string, string, ...string) (string, error) { return text, nil }, process.Current(), &plan.Plan{Steps: []*plan.Step{{Kind: plan.Host}}})
		p, err := readRecorded(compiler+map[bool]string{false: " -c "}[links], text)
		if err != nil {
			require.ErrorIs(t, err, dryrun.ErrUnrecognized)
			return
		}
		// The scheduler waits for every input, and each file must have one writer.
		var written []string
		for _, s := range p.Steps {
			assert.Subset(t, written, s.Inputs)
			for _, output := range s.Outputs {
				assert.False(t, slices.Contains(written, output))
				written = append(written, output)
			}
		}
	})
}

func FuzzNVCCDryRun(f *testing.F)  { fuzzDryRun(f, "nvcc") }
func FuzzClangDryRun(f *testing.F) { fuzzDryRun(f, "clang") }

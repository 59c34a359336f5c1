package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Scripts run a page's commands by its name and a heading, through testdata/projects/page.sh.
func TestScriptsRunEveryCommandOfThePages(t *testing.T) {
	files, err := filepath.Glob("../../testdata/script/*.txtar")
	require.NoError(t, err)
	var scripts strings.Builder
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		scripts.Write(text)
	}
	for _, page := range []string{"bazel.md", "cmake.md", "diagnosing.md", "make.md", "report.md", "run.md"} {
		text, err := os.ReadFile(filepath.Join("../../docs", page))
		require.NoError(t, err)
		for section := range strings.SplitSeq(string(text), "\n## ") {
			if heading, body, _ := strings.Cut(section, "\n"); strings.Contains(body, "```sh\n") {
				isRun := strings.Contains(scripts.String(), page+" '"+heading+"'")
				assert.True(t, isRun, "no script runs %q of %s", heading, page)
			}
		}
	}
}

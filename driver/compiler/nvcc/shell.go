package nvcc

import (
	"strings"

	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/flags"
)

// shellWords splits a line as the shell that nvcc starts would, and names the
// variables that it expanded. It refuses all but one plain command.
func shellWords(line string, env []string) (words, variables []string, err error) {
	words, needsShell := flags.SplitShell(line, func(name string) string {
		variables = append(variables, name)
		return process.Env{Vars: env}.Get(name)
	})
	if needsShell || len(words) == 0 || strings.Contains(words[0], "=") && !strings.Contains(words[0], "/") {
		return nil, nil, dryrun.Unrecognized("only a shell can run: %s", line)
	}
	return words, variables, nil
}

package nvcc

import (
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/flags"
)

// With more than about a kilobyte of inputs, nvcc gives nvlink its arguments in
// a file, which even a dry run writes and then removes. The file is named by
// nvcc's process id and a number that is the same in every run.

var longLinkLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^#\$ nvlink -optf "` + plan.Scratch + `/(tmpxft_[0-9a-f]{8})_00000000-([0-9]+\.optf)"$`)
})

// keepOptionFiles is a script that becomes nvcc after putting a link in the place
// of each file that $0 lists. nvcc writes through the link, and removes only that.
const keepOptionFiles = `for file in $0; do ln -s "` + plan.Scratch + `/$file" "$TMPDIR/tmpxft_$(printf %08x $$)_00000000-$file" || exit; done; exec "$@"`

// spellOutLongLinks returns a dry run with the content of those files in their
// place. command is the one that printed it.
func spellOutLongLinks(run dryrun.Func, env, command []string, text string) (string, error) {
	lines := longLinkLine().FindAllStringSubmatch(text, -1)
	if lines == nil {
		return text, nil
	}
	var files []string
	for _, line := range lines {
		files = append(files, line[2])
	}
	again, err := run(env, "/bin/sh", append([]string{"-c", keepOptionFiles, strings.Join(files, " ")}, command...)...)
	if err != nil {
		return "", err
	}
	second := longLinkLine().FindStringSubmatch(again)
	for _, line := range lines {
		path := plan.Scratch + "/" + line[2]
		data, err := os.ReadFile(path)
		_ = os.Remove(path)
		words := strings.TrimSpace(string(data))
		// The line will be read as the shell would, and nvlink reads its file otherwise.
		if err != nil || second == nil || strings.ContainsAny(words, "$`\\'\n") {
			return "", dryrun.Unrecognized("the option file of %s", line[0])
		}
		text = strings.Replace(text, line[0], "#$ nvlink "+strings.ReplaceAll(words, second[1], line[1]), 1)
	}
	return text, nil
}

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

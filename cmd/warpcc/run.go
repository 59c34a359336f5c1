package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cmd/warpcc/internal/child"
	"github.com/warpcc/warpcc/cmd/warpcc/internal/setup"
	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
)

// pathOptions are those of run and of setup env.
type pathOptions struct {
	RelativePaths bool `xor:"paths" help:"Make the current folder a base directory, so that a second checkout hits. __FILE__ then holds a relative path."`
	KeepPaths     bool `xor:"paths" help:"Keep the random names of pip's, uv's and conda's folders too, so that every path is the bare compiler's."`
}

func (o pathOptions) paths() setup.Paths {
	switch {
	case o.RelativePaths:
		return setup.Relative
	case o.KeepPaths:
		return setup.Keep
	}
	return setup.Installers
}

type runCommand struct {
	pathOptions
	Command []string `arg:"" passthrough:"partial" help:"The build, such as make -j or pip install ."`
}

func (runCommand) Help() string {
	return `The build finds its own compilers, and each is handed to warpcc as it starts. A summary follows on stderr. A CMake folder that is configured under it goes on using warpcc.

Outputs are those of the build alone. Only the temporary folders in which pip, uv and conda keep a build's dependencies get a fixed name, so that a second install hits.`
}

// A statusError ends warpcc as a command of the user's has ended, with no message.
type statusError int

func (s statusError) Error() string { return fmt.Sprint("exit status ", int(s)) }

func (cmd runCommand) Run(c *console, m setup.Machine) error {
	command := cmd.Command
	if command[0] == "--" {
		command = command[1:]
	}
	if len(command) == 0 {
		return errors.New("name the build to run, as in: warpcc run -- make -j")
	}
	variables, err := m.Environment(cmd.paths(), false)
	if err != nil {
		fmt.Fprintln(c.stderr, "warpcc: only CMake's compiles can be cached:", err)
	}
	notes, errNotes := os.CreateTemp("", journal.NotesPrefix)
	if errNotes == nil {
		defer notes.Close()
		path, _ := filepath.Abs(notes.Name())
		outer := filepath.SplitList(os.Getenv(journal.NotesVariable))
		variables = append(variables, setup.Variable{Name: journal.NotesVariable, Value: strings.Join(slices.Insert(outer, 0, path), ":")})
	}
	env := process.Current()
	for _, v := range variables {
		env = env.With(v.Name + "=" + v.Value)
	}

	start, isOutermost := time.Now(), os.Getenv(journal.NotesVariable) == ""
	end := child.Run(command, env.Vars)
	if errNotes == nil {
		_ = os.Remove(notes.Name()) // the build may have emptied its temporary folder
		if end.Err == nil {
			text, compiled := summary(m.Settings, notes)
			if fmt.Fprint(c.stderr, text); compiled && isOutermost {
				cache.Open(m.Settings.Dir, cache.Options{ReadOnly: m.Settings.ReadOnly}).NoteRun(start)
				addToJobSummary(text)
			}
		}
	}
	return c.ended(end)
}

// ended passes on how the build has ended.
func (c *console) ended(end child.End) error {
	if end.Err != nil {
		fmt.Fprintln(c.stderr, "warpcc:", end.Err)
	}
	end.Repeat()
	return statusError(end.Status)
}

// addToJobSummary puts text on the summary page of a job of GitHub Actions. Indented, it stays text in that Markdown.
func addToJobSummary(text string) {
	if page, err := os.OpenFile(os.Getenv("GITHUB_STEP_SUMMARY"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666); err == nil {
		defer page.Close()
		lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
		fmt.Fprintf(page, "\n### warpcc\n\n    %s\n\n", strings.Join(lines, "\n    "))
	}
}

func summary(s *settings.Settings, notes *os.File) (text string, compiled bool) {
	const none = "warpcc: no compile reached warpcc"
	noted, _ := notes.Stat()
	switch text := report.Summarize(cache.Open(s.Dir, cache.Options{ReadOnly: true}), process.Current().Dir, journal.ReadNotes(notes)); {
	case s.Disable:
		return none + ", which is switched off by " + s.Source("disable") + "\n", false
	case text != "":
		return text, true
	case noted != nil && noted.Size() > 0:
		return none + ", only checks of the compiler: the command only configured a build, or found it up to date\n", false
	}
	return none + ". The build may be up to date, or clear its environment; \"warpcc doctor\" names compilers that cannot be caught\n", false
}

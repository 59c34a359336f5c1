package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cmd/warpcc/internal/child"
	"github.com/warpcc/warpcc/cmd/warpcc/internal/setup"
	"github.com/warpcc/warpcc/driver"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// pathOptions are those of run and of setup env.
type pathOptions struct {
	KeepPaths bool `help:"Set no base directories, so that __FILE__ and debug records are the bare compiler's."`
}

type runCommand struct {
	pathOptions
	Command []string `arg:"" passthrough:"partial" help:"The build, such as make -j or pip install ."`
}

func (runCommand) Help() string {
	return `It puts links to warpcc on PATH, sets what CMake and PyTorch read unless that is set already, and ends with a summary on stderr. A build folder that is configured under it goes on using warpcc.

Unless base_dir is set or --keep-paths is given, the current folder and the temporary folders of pip, uv, scikit-build-core and conda's builders are base directories, so that a second checkout or install hits. For a file in them, __FILE__ and debug records then hold a relative path, such as ../src/a.cu, in place of the full one.`
}

// A statusError ends warpcc as a command of the user's has ended, with no message.
type statusError int

func (s statusError) Error() string { return fmt.Sprint("exit status ", int(s)) }

const notesVariable = "WARPCC_NOTES"

func (cmd runCommand) Run(c *console) error {
	command := cmd.Command
	if command[0] == "--" {
		command = command[1:]
	}
	if len(command) == 0 {
		return errors.New("name the build to run, as in: warpcc run -- make -j")
	}
	m, err := thisMachine()
	if err != nil {
		return err
	}
	env, err := m.Environment(command, cmd.KeepPaths)
	if err != nil {
		fmt.Fprintln(c.stderr, "warpcc: the build runs without caching:", err)
		return c.ended(child.Run(command))
	}
	variables := slices.Concat(env.Variables, []setup.Variable{{Name: "PATH", Value: prepend(env.Bin, "PATH")}})
	notes, errNotes := os.CreateTemp("", "warpcc-notes-")
	if errNotes == nil {
		defer notes.Close()
		path, _ := filepath.Abs(notes.Name())
		variables = append(variables, setup.Variable{Name: notesVariable, Value: prepend(path, notesVariable)})
	}
	for _, v := range variables {
		if err := os.Setenv(v.Name, v.Value); err != nil {
			return err
		}
	}

	end := child.Run(env.Command)
	if errNotes == nil {
		calls, _ := os.ReadFile(notes.Name()) // the build may have emptied its temporary folder
		_ = os.Remove(notes.Name())
		if end.Err == nil {
			fmt.Fprint(c.stderr, summary(m.Settings, calls))
		}
	}
	return c.ended(end)
}

// prepend returns the list in a variable, with first in front.
func prepend(first, variable string) string {
	return strings.Join(slices.Insert(filepath.SplitList(os.Getenv(variable)), 0, first), ":")
}

// ended passes on how the build has ended.
func (c *console) ended(end child.End) error {
	if end.Err != nil {
		fmt.Fprintln(c.stderr, "warpcc:", end.Err)
	}
	end.Repeat()
	return statusError(end.Status)
}

func summary(s *settings.Settings, notes []byte) string {
	const none = "warpcc: no compile reached warpcc"
	text, sawHost := driver.Summarize(cache.Open(s.Dir, cache.Options{ReadOnly: true}), notes)
	switch {
	case s.Disable:
		return none + ", which is switched off by " + s.Source("disable") + "\n"
	case text != "" && (sawHost || !s.CacheHost):
		return text
	case text != "":
		return text + adviceOnPaths("CC", "CXX")
	case len(notes) > 0:
		return none + ", only checks of the compiler: the command only configured a build, or found it up to date\n"
	}
	return none + ". The build may be up to date, clear its environment, or name its compilers by their full paths\n" +
		cmp.Or(adviceOnPaths("CC", "CXX", "NVCC", "CUDACXX"),
			"warpcc: if there was work to do, a build folder from before has to be configured afresh under \"warpcc run\", and a Makefile may take NVCC='warpcc nvcc'\n")
}

// adviceOnPaths names those of the variables that lead a build past the links on PATH.
// A launcher in them is no remedy, since PyTorch gives CC to nvcc as one program.
func adviceOnPaths(variables ...string) string {
	var remedies []string
	for _, name := range variables {
		if path := os.Getenv(name); filepath.IsAbs(path) && !toolchain.IsWrapper(path) {
			remedies = append(remedies, name+"="+shellWords(filepath.Base(path)))
		}
	}
	if len(remedies) == 0 {
		return ""
	}
	return "warpcc: a compiler that is called by its full path is not cached. With its folder on PATH, set " + strings.Join(remedies, " ") + "\n"
}

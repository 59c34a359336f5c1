package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/alecthomas/kong"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cmd/warpcc/internal/setup"
	"github.com/warpcc/warpcc/driver/settings"
)

// commands is the grammar of the management commands. The method Run of each takes what it needs:
// the console, the settings, the cache or the machine. Its name must be known to isCommand.
type commands struct {
	Run        runCommand        `cmd:"" help:"Run any build with caching on: warpcc run -- make -j"`
	Stats      statsCommand      `cmd:"" help:"Show hits, misses, time saved and the cache's size."`
	Explain    explainCommand    `cmd:"" help:"Say why the last build of an output was no hit, and which steps were reused."`
	Report     reportCommand     `cmd:"" help:"Show what makes the build slow and what to change, or look inside one file."`
	Trace      traceCommand      `cmd:"" help:"Write the last build as a trace for Perfetto, and show what was slowest."`
	Plan       planCommand       `cmd:"" help:"Show the command and the steps that a call comes to, and run none."`
	Doctor     doctorCommand     `cmd:"" help:"Check the toolchains, cache, settings and servers, and prove a hit."`
	Setup      setupCommand      `cmd:"" help:"Make what a shell, CMake, Bazel or PATH needs to use warpcc."`
	Config     configCommand     `cmd:"" help:"Show every setting and where it comes from, or read or set one."`
	Archs      archsCommand      `cmd:"" help:"Print the compiler flags for a list of GPU architectures."`
	Features   featuresCommand   `cmd:"" help:"Show which features are on, why, and what each adds."`
	Trim       trimCommand       `cmd:"" help:"Evict the least recently used entries, down to the size limit or by age."`
	Clear      clearCommand      `cmd:"" help:"Remove every entry from the local cache."`
	Check      checkCommand      `cmd:"" help:"Read the whole cache and repair what is damaged."`
	Flush      flushCommand      `cmd:"" help:"Wait for uploads to the shared cache, as at the end of a CI job."`
	Stop       stopCommand       `cmd:"" help:"End the processes that wait for the next edit, and remove their precompiled headers."`
	Completion completionCommand `cmd:"" help:"Print a completion script for bash, zsh or fish."`
	Version    versionCommand    `cmd:"" help:"Print warpcc's version."`
	Help       helpCommand       `cmd:"" help:"Show this help, or that of a command."`
}

// isCommand reports whether a first argument names a management command. It is
// asked on every compile, so it does not consult the grammar.
func isCommand(arg string) bool {
	switch arg {
	case "run", "stats", "config", "trim", "clear", "check", "completion", "version", "help", "--help", "-h",
		"plan", "explain", "report", "trace", "doctor", "setup", "archs", "features", "flush", "stop":
		return true
	}
	return false
}

// Exit statuses of the management commands.
const (
	statusFailed = 1
	statusUsage  = 2
)

// manage runs the command that args, without the program's name, spell out, and
// returns the exit status.
func manage(args []string) int {
	return (&console{stdout: os.Stdout, stderr: os.Stderr}).run(args)
}

// A console is what a command works with.
type console struct {
	stdout, stderr io.Writer
}

func (c *console) run(args []string) int {
	helped := false
	parser := kong.Must(&commands{},
		kong.Name("warpcc"),
		kong.Description(introduction),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, FlagsLast: true}),
		kong.Writers(c.stdout, c.stderr),
		kong.BindSingletonProvider(loadSettings), kong.BindSingletonProvider(openCache), kong.BindSingletonProvider(thisMachine),
		kong.Exit(func(int) { helped = true }),
	)
	ctx, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err != nil {
		fmt.Fprintf(c.stderr, "warpcc: %v\nRun \"warpcc --help\" for the commands.\n", err)
		return statusUsage
	}
	err = ctx.Run(c)
	if unmet, ok := errors.AsType[needError](err); ok {
		err = unmet
	}
	if status, passedOn := errors.AsType[statusError](err); passedOn {
		return int(status)
	} else if err != nil {
		fmt.Fprintf(c.stderr, "warpcc: %v\n", err)
		return statusFailed
	}
	return 0
}

// A needError says that what a command needs cannot be had. kong would name its Go type.
type needError struct{ error }

func need[T any](value T, err error) (T, error) {
	if err != nil {
		return value, needError{err}
	}
	return value, nil
}

func loadSettings() (*settings.Settings, error) { return need(settings.Load(calledAs())) }

func openCache(s *settings.Settings) (*cache.Cache, error) {
	if s.Dir == "" {
		return nil, needError{setup.ErrNoCache}
	}
	return cache.Open(s.Dir, cache.Options{MaxSize: s.MaxSize, ReadOnly: s.ReadOnly}), nil
}

// checkWritable is for a command whose whole job is to write.
func checkWritable(s *settings.Settings) error {
	if s.ReadOnly {
		return fmt.Errorf("the cache is read-only (%s): run this command with WARPCC_READONLY=0", s.Source("readonly"))
	}
	return nil
}

func (c *console) print(text string) error {
	_, err := io.WriteString(c.stdout, text)
	return err
}

func (c *console) printJSON(value any) error {
	encoder := json.NewEncoder(c.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

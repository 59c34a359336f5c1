package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/warpcc/warpcc/cache/owner"
	"github.com/warpcc/warpcc/cmd/warpcc/internal/setup"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/flags"
)

type setupCommand struct {
	Env   setupEnvCommand   `cmd:"" help:"Print the settings of run, for a shell, a Dockerfile or a CI job."`
	CMake setupCMakeCommand `cmd:"" name:"cmake" help:"Print a CMake file that sends compiles and device links through warpcc."`
	Shims setupShimsCommand `cmd:"" help:"Fill a folder for PATH with links that stand in for the compilers."`
	Bazel setupBazelCommand `cmd:"" help:"Write a toolkit overlay, settings and .bazelrc lines for Bazel."`
}

// ownPath returns the path by which generated files name this program. The path
// as called outlives an upgrade that moves the file behind a link.
func ownPath() (string, error) {
	if path := calledAs(); filepath.Base(path) == "warpcc" {
		return filepath.Abs(path)
	}
	return os.Executable()
}

func thisMachine(s *settings.Settings) (setup.Machine, error) {
	warpcc, err := ownPath()
	return need(setup.Machine{Warpcc: warpcc, Settings: s}, err)
}

type setupCMakeCommand struct{}

func (setupCMakeCommand) Run(c *console, m setup.Machine) error {
	text, err := m.CMake()
	if err != nil {
		return err
	}
	return c.print(text)
}

type setupShimsCommand struct {
	Dir string `arg:"" type:"path" help:"The folder for the links."`
}

func (cmd setupShimsCommand) Run(c *console, m setup.Machine) error {
	shims := m.Shims(cmd.Dir)
	if err := setup.Write(shims.Folder); err != nil {
		return err
	}
	text := fmt.Sprintf("# Linked to warpcc: %s\nexport PATH=%s:\"$PATH\"\n", shellWords(shims.Programs...), shellWords(strings.Join(shims.Path, ":")))
	if shims.FindCUDA != "" && cmp.Or(os.Getenv("CUDA_NVCC_EXECUTABLE"), shims.FindCUDA) == shims.FindCUDA {
		text += fmt.Sprintf("export CUDA_NVCC_EXECUTABLE=%s\n", shellWords(shims.FindCUDA))
	}
	return c.print(text)
}

type setupBazelCommand struct {
	Dir     string   `arg:"" type:"path" help:"The folder for the overlay, best outside the workspace."`
	Headers []string `sep:"none" placeholder:"NAME=DIR" help:"Make the headers in DIR the target //third_party/NAME of the workspace around the working directory."`
}

func (cmd setupBazelCommand) Run(c *console, m setup.Machine) error {
	folders, advice, err := m.Bazel(cmd.Dir, cmd.Headers)
	if err != nil {
		return err
	}
	if err := setup.Write(folders...); err != nil {
		return err
	}
	// Bazel refuses a writable path that does not exist.
	if err := owner.MkdirAll(m.Settings.Dir); err != nil {
		return err
	}
	return c.print(advice)
}

type setupEnvCommand struct {
	pathOptions
	Format string `enum:"sh,fish,docker,github" default:"sh" help:"For eval in sh or fish, for a Dockerfile, or for GITHUB_ENV: ${enum}."`
}

// An envFormat says how a language sets a variable.
type envFormat struct {
	line  string
	quote func(string) string
}

func (cmd setupEnvCommand) Run(c *console, m setup.Machine) error {
	quoteBy := func(mark string, pairs ...string) func(string) string {
		return func(text string) string {
			return mark + strings.NewReplacer(append(pairs, `\`, `\\`, mark, `\`+mark)...).Replace(text) + mark
		}
	}
	format := map[string]envFormat{
		"sh":     {"export %s=%s\n", flags.Quote},
		"fish":   {"set -gx %s %s\n", quoteBy(`'`)},
		"docker": {"ENV %s=%s\n", quoteBy(`"`, `$`, `\$`)},
		"github": {"%s=%s\n", func(text string) string { return text }},
	}[cmd.Format]

	variables, err := m.Environment(cmd.paths(), cmd.Format == "docker")
	if err != nil {
		return fmt.Errorf(`%w, or use "warpcc setup shims"`, err)
	}
	var text strings.Builder
	for _, v := range variables {
		fmt.Fprintf(&text, format.line, v.Name, format.quote(v.Value))
	}
	if strings.Count(text.String(), "\n") != len(variables) {
		return fmt.Errorf("a path has a line break, which cannot be printed as a setting: rename it, or use %q", "warpcc run")
	}
	return c.print(text.String())
}

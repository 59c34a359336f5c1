package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/warpcc/warpcc/cmd/warpcc/internal/setup"
	"github.com/warpcc/warpcc/driver/settings"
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

func thisMachine() (setup.Machine, error) {
	s, err := settings.Load(calledAs())
	if err != nil {
		return setup.Machine{}, err
	}
	warpcc, err := ownPath()
	return setup.Machine{Warpcc: warpcc, Settings: s}, err
}

type setupCMakeCommand struct{}

func (setupCMakeCommand) Run(c *console) error {
	m, err := thisMachine()
	if err != nil {
		return err
	}
	text, err := m.CMake()
	if err == nil {
		_, err = io.WriteString(c.stdout, text)
	}
	return err
}

type setupShimsCommand struct {
	Dir string `arg:"" type:"path" help:"The folder for the links."`
}

func (cmd setupShimsCommand) Run(c *console) error {
	m, err := thisMachine()
	if err != nil {
		return err
	}
	shims := m.Shims(cmd.Dir)
	if err := setup.Write(shims.Folder); err != nil {
		return err
	}
	text := fmt.Sprintf("# Linked to warpcc: %s\nexport PATH=%s:\"$PATH\"\n", shellWords(shims.Programs...), shellWords(strings.Join(shims.Path, ":")))
	if shims.FindCUDA != "" && cmp.Or(os.Getenv("CUDA_NVCC_EXECUTABLE"), shims.FindCUDA) == shims.FindCUDA {
		text += fmt.Sprintf("export CUDA_NVCC_EXECUTABLE=%s\n", shellWords(shims.FindCUDA))
	}
	_, err = io.WriteString(c.stdout, text)
	return err
}

type setupBazelCommand struct {
	Dir     string   `arg:"" type:"path" help:"The folder for the overlay, best outside the workspace."`
	Headers []string `sep:"none" placeholder:"NAME=DIR" help:"Make the headers in DIR the target //third_party/NAME of the workspace around the working directory."`
}

func (cmd setupBazelCommand) Run(c *console) error {
	m, err := thisMachine()
	if err != nil {
		return err
	}
	folders, advice, err := m.Bazel(cmd.Dir, cmd.Headers)
	if err != nil {
		return err
	}
	if err := setup.Write(folders...); err != nil {
		return err
	}
	// Bazel refuses a writable path that does not exist.
	if err := os.MkdirAll(m.Settings.Dir, 0o777); err != nil {
		return err
	}
	_, err = io.WriteString(c.stdout, advice)
	return err
}

package main

import (
	"fmt"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

const introduction = `warpcc is a compiler cache for CUDA, HIP, C and C++. It caches whole compiles, and also each tool that nvcc or clang runs for one, so that an edit repeats less work.

Ways to call it:

  warpcc run -- BUILD       around any build, with no change to the project
  warpcc nvcc ARGS          as a launcher, also of clang++, hipcc and g++
  warpcc ARGS               as the CUDA compiler, in nvcc or clang style
  nvcc ARGS                 through a link named after a compiler
  warpcc-cc ARGS            through a link, as the C compiler
  warpcc-c++ ARGS           through a link, as the C++ compiler

Settings are WARPCC_* variables or keys of a TOML file. "warpcc config" lists them.`

type helpCommand struct {
	Command []string `arg:"" optional:"" help:"The command to explain."`
}

func (h helpCommand) Run(ctx *kong.Context) error {
	topic, err := kong.Trace(ctx.Kong, h.Command)
	if err != nil {
		return err
	}
	if topic.Error != nil {
		return topic.Error
	}
	return topic.PrintUsage(false)
}

// version is set by the linker in a release: -ldflags "-X main.version=v1.2.3".
var version string

// versionLine returns "warpcc VERSION", without a newline. Build systems search
// a compiler's answer for the words "version" and "release", so it has neither.
func versionLine() string {
	if version != "" {
		return "warpcc " + version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return "warpcc " + info.Main.Version
	}
	return "warpcc (devel)"
}

type versionCommand struct{}

func (versionCommand) Run(c *console) error {
	_, err := fmt.Fprintln(c.stdout, versionLine())
	return err
}

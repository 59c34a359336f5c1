package main

import "github.com/alecthomas/kong"

const overview = `warpcc stands in for nvcc and clang in CUDA and HIP builds. It runs the steps of a compile side by side, and never repeats one whose inputs it has seen.

Ways to call it:

  warpcc nvcc ARGS          as a launcher, also of clang++ and hipcc
  warpcc ARGS               as the CUDA compiler, in nvcc or clang style
  nvcc ARGS                 through a link named nvcc, clang, clang++ or hipcc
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

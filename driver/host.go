package driver

import (
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/linkwrap"
)

// forHost makes cmd, a call of warpcc-cc or warpcc-c++ with no GPU source, one of
// the host compiler. A link gets what its objects need for their device code.
func forHost(s *settings.Settings, role Role, cmd *command) (*command, error) {
	path, err := toolchain.FindHost(s.HostCompiler, role == CXX)
	cmd.path, cmd.foreign = path, true
	if cmd.inv != nil && cmd.inv.Has("v") {
		cmd.inv.Phase = cmd.inv.Goal() // a verbose link is still one
	}
	if err != nil || cmd.inv == nil || cmd.inv.Phase != flags.Link || cmd.inv.Has("r") {
		return cmd, err
	}
	inputs := slices.Concat(cmd.linkInputs())
	lacks := func(library string) bool {
		return !slices.ContainsFunc(cmd.inv.Words(), func(word string) bool {
			return strings.HasPrefix(word, "-l"+library) || strings.Contains(word, "lib"+library)
		})
	}
	if slices.ContainsFunc(inputs, func(in linkwrap.Input) bool { return in.HIP }) && lacks("amdhip64") {
		if rocm, err := toolchain.FindROCm(cmd.toolkit); err == nil {
			cmd.args = append(slices.Clip(cmd.args), "-L"+rocm.Lib, "-lamdhip64")
		}
	}
	if !slices.ContainsFunc(inputs, func(in linkwrap.Input) bool { return in.CUDA }) {
		return cmd, nil
	}
	if toolkit, err := toolchain.FindToolkit(cmd.toolkit); err == nil && lacks("cudart") {
		cmd.args = append(slices.Clip(cmd.args), "-x", "none", toolkit.Lib+"/"+deviceRuntime, toolkit.Lib+"/libcudart_static.a", "-lrt", "-lpthread", "-ldl")
		if role == CC {
			cmd.args = append(cmd.args, "-lstdc++") // the runtime needs it, and only a C++ compiler adds it
		}
	}
	if len(linkwrap.Unlinked(inputs)) > 0 {
		cmd.own, cmd.foreign = completeLink, false
	}
	return cmd, nil
}

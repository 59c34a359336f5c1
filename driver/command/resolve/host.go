package resolve

import (
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler/gcc"
	"github.com/warpcc/warpcc/driver/compiler/known"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/linkwrap"
)

// nvccVariable is one of those that nvcc sets for its steps, whose files have names that never return.
const nvccVariable = "_NVVM_BRANCH_"

// asPlain hands a command with no GPU code to package gcc, if it is one to be cached.
func asPlain(s *settings.Settings, cmd command.Command) command.Command {
	if s.CacheHost && gcc.Takes(cmd) && !IsInside(cmd.Env) {
		cmd.Plain, cmd.Compiler = true, gcc.Compiler.Name
		return cmd.WithModuleFile()
	}
	return cmd
}

// IsInside reports whether a call with this environment is a step of another compile.
func IsInside(env process.Env) bool { return env.Get(insideVariable)+env.Get(nvccVariable) != "" }

// NVCCAbove returns the nvcc that the build has called past warpcc, if a command is the last step of its compile.
func NVCCAbove(cmd command.Command) string {
	if cmd.Env.Get(nvccVariable) == "" || cmd.Env.Get(insideVariable) != "" || cmd.Inv == nil ||
		!slices.ContainsFunc(cmd.Sources(), func(source string) bool { return strings.HasSuffix(source, ".cudafe1.cpp") }) {
		return ""
	}
	return cmd.Env.Get("_HERE_") + "/nvcc"
}

// forHost makes cmd, a call of warpcc-cc or warpcc-c++ with no GPU source, one of
// the host compiler. A link gets what its objects need for their device code.
func forHost(s *settings.Settings, role Role, cmd command.Command) (command.Command, error) {
	path, err := toolchain.FindHost(cmd.Env, s.HostCompiler, role == CXX)
	cmd.Path = path
	if cmd.Inv != nil && cmd.Inv.Has("v") && cmd.Inv.Goal() == flags.Link {
		cmd.Inv.Phase = flags.Link // a verbose link is still one
	}
	if err != nil || cmd.Inv == nil || cmd.Inv.Phase != flags.Link || cmd.Inv.Has("r") {
		return asPlain(s, cmd), err
	}
	inputs := slices.Concat(cmd.LinkInputs())
	lacks := func(library string) bool {
		return !slices.ContainsFunc(cmd.Inv.Words(), func(word string) bool {
			return strings.HasPrefix(word, "-l"+library) || strings.Contains(word, "lib"+library)
		})
	}
	if slices.ContainsFunc(inputs, func(in linkwrap.Input) bool { return in.HIP }) && lacks("amdhip64") {
		if rocm, err := toolchain.FindROCm(cmd.Toolkit); err == nil {
			cmd.Args = append(slices.Clip(cmd.Args), "-L"+rocm.Lib, "-lamdhip64")
		}
	}
	if !slices.ContainsFunc(inputs, func(in linkwrap.Input) bool { return in.CUDA }) {
		return asPlain(s, cmd), nil
	}
	if toolkit, err := toolchain.FindToolkit(cmd.Toolkit); err == nil && lacks("cudart") {
		cmd.Args = append(slices.Clip(cmd.Args), "-x", "none", toolkit.Lib+"/"+command.DeviceRuntime, toolkit.Lib+"/libcudart_static.a", "-lrt", "-lpthread", "-ldl")
		if role == CC {
			cmd.Args = append(cmd.Args, "-lstdc++") // the runtime needs it, and only a C++ compiler adds it
		}
	}
	if len(linkwrap.Unlinked(inputs)) > 0 {
		cmd.Own, cmd.Compiler = command.CompleteLink, known.OfStyle(flags.Clang).Name
	}
	return cmd, nil
}

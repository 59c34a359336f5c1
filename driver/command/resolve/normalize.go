package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler/known"
	"github.com/warpcc/warpcc/driver/compiler/nvcc"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/flags/features"
	"github.com/warpcc/warpcc/linkwrap"
)

// normalize applies the settings that change a command, and finds its compiler.
// With none of them in use, the arguments stay as they are.
func normalize(s *settings.Settings, role Role, cmd command.Command) (command.Command, error) {
	backend := backendFor(s, role, cmd)
	changes := changesCommands(s)
	var err error
	if cmd.Style == flags.NVCC && cmd.Inv != nil && cmd.Inv.Phase == flags.Probe && (role != Compiler || len(cmd.Inv.Inputs) > 0) {
		backend = flags.NVCC // a build system that asks in nvcc's words reads the answer as nvcc's
		changes = changes && s.Backend != "clang" && features.Backend(s.Features) != features.Clang
	}
	switch {
	case backend != cmd.Style && cmd.Inv == nil:
		return cmd, fmt.Errorf("cannot translate the command for %s: %w", backend, cmd.Unparsed)
	case cmd.Inv == nil && changes:
		WarnUnchanged(cmd.Unparsed)
	case backend != cmd.Style || cmd.Inv != nil && (changes || s.Backend != "" && cmd.Inv.Has("nvcc_options")):
		if cmd, err = rewritten(s, backend, cmd); err != nil {
			return cmd, err
		}
	}
	if (role == CC || role == CXX) && cmd.Style == flags.Clang {
		cmd = withToolkit(cmd)
	}
	if cmd.Path == "" {
		cmd.Path, err = findCompiler(Hints(s, cmd.Toolkit.Env), backend)
	}
	if err != nil && role == Compiler && cmd.Inv != nil && cmd.Inv.Phase == flags.Preprocess && !cmd.ConcernsGPU() {
		// So sccache asks the program after it what it is, also where that is only a launcher.
		cmd.Path, err = toolchain.FindHost(cmd.Toolkit.Env, s.HostCompiler, false)
		return cmd, err
	}
	switch {
	case cmd.Own != command.None: // it may have kept nvcc's style, for which clang has no words
		cmd.Compiler = known.OfStyle(flags.Clang).Name
	case cmd.Style != flags.Clang || cmd.ConcernsGPU():
		cmd.Compiler = known.OfStyle(cmd.Style).Name
	default:
		cmd = asPlain(s, cmd)
	}
	return cmd, err
}

// changesCommands reports whether any setting adds to a command, or replaces a part of it.
func changesCommands(s *settings.Settings) bool {
	return s.Archs+s.Toolchain+s.DynamicLinker != "" || len(s.Features)+len(s.CFlags)+len(s.LDFlags) > 0 || toolsOf(s) != features.Tools{}
}

// linksChangedObjects reports whether a clang command links GPU objects that the
// settings may have changed, as by a sanitizer, so that they must change the link too.
func linksChangedObjects(s *settings.Settings, role Role, c command.Command) bool {
	return c.Inv != nil && c.Inv.Goal() == flags.Link && changesCommands(s) && backendFor(s, role, c) == flags.Clang &&
		slices.ContainsFunc(slices.Concat(c.LinkInputs()), func(in linkwrap.Input) bool { return in.CUDA || in.HIP })
}

func toolsOf(s *settings.Settings) features.Tools {
	return features.Tools{HostCompiler: s.HostCompiler, Linker: s.Linker, LinkerWrapper: s.LinkerWrapper, Bundler: s.Bundler, Packager: s.Packager}
}

// withToolkit tells clang where CUDA is, which a C++ compiler's command does not.
func withToolkit(c command.Command) command.Command {
	if c.Inv == nil || c.Inv.Has("cuda-path") || !slices.ContainsFunc(c.Inv.Inputs, func(in flags.Input) bool { return in.Language == flags.CUDA }) {
		return c
	}
	if toolkit, err := toolchain.FindToolkit(c.Toolkit); err == nil && toolkit.ClangPath != "" {
		c.Env = c.Env.With("PATH=" + toolkit.Bin + ":" + c.Env.Get("PATH"))
		c.Args = append(slices.Clip(c.Args), "--cuda-path="+toolkit.ClangPath)
		c = parsed(c)
	}
	return c
}

// backendFor returns the style of the compiler that carries out a command.
func backendFor(s *settings.Settings, role Role, cmd command.Command) flags.Style {
	if style, ok := StyleOfProgram(cmp.Or(s.Backend, features.Backend(s.Features))); ok {
		return style
	}
	if cmd.Style == flags.NVCC || cmd.Inv == nil || role == Launcher || role == Shim {
		return cmd.Style
	}
	// A C++ compiler's command line is in clang's style whatever it is meant for.
	// For CUDA, the compiler that the settings name outranks a guess from options.
	forClang := role == Compiler || s.Compiler == "" && (cmd.Inv.Has("offload-arch") || cmd.Inv.Has("cuda-path")) || cmd.Inv.Has("hip-link") ||
		slices.ContainsFunc(cmd.Inv.Inputs, func(in flags.Input) bool { return in.Language == flags.HIP })
	switch {
	case cmd.Inv.Has("nvcc_options"):
		return flags.NVCC
	case forClang:
		return flags.Clang
	}
	return defaultStyle(s)
}

// rewritten returns the command that the settings ask for.
func rewritten(s *settings.Settings, backend flags.Style, c command.Command) (command.Command, error) {
	request := features.Request{Backend: backend, Options: features.Options{Features: s.Features, File: s.Toolchain}}
	if err := nvcc.CheckThreads(c.Inv); backend != c.Style && errors.Is(err, nvcc.ErrThreads) {
		return c, err // translation drops the option, and nvcc is not there to refuse it
	}
	if c.Style == flags.NVCC && c.Path != "" && s.CUDAPath == "" && (backend == flags.NVCC || s.Compiler == "") {
		// The nvcc that the call names is the toolkit that it means.
		c.Toolkit = toolchain.Hints{Compiler: c.Path, Env: c.Env}
	}
	request.Inputs = FeatureInputs(s, c.Toolkit)
	var err error
	if request.Archs, err = requestedArchs(s, backend, c); err != nil {
		return c, err
	}
	result, err := features.Rewrite(c.Inv, request)
	if err != nil {
		return c, err
	}

	if backend != c.Style {
		c.Path = ""
		if backend == flags.Clang {
			c.Own = ownWork(c.Inv)
		}
	}
	if result.Tool != "" {
		if c.Path, err = c.Env.LookPath(result.Tool); err != nil {
			return c, err
		}
	}
	if c.Style == flags.NVCC {
		c.Env = c.Env.With(nvcc.FlagVariables[:]...) // their words are in the new arguments now
	}
	if i := slices.IndexFunc(result.Env, func(pair string) bool { return strings.HasPrefix(pair, "=") || strings.Contains(pair, "\x00") }); i >= 0 {
		return c, fmt.Errorf("a feature sets %q, which no variable can hold", result.Env[i])
	}
	c.Env = c.Env.With(result.Env...)
	if result.Log {
		fmt.Println(result.Style, strings.Join(result.Args, " "))
	}
	c.Style, c.Args = result.Style, result.Args
	if c = parsed(c); c.Own == command.CompleteLink && !c.NeedsDeviceLink() {
		c.Own = command.None
	}
	return c, nil
}

// ownWork returns what clang may leave undone of a command in nvcc's style.
func ownWork(inv *flags.Invocation) command.Work {
	switch inv.Phase {
	case flags.DeviceLink:
		return command.DeviceLink
	case flags.Link:
		return command.CompleteLink
	}
	return command.None
}

// requestedArchs returns the architectures that replace the command's, or nil.
func requestedArchs(s *settings.Settings, backend flags.Style, c command.Command) (archs.List, error) {
	list, err := archs.Parse(s.Archs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Source("archs"), err)
	}
	if len(list) == 0 {
		// The command's own stay, unless only its own compiler knows what they stand for.
		own, _ := features.ArchsOf(c.Inv)
		if backend == c.Style || !own.Has(archs.Alias) {
			return nil, nil
		}
		list = own
	}
	if !list.Has(archs.Alias) {
		return list, nil
	}
	toolkit, _ := toolchain.FindToolkit(c.Toolkit) // with none, native means AMD
	return toolkit.Resolve(c.Env, list)
}

// FeatureInputs gathers what features know of the machine and the settings. It leaves out what is not installed.
func FeatureInputs(s *settings.Settings, toolkit toolchain.Hints) features.Inputs {
	in := features.Inputs{
		CUDADriverPath: s.CUDADriverPath, DynamicLinker: s.DynamicLinker,
		CFlags: s.CFlags, LDFlags: s.LDFlags, NVCCCFlags: s.NVCCCFlags, NVCCLDFlags: s.NVCCLDFlags,
		AMDIncludes: s.AMDIncludes, AMDLibraries: s.AMDLibraries,
		Tools: toolsOf(s), Path: toolkit.Env.Get("PATH"),
	}
	if cuda, err := toolchain.FindToolkit(toolkit); err == nil {
		in.CUDAPath, in.CUDABin, in.CUDAInclude, in.CUDALib = cuda.ClangPath, cuda.Bin, cuda.Include, cuda.Lib
		in.CUDAMajor, in.CUDAMinor, _ = cuda.Version(toolkit.Env) // without one, flags that need a new toolkit are left out
	}
	if rocm, err := toolchain.FindROCm(Hints(s, toolkit.Env)); err == nil {
		in.ROCmPath, in.ROCmInclude, in.ROCmLib, in.ROCmDeviceLibs = rocm.Root, rocm.Include, rocm.Lib, rocm.DeviceLibs
	}
	return in
}

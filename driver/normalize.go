package driver

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/flags/features"
	"github.com/warpcc/warpcc/linkwrap"
)

// normalize applies the settings that change a command, and finds its compiler.
// With none of them in use, the arguments stay as they are.
func normalize(s *settings.Settings, role Role, cmd *command) (*command, error) {
	backend := backendFor(s, role, cmd)
	changes := changesCommands(s)
	if cmd.style == flags.NVCC && cmd.inv != nil && cmd.inv.Phase == flags.Probe && (role != Compiler || len(cmd.inv.Inputs) > 0) {
		backend = flags.NVCC // a build system that asks in nvcc's words reads the answer as nvcc's
		changes = changes && s.Backend != "clang" && features.Backend(s.Features) != features.Clang
	}
	switch {
	case backend != cmd.style && cmd.inv == nil:
		return nil, fmt.Errorf("cannot translate the command for %s: %w", backend, cmd.unparsed)
	case cmd.inv == nil && changes:
		warnUnchanged(cmd.unparsed)
	case backend != cmd.style || cmd.inv != nil && (changes || s.Backend != "" && cmd.inv.Has("nvcc_options")):
		if err := cmd.rewrite(s, backend); err != nil {
			return nil, err
		}
	}
	if (role == CC || role == CXX) && cmd.style == flags.Clang {
		cmd.nameToolkit()
	}
	var err error
	if cmd.path == "" {
		cmd.path, err = findCompiler(s, backend)
	}
	cmd.foreign = cmd.style == flags.Clang && cmd.own == none && !cmd.concernsGPU()
	return cmd, err
}

// changesCommands reports whether any setting adds to a command, or replaces a part of it.
func changesCommands(s *settings.Settings) bool {
	return s.Archs+s.Toolchain+s.DynamicLinker != "" || len(s.Features)+len(s.CFlags)+len(s.LDFlags) > 0 || toolsOf(s) != features.Tools{}
}

// linksChangedObjects reports whether a clang command links GPU objects that the
// settings may have changed, as by a sanitizer, so that they must change the link too.
func (c *command) linksChangedObjects(s *settings.Settings, role Role) bool {
	return c.inv != nil && c.inv.Goal() == flags.Link && changesCommands(s) && backendFor(s, role, c) == flags.Clang &&
		slices.ContainsFunc(slices.Concat(c.linkInputs()), func(in linkwrap.Input) bool { return in.CUDA || in.HIP })
}

func toolsOf(s *settings.Settings) features.Tools {
	return features.Tools{HostCompiler: s.HostCompiler, Linker: s.Linker, LinkerWrapper: s.LinkerWrapper, Bundler: s.Bundler, Packager: s.Packager}
}

// nameToolkit tells clang where CUDA is, which a C++ compiler's command does not.
func (c *command) nameToolkit() {
	if c.inv == nil || c.inv.Has("cuda-path") || !slices.ContainsFunc(c.inv.Inputs, func(in flags.Input) bool { return in.Language == flags.CUDA }) {
		return
	}
	if toolkit, err := toolchain.FindToolkit(c.toolkit); err == nil && toolkit.ClangPath != "" {
		_ = os.Setenv("PATH", toolkit.Bin+":"+os.Getenv("PATH")) // fails only for a NUL
		c.args = append(slices.Clip(c.args), "--cuda-path="+toolkit.ClangPath)
		c.parse()
	}
}

// backendFor returns the style of the compiler that carries out a command.
func backendFor(s *settings.Settings, role Role, cmd *command) flags.Style {
	if style, ok := StyleOfProgram(cmp.Or(s.Backend, features.Backend(s.Features))); ok {
		return style
	}
	if cmd.style == flags.NVCC || cmd.inv == nil || role == Launcher || role == Shim {
		return cmd.style
	}
	// A C++ compiler's command line is in clang's style whatever it is meant for.
	// For CUDA, the compiler that the settings name outranks a guess from options.
	forClang := role == Compiler || s.Compiler == "" && (cmd.inv.Has("offload-arch") || cmd.inv.Has("cuda-path")) || cmd.inv.Has("hip-link") ||
		slices.ContainsFunc(cmd.inv.Inputs, func(in flags.Input) bool { return in.Language == flags.HIP })
	switch {
	case cmd.inv.Has("nvcc_options"):
		return flags.NVCC
	case forClang:
		return flags.Clang
	}
	return defaultStyle(s)
}

// rewrite makes c the command that the settings ask for.
func (c *command) rewrite(s *settings.Settings, backend flags.Style) error {
	request := features.Request{Backend: backend, Options: features.Options{Features: s.Features, File: s.Toolchain}}
	if c.style == flags.NVCC && c.path != "" && s.CUDAPath == "" && (backend == flags.NVCC || s.Compiler == "") {
		// The nvcc that the call names is the toolkit that it means.
		c.toolkit = toolchain.Hints{Compiler: c.path}
	}
	request.Inputs = featureInputs(s, c.toolkit)
	var err error
	if request.Archs, err = c.requestedArchs(s, backend); err != nil {
		return err
	}
	rewritten, err := features.Rewrite(c.inv, request)
	if err != nil {
		return err
	}

	if backend != c.style {
		c.path = ""
		if backend == flags.Clang {
			c.own = ownWork(c.inv)
		}
	}
	if rewritten.Tool != "" {
		if c.path, err = exec.LookPath(rewritten.Tool); err != nil {
			return err
		}
	}
	if c.style == flags.NVCC {
		// Their words are in the new arguments now.
		_, _ = os.Unsetenv(prependVariable), os.Unsetenv(appendVariable)
	}
	for _, pair := range rewritten.Env {
		name, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("a feature sets %q: %w", name, err)
		}
	}
	if rewritten.Log {
		fmt.Println(rewritten.Style, strings.Join(rewritten.Args, " "))
	}
	c.style, c.args = rewritten.Style, rewritten.Args
	c.parse()
	if c.own == completeLink && !c.needsDeviceLink() {
		c.own = none
	}
	return nil
}

// requestedArchs returns the architectures that replace the command's, or nil.
func (c *command) requestedArchs(s *settings.Settings, backend flags.Style) (archs.List, error) {
	list, err := archs.Parse(s.Archs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Source("archs"), err)
	}
	if len(list) == 0 {
		// The command's own stay, unless only its own compiler knows what they stand for.
		own, _ := features.ArchsOf(c.inv)
		if backend == c.style || !own.Has(archs.Alias) {
			return nil, nil
		}
		list = own
	}
	if !list.Has(archs.Alias) {
		return list, nil
	}
	toolkit, _ := toolchain.FindToolkit(c.toolkit) // with none, native means AMD
	return toolkit.Resolve(list)
}

// FeatureInputs gathers what features know of the machine and the settings.
func FeatureInputs(s *settings.Settings) features.Inputs { return featureInputs(s, Hints(s)) }

// featureInputs leaves out what is not installed.
func featureInputs(s *settings.Settings, toolkit toolchain.Hints) features.Inputs {
	in := features.Inputs{
		CUDADriverPath: s.CUDADriverPath, DynamicLinker: s.DynamicLinker,
		CFlags: s.CFlags, LDFlags: s.LDFlags, NVCCCFlags: s.NVCCCFlags, NVCCLDFlags: s.NVCCLDFlags,
		AMDIncludes: s.AMDIncludes, AMDLibraries: s.AMDLibraries,
		Tools: toolsOf(s),
	}
	if cuda, err := toolchain.FindToolkit(toolkit); err == nil {
		in.CUDAPath, in.CUDABin, in.CUDAInclude, in.CUDALib = cuda.ClangPath, cuda.Bin, cuda.Include, cuda.Lib
		in.CUDAMajor, in.CUDAMinor, _ = cuda.Version() // without one, flags that need a new toolkit are left out
	}
	if rocm, err := toolchain.FindROCm(Hints(s)); err == nil {
		in.ROCmPath, in.ROCmInclude, in.ROCmLib, in.ROCmDeviceLibs = rocm.Root, rocm.Include, rocm.Lib, rocm.DeviceLibs
	}
	return in
}

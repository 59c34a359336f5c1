package clang

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/flags/features"
	"github.com/warpcc/warpcc/linkwrap"
)

// planOwn returns the plan of a command that has work for warpcc itself.
func planOwn(cmd command.Command, run dryrun.Func) (*plan.Plan, error) {
	toolkit, err := toolchain.FindToolkit(cmd.Toolkit)
	if err != nil {
		return nil, err
	}
	request := linkwrap.Request{Env: cmd.Env, Toolkit: toolkit, Compiler: cmd.Path, Wrapper: func() (string, error) { return linkerWrapper(cmd) }}
	if cmd.Own == command.CompleteLink {
		return planCompletedLink(cmd, run, request)
	}
	if len(cmd.Sources()) > 0 || cmd.Inv.Has("cubin") || cmd.Inv.Has("fatbin") {
		return nil, errors.New("with the clang back end, -dlink takes only objects and archives, and gives only an object")
	}
	list, err := features.ArchsOf(cmd.Inv)
	if err != nil {
		return nil, err
	}
	for _, spec := range list {
		for _, target := range spec.Targets {
			if target.Kind == archs.SM && !slices.Contains(request.Archs, target.Arch) {
				request.Archs = append(request.Archs, target.Arch)
			}
		}
	}
	request.Inputs, _ = cmd.LinkInputs()
	request.HostFlags, request.Options = hostFlagsForStub(cmd.Values("compiler-options")), cmd.Values("nvlink-options")
	for _, dir := range cmd.Values("library-path") {
		request.Libraries = append(request.Libraries, "-L"+dir)
	}
	for _, name := range cmd.Values("library") {
		request.Libraries = append(request.Libraries, "-l"+name)
	}
	steps, err := linkwrap.Steps(request)
	return &plan.Plan{
		Steps: steps, Products: []plan.Product{{From: linkwrap.Object, To: cmd.Inv.Outputs()[0]}},
		Env: []string{"PATH=" + toolkit.Bin + ":" + cmd.Env.Get("PATH")},
	}, err
}

// hostFlagsForStub keeps the host flags that say what machine the stub is for.
func hostFlagsForStub(all []string) []string {
	return slices.DeleteFunc(all, func(flag string) bool {
		return !strings.HasPrefix(flag, "-m") && !strings.HasPrefix(flag, "--sysroot=") && !strings.HasPrefix(flag, "--target=")
	})
}

// planCompletedLink puts a device link before the host link of a command.
func planCompletedLink(cmd command.Command, run dryrun.Func, request linkwrap.Request) (*plan.Plan, error) {
	p := &plan.Plan{Steps: []*plan.Step{{Kind: plan.Link, Tool: cmd.Path, Args: slices.Clone(cmd.Args)}}}
	if len(cmd.Sources()) > 0 && cmd.ConcernsGPU() {
		var err error
		if p, err = DryRun(run, cmd.Path, cmd.Args, true); err != nil {
			return nil, err
		}
	}
	link := p.Steps[len(p.Steps)-1]
	request.Compiled, request.Inputs = slices.Clone(link.Inputs), linkwrap.Unlinked(slices.Concat(cmd.LinkInputs()))
	for _, s := range p.Steps {
		if arch := strings.TrimPrefix(s.Arch, "sm_"); s.Kind == plan.Ptxas && !slices.Contains(request.Archs, arch) {
			request.Archs = append(request.Archs, arch)
		}
	}
	steps, err := linkwrap.Steps(request)
	if err != nil {
		return nil, err
	}
	p.Steps = slices.Insert(p.Steps, len(p.Steps)-1, steps...)
	// The object goes before the first input, so that all libraries come after it, and no -x applies to it.
	first := slices.IndexFunc(link.Args, func(arg string) bool {
		return plan.InScratch(arg) || strings.HasPrefix(arg, "-x") || slices.ContainsFunc(cmd.Inv.Inputs, func(in flags.Input) bool { return in.Path == arg })
	})
	link.Args = slices.Insert(link.Args, max(first, 0), linkwrap.Object)
	if link.Tool == cmd.Path {
		link.Args = append(link.Args, "-x", "none")
	}
	link.Args = append(link.Args, request.Toolkit.Lib+"/"+command.DeviceRuntime)
	link.Inputs = append(link.Inputs, linkwrap.Object)
	return p, nil
}

func linkerWrapper(cmd command.Command) (string, error) {
	if cmd.LinkerWrapper != "" {
		return cmd.LinkerWrapper, nil
	}
	clang, err := filepath.EvalSymlinks(cmd.Path)
	if err != nil {
		return "", err
	}
	wrapper := filepath.Dir(clang) + "/clang-linker-wrapper"
	if _, err := os.Stat(wrapper); err != nil {
		return "", fmt.Errorf("objects of the new offload driver need clang-linker-wrapper: install it, or set tools.linker_wrapper: %w", err)
	}
	return wrapper, nil
}

package driver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/flags/features"
	"github.com/warpcc/warpcc/linkwrap"
)

// work is what a command needs that its real compiler cannot do. Such a command
// has no compiler to fall back on.
type work int

const (
	none         work = iota
	deviceLink        // it is nvcc's -dlink, for objects that clang made
	completeLink      // it is a host link of objects that lack their device link
)

// deviceRuntime is in every device link, and by itself calls for none.
const deviceRuntime = "libcudadevrt.a"

// toolkitLibraries hold no code of the user's.
var toolkitLibraries = []string{"cuda", "cudart", "cudart_static", "cudadevrt"}

// ownWork returns what clang may leave undone of a command in nvcc's style.
func ownWork(inv *flags.Invocation) work {
	switch inv.Phase {
	case flags.DeviceLink:
		return deviceLink
	case flags.Link:
		return completeLink
	}
	return none
}

// linkInputs inspects the objects and archives of a link, also those that only the linker is told of
// and those that -L and -l lead to.
func (c *command) linkInputs() (named, found []linkwrap.Input) {
	for _, input := range c.inv.Inputs {
		if !input.Language.IsSource() && input.Language != flags.SharedLibrary && filepath.Base(input.Path) != deviceRuntime {
			named = append(named, linkwrap.Inspect(input.Path))
		}
	}
	names, dirs, static := c.values("l", "library"), c.values("L", "library-path"), c.inv.Has("static")
	for _, word := range c.values("Wl,", "Xlinker") {
		switch extension := filepath.Ext(word); {
		case strings.HasPrefix(word, "-l"):
			names = append(names, word[len("-l"):])
		case strings.HasPrefix(word, "-L"):
			dirs = append(dirs, word[len("-L"):])
		case (extension == ".a" || extension == ".o") && filepath.Base(word) != deviceRuntime:
			found = append(found, linkwrap.Inspect(word))
		}
	}
	for _, name := range names {
		if slices.Contains(toolkitLibraries, name) {
			continue
		}
		for _, place := range linkwrap.Places(name, dirs) {
			if _, err := os.Stat(place.Shared); err == nil && !static {
				break
			}
			if in := linkwrap.Inspect(place.Archive); in.Archive {
				found = append(found, in)
				break
			}
		}
	}
	return named, found
}

// values returns the values of the options with these names.
func (c *command) values(names ...string) []string {
	var values []string
	for _, arg := range c.inv.Args {
		if slices.Contains(names, arg.Name) {
			values = append(values, arg.Values...)
		}
	}
	return values
}

func (c *command) compilesRDC() bool {
	return c.concernsGPU() && c.inv.Has("fgpu-rdc") && !c.inv.Has("offload-new-driver") // whose link does it all
}

// needsDeviceLink reports whether a host link has CUDA code that is not yet device-linked.
func (c *command) needsDeviceLink() bool {
	if c.inv == nil || c.inv.Has("hip-link") || slices.ContainsFunc(c.inv.Inputs, func(in flags.Input) bool { return in.Language == flags.HIP }) {
		return false
	}
	return c.compilesRDC() || len(linkwrap.Unlinked(slices.Concat(c.linkInputs()))) > 0
}

// surelyNeedsDeviceLink is needsDeviceLink less the archives, of which the linker
// may take no member that has device code.
func (c *command) surelyNeedsDeviceLink() bool {
	loose := func(in linkwrap.Input) bool { return !in.Archive }
	return c.compilesRDC() || slices.ContainsFunc(linkwrap.Unlinked(slices.Concat(c.linkInputs())), loose)
}

// linksAsItIs tries a program's link without a device link, where it may need none.
// A shared library would link either way, and fail only when it is loaded.
func (w *workshop) linksAsItIs() bool {
	if w.cmd.own != completeLink || w.cmd.inv.Has("shared") || w.cmd.concernsGPU() || w.cmd.surelyNeedsDeviceLink() {
		return false
	}
	result, err := process.Run(w.ctx, process.Command{Path: w.cmd.path, Args: w.cmd.args, Terminal: true})
	w.result.Stdout, w.result.Stderr = result.Stdout, result.Stderr
	return err == nil
}

// planOwn returns the plan of a command that has work for warpcc itself.
func (w *workshop) planOwn() (*plan.Plan, error) {
	cmd := w.cmd
	toolkit, err := toolchain.FindToolkit(cmd.toolkit)
	if err != nil {
		return nil, err
	}
	request := linkwrap.Request{Toolkit: toolkit, Compiler: cmd.path, Wrapper: w.linkerWrapper}
	if cmd.own == completeLink {
		return w.planCompletedLink(request)
	}
	if len(w.sources()) > 0 || cmd.inv.Has("cubin") || cmd.inv.Has("fatbin") {
		return nil, errors.New("with the clang back end, -dlink takes only objects and archives, and gives only an object")
	}
	list, err := features.ArchsOf(cmd.inv)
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
	request.Inputs, _ = cmd.linkInputs()
	request.HostFlags, request.Options = hostFlagsForStub(cmd.values("compiler-options")), cmd.values("nvlink-options")
	for _, dir := range cmd.values("library-path") {
		request.Libraries = append(request.Libraries, "-L"+dir)
	}
	for _, name := range cmd.values("library") {
		request.Libraries = append(request.Libraries, "-l"+name)
	}
	steps, err := linkwrap.Steps(request)
	return &plan.Plan{
		Steps: steps, Products: []plan.Product{{From: linkwrap.Object, To: w.targets[0]}},
		Env: []string{"PATH=" + toolkit.Bin + ":" + os.Getenv("PATH")},
	}, err
}

// hostFlagsForStub keeps the host flags that say what machine the stub is for.
func hostFlagsForStub(all []string) []string {
	return slices.DeleteFunc(all, func(flag string) bool {
		return !strings.HasPrefix(flag, "-m") && !strings.HasPrefix(flag, "--sysroot=") && !strings.HasPrefix(flag, "--target=")
	})
}

// planCompletedLink puts a device link before the host link of a command.
func (w *workshop) planCompletedLink(request linkwrap.Request) (*plan.Plan, error) {
	cmd := w.cmd
	p := &plan.Plan{Steps: []*plan.Step{{Kind: plan.Link, Tool: cmd.path, Args: slices.Clone(cmd.args)}}}
	if len(w.sources()) > 0 && cmd.concernsGPU() {
		var err error
		if p, err = toolchain.PlanClang(w.ask, cmd.path, cmd.args, true); err != nil {
			return nil, err
		}
	}
	link := p.Steps[len(p.Steps)-1]
	request.Compiled, request.Inputs = slices.Clone(link.Inputs), linkwrap.Unlinked(slices.Concat(cmd.linkInputs()))
	for _, s := range p.Steps {
		if s.Kind == plan.Ptxas {
			request.Archs = distinct(append(request.Archs, strings.TrimPrefix(s.Arch, "sm_")))
		}
	}
	steps, err := linkwrap.Steps(request)
	if err != nil {
		return nil, err
	}
	p.Steps = slices.Insert(p.Steps, len(p.Steps)-1, steps...)
	// The object goes before the first input, so that all libraries come after it, and no -x applies to it.
	first := slices.IndexFunc(link.Args, func(arg string) bool {
		return plan.InScratch(arg) || strings.HasPrefix(arg, "-x") || slices.ContainsFunc(cmd.inv.Inputs, func(in flags.Input) bool { return in.Path == arg })
	})
	link.Args = slices.Insert(link.Args, max(first, 0), linkwrap.Object)
	if link.Tool == cmd.path {
		link.Args = append(link.Args, "-x", "none")
	}
	link.Args = append(link.Args, request.Toolkit.Lib+"/"+deviceRuntime)
	link.Inputs = append(link.Inputs, linkwrap.Object)
	return p, nil
}

func (w *workshop) linkerWrapper() (string, error) {
	if w.LinkerWrapper != "" {
		return w.LinkerWrapper, nil
	}
	clang, err := filepath.EvalSymlinks(w.cmd.path)
	if err != nil {
		return "", err
	}
	wrapper := filepath.Dir(clang) + "/clang-linker-wrapper"
	if _, err := os.Stat(wrapper); err != nil {
		return "", fmt.Errorf("objects of the new offload driver need clang-linker-wrapper: install it, or set tools.linker_wrapper: %w", err)
	}
	return wrapper, nil
}

// Package linkwrap plans the device link that clang does not have.
//
// nvcc's own device link comes from its dry run like any compile. Objects that
// clang made with relocatable device code get theirs from here, as steps of the
// same kinds. Either way the result is one object that any host linker takes
// beside the objects that went into it.
package linkwrap

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// Object is the intermediate file that the steps of a device link end in.
const Object = plan.Scratch + "/device-link.o"

// A Request is a device link.
type Request struct {
	Env     process.Env
	Toolkit toolchain.Toolkit
	// Compiler compiles the toolkit's link stub with HostFlags.
	Compiler  string
	HostFlags []string
	// Wrapper returns the path of clang-linker-wrapper, which only some links need.
	Wrapper func() (string, error)

	Archs     []string // such as "80"; with none, those of the first input that has any
	Inputs    []Input  // the user's objects and archives
	Compiled  []string // intermediate objects, which do not exist yet
	Libraries []string // the -L and -l options
	Options   []string // for nvlink
}

// Steps returns the steps that make Object.
func Steps(r Request) ([]*plan.Step, error) {
	first := func(has func(Input) bool) (Input, bool) {
		if i := slices.IndexFunc(r.Inputs, has); i >= 0 {
			return r.Inputs[i], true
		}
		return Input{}, false
	}
	packaged, anyPackaged := first(func(in Input) bool { return in.Packaged })
	if fat, anyFat := first(func(in Input) bool { return len(in.Unregistered) > 0 }); anyPackaged && anyFat {
		return nil, fmt.Errorf("%s is from clang's new offload driver and %s is not, so they cannot be device-linked: "+
			"compile all with --offload-new-driver, or all with --no-offload-new-driver", packaged.Path, fat.Path)
	}
	if in, ok := first(func(in Input) bool { return len(in.Images) > 0 }); ok && len(r.Archs) == 0 {
		r.Archs = in.machineCode()
	}
	if len(r.Archs) == 0 {
		return nil, errors.New("a device link needs an architecture with machine code: name one with -arch or -gencode")
	}
	for _, in := range r.Inputs {
		for _, arch := range r.Archs {
			// Of an archive only some members may be needed, which is for nvlink to say.
			if !in.Archive && len(in.Images) > 0 && !slices.ContainsFunc(in.Images, func(i Image) bool { return i.serves(arch) }) {
				return nil, fmt.Errorf("%s has no device code for sm_%s: compile it for that architecture, or link for sm_%s",
					in.Path, arch, strings.Join(in.machineCode(), ", sm_"))
			}
		}
	}
	if anyPackaged {
		return r.throughWrapper()
	}
	return r.throughNvlink()
}

func (r Request) paths() []string {
	paths := slices.Clone(r.Compiled)
	for _, in := range r.Inputs {
		paths = append(paths, in.Path)
	}
	return paths
}

// throughNvlink links each architecture, packs the results, and registers them
// by the toolkit's stub.
func (r Request) throughNvlink() ([]*plan.Step, error) {
	major, _, err := r.Toolkit.Version(r.Env)
	if err != nil {
		return nil, err
	}
	const text = plan.Scratch + "/device-link.fatbin.c"
	pack := &plan.Step{
		Kind: plan.Fatbinary, Tool: r.Toolkit.Bin + "/fatbinary", Outputs: []string{text},
		Args: []string{"-64", "--cmdline=--compile-only", "--link", "--embedded-fatbin=" + text},
	}
	var steps []*plan.Step
	var registration string
	for _, arch := range r.Archs {
		cubin := fmt.Sprintf("%s/device-link.sm_%s.cubin", plan.Scratch, arch)
		registration = fmt.Sprintf("%s/device-link.sm_%s.reg.c", plan.Scratch, arch)
		steps = append(steps, &plan.Step{
			Kind: plan.Nvlink, Arch: "sm_" + arch, Tool: r.Toolkit.Bin + "/nvlink", Inputs: r.Compiled, Outputs: []string{cubin, registration},
			Args: slices.Concat(
				[]string{"--arch=sm_" + arch, "--register-link-binaries=" + registration, "-o", cubin},
				r.Options, r.paths(), r.Libraries, []string{"-L" + r.Toolkit.Lib, "-lcudadevrt"},
			),
		})
		image := fmt.Sprintf("--image3=kind=elf,sm=%s,file=%s", arch, cubin)
		if major < 13 {
			image = fmt.Sprintf("--image=profile=sm_%s,file=%s", arch, cubin)
		}
		pack.Args, pack.Inputs = append(pack.Args, image), append(pack.Inputs, cubin)
	}
	stub := &plan.Step{
		Kind: plan.Host, Tool: r.Compiler, Source: r.Toolkit.LinkStub, Inputs: []string{text, registration}, Outputs: []string{Object},
		Args: slices.Concat([]string{
			"-c", "-x", "c++", "-fPIC", "-w", "-I" + r.Toolkit.Include,
			`-DFATBINFILE="` + text + `"`, `-DREGISTERLINKBINARYFILE="` + registration + `"`,
			"-D__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__", "-D__NV_EXTRA_INITIALIZATION=", "-D__NV_EXTRA_FINALIZATION=",
		}, r.HostFlags, []string{r.Toolkit.LinkStub, "-o", Object}),
	}
	return append(steps, pack, stub), nil
}

// keepRegistration takes the place of the host linker behind clang-linker-wrapper,
// and keeps only the object that the wrapper adds to the link. The scratch folder
// may be mounted noexec, so the linker is sh, and the script its first input.
const keepRegistration = `for input; do
	case $input in *.image.wrapper*.o) exec cp "$input" ` + Object + ` ;; esac
done
echo "clang-linker-wrapper found no device code to link" >&2
exit 1
`

func (r Request) throughWrapper() ([]*plan.Step, error) {
	wrapper, err := r.Wrapper()
	if err != nil {
		return nil, err
	}
	const linker = plan.Scratch + "/keep-registration"
	machine := cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH], runtime.GOARCH)
	link := &plan.Step{
		Kind: plan.Nvlink, Tool: wrapper, Inputs: append([]string{linker}, r.Compiled...), Outputs: []string{Object},
		Args: slices.Concat([]string{
			"--host-triple=" + machine + "-unknown-linux-gnu", "--cuda-path=" + r.Toolkit.ClangPath,
			"--linker-path=/bin/sh", linker, "-o", Object,
		}, r.paths(), r.Libraries),
		Programs: []string{filepath.Dir(wrapper) + "/clang", "nvlink", "ptxas", "fatbinary"},
		Files:    []string{filepath.Dir(wrapper) + "/clang-nvlink-wrapper"},
	}
	return []*plan.Step{{Kind: plan.Write, Text: keepRegistration, Outputs: []string{linker}}, link}, nil
}

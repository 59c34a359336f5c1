package toolchain

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// Resolve replaces native, all and all-major by what nvcc makes of them. Beside
// AMD targets, or with no toolkit at all, native is the machine's AMD GPUs.
func (t Toolkit) Resolve(env process.Env, list archs.List) (archs.List, error) {
	if t.NVCC == "" || list.Has(archs.AMD) {
		return ROCm{}.Resolve(env, list)
	}
	return list.Resolve(func(alias string) (archs.List, error) {
		out, err := askProgram(env, t.NVCC, "--dryrun", "-arch="+alias, "-fatbin", "-x", "cu", os.DevNull)
		switch {
		case err != nil:
			return nil, err
		case strings.Contains(out, "Cannot find valid GPU"):
			return nil, errors.New("nvcc finds no GPU on this machine: name the architectures, such as sm_86")
		}
		return targetsOfDryRun(out)
	})
}

// targetsOfDryRun reads the architectures off the fatbinary line of a dry run.
func targetsOfDryRun(dryRun string) (archs.List, error) {
	spelling := strings.NewReplacer("--image3=kind=elf,sm=", "sm_", "--image3=kind=ptx,sm=", "compute_", "--image=profile=", "")
	var targets []string
	for word := range strings.FieldsSeq(strings.ReplaceAll(dryRun, `"`, "")) {
		if strings.HasPrefix(word, "--image") {
			target, _, _ := strings.Cut(spelling.Replace(word), ",")
			targets = append(targets, target)
		}
	}
	each, err := archs.Parse(strings.Join(targets, ";"))
	if err != nil || len(each) == 0 {
		return nil, errors.New("nvcc's dry run does not say what it stands for: name the architectures, such as sm_86")
	}
	list := each[:1:1]
	for _, spec := range each[1:] {
		if last := &list[len(list)-1]; last.Virtual == spec.Virtual {
			last.Targets = append(last.Targets, spec.Targets...)
		} else {
			list = append(list, spec)
		}
	}
	return list, nil
}

// Resolve replaces native by the machine's AMD GPUs.
func (r ROCm) Resolve(env process.Env, list archs.List) (archs.List, error) {
	return list.Resolve(func(alias string) (archs.List, error) {
		if alias != archs.Native {
			return nil, errors.New("only a CUDA toolkit can say what it stands for: name the architectures, such as sm_86 or gfx90a")
		}
		tools := []string{"amdgpu-arch", "rocm_agent_enumerator"}
		if r.Root != "" {
			tools = slices.Insert(tools, 0, filepath.Join(r.Root, "llvm/bin/amdgpu-arch"), filepath.Join(r.Root, "bin/rocm_agent_enumerator"))
		}
		for _, tool := range tools {
			out, err := askProgram(env, tool)
			gpus := slices.DeleteFunc(strings.Fields(out), func(word string) bool {
				return !strings.HasPrefix(word, "gfx") || word == "gfx000" // the CPU
			})
			if err == nil && len(gpus) > 0 {
				slices.Sort(gpus)
				return archs.Parse(strings.Join(slices.Compact(gpus), ";"))
			}
		}
		return nil, errors.New("neither amdgpu-arch nor rocm_agent_enumerator finds an AMD GPU: name the architectures, such as gfx90a")
	})
}

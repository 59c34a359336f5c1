package known

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/compiler/clang"
	"github.com/warpcc/warpcc/driver/compiler/nvcc"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/flags"
)

// usualOptions are those of CMake's build types, of distributions' hardening, and of PyTorch's and ggml's builds.
var usualOptions = map[string][]string{
	"host": {
		"", "-O3 -DNDEBUG -std=gnu++17 -fPIC -pthread -MD -MP -Wall -Wextra -Werror -march=native -fopenmp -fdiagnostics-color=always",
		"-O2 -g -pipe -fstack-protector-strong -fstack-clash-protection -fcf-protection -fno-plt -fno-omit-frame-pointer -ffile-prefix-map=/a=b",
		"-Os -std=c++20 -ffunction-sections -fdata-sections -fvisibility=hidden -fvisibility-inlines-hidden -fno-exceptions -fno-rtti -fno-strict-aliasing",
		"-Ofast -ffast-math -funroll-loops -flto -fsanitize=address,undefined -gdwarf-4 -gz",
	},
	"nvcc": {
		"", "-O3 -std=c++17 --use_fast_math --extended-lambda --expt-relaxed-constexpr -Xptxas -v,-O3 -Xfatbin -compress-all -Xcompiler -fPIC,-Wall",
		"-G -g -rdc=true -maxrregcount 64 -Werror all-warnings -Wreorder --restrict -Xcudafe --diag_suppress=cc_clobber_ignored -diag-suppress 177",
		"-lineinfo -w -Wno-deprecated-declarations -Wext-lambda-captures-this -Wdefault-stream-launch -Wmissing-launch-bounds -noeh -ftemplate-depth 99",
		"-dlink", "-dlink -dlto -O3 --use_fast_math", "-dlink -G",
	},
	"clang": {"", "-O3 -std=c++17 -fPIC -ffast-math -Wall", "-g -O1 -fgpu-rdc", "-O2 --offload-new-driver"},
}

func TestUsualOptionsHaveRows(t *testing.T) {
	toolbox.SkipIfShort(t)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("a.cu", nil, 0o666))
	require.NoError(t, os.WriteFile("a.cc", nil, 0o666))
	run := func(env []string, tool string, args ...string) (string, error) {
		cmd := exec.Command(tool, args...)
		cmd.Env = append(append(os.Environ(), env...), "TMPDIR="+t.TempDir())
		said, err := cmd.CombinedOutput()
		return strings.ReplaceAll(string(said), cmd.Env[len(cmd.Env)-1][len("TMPDIR="):], plan.Scratch), err
	}
	for _, c := range append(toolbox.Compilers(), toolbox.HostCompilers()...) {
		if c.LongOnly && !toolbox.Long() {
			continue
		}
		for _, options := range usualOptions[c.Traits[0]] {
			args := slices.Concat(c.Flags, strings.Fields(options), strings.Fields(c.Archs[0]), []string{"-c", "a.cu"})
			var p *plan.Plan
			var err error
			switch c.Traits[0] {
			case "host":
				args[len(args)-1] = "a.cc"
				p = &plan.Plan{Steps: []*plan.Step{{Kind: plan.Host, Tool: c.Program, Args: args}}}
				err = dryrun.Expand(run, process.Current(), p, p.Steps[0])
			case "nvcc":
				if slices.Contains(args, "-dlink") {
					args = append(args[:len(args)-2], "a.o")
				}
				if p, err = nvcc.DryRun(run, process.Current(), c.Program, args, false); err == nil {
					err = dryrun.ExpandHost(run, process.Current(), p)
				}
			default:
				p, err = clang.DryRun(run, c.Program, args, false)
			}
			require.NoError(t, err, "%s %s", c.Name, options)
			for _, s := range p.Steps {
				unlisted := slices.DeleteFunc(s.Effects(), func(cause flags.Cause) bool { return cause.Effect != flags.Unlisted })
				assert.Empty(t, unlisted, "%s %s: %s", c.Name, options, s)
			}
		}
	}
}

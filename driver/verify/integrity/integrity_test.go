package integrity

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/linkwrap/container"
)

func TestEveryCutOfARealOutputIsSeen(t *testing.T) {
	toolbox.SkipIfShort(t)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("a.cu", []byte("__attribute__((device)) int v = 1;\n__attribute__((device)) int f() { return v; }\n"), 0o666))
	run := func(argv ...string) {
		out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	run(toolbox.Path("cuda-13.0/bin/nvcc"), "-arch=sm_90", "--keep", "-dc", "a.cu")
	run(strings.Fields("clang++-19 -x hip -nogpuinc -nogpulib --offload-arch=gfx90a --cuda-device-only -c a.cu -o a.hipfb")...)
	run("clang-offload-packager-19", "--image=file=a.ptx,triple=nvptx64,arch=sm_90", "-o", "packaged.o")
	run("cc", "-m32", "-xc", "-c", os.DevNull, "-o", "32.o")

	for _, name := range []string{"a.o", "32.o", "a.sm_90.cubin", "a.fatbin", "a.fatbin.c", "a.hipfb", "packaged.o", "a.ptx"} {
		require.NoError(t, Check(name))
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		for size, last := range slices.Backward(data) {
			// Text is whole without its last newline, and PTX may end after any declaration.
			isText := strings.HasSuffix(name, ".c") || strings.HasSuffix(name, ".ptx")
			mayEnd := isText && last == '\n' && size > len(data)-3 || name == "a.ptx" && size > 0 && data[size-1] == '\n'
			if size%37 == 0 || size > len(data)-64 {
				require.NoError(t, os.Truncate(name, int64(size)))
				if !mayEnd {
					require.ErrorIs(t, Check(name), container.ErrCut, "%s, %d of %d bytes", name, size, len(data))
				}
			}
		}
	}
}

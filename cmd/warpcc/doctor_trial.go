package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

func (c *checkup) checkCompile() {
	t, err := c.trial()
	var took [2]time.Duration
	if err == nil {
		took, err = t.compileTwice()
	}
	if err != nil {
		c.report(failure, "compile", "%v", err)
		return
	}
	c.report(fine, "compile", "%s compiled a kernel in %v, and the second time was a hit in %v", t.compiler, took[0], took[1])
}

// A trial is a call of warpcc, less its files, and the real compiler that is to carry it out.
type trial struct {
	compiler string
	args     []string
}

// trial returns a compile for the back end. On a machine that has ROCm, and
// neither has nor names CUDA, it is one of HIP.
func (c *checkup) trial() (trial, error) {
	hints := resolve.Hints(c.Settings, process.Current())
	compiler, errCompiler := resolve.Backend(c.Settings, process.Current())
	style, _ := resolve.StyleOfProgram(compiler)
	_, err := toolchain.FindToolkit(hints)
	if err == nil {
		// For clang this is translated, which also tells it where the toolkit is.
		return trial{compiler, []string{"-arch=sm_80"}}, errCompiler
	}
	rocm, errROCm := toolchain.FindROCm(hints)
	if errROCm != nil || c.CUDAPath != "" || c.Compiler != "" && errCompiler != nil {
		return trial{}, err
	}
	clang, err := toolchain.FindClang(hints)
	if hipcc, errHipcc := toolchain.Next(process.Current(), "hipcc"); errHipcc == nil && style != flags.Clang {
		clang, err = hipcc, nil
	}
	return trial{clang, []string{
		clang, "--offload-arch=gfx90a", "--rocm-path=" + rocm.Root, "--rocm-device-lib-path=" + rocm.DeviceLibs,
		"-x", "hip", "-include", "hip/hip_runtime.h",
	}}, err
}

// compileTwice runs this program with a cache of its own, which leaves the user's counters alone.
func (t trial) compileTwice() (took [2]time.Duration, err error) {
	dir, err := os.MkdirTemp("", "warpcc-doctor")
	if err != nil {
		return took, err
	}
	defer os.RemoveAll(dir)
	source, object, cacheDir := filepath.Join(dir, "kernel.cu"), filepath.Join(dir, "kernel.o"), filepath.Join(dir, "cache")
	if err := os.WriteFile(source, []byte("__global__ void kernel(int* p) { *p = 1; }\n"), 0o666); err != nil {
		return took, err
	}
	backend := "nvcc"
	if style, _ := resolve.StyleOfProgram(t.compiler); style == flags.Clang {
		backend = "clang"
	}
	var objects [2][]byte
	for i := range objects {
		cmd := exec.Command(calledAs(), append(t.args, "-c", source, "-o", object)...)
		cmd.Env = append(os.Environ(), "WARPCC_DIR="+cacheDir, "WARPCC_BACKEND="+backend, "WARPCC_REMOTE_READONLY=1",
			"WARPCC_DISABLE=0", "WARPCC_RECACHE=0", "WARPCC_VERIFY=0", "WARPCC_READONLY=0")
		start := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			return took, fmt.Errorf("%s cannot compile a kernel: %w\n%s", t.compiler, err, out)
		}
		took[i] = time.Since(start).Round(time.Millisecond)
		objects[i], err = os.ReadFile(object)
		if err := cmp.Or(err, os.Remove(object)); err != nil {
			return took, err
		}
	}
	store := cache.Open(cacheDir, cache.Options{ReadOnly: true})
	if counters, _ := store.Counters(); counters["hits"] != 1 {
		why, err := report.Explain(store, process.Current(), "")
		return took, errors.Join(errors.New("the second compile of a kernel was no hit\n"+why), err)
	}
	if !bytes.Equal(objects[0], objects[1]) {
		return took, errors.New("a hit gave another object than the compile")
	}
	return took, nil
}

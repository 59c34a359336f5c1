package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/report/journal"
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
	if !c.executorAnswers {
		return
	}
	if step, err := t.compileElsewhere(); err != nil {
		c.report(failure, "executor", "%v", err)
	} else {
		c.report(fine, "executor", "a worker ran %s in %v", step, step.Took.Round(time.Millisecond))
	}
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

// compile runs this program on a kernel in dir, and returns the object. The cache there leaves the user's counters alone.
func (t trial) compile(dir, kernel string, env ...string) ([]byte, error) {
	source, object := filepath.Join(dir, kernel+".cu"), filepath.Join(dir, kernel+".o")
	if err := os.WriteFile(source, []byte("__global__ void "+kernel+"(int* p) { *p = 1; }\n"), 0o666); err != nil {
		return nil, err
	}
	backend := "nvcc"
	if style, _ := resolve.StyleOfProgram(t.compiler); style == flags.Clang {
		backend = "clang"
	}
	cmd := exec.Command(calledAs(), append(t.args, "-c", source, "-o", object)...)
	cmd.Env = slices.Concat(os.Environ(), env, []string{
		"WARPCC_DIR=" + dir + "/cache", "WARPCC_BACKEND=" + backend, "WARPCC_REMOTE_READONLY=1",
		"WARPCC_DISABLE=0", "WARPCC_RECACHE=0", "WARPCC_VERIFY=0", "WARPCC_READONLY=0",
	})
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s cannot compile a kernel: %w\n%s", t.compiler, err, out)
	}
	content, err := os.ReadFile(object)
	return content, cmp.Or(err, os.Remove(object))
}

func cacheIn(dir string) *cache.Cache { return cache.Open(dir+"/cache", cache.Options{ReadOnly: true}) }

func (t trial) compileTwice() (took [2]time.Duration, err error) {
	dir, err := os.MkdirTemp("", "warpcc-doctor")
	if err != nil {
		return took, err
	}
	defer os.RemoveAll(dir)
	var objects [2][]byte
	for i := range objects {
		start := time.Now()
		if objects[i], err = t.compile(dir, "kernel", "WARPCC_EXECUTOR="); err != nil {
			return took, err
		}
		took[i] = time.Since(start).Round(time.Millisecond)
	}
	if counters, _ := cacheIn(dir).Counters(); counters["hits"] != 1 {
		why, err := report.Explain(cacheIn(dir), process.Current(), "")
		return took, errors.Join(errors.New("the second compile of a kernel was no hit\n"+why), err)
	}
	if !bytes.Equal(objects[0], objects[1]) {
		return took, errors.New("a hit gave another object than the compile")
	}
	return took, nil
}

// executorPatience is how long the tools have to reach a worker.
const executorPatience = time.Minute

// compileElsewhere compiles kernels that no cache has seen, until a worker has run one of the steps.
func (t trial) compileElsewhere() (journal.Step, error) {
	dir, err := os.MkdirTemp("", "warpcc-doctor")
	if err != nil {
		return journal.Step{}, err
	}
	defer os.RemoveAll(dir)
	for start := time.Now(); time.Since(start) < executorPatience; {
		if _, err := t.compile(dir, fmt.Sprint("kernel", time.Now().UnixNano())); err != nil {
			return journal.Step{}, err
		}
		for e := range journal.Read(cacheIn(dir)) {
			if i := slices.IndexFunc(e.Steps, func(s journal.Step) bool { return s.Outcome == journal.Executed }); i >= 0 {
				return e.Steps[i], nil
			}
			for _, cause := range e.Causes {
				if strings.Contains(cause, journal.RanHere) && !strings.HasSuffix(cause, journal.KeptWaiting) {
					return journal.Step{}, errors.New(cause)
				}
			}
		}
	}
	return journal.Step{}, fmt.Errorf("no worker ran a step within %v. Either all are busy, or none has the properties "+
		"in WARPCC_EXECUTOR_PLATFORM, or the link is too slow to send the compiler in that time", executorPatience)
}

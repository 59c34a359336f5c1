package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

type doctorCommand struct{}

// A verdict starts a line of the report. Only a failure changes the exit status.
type verdict string

const (
	fine    verdict = "ok"
	absent  verdict = "--" // and not needed
	warning verdict = "warn"
	failure verdict = "FAIL"
)

// A checkup prints its findings as it makes them.
type checkup struct {
	*settings.Settings
	out      io.Writer
	failures int
}

func (c *checkup) report(v verdict, topic, format string, args ...any) {
	if v == failure {
		c.failures++
	}
	text := strings.ReplaceAll(strings.TrimSpace(fmt.Sprintf(format, args...)), "\n", "\n"+strings.Repeat(" ", 16))
	fmt.Fprintf(c.out, "%s %-10s %s\n", paint(c.out, styleBold, fmt.Sprintf("%-4s", v)), topic, text)
}

func (doctorCommand) Run(console *console) error {
	c := &checkup{out: console.stdout}
	c.report(fine, "warpcc", "%s, at %s", versionLine(), calledAs())
	var err error
	if c.Settings, err = settings.Load(calledAs()); err != nil {
		c.report(failure, "settings", "%v", err)
	} else {
		c.checkSettings()
		c.checkCache()
		c.checkRemote()
		c.checkToolchains()
		c.checkCompile()
	}
	if c.failures > 0 {
		return errors.New(countOf(c.failures, "check", "checks") + " failed")
	}
	return nil
}

func (c *checkup) checkSettings() {
	var set []string
	for _, e := range c.Entries() {
		if e.Source != "default" {
			set = append(set, fmt.Sprintf("%s = %s (%s)", e.Key, e.Value, e.Source))
		}
	}
	c.report(fine, "settings", "%s", cmp.Or(strings.Join(set, "\n"), "all are the defaults"))
	for _, s := range []struct {
		on          bool
		key, effect string
	}{
		{c.Disable, "disable", "every call goes to the real compiler"},
		{c.Recache, "recache", "no call is a hit"},
		{c.Verify, "verify", "every call also runs the bare compiler"},
		{c.ReadOnly, "readonly", "nothing is stored, and the shared cache is not used"},
	} {
		if s.on {
			c.report(warning, "settings", "%s is on (%s): %s", s.key, c.Source(s.key), s.effect)
		}
	}
}

func (c *checkup) checkCache() {
	if c.Dir == "" {
		c.report(failure, "cache", "there is no cache folder: set WARPCC_DIR or HOME")
		return
	}
	store := cache.Open(c.Dir, cache.Options{MaxSize: c.MaxSize, ReadOnly: c.ReadOnly})
	defer store.Close()
	size, err := store.Size()
	if err == nil && !c.ReadOnly {
		err = roundTrip(store)
	}
	if err != nil {
		c.report(failure, "cache", "%v: mend the folder %s, or set WARPCC_DIR to another", err, c.Dir)
		return
	}
	c.report(fine, "cache", "%s holds %s", c.Dir, formatSize(size))
}

// roundTrip stores content that is new to the cache, and reads it back.
func roundTrip(store *cache.Cache) error {
	digest, err := store.PutBytes([]byte(time.Now().String()))
	if err == nil {
		_, err = store.ReadBlob(digest)
	}
	return err
}

func (c *checkup) checkRemote() {
	if c.Remote == "" && c.Executor == "" {
		c.report(absent, "remote", "no shared cache or executor is set")
		return
	}
	if c.Dir == "" || c.ReadOnly {
		c.report(warning, "remote", "builds are local: the servers are used only with a writable local cache")
		return
	}
	client := driver.Companion(c.Settings)
	defer client.Close()
	status, err := client.Status(context.Background())
	if err != nil {
		c.report(failure, "companion", "builds are local: %v", err)
		return
	}
	c.report(fine, "companion", "process %d, with %d uploads pending", status.PID, status.Pending)
	if status.Failed > 0 {
		c.report(warning, "companion", "%d uploads were lost: \"warpcc flush\" says why", status.Failed)
	}
	c.checkServer("remote", c.Remote, status.Remote)
	c.checkServer("executor", c.Executor, status.Executor)
}

func (c *checkup) checkServer(topic, url string, health wire.Health) {
	switch url = settings.Redact(url); {
	case url == "":
	case health.Fault != "":
		c.report(failure, topic, "builds do without %s: %s", url, health.Fault)
	case health.LastFault != "":
		c.report(warning, topic, "%s answers now; its last fault was: %s", url, health.LastFault)
	default:
		c.report(fine, topic, "%s answers", url)
	}
}

// checkToolchains lists what is found. Whether enough is found shows in the compile.
func (c *checkup) checkToolchains() {
	found := func(topic, description string, err error) {
		if err != nil {
			c.report(absent, topic, "%v", err)
		} else {
			c.report(fine, topic, "%s", description)
		}
	}
	toolkit, err := toolchain.FindToolkit(driver.Hints(c.Settings))
	var major, minor int
	if err == nil {
		major, minor, err = toolkit.Version()
	}
	found("CUDA", fmt.Sprintf("%d.%d, %s", major, minor, toolkit.NVCC), err)
	clang, err := toolchain.FindClang(driver.Hints(c.Settings))
	found("clang", clang, err)
	rocm, err := toolchain.FindROCm(driver.Hints(c.Settings))
	found("ROCm", rocm.Root, err)
	host, err := toolchain.FindHost(c.HostCompiler, "c++")
	found("host", host, err)
}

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
	hints := driver.Hints(c.Settings)
	compiler, errCompiler := driver.Backend(c.Settings)
	style, _ := driver.StyleOfProgram(compiler)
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
	if hipcc, errHipcc := toolchain.Next("hipcc"); errHipcc == nil && style != flags.Clang {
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
	if style, _ := driver.StyleOfProgram(t.compiler); style == flags.Clang {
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
		why, err := driver.Explain(store, "")
		return took, errors.Join(errors.New("the second compile of a kernel was no hit\n"+why), err)
	}
	if !bytes.Equal(objects[0], objects[1]) {
		return took, errors.New("a hit gave another object than the compile")
	}
	return took, nil
}

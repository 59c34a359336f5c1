package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/cmd/warpcc/internal/setup"
	"github.com/warpcc/warpcc/driver"
	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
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

	executorAnswers bool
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
		c.checkWarm()
		c.checkToolchains()
		c.checkCatching()
		c.checkCompile()
	}
	if c.failures > 0 {
		return errors.New(report.Count(c.failures, "check", "checks") + " failed")
	}
	return nil
}

func (c *checkup) checkSettings() {
	var set []string
	variables := map[string]string{} // by their letters alone, for ccache's habit of leaving out underscores
	for _, e := range c.Entries() {
		name := "WARPCC_" + strings.ToUpper(strings.ReplaceAll(e.Key, ".", "_"))
		variables[strings.ReplaceAll(name, "_", "")] = name
		if e.Source != "default" {
			set = append(set, fmt.Sprintf("%s = %s (%s)", e.Key, e.Value, e.Source))
		}
	}
	c.report(fine, "settings", "%s", cmp.Or(strings.Join(set, "\n"), "all are the defaults"))
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if meant := variables[strings.ReplaceAll(name, "_", "")]; meant != "" && meant != name {
			c.report(warning, "settings", "%s is ignored: the variable is %s", name, meant)
		}
	}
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
		c.report(failure, "cache", "%v", setup.ErrNoCache)
		return
	}
	store := cache.Open(c.Dir, cache.Options{MaxSize: c.MaxSize, ReadOnly: c.ReadOnly})
	defer store.Close()
	size, err := store.Size()
	if err == nil && !c.ReadOnly {
		err = cmp.Or(store.CheckAccess(), roundTrip(store))
	}
	if err != nil {
		c.report(failure, "cache", "%v: make the folder %s writable, or set WARPCC_DIR to another", err, c.Dir)
		return
	}
	c.report(fine, "cache", "%s holds %s", c.Dir, report.Size(size))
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
		c.report(failure, "remote", "builds are local: %v", err)
		return
	}
	c.report(fine, "remote", "warpcc-remote is process %d, with %d uploads pending", status.PID, status.Pending)
	if status.Failed > 0 {
		c.report(warning, "remote", "%d uploads were lost: \"warpcc flush\" says why", status.Failed)
	}
	c.checkServer("remote", c.Remote, status.Remote)
	if fault := status.Uploads.Fault; fault != "" && status.Remote.Fault == "" {
		c.report(warning, "remote", "it takes no uploads: %s\nIf that is meant, set WARPCC_REMOTE_READONLY=1", fault)
	}
	c.checkServer("executor", c.Executor, status.Executor)
	c.executorAnswers = c.Executor != "" && status.Executor.Fault == ""
}

func (c *checkup) checkServer(topic, url string, health wire.Health) {
	switch url = settings.Redact(url); {
	case url == "":
	case health.Fault != "":
		c.report(failure, topic, "builds do without %s: %s", url, health.Fault)
	case health.LastFault != "":
		c.report(warning, topic, "%s answers now, after %s; the last was: %s", url, report.Count(int(health.Faults), "fault", "faults"), health.LastFault)
	default:
		c.report(fine, topic, "%s answers; builds have sent it %s", url, report.Count(int(health.RoundTrips), "request", "requests"))
	}
}

func (c *checkup) checkWarm() {
	if c.Warm == 0 {
		return
	}
	status := warm.Look(c.Dir)
	if err := warm.Check(); err != nil {
		c.report(warning, "warm", "cudafe++ and cicc run from the start: %v", err)
	} else {
		c.report(fine, "warm", "%s and %s", report.Count(len(status.Parked), "parked tool", "parked tools"),
			report.Count(len(status.Headers), "precompiled header", "precompiled headers"))
	}
	if status.Trouble != "" {
		c.report(warning, "warm", "a step was not kept warm: %s", status.Trouble)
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
	toolkit, err := toolchain.FindToolkit(resolve.Hints(c.Settings, process.Current()))
	var major, minor int
	if err == nil {
		major, minor, err = toolkit.Version(process.Current())
	}
	found("CUDA", fmt.Sprintf("%d.%d, %s", major, minor, toolkit.NVCC), err)
	clang, err := toolchain.FindClang(resolve.Hints(c.Settings, process.Current()))
	found("clang", clang, err)
	rocm, err := toolchain.FindROCm(resolve.Hints(c.Settings, process.Current()))
	found("ROCm", rocm.Root, err)
	host, err := toolchain.FindHost(process.Current(), c.HostCompiler, true)
	found("host", host, err)
}

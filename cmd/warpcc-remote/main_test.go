package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/testkit/servers"
)

// TestMain is the companion when it is called by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "warpcc-remote" {
		main()
		return
	}
	m.Run()
}

// install puts the companion on PATH.
func install(t testing.TB) {
	self, err := os.Executable()
	require.NoError(t, err)
	bin := t.TempDir()
	require.NoError(t, os.Symlink(self, filepath.Join(bin, "warpcc-remote")))
	t.Setenv("PATH", bin)
	t.Setenv("NETRC", os.DevNull)
}

// start returns a client and the process id of its companion, which ends with the test.
func start(t testing.TB, cfg wire.Config) (*wire.Client, int) {
	c := wire.NewClient(cfg)
	status, err := c.Status(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, os.RemoveAll(cfg.Dir))
		awaitExit(t, status.PID)
	})
	return c, status.PID
}

func awaitExit(t testing.TB, pid int) {
	require.Eventually(t, func() bool { return syscall.Kill(pid, 0) != nil }, time.Minute, 10*time.Millisecond)
}

func record(t testing.TB, dir string, content []byte) []byte {
	d, err := cache.Open(dir, cache.Options{}).PutBytes(content)
	require.NoError(t, err)
	data, err := cache.Record{Blobs: []cache.Digest{d}}.MarshalBinary()
	require.NoError(t, err)
	return data
}

func TestTwoMachines(t *testing.T) {
	install(t)
	url := "redis://" + servers.Valkey(t)
	first := wire.Config{Dir: filepath.Join(t.TempDir(), strings.Repeat("long é path/", 30)), Remote: url}
	second := wire.Config{Dir: t.TempDir(), Remote: url, ReadOnly: true}
	writer, _ := start(t, first)
	reader, _ := start(t, second)

	want := record(t, first.Dir, []byte("object"))
	writer.Upload([32]byte{1}, want)
	reader.Upload([32]byte{2}, record(t, second.Dir, []byte("private")))
	require.NoError(t, errors.Join(wire.Flush(t.Context(), first.Dir), wire.Flush(t.Context(), second.Dir)))

	got, err := reader.Fetch(t.Context(), [32]byte{1})
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.True(t, cache.Open(second.Dir, cache.Options{}).Has(cache.Sum([]byte("object"))))
	_, err = writer.Fetch(t.Context(), [32]byte{2})
	require.ErrorIs(t, err, wire.ErrMiss, "a read-only machine uploads nothing")
}

func TestExecute(t *testing.T) {
	install(t)
	c, _ := start(t, wire.Config{Dir: t.TempDir(), Executor: servers.StartExecutor(t).URL})
	dir := t.TempDir()
	require.NoError(t, c.Execute(t.Context(), wire.Action{
		Args: []string{"/bin/sh", "-c", "echo made >x"}, Output: wire.Output{Name: "x", Path: dir + "/y"},
	}, func(bool) {}))
	written, _ := filepath.Glob(dir + "/*")
	assert.Equal(t, []string{dir + "/y"}, written)
}

func TestCompilesShareOneCompanion(t *testing.T) {
	install(t)
	cfg := wire.Config{Dir: t.TempDir(), Remote: "file://" + t.TempDir()}
	pids := make([]int, 16)
	var all sync.WaitGroup
	for i := range pids {
		all.Go(func() {
			status, err := wire.NewClient(cfg).Status(t.Context())
			assert.NoError(t, err)
			pids[i] = status.PID
		})
	}
	all.Wait()
	_, pid := start(t, cfg)
	for _, other := range pids {
		assert.Equal(t, pid, other)
	}

	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	awaitExit(t, pid)
	require.NoError(t, wire.Flush(t.Context(), cfg.Dir))
	_, successor := start(t, cfg)
	assert.NotEqual(t, pid, successor)
}

func TestCompanionHoldsNothingOfTheBuild(t *testing.T) {
	install(t)
	var jobserver [2]int
	require.NoError(t, syscall.Pipe2(jobserver[:], syscall.O_NONBLOCK)) // inheritable, like make's
	defer syscall.Close(jobserver[0])
	cfg := wire.Config{Dir: t.TempDir(), Remote: "redis://:hunter2@" + servers.Refused(t)}
	_, pid := start(t, cfg)

	require.NoError(t, syscall.Close(jobserver[1]))
	_, err := syscall.Read(jobserver[0], make([]byte, 1))
	require.NoError(t, err, "the pipe has no writer left")
	proc := fmt.Sprintf("/proc/%d/", pid)
	for link, want := range map[string]string{"cwd": "/", "fd/1": os.DevNull, "fd/2": os.DevNull} {
		got, err := os.Readlink(proc + link)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	group, err := syscall.Getpgid(pid)
	require.NoError(t, err)
	assert.Equal(t, pid, group, "the build's signals do not reach it")
	arguments, err := os.ReadFile(proc + "cmdline")
	require.NoError(t, err)
	assert.NotContains(t, string(arguments), "hunter2")
}

func TestLaterCompilesLearnOfAFault(t *testing.T) {
	install(t)
	cfg := wire.Config{Dir: t.TempDir(), Remote: "http://" + servers.Refused(t)}
	start(t, cfg) // its Status finds the fault

	later := wire.NewClient(cfg)
	_, err := later.Fetch(t.Context(), [32]byte{})
	require.ErrorContains(t, err, "connection refused")
	later.Upload([32]byte{}, record(t, cfg.Dir, nil))
	status, err := later.Status(t.Context())
	require.NoError(t, err)
	assert.Zero(t, status.Remote.RoundTrips)
	require.ErrorContains(t, wire.Flush(t.Context(), cfg.Dir), "1 upload failed")
}

func TestLookupsOfOneCompileShareAnAllowance(t *testing.T) {
	install(t)
	const delay = 300 * time.Millisecond
	cfg := wire.Config{Dir: t.TempDir(), Remote: "redis://" + servers.Delayed(t, servers.Valkey(t), delay)}
	c, _ := start(t, cfg)
	var err error
	for range 2*time.Second/delay + 1 {
		var steps sync.WaitGroup // each takes a connection of its own
		for range 3 {
			steps.Go(func() { _, _ = c.Fetch(t.Context(), [32]byte{1}) })
		}
		_, err = c.Fetch(t.Context(), [32]byte{2})
		steps.Wait()
	}
	require.ErrorContains(t, err, "for 2s")
	_, later := wire.NewClient(cfg).Fetch(t.Context(), [32]byte{3})
	assert.Equal(t, err, later)
}

func TestHungCompanionIsPaidForOnce(t *testing.T) {
	install(t)
	cfg := wire.Config{Dir: t.TempDir(), Remote: "file://" + t.TempDir()}
	c, pid := start(t, cfg)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	defer func() { assert.NoError(t, syscall.Kill(pid, syscall.SIGCONT)) }()
	_, err := syscall.Wait4(pid, nil, syscall.WUNTRACED, nil)
	require.NoError(t, err)

	_, err = c.Fetch(t.Context(), [32]byte{})
	require.ErrorContains(t, err, "stopped answering")
	_, err = wire.NewClient(cfg).Fetch(t.Context(), [32]byte{})
	require.ErrorContains(t, err, "tried again within a minute")
}

func TestMissingCompanion(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	dir := t.TempDir()
	client := wire.NewClient(wire.Config{Dir: dir, Remote: "file://" + t.TempDir()})
	_, err := client.Status(t.Context())
	require.ErrorContains(t, err, "neither beside warpcc nor on PATH")
	client.Upload([32]byte{}, nil)
	require.ErrorContains(t, wire.Flush(t.Context(), dir), "uploads failed: warpcc-remote is neither")
	require.NoError(t, wire.Flush(t.Context(), dir), "a failure is reported once")
}

// Every package that warpcc links is paid for on every cache hit.
func TestWarpccLinksNoNetworkCode(t *testing.T) {
	const module = "github.com/warpcc/warpcc/"
	list := func(args ...string) []string {
		out, err := exec.Command("go", append([]string{"list", "-deps"}, args...)...).Output()
		require.NoError(t, err)
		return strings.Fields(string(out))
	}
	linked := list(module + "cmd/warpcc")
	require.Contains(t, linked, module+"cache/wire")
	// Every network client imports net.
	for _, banned := range []string{"net", "crypto/tls", "encoding/gob", "google.golang.org/protobuf/proto", module + "cache/remote"} {
		assert.NotContains(t, linked, banned)
	}
	assert.Equal(t, []string{module + "cache/coder", module + "cache/internal/allowance", "golang.org/x/sys/unix", module + "cache/owner", module + "cache/private", module + "cache/wire"}, list("-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", module+"cache/wire"))
}

// BenchmarkFetch is what one record of a remote hit costs a new warpcc process.
func BenchmarkFetch(b *testing.B) {
	install(b)
	for _, store := range servers.Stores() {
		b.Run(store.Name, func(b *testing.B) {
			b.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			url := store.Start(b)
			first, second := wire.Config{Dir: b.TempDir(), Remote: url}, wire.Config{Dir: b.TempDir(), Remote: url}
			writer, _ := start(b, first)
			start(b, second)
			program, err := os.ReadFile("/proc/self/exe")
			require.NoError(b, err)
			for i := 0; b.Loop(); i++ {
				b.StopTimer()
				key := cache.Sum(fmt.Append(nil, i))
				writer.Upload(key, record(b, first.Dir, append(key[:], program[1<<20:][:100_000]...)))
				require.NoError(b, wire.Flush(b.Context(), first.Dir))
				b.StartTimer()

				reader := wire.NewClient(second)
				_, err := reader.Fetch(b.Context(), key)
				require.NoError(b, err)
				reader.Close()
			}
		})
	}
}

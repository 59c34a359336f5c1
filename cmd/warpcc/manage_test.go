package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/report/journal"
)

// managedCache points the settings at a new cache and nothing else.
func managedCache(t *testing.T) (store *cache.Cache, dir string) {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "WARPCC_") {
			t.Setenv(name, "")
		}
	}
	dir = t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", dir)
	t.Setenv("WARPCC_DIR", dir)
	return cache.Open(dir, cache.Options{}), dir
}

// managed runs a command, checks its status and returns what it printed.
func managed(t *testing.T, status int, command string) string {
	t.Helper()
	var out strings.Builder
	require.Equal(t, status, (&console{stdout: &out, stderr: &out}).run(strings.Fields(command)), out.String())
	return out.String()
}

func TestEveryCommandIsDispatchedAndHasHelp(t *testing.T) {
	overall := managed(t, 0, "--help")
	assert.Contains(t, overall, "warpcc nvcc ARGS")
	assert.Equal(t, overall, managed(t, 0, "-h"))
	assert.Equal(t, overall, managed(t, 0, "help"))
	for _, command := range kong.Must(&commands{}).Model.Children {
		assert.True(t, isCommand(command.Name), command.Name)
		assert.Contains(t, managed(t, 0, "help "+command.Name), "Usage: warpcc "+command.Name)
	}
	for _, arg := range []string{"--version", "nvcc", "-c", "stats.cu", ""} {
		assert.False(t, isCommand(arg), arg)
	}
	assert.Contains(t, managed(t, statusUsage, "stats --jsno"), `did you mean "--json"`)
	assert.Equal(t, versionLine()+"\n", managed(t, 0, "version"))
}

func TestStats(t *testing.T) {
	store, _ := managedCache(t)
	_, err := store.PutBytes([]byte("x"))
	require.NoError(t, err)
	store.Count(map[string]int64{
		"hits": 6, "partial": 1, "misses": 1, "passthrough/probe": 2,
		"reused/ptxas": 3, "ran/ptxas": 1, "ran/cicc": 4, "saved_ms": 90_000, "remote/errors": 5,
	})
	t.Setenv("WARPCC_REMOTE", "redis://u:secret@localhost")
	assert.Subset(t, strings.Split(squeezeSpaces(managed(t, 0, "stats")), "\n"), []string{
		"Compiles 8", "GPU compiles 8", "hits 6 75.0%", "Time saved 1m30s", "ptxas 3 1 75.0%", "cicc 0 4 0.0%",
		"Remote redis://***@localhost", "errors 5", "Passed through 2", "probe 2 " + journal.Remedy("probe"),
		"size 4.1 kB of 20.0 GB (0.0%)",
	})
	for _, want := range []map[string]string{
		{"hits": "6", "partial": "1", "misses": "1", "passthrough": `{"probe":2}`, "size_bytes": "4096"},
		{"hits": "0", "partial": "0", "misses": "0", "passthrough": `{}`, "size_bytes": "4096"},
	} {
		var got map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(managed(t, 0, "stats --json --zero")), &got))
		for name, value := range want {
			assert.JSONEq(t, value, string(got[name]), name)
		}
	}
}

func squeezeSpaces(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintln(&out, strings.Join(strings.Fields(line), " "))
	}
	return out.String()
}

func TestConfig(t *testing.T) {
	managedCache(t)
	t.Setenv("WARPCC_REMOTE", "https://u:secret@localhost")
	assert.Contains(t, squeezeSpaces(managed(t, 0, "config")), `remote = "https://***@localhost" # WARPCC_REMOTE`)
	t.Setenv("WARPCC_JOBS", "many")
	assert.Contains(t, managed(t, statusFailed, "config"), "WARPCC_JOBS")
}

func TestCheckTrimAndClear(t *testing.T) {
	store, dir := managedCache(t)
	for i := range 11 {
		_, err := store.PutBytes([]byte{byte(i)})
		require.NoError(t, err)
	}
	blobs, err := filepath.Glob(dir + "/*/*/*.b")
	require.NoError(t, err)
	require.NoError(t, os.Truncate(blobs[0], 3))

	t.Setenv("WARPCC_READONLY", "1")
	assert.Contains(t, managed(t, statusFailed, "check"), blobs[0])
	for _, command := range []string{"trim", "clear", "stats --zero"} {
		assert.Contains(t, managed(t, statusFailed, command), "WARPCC_READONLY=0")
	}
	t.Setenv("WARPCC_READONLY", "0")
	assert.Equal(t, "Repaired or removed 1 damaged file.\nThe cache is whole: 10 entries (41.0 kB).\n", managed(t, 0, "check"))
	t.Setenv("WARPCC_MAX_SIZE", "20k")
	assert.Equal(t, "Removed 6 entries (24.6 kB). The cache holds 4 entries (16.4 kB).\n", managed(t, 0, "trim"))
	assert.Equal(t, "Removed 4 entries (16.4 kB). The cache holds 0 entries (0 B).\n", managed(t, 0, "clear"))
}

// openTerminal returns both ends of a new pseudo-terminal.
func openTerminal(t *testing.T) (user, program *os.File) {
	t.Helper()
	user, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = user.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(int(user.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(user.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	program, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = program.Close() })
	return user, program
}

func TestStyleAndProgressNeedATerminal(t *testing.T) {
	user, terminal := openTerminal(t)
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	var piped strings.Builder
	assert.Equal(t, "\x1b[1mx\x1b[0m", paint(terminal, styleBold, "x"))
	assert.Equal(t, "x", paint(&piped, styleBold, "x"))
	t.Setenv("NO_COLOR", "1")
	assert.Equal(t, "x", paint(terminal, styleBold, "x"))

	for _, w := range []io.Writer{terminal, &piped} {
		m := newMeter(w, "Checking")
		m.due = time.Time{}
		m.show(1, 4)
		m.erase()
	}
	require.NoError(t, terminal.Close())
	shown, _ := io.ReadAll(user) // a terminal ends with an error
	assert.Equal(t, "\rChecking: 1 of 4 (25%)\r\x1b[K", string(shown))
	assert.Empty(t, piped.String())
}

package slots

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func buildTool(t *testing.T, name string) string {
	t.Helper()
	tools := toolbox.Path()
	path := filepath.Join(tools, "build", "bin", name)
	require.FileExists(t, path, "run .ci/tools")
	return path
}

func TestWithinRealMake(t *testing.T) {
	toolbox.SkipIfShort(t)
	newMake := buildTool(t, "make")
	for name, tc := range map[string]struct {
		command []string
		peak    int
	}{
		"system make":   {[]string{"make", "-j3", "one"}, 3},
		"system make 4": {[]string{"make", "-j3", "many"}, 3},
		"fifo":          {[]string{newMake, "-j3", "one"}, 3},
		"fifo 4":        {[]string{newMake, "-j3", "many"}, 3},
		"pipe":          {[]string{newMake, "-j3", "--jobserver-style=pipe", "many"}, 3},
		"ninja":         {[]string{newMake, "-j3", "ninja"}, 3},
		"no jobserver":  {[]string{newMake, "one"}, 5},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			work := "'" + self(t) + "' work slots 5 8 log"
			makefile := "one a b c d:\n\t+" + work + "\nmany: a b c d\nninja:\n\t+'" + buildTool(t, "ninja") + "'\n"
			require.NoError(t, os.WriteFile(filepath.Join(dir, "Makefile"), []byte(makefile), 0o666))
			ninjaFile := "rule work\n command = " + work + "\nbuild a: work\nbuild b: work\n"
			require.NoError(t, os.WriteFile(filepath.Join(dir, "build.ninja"), []byte(ninjaFile), 0o666))

			cmd := exec.CommandContext(t.Context(), tc.command[0], tc.command[1:]...)
			var stderr strings.Builder
			cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"TMPDIR=" + dir, fmt.Sprint("PEAK=", tc.peak)}, &stderr
			require.NoError(t, cmd.Run(), stderr.String())
			assert.Empty(t, stderr.String(), "make complains of lost tokens")
			_, peak := readLog(filepath.Join(dir, "log"))
			assert.Equal(t, tc.peak, peak)
		})
	}
}

func pipe(t *testing.T, flags int) (r, w int) {
	t.Helper()
	var fds [2]int
	require.NoError(t, unix.Pipe2(fds[:], flags))
	t.Cleanup(func() { _, _ = unix.Close(fds[0]), unix.Close(fds[1]) })
	return fds[0], fds[1]
}

func TestTokensGoBackAsTheyCame(t *testing.T) {
	r, w := pipe(t, 0)
	p := New(Options{Dir: "", Jobs: 8, Makeflags: fmt.Sprintf(" -j3 --jobserver-auth=%d,%d", r, w)})
	releases := []func(){acquire(t, p, Request{})}
	assertWaits(t, p, Request{})
	go func() { _, _ = unix.Write(w, []byte("xy")) }()
	releases = append(releases, acquire(t, p, Request{}), acquire(t, p, Request{}))
	assertWaits(t, p, Request{})
	for _, release := range releases {
		release()
	}
	tokens := make([]byte, 8)
	n, err := unix.Read(r, tokens)
	require.NoError(t, err)
	assert.ElementsMatch(t, []byte("xy"), tokens[:n])
	for _, fd := range []int{r, w} {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		require.NoError(t, err)
		assert.Zero(t, flags&unix.O_NONBLOCK)
	}
}

func TestUnrelatedDescriptorsAreIgnored(t *testing.T) {
	r, w := pipe(t, 0)
	_, otherW := pipe(t, 0)
	ownR, ownW := pipe(t, unix.O_CLOEXEC)
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	require.NoError(t, err)
	defer file.Close()
	for _, fds := range [][2]int{{w, r}, {r, otherW}, {ownR, ownW}, {900, 901}, {-2, -2}, {int(file.Fd()), int(file.Fd())}} {
		assert.Empty(t, jobserverPath(fmt.Sprintf("%d,%d", fds[0], fds[1])), fds)
	}
	for _, auth := range []string{"", "x", "fifo:", "fifo:" + file.Name()} {
		assert.Empty(t, jobserverPath(auth), auth)
	}
}

func TestJobserverAuth(t *testing.T) {
	for makeflags, want := range map[string]string{
		"":                           "",
		"ks -j4 --jobserver-fds=3,4": "3,4",
		"--jobserver-auth=3,4 --jobserver-auth=-2,-2":    "-2,-2",
		`--jobserver-auth=fifo:/a\ b/f -l2`:              "fifo:/a b/f",
		`--jobserver-auth=3,4 -- --jobserver-auth=5,6`:   "3,4",
		`--eval=X\ --jobserver-auth=5,6 --no-print-dirs`: "",
	} {
		assert.Equal(t, want, jobserverAuth(makeflags), makeflags)
	}
}

func FuzzMakeflags(f *testing.F) {
	f.Add("/tmp/a b")
	f.Add(`\ -- \`)
	f.Fuzz(func(t *testing.T, text string) {
		jobserverAuth(text)
		escaped := strings.NewReplacer(`\`, `\\`, " ", `\ `).Replace(text)
		assert.Equal(t, text, jobserverAuth("k --jobserver-auth="+escaped+" -- A=1"))
	})
}

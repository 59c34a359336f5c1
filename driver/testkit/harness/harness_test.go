package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// standIn makes a warpcc that runs the compiler, and then the fault in $FAULT.
func standIn(t *testing.T) (bin string) {
	const script = `#!/bin/sh
[ "$1" = stats ] && { echo '{"hits":2,"passthrough":{"probe":1,"keep":3}}'; exit; }
"$@" || exit
eval "$FAULT"
`
	bin = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "warpcc"), []byte(script), 0o755))
	return bin
}

func TestCommands(t *testing.T) { Run(t, "script", standIn(t)) }

// recorder is a testscript.T that keeps the log of a script that fails.
type recorder struct {
	log    strings.Builder
	failed bool
}

func (r *recorder) Skip(args ...any)  { r.Fatal(args...) }
func (r *recorder) Fatal(args ...any) { r.Log(args...); r.FailNow() }
func (r *recorder) Parallel()         {}
func (r *recorder) Log(args ...any)   { fmt.Fprintln(&r.log, args...) }
func (r *recorder) FailNow()          { r.failed = true; panic(r) }
func (r *recorder) Verbose() bool     { return false }

func (r *recorder) Run(_ string, f func(testscript.T)) {
	defer func() {
		if p := recover(); p != nil && p != r {
			panic(p)
		}
	}()
	f(r)
}

func TestFaultsAreNoticed(t *testing.T) {
	toolbox.SkipIfShort(t)
	compiler, err := toolbox.Find(defaultCompiler)
	require.NoError(t, err)
	bin := standIn(t)
	for _, c := range []struct{ fault, check, message string }{
		{"exit 3", "", "exit status 3, bare 0"},
		{"echo more", "", "stdout: diagnostics differ"},
		{"echo more >&2", "", "stderr: diagnostics differ"},
		{"echo more >>out", "", `got "more\n", want nothing`},
		{"rm out", "", "warpcc changed []"},
		{": >extra", "", "extra"},
		{"chmod +x out", "", "is -rwx"},
		{"", "ran-nothing", "1 programs ran"},
		{"", "! ran cp", "cp ran 1 times"},
		{"", "ran cp 2", "cp ran 1 times"},
		{"", "ran cp:elsewhere", "ran 0 times"},
		{"", "! ran cicx", "no program is called cicx"},
		{"", "like-bare cp in 'out é'", "the real compiler ran the whole command: true"},
		{"", "! same in out", "are the same result"},
		{"", "! same in absent", "no such file"},
		{"", "counter hits 3", "hits is 2"},
		{"", "counter hist 0", `no "hist"`},
		{"", "replace in absent x", "does not contain"},
	} {
		script := txtar.Parse(fmt.Appendf(nil, "env FAULT='%s'\nlike-bare -passthrough cp in out\n%s\n-- in --\ntext\n", c.fault, c.check))
		var r recorder
		testscript.RunT(&r, params(t, *script, compiler, bin))
		assert.True(t, r.failed, c)
		assert.Contains(t, r.log.String(), c.message)
	}
}

func FuzzParseTrace(f *testing.F) {
	f.Add(`12 execve("/usr/bin/gcc", ["gcc", "-c", "a b.c"], 0x5 /* 45 vars */) = 0`)
	f.Add(`12 execve("/bin/true", ["true"], 0x5 /* 45 vars */) = 0`)
	f.Fuzz(func(t *testing.T, log string) {
		assert.LessOrEqual(t, len(parseTrace(log)), strings.Count(log, "execve("))
	})
}

func TestTraceCountsTheExecveOfAThreadOnce(t *testing.T) {
	const call = ` execve("./cc", ["./cc", "-c", "a.c"], 0x312f79e11a40 /* 56 vars */) = `
	for log, want := range map[string]int{
		"12" + call + "?\n11" + call + "0\n": 1,
		"12" + call + "?\n":                  1,
		"12" + call + "0\n13" + call + "0\n": 2,
	} {
		assert.Len(t, parseTrace(log), want, log)
	}
}

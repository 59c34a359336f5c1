package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/servers"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

// A farm is a site with a distcc server.
type farm struct {
	*site
	log  string
	seen int
}

func newFarm(t *testing.T) *farm {
	address, log := servers.Distccd(t)
	f := &farm{site: newSite(t, "DISTCC_HOSTS="+address, "DISTCC_FALLBACK=0"), log: log}
	f.env = append(f.env, "PATH="+toolbox.Path("build", "bin")+":"+os.Getenv("PATH"))
	return f
}

// jobs returns how many the server has had since the last call.
func (f *farm) jobs() int {
	text, err := os.ReadFile(f.log)
	require.NoError(f.t, err)
	before := f.seen
	f.seen = strings.Count(string(text), "compile from x.c")
	return f.seen - before
}

func TestFarmGetsAMissOnceAndNoHit(t *testing.T) {
	t.Parallel()
	f := newFarm(t)
	f.write("etc/farm.conf", "prefix_command = distcc\n")
	conf := "CCACHE_CONFIGPATH=" + f.path("etc/farm.conf")
	for i, way := range []struct{ name, compile string }{
		{"the setting", `WARPCC_PREFIX=distcc "$0" gcc`},
		{"in the command", `"$0" distcc gcc`},
		{"the setting, under run", `WARPCC_PREFIX=distcc "$0" run -- gcc`},
		{"ccache's variable, under run", `CCACHE_PREFIX=distcc "$0" run -- ccache gcc`},
		{"ccache's file, under run", conf + ` "$0" run -- ccache gcc`},
		{"ccache's file, for a launcher", conf + ` "$0" run -- "$0" gcc`},
	} {
		f.write("x.c", "#include \"x.h\"\nint x = X;\n")
		f.write("x.h", fmt.Sprintf("#define X %d\n", i))
		f.run("gcc", "-O2", "-MD", "-MT", "x.o", "-c", "x.c", "-o", "bare.o")
		for _, want := range []int{1, 0} {
			require.NoError(t, os.RemoveAll(f.path("x.o")))
			f.run("sh", "-c", way.compile+" -O2 -MD -c x.c", f.warpcc)
			assert.Equal(t, want, f.jobs(), way.name)
			assert.NoError(t, compare.Files(f.path("x.o"), f.path("bare.o")), way.name)
			assert.Equal(t, f.run("cat", "bare.d"), f.run("cat", "x.d"), way.name)
		}
	}
}

func TestRunKeepsAFarmThatTheBuildCalls(t *testing.T) {
	t.Parallel()
	f := newFarm(t)
	for i, compile := range []string{`"$0" run -- distcc gcc`, `PATH=/usr/lib/distcc:$PATH "$0" run -- gcc`} {
		f.write("x.c", fmt.Sprintf("int x = %d;\n", i))
		f.run("sh", "-c", compile+" -c x.c", f.warpcc)
		assert.Equal(t, 1, f.jobs(), compile)
	}
}

func TestPrefixIsOnlyForPlainCompiles(t *testing.T) {
	t.Parallel()
	s := newSite(t, "WARPCC_PREFIX=false")
	s.build(s.kernelUnit(1))
	s.write("x.c", "int main() {}\n")
	s.run(s.wrapped("gcc", "-E", "x.c")...)
	require.Error(t, s.command(s.wrapped("gcc", "-c", "x.c")...).Run())

	for prefix, cause := range map[string]string{"no-such-farm": "the prefix cannot be started", s.warpcc: "is a compiler cache"} {
		said, err := s.command("env", "WARPCC_PREFIX="+prefix, s.warpcc, "gcc", "-c", "x.c").CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(said), cause)
	}
}

func TestHitRepeatsNoWordOfTheFarm(t *testing.T) {
	t.Parallel()
	s := newSite(t, "WARPCC_PREFIX=distcc", "DISTCC_HOSTS="+servers.Refused(t))
	s.write("x.c", "int f(void) { return \"a warning\"; }\n")
	assert.Contains(t, s.run(s.wrapped("gcc", "-c", "x.c")...), "failed to distribute")
	assert.Equal(t, s.run("gcc", "-c", "x.c"), s.run(s.wrapped("gcc", "-c", "x.c")...))
}

func TestRunTakesOverNoPrefixThatIsMissing(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CCACHE_PREFIX=/nowhere/distcc")
	s.write("x.c", "")
	s.run(s.wrapped("run", "--", "gcc", "-c", "x.c")...)
	assert.FileExists(t, s.path("x.o"))
}

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/verify/compare"
)

func TestDamageToAnyFileOfTheCache(t *testing.T) {
	t.Parallel()
	s, random := newSite(t), seeded(t)
	u := s.kernelUnit(1)
	s.build(u)
	whole := t.TempDir()
	require.NoError(t, os.CopyFS(whole, os.DirFS(s.cache)))

	type fault struct{ path, damage string }
	var faults []fault
	files := s.cacheFiles()
	for _, path := range slices.Sorted(maps.Keys(files)) {
		for _, damage := range []string{"flipped", "cut", "emptied", "removed"} {
			if !files[path].IsDir() {
				faults = append(faults, fault{path, damage})
			}
		}
	}
	require.Greater(t, len(faults), 100)
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	for _, f := range faults[:sweepSize(12, len(faults))] {
		t.Log(f.damage, f.path)
		require.NoError(t, os.RemoveAll(s.cache))
		require.NoError(t, os.CopyFS(s.cache, os.DirFS(whole)))
		data, err := os.ReadFile(f.path)
		require.NoError(t, err)
		switch {
		case f.damage == "removed":
			err = os.Remove(f.path)
		case f.damage == "emptied":
			err = os.Truncate(f.path, 0)
		case len(data) == 0:
			err = os.WriteFile(f.path, []byte{0xff}, 0)
		case f.damage == "cut":
			err = os.Truncate(f.path, random.Int64N(int64(len(data))))
		default:
			data[random.IntN(len(data))] ^= 1 << random.IntN(8)
			err = os.WriteFile(f.path, data, 0)
		}
		require.NoError(t, err)

		// The variable is in the key of the result and of no step, so that both levels are read.
		s.build(u)
		s.build(u, "env", "NVCC_UNUSED=1")
		s.assertWhole()
		before := s.stats()
		s.build(u)
		require.Equal(t, before.Hits+1, s.stats().Hits, "the result is stored again")
		require.Empty(t, before.Passthrough)
	}
}

func TestCacheIsAPlainFile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	u := s.kernelUnit(1)
	require.NoError(t, os.WriteFile(s.cache, []byte("the user's"), 0o666))
	s.build(u)
	text, err := os.ReadFile(s.cache)
	require.NoError(t, err)
	assert.Equal(t, "the user's", string(text))
	s.assertNoTemporaryFiles()
}

func TestCacheIsReadOnly(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	known, unknown := s.kernelUnit(1), s.kernelUnit(2)
	s.build(known)
	s.run("chmod", "-R", "a-w", s.cache)
	defer s.run("chmod", "-R", "u+w", s.cache)
	behind := []string{"env", "WARPCC_LOG=" + s.path("log")}
	if os.Geteuid() == 0 {
		behind = append(behind, "setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override")
	}
	before := slices.Sorted(maps.Keys(s.cacheFiles()))
	s.build(known, behind...)
	s.build(unknown, behind...)
	assert.Equal(t, before, slices.Sorted(maps.Keys(s.cacheFiles())))
	assert.Regexp(t, `(?s) hit k1.o .* (miss|partial) k2.o `, s.run("cat", "log"))
	s.assertWhole()
}

func TestDiskIsFull(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("unshare", "-Urm", "mount", "-t", "tmpfs", "none", t.TempDir()).CombinedOutput()
	require.NoError(t, err, "allow user namespaces, in which this test mounts a small disk: %s", out)
	s := newSite(t)
	u := s.kernelUnit(1)
	require.NoError(t, os.Mkdir(s.cache, 0o777))
	// The disk lasts as long as the shell. With room again, the cache is whole and takes the result.
	const script = `mount -t tmpfs -o "$0" none "$WARPCC_DIR"
		"$@"; mv k1.o first.o; "$@"; mv k1.o second.o
		mount -o remount,size=10m,nr_inodes=1000 "$WARPCC_DIR"
		"$1" check >/dev/null; "$@"; WARPCC_LOG=stderr "$@"`
	limits := []string{"size=64k", "nr_inodes=12", "size=4k", "size=24k", "size=100k", "nr_inodes=2", "nr_inodes=40"}
	for _, limit := range limits[:sweepSize(2, len(limits))] {
		out := s.run(slices.Concat([]string{"unshare", "-Urm", "sh", "-ec", script, limit}, u.argv)...)
		assert.Regexp(t, `^warpcc: \S+ hit k1.o in \S+\n$`, out, limit)
		for _, object := range []string{"first.o", "second.o", "k1.o"} {
			assert.NoError(t, compare.Files(s.path(object), u.want), limit)
		}
	}
	s.assertNoTemporaryFiles()
}

func TestCacheIsEmptiedDuringBuilds(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	u := s.kernelUnit(1)
	for _, empty := range [][]string{s.wrapped("clear"), {"env", "WARPCC_MAX_SIZE=64k", s.warpcc, "trim"}, {"rm", "-rf", s.cache}} {
		for range sweepSize(1, 5) {
			s.build(u)
			require.NoError(t, os.Remove(u.got))
			var out bytes.Buffer
			cmd := s.command(append([]string{"env", "NVCC_UNUSED=1"}, u.argv...)...)
			cmd.Stdout, cmd.Stderr = &out, &out
			for done := s.inBackground(cmd); !ended(done); {
				// rm fails on a folder that fills up again.
				if out, err := s.command(empty...).CombinedOutput(); empty[0] != "rm" {
					require.NoError(t, err, "%s", out)
				}
			}
			require.True(t, cmd.ProcessState.Success(), out.String())
			require.NoError(t, compare.Files(u.got, u.want))
			s.assertWhole()
			assert.Empty(t, s.stats().Passthrough)
		}
	}
}

func TestManyCompilesOnASmallCache(t *testing.T) {
	t.Parallel()
	const compiles, limit = 64, 512 << 10
	s := newSite(t, fmt.Sprint("WARPCC_MAX_SIZE=", limit))
	units := make([]unit, 8)
	for i := range units {
		units[i] = s.kernelUnit(i)
	}
	s.build(units[0])

	// Two of the calls write each output, and eight compile each source.
	output := func(i int) string { return s.path(fmt.Sprintf("out%d.o", i%(compiles/2))) }
	var cmds [compiles]*exec.Cmd
	var printed [compiles]bytes.Buffer
	for i := range cmds {
		argv := slices.Clone(units[i%len(units)].argv)
		argv[len(argv)-1] = output(i)
		cmds[i] = s.command(argv...)
		cmds[i].Stdout, cmds[i].Stderr = &printed[i], &printed[i]
		require.NoError(t, cmds[i].Start())
	}
	for i, cmd := range cmds {
		assert.NoError(t, cmd.Wait())
		assert.Empty(t, printed[i].String())
		assert.NoError(t, compare.Files(output(i), units[i%len(units)].want))
	}

	st := s.stats()
	assert.Equal(t, int64(1+compiles), st.Hits+st.Partial+st.Misses)
	assert.Equal(t, st.Partial+st.Misses, st.Ran["ptxas"]+st.Reused["ptxas"])
	assert.Empty(t, st.Passthrough)
	var size int64
	for _, info := range s.cacheFiles() {
		if !info.IsDir() {
			size += (info.Size() + 4095) &^ 4095
		}
	}
	assert.LessOrEqual(t, size, int64(limit+limit/10))
	s.assertWhole()
	s.assertNoTemporaryFiles()
}

func TestCacheFollowsTheUmask(t *testing.T) {
	t.Parallel()
	for _, umask := range []fs.FileMode{0o002, 0o077} {
		s := newSite(t)
		u := s.kernelUnit(1)
		for range 2 {
			s.build(u, "sh", "-c", fmt.Sprintf(`umask %03o; exec "$@"`, uint32(umask)), "sh")
			files := s.cacheFiles()
			s.assertSlotsAreFree() // and are there
			var err error
			files[u.got], err = os.Stat(u.got)
			require.NoError(t, err)
			for path, info := range files {
				want := fs.FileMode(0o666)
				if info.IsDir() {
					want = 0o777
				}
				assert.Equal(t, want&^umask, info.Mode().Perm(), path)
			}
		}
	}
}

func TestOptionFileThatIncludesItself(t *testing.T) {
	t.Parallel()
	for name, option := range map[string]string{"nvcc12": "--options-file=loop", "clang19": "@loop"} {
		s, c := newSite(t), compilerNamed(t, name)
		s.write("a.cu", kernel(1))
		s.write("loop", option+" "+option+"\n")
		argv := append(lean(c), c.Archs[0], option, "-c", "a.cu")
		want, wantErr := s.command(argv...).CombinedOutput()
		require.ErrorContains(t, wantErr, "exit status")
		got, gotErr := s.command(s.wrapped(argv...)...).CombinedOutput()
		assert.EqualError(t, gotErr, wantErr.Error())
		assert.Equal(t, string(want), string(got))
		assert.NoFileExists(t, s.path("a.o"))
	}
}

// panicSites are functions of each stage and each kind of goroutine, after the folder of their package.
var panicSites = []string{
	"flags Parse", "driver/compiler Admit", "driver restore", "driver/compiler Plan", "driver publish", "driver store", "driver show",
	"driver/steps perform", "driver/compiler/nvcc Run", "driver/steps InSlot",
	"driver/inputs/headers Track", "driver/runner/slots startWaiters", "driver/report/journal Write",
	"cache PutFile", "cache Count",
}

// earlyPanicSites are those that come before the settings have had their say.
var earlyPanicSites = []string{
	"driver/settings Load", "driver/command/resolve Command", "driver/toolchain IsCompilerCache", "driver/command/resolve normalize", "flags/features Rewrite", "linkwrap Inspect",
}

// buildWithPanics builds a warpcc that panics on entering the site named by $PANIC_AT.
func buildWithPanics(t *testing.T) (program string) {
	dir, overlay := t.TempDir(), map[string]string{}
	for _, site := range slices.Concat(panicSites, earlyPanicSites) {
		folder, function, _ := strings.Cut(site, " ")
		folder, err := filepath.Abs("../../" + folder)
		require.NoError(t, err)
		paths, err := filepath.Glob(folder + "/*.go")
		require.NoError(t, err)
		found := false
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			text, edited := overlay[path]
			if !edited {
				data, err := os.ReadFile(path)
				require.NoError(t, err)
				text = string(data)
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, text, 0)
			require.NoError(t, err)
			for _, decl := range slices.Backward(file.Decls) {
				if f, ok := decl.(*ast.FuncDecl); ok && f.Name.Name == function {
					at := int(f.Body.Lbrace-file.FileStart) + 1
					text = fmt.Sprintf("%s panicAt(%q); %s", text[:at], site, text[at:])
					overlay[path], found = text, true
					overlay[folder+"/injected.go"] = "package " + file.Name.Name + `; import "os"
						func panicAt(site string) { if os.Getenv("PANIC_AT") == site { os.WriteFile("reached", nil, 0o666); panic(site) } }`
				}
			}
		}
		require.True(t, found, "there is no function for %q", site)
	}
	for path, text := range overlay {
		overlay[path] = filepath.Join(dir, strings.ReplaceAll(path, "/", "_"))
		require.NoError(t, os.WriteFile(overlay[path], []byte(text), 0o666))
	}
	list, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(dir+"/overlay.json", list, 0o666))
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-overlay="+dir+"/overlay.json", "-o", dir+"/warpcc")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return dir + "/warpcc"
}

func TestPanicEndsInTheRealCompiler(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.warpcc = buildWithPanics(t)
	u := s.kernelUnit(1)
	for _, site := range panicSites {
		t.Log(site)
		s.build(u, "env", "WARPCC_RECACHE=1", "PANIC_AT="+site)
		require.NoError(t, os.Remove(s.path("reached")))
		s.assertNoTemporaryFiles()
	}
	assert.Positive(t, s.stats().Passthrough["fault"])
	s.build(u)
	s.assertWhole()

	nvcc := s.nvcc[0]
	require.NoError(t, os.Mkdir(s.path("links"), 0o777))
	for _, name := range []string{"nvcc", "warpcc-c++"} {
		require.NoError(t, os.Symlink(s.warpcc, s.path("links/"+name)))
	}
	launcher, compiler, shim := []string{s.warpcc, nvcc}, []string{"WARPCC_COMPILER=" + nvcc, s.warpcc}, []string{"links/nvcc"}
	const unchanged = "warpcc: the compiler gets this command as it is, without any change that the settings ask for: panic: "
	for _, c := range []struct {
		site string
		call []string
	}{
		{"driver/settings Load", launcher},
		{"driver/settings Load", shim},
		{"driver/toolchain IsCompilerCache", launcher},
		{"driver/command/resolve Command", shim},
		{"driver/command/resolve normalize", compiler},
		{"flags/features Rewrite", append([]string{"WARPCC_ARCHS=sm_90"}, launcher...)},
	} {
		require.NoError(t, os.Remove(u.got))
		env := []string{"env", "PANIC_AT=" + c.site, "PATH=" + filepath.Dir(nvcc) + ":" + os.Getenv("PATH")}
		assert.Equal(t, unchanged+c.site+"\n", s.run(slices.Concat(env, c.call, u.argv[2:])...))
		assert.NoError(t, compare.Files(u.got, u.want), c.site)
	}

	s.write("main.cc", "int main() {}\n")
	s.run("links/warpcc-c++", "-c", "main.cc")
	assert.Equal(t, unchanged+"linkwrap Inspect\n", s.run("env", "PANIC_AT=linkwrap Inspect", "links/warpcc-c++", "main.o", "-o", "app"))
	s.run("./app")
	// The host compiler would take the source for a linker's input, and succeed with no object.
	out, err := s.command("env", "PANIC_AT=driver/command/resolve normalize", "links/warpcc-c++", "-c", "k1.cu").CombinedOutput()
	assert.EqualError(t, err, "exit status 1")
	assert.Contains(t, string(out), "call the real compiler without warpcc")
}

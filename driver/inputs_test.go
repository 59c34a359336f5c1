package driver

import (
	"encoding/hex"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// noInputs are the files that tools open and that warpcc takes to decide nothing.
var noInputs = regexp.MustCompile(strings.Join([]string{
	`^/(proc|sys|dev)/`,
	`^/etc/ld\.so\.cache$`,
	`/(locale|gconv|zoneinfo)/`,
	`/(ld-linux[-\w]*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so[.\d]*$`,
	`/lib(ffi|edit|tinfo|bsd|md|xml2|icu\w+|lzma)\.so[.\d]*$`, // for parts of LLVM that no compile uses
	`/bin/[db]ash$`, // through which nvcc starts its steps
	`^/(etc|usr/lib)/(\w+-release|debian_version)$`, // by which clang chooses options for the host linker
}, "|"))

var openedFile = regexp.MustCompile(`(?m)execve\("(/[^"]*)"|= \d+<(/[^>]*)>$`)

// openedBy returns the plain files that a command opens or executes and that are
// there afterwards, with links resolved.
func openedBy(t *testing.T, dir string, argv []string) []string {
	log := filepath.Join(t.TempDir(), "log")
	runIn(t, dir, slices.Concat([]string{
		"strace", "--follow-forks", "--seccomp-bpf", "--trace=?open,openat,execve", "--successful-only", "--decode-fds=path", "--output=" + log,
	}, argv))
	text, err := os.ReadFile(log)
	require.NoError(t, err)
	var paths []string
	for _, m := range openedFile.FindAllStringSubmatch(string(text), -1) {
		if info, err := os.Stat(m[1] + m[2]); err == nil && info.Mode().IsRegular() {
			paths = append(paths, physical(dir, m[1]+m[2]))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

func physical(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	path, _ = filepath.EvalSymlinks(path) // what is absent matches nothing
	return path
}

func runIn(t *testing.T, dir string, argv []string, env ...string) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}, env...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// statedFiles returns the files whose content the one result in a cache depends on.
func statedFiles(t *testing.T, dir, cacheDir string) []string {
	store := cache.Open(cacheDir, cache.Options{ReadOnly: true})
	events := slices.Collect(journal.Read(store))
	require.Len(t, events, 1)
	require.Empty(t, events[0].Detail)
	var paths []string
	for _, name := range []string{events[0].Request, events[0].Facts} {
		id, err := hex.DecodeString(name)
		require.NoError(t, err)
		data, err := store.ReadBlob(cache.Digest(id))
		require.NoError(t, err)
		set, err := facts.Decode(data)
		require.NoError(t, err)
		for _, f := range set {
			if f.Kind == facts.File {
				paths = append(paths, physical(dir, f.Name))
			}
		}
	}
	return paths
}

func TestEveryFileThatToolsOpenIsAFact(t *testing.T) {
	toolbox.SkipIfShort(t)
	bin := t.TempDir()
	require.NoError(t, toolbox.Build(bin))
	for _, c := range []struct {
		name       string
		deviceLink bool
		long       bool
	}{
		{name: "nvcc12"}, {name: "nvcc13", deviceLink: true}, {name: "clang19"}, {name: "hip"},
		{name: "nvcc13", long: true}, {name: "nvcc12", deviceLink: true, long: true}, {name: "clang22", long: true},
	} {
		if c.long && !toolbox.Long() {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			compiler, err := toolbox.Find(c.name)
			require.NoError(t, err)
			dir, cacheDir := physical("", t.TempDir()), t.TempDir()
			require.NoError(t, os.WriteFile(dir+"/a.cu", []byte("__global__ void k(float* p) { *p = sinf(*p); }\n"), 0o666))
			start, input := slices.Concat([]string{compiler.Program, compiler.Archs[0]}, compiler.Flags), []string{"-c", "a.cu"}
			if c.deviceLink {
				runIn(t, dir, slices.Concat(start, []string{"-dc", "a.cu"}))
				input = []string{"-dlink", "a.o"}
			}
			argv := slices.Concat(start, input, []string{"-o", "out.o"})
			opened := openedBy(t, dir, argv)
			require.Contains(t, opened, dir+"/"+input[1])

			runIn(t, dir, append([]string{bin + "/warpcc"}, argv...), "WARPCC_DIR="+cacheDir)
			stated := append(statedFiles(t, dir, cacheDir), dir+"/out.o")
			assert.Empty(t, slices.DeleteFunc(opened, func(path string) bool { return slices.Contains(stated, path) || noInputs.MatchString(path) }))
		})
	}
}

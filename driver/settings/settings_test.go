package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/flags/tomlfile"
)

// isolate empties the environment, moves to a new folder and returns that.
func isolate(t *testing.T) string {
	t.Helper()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if name == "HOME" || strings.HasPrefix(name, "WARPCC_") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "")
		}
	}
	dir := t.TempDir()
	t.Chdir(dir)
	return dir
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o777))
}

func load(t *testing.T) *Settings {
	t.Helper()
	s, err := Load("bin/warpcc")
	require.NoError(t, err)
	return s
}

func TestDefaults(t *testing.T) {
	isolate(t)
	t.Setenv("WARPCC_UNKNOWN", "ignored")
	s := load(t)
	assert.Positive(t, s.Jobs)
	assert.Equal(t, &Settings{MaxSize: 20e9, Jobs: s.Jobs, Fingerprint: true, CacheHost: true}, s)
	t.Setenv("HOME", "/home/u")
	assert.Equal(t, "/home/u/.cache/warpcc", load(t).Dir)
}

func TestPrecedence(t *testing.T) {
	dir := isolate(t)
	t.Setenv("HOME", dir)
	write(t, ".config/warpcc/config.toml", "jobs=1\narchs='user'\nbackend='nvcc'\nverify=true\nremote='file:///r'")
	write(t, "bin/warpcc.toml", "jobs=2\narchs='beside'\nbackend='clang'\nremote=''")
	write(t, "named.toml", "jobs=3\narchs='named'")
	t.Setenv("WARPCC_CONFIG", "named.toml")
	t.Setenv("WARPCC_JOBS", "4")
	s := load(t)
	assert.Subset(t, s.Entries(), []Entry{
		{"jobs", "4", "WARPCC_JOBS"},
		{"archs", `"named"`, dir + "/named.toml:2"},
		{"backend", `"clang"`, "bin/warpcc.toml:3"},
		{"remote", `""`, "bin/warpcc.toml:4"},
		{"verify", "true", dir + "/.config/warpcc/config.toml:4"},
		{"max_size", `"20G"`, "default"},
	})
}

func TestFileIsBesideTheLink(t *testing.T) {
	dir := isolate(t)
	write(t, "real/warpcc", "")
	write(t, "real/warpcc.toml", "jobs=1")
	write(t, "bin/warpcc.toml", "jobs=77")
	require.NoError(t, os.Symlink("../real/warpcc", "bin/warpcc"))
	assert.Equal(t, 77, load(t).Jobs)
	t.Setenv("PATH", dir+"/bin")
	s, err := Load("warpcc")
	require.NoError(t, err)
	assert.Equal(t, 77, s.Jobs)
}

const sample = `dir = "../cache é"
max_size = "1.5 GB"
jobs = 3
compiler = "./nvcc"
archs = ["sm_80", "sm_90"]
features = "a, -b"
base_dir = [".", "src", "~/work"]
executor_platform = ["image=docker://x"]
fingerprint = false
log = true
cflags = ["-Wl,a:b", "x"]
amd_includes = ["-isystem", "inc"]

[tools]
host_compiler = "g++"
linker = "/usr/bin/ld"
`

func TestFileAsPeopleSaveIt(t *testing.T) {
	dir := isolate(t)
	t.Setenv("HOME", "/home/u")
	want := &Settings{
		Dir: dir + "/cache é", MaxSize: 1.5e9, Jobs: 3, Compiler: dir + "/bin/nvcc", HostCompiler: "g++",
		Archs: "sm_80;sm_90", Features: []string{"a", "-b"}, BaseDir: []string{".", dir + "/bin/src", "/home/u/work"},
		ExecutorPlatform: []string{"image=docker://x"}, CacheHost: true, Log: "stderr", CFlags: []string{"-Wl,a:b", "x"},
		AMDIncludes: []string{"-isystem", dir + "/bin/inc"},
		Linker:      "/usr/bin/ld",
	}
	for _, text := range []string{sample, "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n")} {
		write(t, "bin/warpcc.toml", text)
		s := load(t)
		assert.Equal(t, "bin/warpcc.toml:15", s.Source("host_compiler"))
		s.sources = nil
		assert.Equal(t, want, s)
	}

	var listing strings.Builder
	for _, e := range want.Entries() {
		fmt.Fprintln(&listing, e.Key, "=", e.Value)
	}
	write(t, "bin/warpcc.toml", listing.String())
	s := load(t)
	s.sources = nil
	assert.Equal(t, want, s, "the listing reads back")
}

func TestVariables(t *testing.T) {
	dir := isolate(t)
	t.Setenv("WARPCC_BASE_DIR", "/a::./:b")
	t.Setenv("WARPCC_NVCC_LDFLAGS", "-la:-Wl,b")
	t.Setenv("WARPCC_HOST_COMPILER", "g++-12")
	t.Setenv("WARPCC_READONLY", "Yes")
	t.Setenv("WARPCC_LOG", "log")
	s := load(t)
	assert.Equal(t, []string{"/a", ".", dir + "/b"}, s.BaseDir)
	assert.Equal(t, []string{"-la", "-Wl,b"}, s.NVCCLDFlags)
	assert.Equal(t, "g++-12", s.HostCompiler)
	assert.True(t, s.ReadOnly)
	assert.Equal(t, dir+"/log", s.Log)
}

func TestSizes(t *testing.T) {
	for word, want := range map[string]int64{
		"20G": 20e9, "20 GB": 20e9, "20g": 20e9, "20GiB": 20 << 30, "1.1m": 1.1e6, "64 ki": 64 << 10,
		"2T": 2e12, "0": 0, "100000": 1e5, "12B": 12,
	} {
		got, err := parseSize(word)
		assert.NoError(t, err, word)
		assert.Equal(t, want, got, word)
	}
	for _, word := range []string{"", "G", "20", "-1G", "1,5G", "20X", "20iB", "1e9", "1.2.3G", "99999999T", "0.1B"} {
		_, err := parseSize(word)
		assert.Error(t, err, word)
	}
}

func TestErrorsNameSourceAndMend(t *testing.T) {
	isolate(t)
	for text, want := range map[string]string{
		"\n\nmaxsize = '1G'":             `:3: unknown setting "maxsize": the nearest is "max_size"`,
		"WARPCC_JOBS = 1":                `:1: unknown setting "WARPCC_JOBS": the nearest is "jobs"`,
		"[tools]\nlinkr = 'ld'":          `:2: unknown setting "tools.linkr": the nearest is "tools.linker"`,
		"[tools]\njobs = 1":              `:2: unknown setting "tools.jobs": the nearest is "jobs", which goes above [tools]`,
		"\ntools = {bundlr = 'b'}":       `:2: unknown setting "tools.bundlr"`,
		"\n[remote]\nurl = 'x'":          `:2: remote: a table`,
		"jobs = 0":                       `:1: jobs: "0" is not a count`,
		"jobs = [1]":                     `:1: jobs: an array`,
		"jobs = 1\njobs = 2":             `:2: `,
		"\nmax_size = 20G":               `key = "value"`,
		"jobs =\u00a01":                  `no-break space`,
		"dir = “a”":                      `curly quotes`,
		"jobs = 1\rlog = 1\r":            `bare CR`,
		"verify = 'maybe'":               `write true or false`,
		"backend = 'gcc'":                `write nvcc or clang`,
		"dir = '~/c'":                    `needs HOME`,
		"executor_platform = ['a']":      `write name=value`,
		"remote = 'ftp://u:secret@h'":    `"ftp://***@h" is not an address`,
		"remote = 'u:secret@h'":          `grpc://, grpcs://`,
		"remote = 'http://u:secret/x@h'": `percent-encode`,
		"remote = http://u:secret@h":     `:1: `,
		"dir = 'redis://:secret@h'":      `is a URL`,
		"j\x00o\x00":                     `save it as UTF-8`,
		strings.Repeat("#\n", 200_000):   `at most 256 KiB`,
	} {
		write(t, "bin/warpcc.toml", text)
		_, err := Load("bin/warpcc")
		require.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "bin/warpcc.toml")
		assert.NotContains(t, err.Error(), "secret")
	}
	t.Setenv("WARPCC_MAX_SIZE", "20")
	_, err := Load("other/warpcc")
	assert.EqualError(t, err, `WARPCC_MAX_SIZE: "20" would be that many bytes: add a unit, as in 20G`)
	t.Setenv("WARPCC_CONFIG", "absent.toml")
	_, err = Load("other/warpcc")
	assert.ErrorContains(t, err, "WARPCC_CONFIG names this file")
}

func TestRedact(t *testing.T) {
	for address, want := range map[string]string{
		"grpc://host:1/path":                            "grpc://host:1/path",
		"https://token@host/p":                          "https://***@host/p",
		"redis://u:p@ss/w@host":                         "redis://***@host",
		"s3://b/p?key=secret&secret":                    "s3://b/p?key=***&***",
		"grpcs://h?key=/k&header=x-key&header=x:secret": "grpcs://h?key=/k&header=x-key&header=***",
		"s3://b?anonymous&endpoint=http://h:1&endpoint=http://u:secret%40h": "s3://b?anonymous&endpoint=http://h:1&endpoint=***",
		"https://host?key=a@secret":                                         "https://***",
		"file:///home/a@b":                                                  "file:///home/a@b",
	} {
		assert.Equal(t, want, Redact(address))
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	require.NoError(t, err)
	for _, e := range new(Settings).Entries() {
		assert.Contains(t, string(page), "`"+e.Key+"`")
	}
}

func FuzzFile(f *testing.F) {
	f.Add(sample)
	f.Add("[[a.b]]\n'c'.\"\" = {d = [1, 2.0]}\n")
	f.Add("max_size = '12 kib'\nremote = 'http://u:p@h?q'")
	f.Fuzz(func(t *testing.T, text string) {
		s := new(Settings)
		root, err := tomlfile.Parse("/f.toml", []byte(text))
		if err == nil {
			err = s.assign("", root)
		}
		if err != nil {
			assert.ErrorContains(t, err, "/f.toml")
			return
		}
		again, err := parseSize(strings.Trim(size{&s.MaxSize}.String(), `"`))
		require.NoError(t, err)
		assert.Equal(t, s.MaxSize, again)
	})
}

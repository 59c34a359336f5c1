package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVariablesInPaths(t *testing.T) {
	dir := isolate(t)
	t.Setenv("HOME", "/home/u")
	t.Setenv("ODD", "/a b#$HOME")
	t.Setenv("CXX", "g++-12")
	write(t, "bin/${HOME}/made-by-mistake", "")
	write(t, "bin/old$name/file", "")
	for line, want := range map[string]string{
		`dir = "${HOME}/x"`:                       `"/home/u/x"`,
		`dir = "$HOME/$CXX.${CXX}x"`:              `"/home/u/g++-12.g++-12x"`,
		`dir = "~/$CXX"`:                          `"/home/u/g++-12"`,
		`dir = "$ODD"`:                            `"/a b#$$HOME"`,
		`dir = "/$$HOME/c$/$1"`:                   `"/$$HOME/c$$/$$1"`,
		`dir = "TOP/bin/old$name/$CXX"`:           `"TOP/bin/old$$name/g++-12"`,
		`dir = "old$name/new"`:                    `"TOP/bin/old$$name/new"`,
		`dir = "./~u"`:                            `"TOP/bin/~u"`,
		`log = "$HOME/log"`:                       `"/home/u/log"`,
		`host_compiler = "$CXX"`:                  `"g++-12"`,
		`tools.linker = "$HOME/ld"`:               `"/home/u/ld"`,
		`base_dir = ".:$HOME/*"`:                  `[".", "/home/u/*"]`,
		`amd_libraries = ["-L$ORIGIN", "$ODD"]`:   `["-L$ORIGIN", "/a b#$$HOME"]`,
		`ldflags = ["$ORIGIN"]`:                   `["$ORIGIN"]`,
		`remote = "file://$ODD/x%20y"`:            `"file:///a%20b%23%24HOME/x%20y"`,
		`remote = "file://~/x"`:                   `"file:///home/u/x"`,
		`remote = "file://TOP/bin/old$name/r"`:    `"file://TOP/bin/old%24name/r"`,
		`executor = "grpc://127.0.0.1/$INSTANCE"`: `"grpc://127.0.0.1/$INSTANCE"`,
	} {
		key, _, _ := strings.Cut(line, " ")
		want := Entry{key, strings.ReplaceAll(want, "TOP", dir), "bin/warpcc.toml:1"}
		write(t, "bin/warpcc.toml", strings.ReplaceAll(line, "TOP", dir))
		assert.Contains(t, load(t).Entries(), want, line)
		write(t, "bin/warpcc.toml", fmt.Sprintf("%s = %s", key, want.Value))
		assert.Contains(t, load(t).Entries(), want, "the listing of %s reads back", line)
	}
}

func TestPasswordsStayText(t *testing.T) {
	isolate(t)
	write(t, "bin/warpcc.toml", `remote = "redis://u:a$$b$SECRET@127.0.0.1"`)
	assert.Equal(t, "redis://u:a$$b$SECRET@127.0.0.1", load(t).Remote)
	write(t, "bin/warpcc.toml", `dir = "redis://u:a$SECRET@127.0.0.1"`)
	_, err := Load("bin/warpcc")
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "SECRET")
}

func TestVariableIsTextUnlessItStartsWithOne(t *testing.T) {
	isolate(t)
	t.Setenv("HOME", "/home/u")
	for text, want := range map[string]string{"/a$HOME/$$": "/a$HOME/$$", "~/$x": "/home/u/$x", "${HOME}/x": "/home/u/x"} {
		t.Setenv("WARPCC_DIR", text)
		assert.Equal(t, want, load(t).Dir)
	}
}

func TestPathsThatCannotBeExpanded(t *testing.T) {
	isolate(t)
	for line, want := range map[string]string{
		`dir = "/x/$NO_SUCH"`:        "dir: the variable NO_SUCH is not set, or is empty: set it",
		`base_dir = ["${HOME}"]`:     "base_dir: the variable HOME is not set",
		`remote = "file://$NO_SUCH"`: "remote: the variable NO_SUCH is not set",
		`dir = "${HOME:-/x}"`:        "dir: ${ starts no variable's name: write ${NAME}",
		`compiler = "~other/nvcc"`:   `compiler: "~other" is not expanded: write the full path`,
	} {
		write(t, "bin/warpcc.toml", "\n"+line)
		_, err := Load("bin/warpcc")
		assert.ErrorContains(t, err, "bin/warpcc.toml:2: "+want)
	}
}

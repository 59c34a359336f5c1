package main

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func TestCompletionInRealShells(t *testing.T) {
	toolbox.SkipIfShort(t)
	var grammar struct {
		Commands commands `embed:""`
		Later    struct {
			Inner struct {
				Style string `enum:"plain,fancy" default:"plain" help:"It's $(text): \\ and %s."`
				Quiet bool
			} `cmd:""`
		} `cmd:"" help:"A command that is added later."`
	}
	model := kong.Must(&grammar, kong.Name("warpcc")).Model.Node
	cases := [][2]string{ // what is typed before a tab, and the word it becomes
		{"sta", "stats"},
		{"stats --json --z", "--zero"},
		{"completion z", "zsh"},
		{"lat", "later"},
		{"later i", "inner"},
		{"later inner --st", "--style"},
		{"later inner --style f", "fancy"},
		{"later inner --style fancy --q", "--quiet"},
		{"nvcc -c sta", "stage.cu"},
		{"later inner sta", "stage.cu"},
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			dir := t.TempDir()
			var script strings.Builder
			require.NoError(t, writeCompletion(&script, shell, model))
			assert.Contains(t, managed(t, 0, "completion "+shell), "warpcc completion "+shell)
			for name, text := range map[string]string{
				"load":     script.String(),
				"stage.cu": "",
				"warpcc":   "#!/bin/sh\nfor last; do :; done\necho \"$last\" >>words\n",
			} {
				require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o777))
			}
			var typed, want []string
			for _, c := range cases {
				typed, want = append(typed, "warpcc "+c[0]), append(want, c[1])
			}
			screen := completeIn(t, shell, dir, typed)
			words, _ := os.ReadFile(filepath.Join(dir, "words"))
			assert.Equal(t, want, strings.Fields(string(words)), screen)
		})
	}
}

// completeIn has a shell complete each line and note the last word in the file
// "words". It returns what the shell printed.
func completeIn(t *testing.T, shell, dir string, lines []string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	keys := "source ./load\n" + strings.Join(lines, "\t\n") + "\t\nexit\n"
	var cmd *exec.Cmd
	switch shell {
	case "bash":
		cmd = exec.CommandContext(ctx, shell, "--norc", "-i")
	case "zsh":
		cmd = exec.CommandContext(ctx, shell, "-f", "-i")
		keys = "autoload compinit; compinit -u -D\n" + keys
	case "fish": // completes without a terminal
		const loop = `source ./load; for line in $argv; complete -C $line | string split -f1 \t | head -1 >>words; end`
		cmd, keys = exec.CommandContext(ctx, shell, append([]string{"--no-config", "-c", loop}, lines...)...), ""
	}
	user, terminal := openTerminal(t)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "HOME=" + dir, "TERM=vt100"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(t, cmd.Start())
	require.NoError(t, terminal.Close())
	_, err := user.WriteString(keys)
	require.NoError(t, err)
	screen, _ := io.ReadAll(user) // a terminal ends with an error
	require.NoError(t, cmd.Wait(), "%s", screen)
	return string(screen)
}

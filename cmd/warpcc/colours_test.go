package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// inTerminal runs a command in a terminal, and returns what it shows there.
func (s *site) inTerminal(t *testing.T, argv ...string) string {
	user, program := openTerminal(t)
	cmd := s.command(argv...)
	cmd.Stdout, cmd.Stderr = program, program
	require.NoError(t, cmd.Start())
	require.NoError(t, program.Close())
	shown, _ := io.ReadAll(user) // a terminal ends in an error
	require.NoError(t, cmd.Wait(), "%s", shown)
	return string(shown)
}

func TestColoursAreTheCompilers(t *testing.T) {
	t.Parallel()
	for name, warn := range map[string]string{"nvcc12": "-Xcompiler=-Wall", "clang19": "-Wall"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, c := newSite(t, "TERM=xterm"), compilerNamed(t, name)
			s.write("a.cu", prelude+"#warning from the preprocessor\n__global__ void k() { int unused; }\nbool f(int a, unsigned b) { return a < b; }\n")
			argv := append(lean(c), c.Archs[0], warn, "-c", "a.cu")
			coloured, plain := s.inTerminal(t, argv...), s.run(argv...)
			require.Contains(t, coloured, "\x1b[")
			require.NotContains(t, plain, "\x1b[")

			assert.Equal(t, coloured, s.inTerminal(t, s.wrapped(argv...)...), "a miss")
			assert.Equal(t, coloured, s.inTerminal(t, s.wrapped(argv...)...), "a hit")
			assert.Equal(t, int64(1), s.stats().Hits)
			assert.Equal(t, plain, s.run(s.wrapped(argv...)...), "a pipe after a terminal")
			assert.Equal(t, coloured, s.inTerminal(t, s.wrapped(argv...)...), "a terminal after a pipe")
			assert.Empty(t, s.stats().Passthrough)
		})
	}
}

func TestOneCompileServesEveryTerminal(t *testing.T) {
	t.Parallel()
	for _, c := range toolbox.HostCompilers() {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "TERM=xterm-256color")
			s.write("a.c", "#pragma message \"hello\"\nint f(int a, unsigned b) { int unused; return a < b; }\n")
			s.write("wide.c", "int f(void) {"+strings.Repeat(" ", 200)+"int unused; return 0; }\n")
			for _, args := range []string{"-Wall -Wextra -c a.c", "-Wall -c wide.c", "-g -Wall -c a.c"} {
				argv := append([]string{c.Program}, strings.Fields(args)...)
				assert.Equal(t, s.run(argv...), s.run(s.wrapped(argv...)...), "a pipe")
				before := s.stats().Host.Misses
				for _, env := range []string{"TERM=xterm-256color", "TERM=dumb", "TERM=vt100", "GCC_COLORS=", "COLUMNS=100"} {
					assert.Equal(t, s.inTerminal(t, append([]string{"env", env}, argv...)...), s.inTerminal(t, append([]string{"env", env}, s.wrapped(argv...)...)...), "%s %s", env, args)
					if env == "GCC_COLORS=" && args == "-Wall -Wextra -c a.c" {
						assert.Equal(t, before, s.stats().Host.Misses)
					}
				}
			}
		})
	}
}

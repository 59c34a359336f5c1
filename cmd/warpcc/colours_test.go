package main

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

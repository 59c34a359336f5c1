package process

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestColumnsCountOnlyOnATerminal(t *testing.T) {
	saved, err := unix.Dup(unix.Stderr)
	require.NoError(t, err)
	defer unix.Close(saved)
	defer func() { assert.NoError(t, unix.Dup3(saved, unix.Stderr, 0)) }()
	for path, counts := range map[string]bool{"/dev/ptmx": true, os.DevNull: false} {
		f, err := os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0)
		require.NoError(t, err)
		require.NoError(t, unix.Dup3(int(f.Fd()), unix.Stderr, 0))
		t.Setenv("COLUMNS", "40")
		narrow := Current().Display()
		t.Setenv("COLUMNS", "200")
		assert.Equal(t, counts, narrow != Current().Display(), path)
		require.NoError(t, f.Close())
	}
}

package driver

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNamesStream(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, syscall.Mkfifo("pipe.c", 0o600))
	for _, word := range []string{"-", "-o-", "pipe.c", "-o/dev/stdout", "--time=-", "-Wp,-MD,/dev/fd/3", "/dev/zero"} {
		assert.True(t, namesStream(word), word)
	}
	for _, word := range []string{"-o", "-I/home/me/dev/src", "src/proc/a.cu", "/dev/shm", "/dev/null", "."} {
		assert.False(t, namesStream(word), word)
	}
}

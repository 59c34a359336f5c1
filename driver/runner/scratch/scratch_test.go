package scratch

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// TestMain doubles as a call that prints its folder's name and ends, as if killed, when its input does.
func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != "call" {
		os.Exit(m.Run())
	}
	d, err := Open(os.TempDir())
	if err != nil {
		panic(err)
	}
	fmt.Println(d.path)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// Two FUSE mounts of one folder keep their locks apart, as two clients of NFS do.
func TestOnlyAbandonedFoldersAreRemoved(t *testing.T) {
	toolbox.SkipIfShort(t)
	const script = `mkdir server a b; mkfifo input name
		for mount in a b; do bindfs --no-allow-other -o attr_timeout=0,entry_timeout=0 server $mount; done
		trap 'umount -l a b' EXIT
		export TMPDIR=$PWD/a
		"$0" call <input >name &
		exec 3>input; read -r folder <name
		after() { "$@" call </dev/null >/dev/null 3>&-; if [ -d "$folder/private" ]; then echo kept; else echo removed; fi; }
		after "$0"
		after env TMPDIR=$PWD/b "$0"
		after unshare -pf --mount-proc "$0"
		exec 3>&-; wait
		after unshare -u sh -ec 'hostname other; exec "$@"' sh "$0"
		after "$0"`
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), "unshare", "-Urm", "sh", "-ec", script, self)
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, "kept\nkept\nkept\nkept\nremoved\n", string(out))
}

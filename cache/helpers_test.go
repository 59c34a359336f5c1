package cache

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// noise returns bytes that do not compress.
func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(Sum([]byte(strconv.Itoa(seed)))).Read(data)
	return data
}

func keyOf(n int) Key { return NewHasher("test").String("n", strconv.Itoa(n)).Key() }

func mustPut(t *testing.T, c *Cache, data []byte) Digest {
	t.Helper()
	d, err := c.PutBytes(data)
	require.NoError(t, err)
	return d
}

func mustWrite(t *testing.T, path string, data []byte) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, data, 0o666))
	return path
}

func mustRead(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// filesUnder returns the files below dir, by relative path.
func filesUnder(t *testing.T, dir string) map[string]fs.FileInfo {
	t.Helper()
	files := map[string]fs.FileInfo{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files[path], err = d.Info()
		}
		return err
	}))
	return files
}

// child returns a command that runs the calling test again, with inChild true.
func child(t *testing.T, dir string, id int) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CACHE_TEST_CHILD="+strconv.Itoa(id))
	return cmd
}

func inChild() (id int, ok bool) {
	id, err := strconv.Atoi(os.Getenv("CACHE_TEST_CHILD"))
	return id, err == nil
}

func runChild(t *testing.T, dir string, id int) {
	t.Helper()
	out, err := child(t, dir, id).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

package cache

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHalfReadStreamDoesNotBlockTheNextReader(t *testing.T) {
	c := Open(t.TempDir(), Options{})
	defer c.Close()
	d := mustPut(t, c, noise(1, 1000))
	var packed bytes.Buffer
	require.NoError(t, Compress(&packed, func(w io.Writer) error { _, err := w.Write(noise(2, 1<<20)); return err }))
	for range 8 { // the pool need not return the same decoder
		require.NoError(t, Decompress(bytes.NewReader(packed.Bytes()), func(r io.Reader) error { _, err := r.Read(make([]byte, 1)); return err }))
		require.NoError(t, c.CopyBlob(io.Discard, d))
	}
}

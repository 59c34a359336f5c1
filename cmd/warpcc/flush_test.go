package main

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFlush(t *testing.T) {
	_, dir := managedCache(t)
	assert.Empty(t, managed(t, 0, "flush"))

	home := filepath.Join(dir, "remote", strconv.Itoa(os.Geteuid()))
	require.NoError(t, os.MkdirAll(home, 0o700))
	t.Chdir(home)
	require.NoError(t, os.WriteFile("gone.lost", []byte("2 uploads failed"), 0o600))
	assert.Equal(t, "warpcc: 2 uploads failed\n", managed(t, statusFailed, "flush"))

	busy, err := net.Listen("unix", "busy.sock")
	require.NoError(t, err)
	defer busy.Close()
	assert.Equal(t, "warpcc: uploads are still under way after 10ms\n", managed(t, statusFailed, "flush --timeout 10ms"))
}

package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/testdata/harness"
	"github.com/warpcc/warpcc/testdata/toolbox"
)

func TestScripts(t *testing.T) {
	bin := t.TempDir()
	require.NoError(t, toolbox.Build(bin))
	harness.Run(t, "../../testdata/script", bin)
}

package main

import (
	"testing"

	"github.com/warpcc/warpcc/cmd/warpcc/internal/harness"
)

func TestScripts(t *testing.T) { harness.Run(t, "../../testdata/script", built(t)) }

package main

import (
	"testing"

	"github.com/warpcc/warpcc/driver/testkit/harness"
)

func TestScripts(t *testing.T) { harness.Run(t, "../../testdata/script", built(t)) }

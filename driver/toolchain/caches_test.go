package toolchain

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzGoMainPackage(f *testing.F) {
	f.Add([]byte("\x7fELF\x02" + strings.Repeat("\x01", 200)))
	f.Fuzz(func(t *testing.T, program []byte) {
		assert.Contains(t, string(program), strings.TrimRight(goMainPackage(bytes.NewReader(program), program), "\x00"))
	})
}

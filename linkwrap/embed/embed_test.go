package embed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/plan"
)

func TestCheck(t *testing.T) {
	const text = "asm(\n\"fatbinData:\\n\"\n\".quad 0x1,0x2\\n\"\n\".quad 0x3\\n\"\n);\nextern const unsigned long long fatbinData[3];\n"
	for name, c := range map[string]struct {
		real string
		size int
		want error
	}{
		"the same form":    {text, 24, nil},
		"another form":     {strings.Replace(text, "asm", "asm volatile", 1), 24, errMismatch},
		"data with a tail": {text, 20, errMismatch},
		"no data":          {"int i;\n", 0, errMismatch},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			placeholder, realText, fatbin := filepath.Join(dir, "a.c"), filepath.Join(dir, "real.c"), filepath.Join(dir, "a.fatbin")
			require.NoError(t, os.WriteFile(placeholder, []byte(text), 0o666))
			standIn, _, err := withoutData(placeholder, fatbin)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(placeholder, standIn, 0o666))
			require.NoError(t, os.WriteFile(realText, []byte(c.real), 0o666))
			require.NoError(t, os.WriteFile(fatbin, make([]byte, c.size), 0o666))
			assert.ErrorIs(t, Check(&plan.Step{Named: plan.Files{plan.Placeholder: placeholder, plan.FatbinText: realText, plan.Fatbin: fatbin}}), c.want)
		})
	}
}

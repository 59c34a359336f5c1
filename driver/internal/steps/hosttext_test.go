package steps

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGeneratedText(t *testing.T) {
	for _, c := range []struct {
		name, text           string
		sameExact, sameLoose bool
	}{
		{"device code", "#if 0\n«a¦b\nc»;\n#endif\n# 9\nint h;\n", true, true},
		{"device code that moves unmarked lines", "#if 0\n«a¦b\nc»;\n#endif\nint h;\n", false, true},
		{"a nested condition", "#if 0\n#if 1\n#else\n#endif\n«a¦b»\n#endif\n# 9\n", true, true},
		{"the other branch", "#if 0\n#else\n«a¦b»\n#endif\n", false, false},
		{"host code after device code", "#if 0\na;\n#endif\n«h¦i»;\n", false, false},
		{"line numbers", "# «1¦2» \"a.cu\"\nint h;\n«¦\n»# «2¦4»\nint i;\n", false, true},
		{"a system header", "# 1 \"a.h\"«¦ 3»\nint h;\n", false, false},
		{"a raw string", "auto s = u8R\"x(\n#if 0\n«a¦b»\n#endif\n# 9\n)x\";\n", false, false},
		{"a marker in a raw string", "auto s = R\"(\n# «1¦2»\n)\";\n", false, false},
		{"a string that only ends in R", "f(\"ERROR\", g());\n#if 0\n«a¦b»\n#endif\n# 9\n", true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			before, err := readGenerated(strings.NewReader(side(c.text, 0)), dropSwitchedOff)
			require.NoError(t, err)
			after, err := readGenerated(strings.NewReader(side(c.text, 1)), dropSwitchedOff)
			require.NoError(t, err)
			assert.Equal(t, c.sameExact, before.exact == after.exact, "exact")
			assert.Equal(t, c.sameLoose, before.loose == after.loose, "loose")
		})
	}
}

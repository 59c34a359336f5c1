package nvcc

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzLineMarkers(f *testing.F) {
	f.Add("# 1 \"a.h\" 1 3\n# 1 \"<built-in>\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		rule := rule{Target: "a.o", Source: "a.c"}
		if rule.Add([]byte(text)) == nil {
			assert.True(t, strings.HasPrefix(rule.String(), "a.o : a.c"))
		}
	})
}

package headers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

func TestAnOperatorInAnyNumberOfPieces(t *testing.T) {
	toolbox.SkipIfShort(t)
	const pieces = "#define C(a, b, c, d, e) a##b##c##d##e\n#define NAME <h.h>\n#define HAS C(__, has, _, inc, lude)(NAME)\n"
	for use, doubted := range map[string]bool{
		"#if HAS\n#endif":                             true,
		"#define P(x) H##x\n#if P(AS)\n#endif":        true,
		"#define P(x) x##2\n#if P(OTHER)\n#endif":     false,
		"#if defined NAME\n#endif\nint C(a,b,c,d,e);": false,
	} {
		t.Chdir(t.TempDir())
		files{"src/a.c": pieces + use}.write(t)
		if _, _, err := preprocess(t, ""); doubted {
			assert.ErrorContains(t, err, "paste", use)
		} else {
			assert.NoError(t, err, use)
		}
	}
}

package device

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The tests against cicc are in package nvcc. These are of texts that it does not readily write.

const (
	source = "# 1 \"a.cu\"\n__attribute__((global)) void k(S* s) {\n  s->a = 1;\n}\n"
	text   = `struct S { int a; };
struct Host { int b; };
# 1 "a.cu"
__global__ void _Z1kP1S(struct S* s) {
# 2
s->a = 1;
}
`
)

func digest(text string) any { return Read([]byte(text), NewInput([]byte(source), false)).Digest }

// It changes the PTX only of functions that are too large for a quick mutation.
func TestForcedInliningCountsUnderEitherName(t *testing.T) {
	with := func(name string) any {
		return digest(strings.Replace(text, "void", "__attribute__((__"+name+"__)) void", 1))
	}
	assert.NotEqual(t, digest(text), with("always_inline"))
	assert.Equal(t, with(standIn), with("always_inline"))
}

func TestWhatHasNoKnownFormCounts(t *testing.T) {
	assert.Equal(t, digest(text), digest(strings.Replace(text, "int b", "long b", 1)))
	assert.NotEqual(t, digest(text), digest(strings.Replace(text, "int a", "long a", 1)))
	for _, unknown := range []string{"#pragma novel\n", "novel (*x)(int);", "namespace n { int x; };", "struct Unfinished {"} {
		assert.NotEqual(t, digest(text), digest(text+unknown), unknown)
	}
}

func TestObstacles(t *testing.T) {
	for input, want := range map[string]string{
		`[[nodiscard, gnu::cold]] __attribute__((__aligned__(sizeof(novel)), const)) int f(int a[b[0]]);`: "",
		`const char* s = "[[novel]]"; S<::T> t;`:                                                          "",
		"#pragma unroll 4\n":                                                                              "",
		"#pragma unrolled\n":                                                                              "#pragma unrolled",
		`__attribute((const, __novel__(1))) int f();`:                                                     "the attribute novel",
		`[ [novel] ] int f();`:                                                                            "the attribute novel",
		`[[nv::cold]] int f();`:                                                                           "an attribute of nv",
		`[[using nv: cold]] int f();`:                                                                     "an attribute of nv",
		`<:<:novel:>:> int f();`:                                                                          "a digraph",
		`auto s = "` + standIn + `";`:                                                                     "the attribute " + standIn,
		`__declspec(novel) int f();`:                                                                      "__declspec",
		`__attribute__((` + standIn + `)) int f();`:                                                       "the attribute " + standIn,
	} {
		assert.Equal(t, want, NewInput([]byte(input), false).Obstacle(), input)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(text), []byte(source), true)
	f.Fuzz(func(t *testing.T, text, source []byte, lineTables bool) {
		input := NewInput(source, lineTables)
		input.Obstacle()
		assert.Empty(t, input.Changed(Read(text, input).Functions))
	})
}

package preprocessed

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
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
		{"lines after a raw string", "auto s = R\"(\n)\";\n«¦\n»int h;\n", false, true},
		{"a blank line in a raw string", "auto s = R\"(\n«¦\n»)\";\n", false, false},
		{"a raw string after what only looks like one", "f(\"a R\"(0), R\"x(\n)\"\n«¦\n»)x\");\n", false, false},
		{"a gap that needs a marker", "# 1 \"a.h\" 1 3\nint a;\n«\n¦# 20 \"a.h\" 3\n»int b;\n", false, true},
		{"a string that only ends in R", "f(\"ERROR\", g());\n#if 0\n«a¦b»\n#endif\n# 9\n", true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			before, after := Parse([]byte(toolbox.Side(c.text, 0)), DropSwitchedOff), Parse([]byte(toolbox.Side(c.text, 1)), DropSwitchedOff)
			assert.Equal(t, c.sameExact, before.Detail == after.Detail, "exact")
			assert.Equal(t, c.sameLoose, before.Code == after.Code, "loose")
		})
	}
}

func TestLineAskers(t *testing.T) {
	const (
		current = "struct L { int n; static L current(int n = __builtin_LINE()); };\n#\"2\"\n"
		fails   = `(x ? void(0) : __assert_fail("x", __builtin_FILE(), __builtin_LINE(), __PRETTY_FUNCTION__))`
	)
	for want, codes := range map[string][]string{
		"none": {`const char* s = "__builtin_LINE()";`, "struct S { using T = decltype(__builtin_source_location()); };"},
		"a.h": {
			"int f(int x) { " + fails + "; return 1; }",
			`extern "C" { namespace n { template <class T> struct L { int n; static constexpr L current(T f = "", int n = __builtin_LINE()) { return {n}; } }; } }`,
			current + "int f() { return 1; }",
			current + "void f(I x) noexcept(noexcept(current = x.current));",
		},
		"a.h b.h": {
			current + "void f() { if (1) { L l = L::current(); } }",
			current + "struct I { int current; template <class T = int> I(T) : current() {} };",
			current + "template <class T, class U = int> void f(T) { fail({L::current()}, 1); }",
			current + "struct S { S& operator=(S s) { check(L::current()); return *this; } };",
			current + "auto f() -> int { if (check(L::current())) { return 1; } }",
		},
		"any": {
			"int f() { return __builtin_LINE(); }",
			"int f(int n = __builtin_LINE());",
			"struct S { int n = __builtin_COLUMN(); };",
			"template <int N = __builtin_LINE()> int f();",
			"struct current { current(int l = __builtin_LINE()); };",
			"struct current { static void f() {} current(int l = __builtin_LINE()); };",
			"struct S { static void f(int n = current(__builtin_LINE())); };",
			"struct S { int n = (" + fails + ", 1); };",
			current + "void f(L l = (L::current)());",
			current + "struct S { S(L l = L::current()); };",
			current + "struct S { int a; L l{L::current()}; };",
			current + "struct S { L l{decltype(L()){L::current()}}; };",
			current + "struct S { int a; L l = pick(1, {L::current()}); };",
			current + "struct S { struct __attribute__((aligned(8))) { L l = L::current(); } at; };",
			current + "auto f() { struct alignas(8) S : B<C{}> { L l = L::current(); }; return S{}; }",
			current + "template <bool B = 1 < 2> struct S { L l = L::current(); };",
			current + "auto f() { struct S <% L l = L::current(); %>; return S{}; }",
			current + "auto f() { return []<int N = L::current().n>() { return N; }; }",
			current + "void f(char c = ';', L l = decltype(L()){L::current()});",
			current + "void f() { struct S { int a; S(L l = L::current()); }; }",
			current + "void f() { auto g = [](L l = L::current()) {}; }",
			current + "void f(const char* s = R\"(\n);})\", L l = L::current());",
			current + "void f(int n = 1'000, L l = L::current());",
		},
	} {
		for _, code := range codes {
			files, unknown := lineAskers([]byte(fileLine(1, nil)+code+"\n"), []string{"", "a.h", "b.h"})
			got := cmp.Or(strings.Join(slices.Sorted(maps.Keys(files)), " "), "none")
			if unknown != "" {
				got = "any"
			}
			assert.Equal(t, want, got, code)
		}
	}
}

func TestOnlyKnownPragmasLeaveLinesOut(t *testing.T) {
	for line, want := range map[string]string{
		"#pragma unroll 4": "", "#pragma nv_diag_suppress 177": "", "#pragma omp parallel for": "", "#pragma GCC diagnostic error \"-Wall\"": "",
		"#pragma omp target": "#pragma omp target", "#pragma  packed": "#pragma packed", "[[omp :: directive(target)]];": "an attribute of OpenMP",
	} {
		assert.Equal(t, want, Parse([]byte(line+"\n"), KeepSwitchedOff).Obstacle, line)
	}
}

func FuzzText(f *testing.F) {
	f.Add("# 1 \"a.h\" 1 3\nint a = __builtin_LINE();\n#if 0\nR\"x(\n)x\"\n#endif\n# 9\nint b;\n")
	f.Fuzz(func(t *testing.T, source string) {
		read := Parse([]byte(source), DropSwitchedOff)
		stub := "# 1 \"a.h\"\n"
		if portable, ok := read.Renumber([]byte(stub), true); ok {
			back, _ := read.Renumber(portable, false)
			assert.Equal(t, stub, string(back))
		}
	})
}

func TestNamesThatDeviceCodeMayWorkWith(t *testing.T) {
	for code, may := range map[string]bool{
		`int f();`: false,
		`[[nodiscard]] inline auto fail(std::string m, char const* file = __builtin_FILE(), int line = __builtin_LINE());`: false,
		`struct s { s(const char* file = __builtin_FILE()); };`:                                                            false,
		`void f() { __assert_fail("x", __builtin_FILE(), 1, 0); }`:                                                         false,
		`constexpr int f(const char* file = __builtin_FILE());`:                                                            true,
		`constexpr a<b{}> f(const char* file = __builtin_FILE());`:                                                         true,
		`constexpr decltype(b{}) f(const char* file = __builtin_FILE());`:                                                  true,
		`constexpr int f(b x = {}, const char* file = __builtin_FILE());`:                                                  true,
		`__attribute__((device)) int f(const char* file = __builtin_FILE());`:                                              true,
		`auto f = [](const char* file = __builtin_FILE()) { return *file; };`:                                              true,
		`int f() { if (const char* file = __builtin_FILE()) return *file; }`:                                               true,
		`int f() { return g(p = __builtin_FILE()); }`:                                                                      true,
		`int f() { g(__builtin_FILE()); }`:                                                                                 true,
		`int f(int n = sum(__builtin_FILE()));`:                                                                            true,
		`const char* file = __builtin_FILE();`:                                                                             true,
		`auto here = __builtin_source_location();`:                                                                         true,
	} {
		text := Parse([]byte("# 1 \"/a.cu\"\n"+code+"\n"), KeepSwitchedOff)
		assert.Equal(t, may, slices.Contains(text.SeenOnDevice(), "/a.cu"), code)
	}
}

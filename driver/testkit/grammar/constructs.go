package grammar

// A construct is a feature of the language or the compiler that a cache may get wrong. Its texts are templates.
type construct struct {
	name         string            // after its condition
	declarations string            // in any header, or in the source
	before, body string            // in the source: above a function of int* p, and in it
	after        string            // below that
	files        map[string]string // a name that ends in ? comes and goes
	options      []string          // rows of options and variables that bear on it
	rules        map[string]rule
	hostOnly     bool // no kernel calls it
	precompiled  bool // its macro is in a precompiled header
}

func values(alternatives ...string) map[string]rule {
	return map[string]rule{"value": oneOf(Macro, alternatives...)}
}

// underPragma gives the rules for code that asks about what a pragma has set.
func underPragma(question string, operands ...string) map[string]rule {
	return map[string]rule{
		"value": oneOf(Macro, operands...), "operand": oneOf(Shape, "‹value›", "‹value›", "M¤"), "condition": oneOf(Shape, question),
	}
}

// warnings is a row of options for a construct that is one edit away from a warning.
const warnings = "«[!nvcc] -Wall -Wextra ‹strict›|[!nvcc] -Wall ‹strict›|[nvcc] -Xcompiler=-Wall,-Wextra,-Werror|[nvcc] -Werror=all-warnings|»"

const openMP = "«-fopenmp|-fopenmp|-fopenmp-simd|» «[gcc] -frandom-seed=1»"

var constructs = []construct{
	// Ordinary code, which should get every shortcut.
	{name: "arithmetic", declarations: "enum { e¤ = § };", body: "  *p += e¤ + ‹operand›;\n  ‹statement›"},
	{name: "inline function", declarations: "‹callable›static inline int twice¤(int x) { return x * § + M¤; }", body: "  *p = twice¤(*p);"},
	{name: "host function", declarations: "‹definition›", body: "‹loop›", hostOnly: true},
	{name: "[c++] template", declarations: "template <int n> ‹callable›int scaled¤(int x) { return x * n + §; }", body: "  *p = scaled¤<‹operand›>(*p);"},

	// Macros and headers.
	{name: "conditional code", declarations: "‹conditional›", before: "‹conditional›", body: "  ‹statement›"},
	{
		name: "stringizing", declarations: "#define TEXT¤(x) #x\n#define EXPANDED¤(x) TEXT¤(x)", hostOnly: true,
		before: "const char* text¤ = EXPANDED¤(a«| »+‹gap›M¤);\nconst char* file¤ = «__FILE__|__BASE_FILE__»;", body: "  *p = __COUNTER__;",
	},
	{
		name: "shadowed header", before: "#include <shadowed.h>", body: "  *p = SHADOWED;",
		files: map[string]string{"early/shadowed.h?": "#define SHADOWED 10 + §", "own/shadowed.h?": "#include_next <shadowed.h>", "system/shadowed.h": "#define SHADOWED §"},
	},
	{
		name: "__has_include", declarations: "#if __has_include(<maybe.h>)\n«#include <maybe.h>|#define MAYBE 19»\n#else\n#define MAYBE 20\n#endif", body: "  *p = MAYBE;",
		files: map[string]string{"own/maybe.h?": "#define MAYBE §", "system/maybe.h?": "#define MAYBE §"},
	},
	{
		name: "[gpu] header of one pass", body: "  *p = SIDE;",
		before: "#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)\n#include \"host.h\"\n" +
			"#elif __CUDA_ARCH__ == 900 || defined(__gfx1030__)\n#include \"arch.h\"\n#else\n#define SIDE 30\n#endif",
		files: map[string]string{"host.h": "#define SIDE §", "arch.h": "#define SIDE §"},
	},
	{
		name: "search path from a variable", before: "#if __has_include(<found.h>)\n#include <found.h>\n#endif",
		files:   map[string]string{"left/found.h": "‹definition›", "right/found.h?": "‹definition›"},
		options: []string{"«CPATH=left|CPATH=right|CPATH=right:left|C_INCLUDE_PATH=left|CPLUS_INCLUDE_PATH=right|»"},
	},
	{
		name: "equal headers", before: "#include \"red/part.h\"\n#include \"blue/part.h\"",
		files: map[string]string{
			"red/part.h": "#pragma once\n#include \"detail.h\"", "red/detail.h": "‹definition›",
			"blue/part.h": "#pragma once\n#include \"detail.h\"", "blue/detail.h": "‹definition›",
		},
	},
	{name: "[host] precompiled condition", before: "‹conditional›", precompiled: true, rules: map[string]rule{"condition": oneOf(Shape, "M¤", "M¤ > 1")}},
	{name: "[host] precompiled value", declarations: "‹definition›", body: "  *p = M¤;", precompiled: true, options: []string{"«|-Winvalid-pch|[gcc] -fpch-deps»"}},

	// Pragmas.
	{
		name: "pack", body: "  *p = sizeof(struct packed¤);", rules: values("1", "2", "4", "8"),
		declarations: "#pragma pack(push, ‹operand›)\nstruct packed¤ { char c; «long|int» n; };\n#pragma pack(pop)",
	},
	{
		name: "_Pragma", body: "  *p = sizeof(struct tight¤);", rules: values("1", "2", "4", "8"),
		declarations: "#define DO¤(x) _Pragma(#x)\n«DO¤(pack(‹operand›))|_Pragma(\"pack(‹operand›)\")»\nstruct tight¤ { char c; long n; };\n_Pragma(\"pack()\")",
	},
	{
		name: "unroll", declarations: "enum { times¤ = M¤ };",
		rules: map[string]rule{ // only clang expands a macro here
			"value":   oneOf(Macro, "1", "2", "4", "8"),
			"operand": oneOf(Shape, "[clang] M¤", "[clang] M¤", "times¤", "‹value›"),
		},
		body: "#pragma «[!gcc] unroll ‹operand›|[!gcc] unroll|[!nvcc] GCC unroll ‹operand›|[clang] clang loop unroll_count(‹operand›)»\n‹loop›",
	},
	{
		name: "[gcc] target", before: "#pragma GCC push_options\n#pragma GCC target(‹operand›)\n‹conditional›\n‹conditional›", body: "‹loop›", after: "#pragma GCC pop_options",
		rules: underPragma("defined(«__AVX__|__SSE4_1__»)", `"avx"`, `"avx2"`, `"sse4.2"`),
	},
	{
		name: "[gcc] optimize", before: "#pragma GCC optimize(‹operand›)\n#if ‹condition›\n#include \"tuned.h\"\n#endif\n‹conditional›", body: "‹loop›",
		files: map[string]string{"tuned.h": "‹definition›"},
		rules: underPragma("defined(«__OPTIMIZE__|__OPTIMIZE_SIZE__|__FAST_MATH__»)", `"O0"`, `"O2"`, `"Os"`, `"Ofast"`),
	},
	{
		name: "diagnostic", hostOnly: true, body: "  «int spare;|‹statement›|‹statement›»‹remark›", after: "«#pragma GCC diagnostic pop|»",
		declarations: "#pragma GCC diagnostic push\n#pragma GCC diagnostic «error|warning|ignored» \"«-Wall|-Wcomment|-Wunused-variable|-Wundef»\"",
		rules:        map[string]rule{"remark": oneOf(Spot, "", " /* plain */", " /* a /* b */", "\n#if NEVER\n#endif")},
	},
	{name: "message", declarations: "#pragma «message(‹operand›)|message ‹operand›|GCC warning \"§\"»", rules: values(`"one"`, `"two"`)},
	{
		name: "[host] symbols", rules: values("first", "second"), body: "  *p = first() + second();",
		declarations: "int first(void), second(void);\n#pragma «weak ‹operand›|redefine_extname first ‹operand›|GCC visibility push(hidden)|STDC FP_CONTRACT OFF»",
	},
	{name: "push_macro", before: "#pragma push_macro(\"M¤\")\n#undef M¤\n#define M¤ ‹value›\n«#pragma pop_macro(\"M¤\")|»", body: "  *p = M¤;"},
	{
		name: "[host] omp", rules: values("1", "2", "4"), options: []string{openMP},
		body: "#pragma omp «parallel for num_threads(‹operand›)|simd safelen(‹operand›)|parallel for schedule(static, ‹operand›)»\n‹loop›",
	},
	{name: "[host] omp target", body: "#pragma omp target «map(tofrom: p[0:8])|teams num_teams(M¤ + 1)»\n  ‹statement›", options: []string{openMP}},

	// Positions.
	{name: "position in a body", declarations: "‹here›", body: "‹above›  *p +=‹gap›‹position›;"},
	{
		name:         "[c++] position as a default argument",
		declarations: "‹here›\n‹callable›inline int where¤(int at = ‹position›) { return at; }", body: "‹above›  *p +=‹gap›where¤();",
	},
	{
		name:         "[c++] position as an initializer",
		declarations: "‹here›\nstruct outer¤ { struct ‹aligned›«|inner »{ int at «= ‹position›|{‹position›}»; } in; };", body: "‹above›  *p +=‹gap›outer¤{}.in.at;",
	},
	{
		name: "[c++] position in a constructor", body: "‹above›  *p +=‹gap›n¤::«current{}|current()».at;",
		declarations: "‹here›\nnamespace n¤ { struct ‹aligned›current { int at; ‹callable›current(int n = ‹position›) : at(n) {} }; }",
	},
	{
		name: "[c++] source_location", body: "‹above›  *p +=‹gap›«std::source_location::current().line()|std::source_location::current().column()|caller¤()»;",
		declarations: `namespace std { struct source_location {
  struct __impl { const char* _M_file_name; const char* _M_function_name; unsigned _M_line; unsigned _M_column; };
  unsigned row, col;
  ‹callable›static consteval source_location current(decltype(__builtin_source_location()) at = __builtin_source_location()) {
    return {static_cast<const __impl*>(at)->_M_line, static_cast<const __impl*>(at)->_M_column}; }
  ‹callable›constexpr unsigned line() const { return row; }
  ‹callable›constexpr unsigned column() const { return col; }
}; }
‹callable›inline int caller¤(std::source_location at = std::source_location::current()) { return at.line(); }`,
	},
	{
		name: "[c++] unnamed type", hostOnly: true,
		declarations: "template <class T> const char* spelled¤(T) { return __PRETTY_FUNCTION__; }",
		before:       "‹above›const char* name¤() {‹gap›«return spelled¤([] {});|struct { int n; } s{}; return spelled¤(s);|enum { e }; return spelled¤(e);» }",
	},
	{
		name: "path", declarations: "static inline ‹callable›int named¤(int i) { return ‹path›; }", body: "  *p = «named¤(*p)|1» + ‹path›;",
		rules: map[string]rule{"path": oneOf(Code, "§", "§", "sizeof __FILE__", "__FILE__[sizeof __FILE__ - 8]", "__builtin_strlen(__builtin_FILE())", `"é"[1]`)},
	},
	{
		name: "path on the host", hostOnly: true, declarations: `static inline const char* where¤(void) { __asm__("nop"); return «__FILE__|__builtin_FILE()|"nowhere"»; }`,
		body: "  *p = where¤()[*p];",
	},
	{
		name: "[c++] anonymous namespace", hostOnly: true, body: "  *p = «hidden¤(*p)|sizeof Hidden¤::name()|Hidden¤::name()[*p]»;",
		declarations: `namespace {
struct Hidden¤ { static const char* name() { return «__PRETTY_FUNCTION__|__func__»; } };
template <class T> __attribute__((noinline)) int hidden¤(T x) { «|int unused;» return x + «§|sizeof __PRETTY_FUNCTION__»; }
}`,
	},
	{name: "[c++] lambda", body: "‹above›  auto add =‹gap›[&](auto x) { return x + *p + __PRETTY_FUNCTION__[p[1]]; };\n  *p = add(§);"},
	{
		name: "#line", before: "#line «3|7|500»«| \"parser.y\"| \"own/common.h\"»", body: "  *p +=‹gap›«__LINE__|*p / 0|1 << 40»;",
		files: map[string]string{"parser.y?": "%%\n\nrule: «a|b»;\nother: «c|d»;\n\n\nlast: «e|f»;\n%%"},
	},

	// Assembly.
	{name: "assembly", body: "  __asm__ volatile(\"«[host] nop|[host] # §|[host] .byte §|[gpu] // §|[gpu]»\");", options: []string{"[host clang] «|-fno-integrated-as»"}},
	{
		name: "[host] assembly that reads a file", declarations: `__asm__(".pushsection .rodata\n«.incbin|.include|.INCBIN|.inc" "bin» \"data.s\"\n.popsection");`,
		files: map[string]string{"data.s": ".byte §, §"}, options: []string{"[clang] «|-fno-integrated-as»"},
	},

	// Warnings.
	{
		name: "fall through", options: []string{warnings, "[clang] «|-Wimplicit-fallthrough»"},
		body: "  switch (*p) {\n  case 1: ‹statement›\n  ‹falls›\n‹then›\n  case 2: ‹statement›\n  }",
		rules: map[string]rule{
			"falls": oneOf(Comment, "/* fall through */", "// FALLTHRU", "/* goes on */", "__attribute__((fallthrough));", ""),
			"then":  oneOf(Spot, "", " #undef NEVER", "#undef NEVER", "// remark"),
		},
	},
	{
		name: "indentation", options: []string{warnings}, body: "  if (*p)‹lead›‹statement›\n‹indent›‹statement›",
		rules: map[string]rule{
			"lead":   oneOf(Spot, "  ", " ", "\t"),
			"indent": oneOf(Spot, "          ", "           ", "\t\t"),
		},
	},
	{
		name: "suspicious code", options: []string{warnings}, declarations: "#define SAME¤(a, b) ((a) == (b))",
		body: "  «if (*p == *p)|if (SAME¤(*p, *p))|if (*p)|if (*p == M¤)»‹gap›«‹statement›|‹statement›|;|p == 0;»",
	},
	{
		name: "deprecated", options: []string{warnings}, body: "‹above›  *p =‹gap›old¤();",
		declarations: "«||__attribute__((deprecated)) »‹callable›static inline int old¤(void) { «|||int spare; »return §; }",
	},
	{name: "error", body: "  *p =‹gap›«§|§|§|missing»;", before: "#if M¤ == 4\n#«error|warning» four\n#endif"},

	// The driver.
	{
		name: "[gcc] specs", before: "#include <kit.h>", options: []string{"-specs=kit.specs", "«KIT=old|KIT=new»"},
		files: map[string]string{
			"kit.specs":         "*cpp:\n+ «-isystem %:getenv(KIT /headers)|-I%:getenv(KIT /headers) -DLEVEL=§|-Iold/headers»\n",
			"old/headers/kit.h": "‹definition›", "new/headers/kit.h": "‹definition›",
		},
	},
	{
		name: "[gcc] other assembler", body: "  ‹statement›", options: []string{"«-Bbin|-Bbin|»"},
		files: map[string]string{"bin/as": `#!/bin/sh
# It knows few long options, in version §.
for word; do case $word in --64 | --gdwarf* | --noexecstack) ;; --*) echo "as: what is $word?" >&2; exit 1 ;; esac; done
exec /usr/bin/as "$@"`},
	},
	{name: "[!nvcc] response file", body: "  *p = FROM_FILE;", options: []string{"@flags.rsp"}, files: map[string]string{"flags.rsp": "-DFROM_FILE=§ «|-DUNUSED|-g»"}},
}

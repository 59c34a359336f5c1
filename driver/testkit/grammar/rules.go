package grammar

// The alternatives of layOut.
var (
	blanks   = []string{" ", "  ", "      ", "\t", " /* why */ ", "/**/", " \\\n"}
	lineEnds = []string{"", " ", " // a remark", " // another one", " /* a remark */", " /* dir/*.h */", " // what??!", " // \u202e"}
	// One filler in place of another moves no code.
	fillers      = []string{"", "// a remark", "/* a remark */", "\t", "#", "#undef NEVER", "  #undef NEVER", "#define IDLE 1"}
	betweenLines = []string{
		"", "\n", "\n\n\n", "// a remark\n", "/* two\n   lines */\n", "#undef NEVER\n",
		"#if 0\nnot code\n#endif\n", "#if NEVER\n#endif\n", "#ifdef NEVER\n#endif NEVER\n", "/// \\param none\n", "// goes on \\\n\n",
	}
)

// kernel starts the function that makes the constructs device code.
const kernel = "__device__ int variable = §;\n__global__ void k(int* p) {\n  p[9] = variable + «§|__LINE__»;\n"

// rules are those that all constructs may use.
var rules = map[string]rule{
	// Each construct has a macro M¤, with one of its values.
	"value":   oneOf(Macro, "0", "1", "2", "4"),
	"operand": oneOf(Shape, "M¤", "M¤", "‹value›"),
	"macro": oneOf(Shape,
		"#undef M¤\n#define M¤ ‹value›",
		"#ifndef M¤\n#define M¤ ‹value›\n#endif",
		"#undef M¤\n#ifdef SWITCH\n#define M¤ ‹value›\n#else\n#define M¤ ‹value›\n#endif",
		"#undef M¤\n#if defined(LEVEL) && LEVEL > 1\n#define M¤ ‹value›\n#else\n#define M¤ ‹value›\n#endif",
		"#undef M¤\n#define INNER¤ ‹value›\n#define M¤ INNER¤\n#define SPARE¤ ‹value›",
	),

	"callable": oneOf(Shape, "[gpu] __host__ __device__ "),
	"definition": oneOf(Shape,
		"int v¶ = §;", "int g¶(int x) { return x * §; }", "const char* s¶ = \"«one|two|o  ne»\";", "int line¶ = __LINE__ + §;",
	),
	"condition":   oneOf(Shape, "M¤", "M¤ > 1", "defined(SWITCH)", "defined(__OPTIMIZE__)"),
	"conditional": oneOf(Shape, "#if ‹condition›\n‹definition›\n#else\n‹definition›\n#endif", "#if ‹condition›\n‹definition›\n#endif"),
	"statement":   oneOf(Shape, "p[1] += §;", "p[2] = p[3] * §;", "p[4] ^= __LINE__;"),
	"loop":        oneOf(Shape, "  for (int i = 0; i < «*p|16|p[9]»; i++) p[i + 1] += i * §;"),

	"position": oneOf(Shape, "__builtin_LINE()", "__builtin_LINE()", "[clang] __builtin_COLUMN()", "__LINE__", "HERE¤"),
	"here":     oneOf(Shape, "#define HERE¤ __builtin_LINE()", "#define PASTE¤(a, b) a##b\n#define HERE¤ PASTE¤(__builtin_, LINE)()"),
	"aligned":  oneOf(Shape, "", "alignas(8) ", "__attribute__((aligned(8))) "),

	// Layout is open to edits everywhere. These mark where it is likely to matter, so that edits come there often.
	"gap":   oneOf(Spot, " ", "  ", "   ", "\t", " /* so */ ", "\n    "),
	"above": oneOf(Spot, "\n", "", "// remark\n", "#undef NEVER\n", " #define IDLE 1\n", "\n// moved\n"),

	// Options.
	"standard": oneOf(Option, "[c++] -std=c++20", "[!c++]", "[!c++] -std=gnu11"),
	"level":    oneOf(Option, "-O2", "-O0", "-O1", "[host] -Os", "-O3"),
	"defines":  oneOf(Define, "", "-DSWITCH", "-DSWITCH -DLEVEL=2", "-DSWITCH -USWITCH", "-DLEVEL=1", "-DLEVEL=2", "-DUNUSED=§", "-UUNUSED"),
	"depfile":  oneOf(Option, "-MD -MF a.d", "", "", "-MMD -MF a.d", "-MD", "-MD -MP -MT target -MF other.d", "[host] -Wp,-MD,a.d"),
	// For nvcc, whole objects take three times as long as PTX.
	"output": oneOf(Option,
		"[!nvcc] -c -o a.o", "[!nvcc] -c", "[!nvcc] -c", "[!nvcc] -c -o b.o", "[host] -S",
		"[nvcc] -ptx", "[nvcc] -ptx", "[nvcc] -ptx -o b.ptx", "[nvcc] -cubin", "[nvcc] -c", "[nvcc] -c -o b.o",
	),
	"targets": oneOf(Shape, "[gpu] ‹archs›"),
	"strict":  oneOf(Option, "-Werror", ""),
}

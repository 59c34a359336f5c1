package preprocessed

import (
	"bytes"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// A compiler acts on pragmas that its -E only copies. One may define a macro, as `GCC target` does,
// or expand one, as clang's `pack` does. So preprocessed text stands for a compile only with those that are listed here.

// A PragmaKind says what a known pragma does that -E might miss.
type PragmaKind int

// The kinds of pragma.
const (
	unknownPragma PragmaKind = iota
	// Inert ones change no macro, and put no position into the result.
	Inert
	// Warns turns on a warning, which may be about a comment or a directive.
	Warns
	// These save, change and restore gcc's options, and with them macros such as __AVX2__.
	PushesOptions
	SetsOptions
	PopsOptions
)

// pragmas holds the words with which each starts. The first row that fits counts.
var pragmas = []struct {
	kind   PragmaKind
	starts []string
}{
	{Inert, []string{
		"GCC diagnostic push", "GCC diagnostic pop", "GCC diagnostic ignored", "clang diagnostic push", "clang diagnostic pop", "clang diagnostic ignored",
		`GCC diagnostic warning "-Wuninitialized"`, // in gcc's own intrinsics
		"GCC visibility", "GCC system_header", "GCC pch_preprocess", "pack", "weak", "redefine_extname", "push_macro", "pop_macro", "STDC",
		"unroll", "nounroll", "GCC unroll", "GCC ivdep", "GCC novector", "clang loop", "clang attribute", "clang force_cuda_host_device",
		"message", "warning", "region", "endregion", "mark",
		"nv_exec_check_disable", "hd_warning_disable", "nv_abi", "nv_diagnostic", "nv_diag_suppress", "nv_diag_default", "nv_diag_warning",
		"nv_diag_error", "nv_diag_once", "diag_suppress", "diag_default",
	}},
	// These of OpenMP stay on the host.
	{Inert, []string{
		"omp parallel", "omp for", "omp simd", "omp sections", "omp section", "omp single", "omp master", "omp masked", "omp critical", "omp barrier",
		"omp atomic", "omp flush", "omp ordered", "omp task", "omp taskwait", "omp taskloop", "omp taskgroup", "omp taskyield", "omp threadprivate",
		"omp scan", "omp cancel", "omp declare simd", "omp declare reduction", "omp begin declare variant", "omp end declare variant",
	}},
	{Warns, []string{"GCC diagnostic warning", "GCC diagnostic error", "clang diagnostic warning", "clang diagnostic error"}},
	{PushesOptions, []string{"GCC push_options"}},
	{SetsOptions, []string{"GCC target", "GCC optimize"}},
	{PopsOptions, []string{"GCC pop_options"}},
}

// CutPragma returns what follows "#pragma" in a line of preprocessed text, with single blanks.
func CutPragma(line []byte) (pragma string, ok bool) {
	at := lex.SkipSpace(line, 0)
	if !lex.HasAt(line, at, "#") {
		return "", false
	}
	name, rest := lex.CutWord(line[lex.SkipSpace(line, at+1):])
	if string(name) != "pragma" {
		return "", false
	}
	return strings.Join(strings.Fields(string(rest)), " "), true
}

// Classify returns the kind of a pragma, and the rest of a known one.
func Classify(pragma string) (_ PragmaKind, operands string) {
	for _, row := range pragmas {
		for _, start := range row.starts {
			if rest, ok := strings.CutPrefix(pragma, start); ok && (rest == "" || !lex.IsWordByte(rest[0])) {
				return row.kind, rest
			}
		}
	}
	return unknownPragma, ""
}

// UnknownPragma returns the pragma in a line of preprocessed text, if it has one that is not listed.
func UnknownPragma(line []byte) string {
	if pragma, ok := CutPragma(line); ok && pragma != "" {
		if kind, _ := Classify(pragma); kind == unknownPragma {
			return "#pragma " + pragma
		}
	}
	return ""
}

// HasOpenMPAttribute reports whether code may hold a directive of OpenMP that is spelled as an attribute.
func HasOpenMPAttribute(code []byte) bool {
	for _, namespace := range []string{"omp", "__omp__"} {
		for _, after := range lex.Occurrences(code, namespace, len(namespace)/2, bytes.IndexByte) {
			if lex.HasAt(lex.SkipBlank(after), 0, ":") {
				return true
			}
		}
	}
	return false
}

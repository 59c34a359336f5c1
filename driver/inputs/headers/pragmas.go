package headers

import (
	"bytes"
	"slices"
	"strings"
)

// A compiler acts on pragmas that its -E only copies. One may define a macro, as `GCC target` does,
// or expand one, as clang's `pack` does. So preprocessed text stands for a compile only with those that are listed here.

// A pragmaKind says what a known pragma does that -E might miss.
type pragmaKind int

const (
	unknownPragma pragmaKind = iota
	// inert ones change no macro, and put no position into the result.
	inert
	// A warns turns on a warning, which may be about a comment or a directive.
	warns
	// These save, change and restore gcc's options, and with them macros such as __AVX2__.
	pushesOptions
	setsOptions
	popsOptions
)

// pragmas holds the words with which each starts. The first row that fits counts.
var pragmas = []struct {
	kind   pragmaKind
	starts []string
}{
	{inert, []string{
		"GCC diagnostic push", "GCC diagnostic pop", "GCC diagnostic ignored", "clang diagnostic push", "clang diagnostic pop", "clang diagnostic ignored",
		`GCC diagnostic warning "-Wuninitialized"`, // in gcc's own intrinsics
		"GCC visibility", "GCC system_header", "GCC pch_preprocess", "pack", "weak", "redefine_extname", "push_macro", "pop_macro", "STDC",
		"unroll", "nounroll", "GCC unroll", "GCC ivdep", "GCC novector", "clang loop", "clang attribute", "clang force_cuda_host_device",
		"message", "warning", "region", "endregion", "mark",
		"nv_exec_check_disable", "hd_warning_disable", "nv_abi", "nv_diagnostic", "nv_diag_suppress", "nv_diag_default", "nv_diag_warning",
		"nv_diag_error", "nv_diag_once", "diag_suppress", "diag_default",
	}},
	// These of OpenMP stay on the host.
	{inert, []string{
		"omp parallel", "omp for", "omp simd", "omp sections", "omp section", "omp single", "omp master", "omp masked", "omp critical", "omp barrier",
		"omp atomic", "omp flush", "omp ordered", "omp task", "omp taskwait", "omp taskloop", "omp taskgroup", "omp taskyield", "omp threadprivate",
		"omp scan", "omp cancel", "omp declare simd", "omp declare reduction", "omp begin declare variant", "omp end declare variant",
	}},
	{warns, []string{"GCC diagnostic warning", "GCC diagnostic error", "clang diagnostic warning", "clang diagnostic error"}},
	{pushesOptions, []string{"GCC push_options"}},
	{setsOptions, []string{"GCC target", "GCC optimize"}},
	{popsOptions, []string{"GCC pop_options"}},
}

// cutPragma returns what follows "#pragma" in a line of preprocessed text, with single blanks.
func cutPragma(line []byte) (pragma string, ok bool) {
	at := skipSpace(line, 0)
	if !hasAt(line, at, "#") {
		return "", false
	}
	name, rest := cutWord(line[skipSpace(line, at+1):])
	if string(name) != "pragma" {
		return "", false
	}
	return strings.Join(strings.Fields(string(rest)), " "), true
}

// classify also returns the rest of a known pragma.
func classify(pragma string) (_ pragmaKind, operands string) {
	for _, row := range pragmas {
		for _, start := range row.starts {
			if rest, ok := strings.CutPrefix(pragma, start); ok && (rest == "" || !isWordByte(rest[0])) {
				return row.kind, rest
			}
		}
	}
	return unknownPragma, ""
}

// UnknownPragma returns the pragma in a line of preprocessed text, if it has one that is not listed.
func UnknownPragma(line []byte) string {
	if pragma, ok := cutPragma(line); ok && pragma != "" {
		if kind, _ := classify(pragma); kind == unknownPragma {
			return "#pragma " + pragma
		}
	}
	return ""
}

// HasOpenMPAttribute reports whether code may hold a directive of OpenMP that is spelled as an attribute.
func HasOpenMPAttribute(code []byte) bool {
	for _, namespace := range []string{"omp", "__omp__"} {
		for _, after := range occurrences(code, namespace, len(namespace)/2, bytes.IndexByte) {
			if hasAt(skipBlank(after), 0, ":") {
				return true
			}
		}
	}
	return false
}

// identifiers returns those of a text that are outside its literals.
func identifiers(text string) (words []string) {
	for text != "" {
		word, rest := cutWord(text)
		switch {
		case text[0] == '"':
			rest = text[quotedLength([]byte(text)):]
		case word == "":
			rest = text[1:]
		case !isDigit(word[0]) && !slices.Contains(words, word):
			words = append(words, word)
		}
		text = rest
	}
	return words
}

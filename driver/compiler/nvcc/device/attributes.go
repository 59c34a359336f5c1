package device

import (
	"bytes"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
)

// The front end hands attributes and pragmas to the back end, and writes only some into the device text.
// So a fingerprint holds only for those that are listed here. Each has a mutation in testdata.

// Attributes are spelled without their underscores.
var Attributes = strings.Fields(`
	global device host shared constant managed grid_constant launch_bounds maxnreg local_maxnreg cluster_dims block_size
	nv_inline_hint nv_pure device_builtin cudart_builtin
	abi_tag access alias aligned alloc_align alloc_size always_inline artificial assume assume_aligned cold const constructor
	deprecated error externally_visible fallthrough flatten format format_arg gnu_inline hot leaf likely malloc may_alias
	maybe_unused maybe_unsused mode no_instrument_function no_sanitize no_sanitize_address no_unique_address noclone nodiscard noinline
	nonnull noreturn nothrow optimize packed pure retain returns_nonnull returns_twice section target transparent_union
	unlikely unused used vector_size visibility warn_unused_result warning weak weakref`)

// Pragmas holds the words with which each starts.
var Pragmas = []string{
	"unroll", "nounroll", "nv_abi", "nv_exec_check_disable", "hd_warning_disable", "pack", "weak", "redefine_extname", "message", "region", "endregion", "mark",
	"nv_diagnostic", "nv_diag_suppress", "nv_diag_default", "nv_diag_warning", "nv_diag_error", "nv_diag_once", "diag_suppress", "diag_default",
	"GCC diagnostic", "GCC visibility", "GCC unroll", "GCC ivdep", "GCC push_options", "GCC pop_options", "GCC optimize", "GCC target",
	"clang diagnostic", "clang loop", "STDC", "omp",
}

// onlyInSource is in the names of the attributes that steer the optimizer, and leave no trace before it.
// The source of a function that holds the word is therefore part of the digest.
const onlyInSource = "likely"

// hasUnshownOperands reports whether the input may have an attribute whose numbers the device text lacks.
func (in *Input) hasUnshownOperands() bool {
	return slices.ContainsFunc([]string{"cluster_dims", "block_size"}, func(name string) bool {
		return bytes.Contains(in.text, []byte("(("+name)) || bytes.Contains(in.text, []byte("__"+name+"__"))
	})
}

// Obstacle names the first attribute or pragma for which a fingerprint is not known to hold, if there is one.
func (in *Input) Obstacle() string {
	if bytes.Contains(in.text, []byte(standIn)) { // even in a string, which a probe could not tell from one that it has changed
		return "the attribute " + standIn
	}
	var (
		before, previous []byte
		depth            int // of brackets, from 1 on inside a list of attributes
		name             []byte
	)
	for token := range lex.Tokens(in.text) {
		c := token[0]
		switch {
		case c == '#':
			if pragma, ok := preprocessed.CutPragma(token); ok && pragma != "" && !isKnownPragma(pragma) {
				return "#pragma " + pragma
			}
			continue
		case c == '<' && isDigraph(in.text[offset(in.text, token):]):
			return "a digraph"
		case c == '_' && string(token) == "__declspec":
			return "__declspec"
		case c == '[' && string(previous) == "[", c == '(' && string(previous) == "(" && bytes.HasPrefix(before, []byte("__attribute")):
			if depth > 0 {
				return "an attribute inside another"
			}
			depth = 1
		case depth == 0:
		case depth == 1 && isName(token):
			if name = token; string(previous) == ":" && string(before) != ":" { // after "using namespace:"
				return "an attribute with using"
			}
		case depth == 1 && c == ':':
			if !isOneOf(name, "", "gnu", "__gnu__") {
				return "an attribute of " + string(name)
			}
			name = nil
		default:
			if word := strings.Trim(string(name), "_"); name != nil && !slices.Contains(Attributes, word) {
				return "the attribute " + word
			}
			if name = nil; c == '(' || c == '[' {
				depth++
			} else if c == ')' || c == ']' {
				depth--
			}
		}
		before, previous = previous, token
	}
	return ""
}

func isKnownPragma(pragma string) bool {
	return slices.ContainsFunc(Pragmas, func(start string) bool {
		rest, ok := strings.CutPrefix(pragma, start)
		return ok && (rest == "" || !lex.IsWordByte(rest[0]))
	})
}

// isDigraph reports whether text starts with the other spelling of "[".
func isDigraph(text []byte) bool { return lex.HasAt(text, 0, "<:") && !lex.HasAt(text, 0, "<::") }

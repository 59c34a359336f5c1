package features

import (
	"fmt"
	"strings"

	"github.com/warpcc/warpcc/flags"
)

// A value passes two readers on its way through nvcc: nvcc's own, which splits lists at commas,
// and the shell that starts each step. These functions write a value so that it survives both.

// quoter returns a value as nvcc must be given it, or false if there is no such spelling.
type quoter func(value string) (string, bool)

func escape(value, characters string) string {
	var b strings.Builder
	for i := range len(value) {
		if strings.IndexByte(characters, value[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(value[i])
	}
	return b.String()
}

const (
	listSyntax  = `\,"`
	shellSyntax = " \t\n;&|<>()*?[#~"
)

// quoteMacro is for -D, whose value nvcc puts between double quotes, escaping only those.
func quoteMacro(value string) (string, bool) {
	return escape(escape(value, "\\$`"), listSyntax), true
}

// quoteHostFlag is for -Xcompiler, whose value is shell text.
func quoteHostFlag(value string) (string, bool) {
	if value == "" || strings.ContainsAny(value, shellSyntax+"\\$`'\"") {
		value = flags.Quote(value)
	}
	return escape(value, listSyntax), true
}

// quoteWord is for paths and for the other tools' options. nvcc protects a $ in them and nothing else.
func quoteWord(value string) (string, bool) {
	if strings.ContainsAny(value, "\\`'\"") {
		return "", false
	}
	if strings.ContainsAny(value, shellSyntax+",") {
		value = `"` + value + `"`
	}
	return value, true
}

// quotePath is quoteWord for a value that nvcc itself puts between double quotes.
func quotePath(value string) (string, bool) {
	if strings.Contains(value, ",") || strings.TrimSpace(value) != value {
		return quoteWord(value)
	}
	_, ok := quoteWord(value)
	return value, ok
}

func (q quoter) apply(value string) (string, error) {
	if q == nil {
		return value, nil
	}
	quoted, ok := q(value)
	if !ok {
		return "", fmt.Errorf("cannot translate %s for nvcc: it would not keep the quote or backslash; use a name without one", value)
	}
	return quoted, nil
}

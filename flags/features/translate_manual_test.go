package features

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/flags"
)

const (
	translationManual = "../../docs/translation.md"
	tablesMark        = "<!-- The rest is generated: WARPCC_TEST_UPDATE=1 go test ./flags/features -run Manual -->\n"
)

func (r rule) described() string {
	switch {
	case r.outcome == ignored:
		return "no effect: " + r.note
	case r.outcome == refused:
		return "refused: " + r.note
	case r.note != "":
		return r.note
	}
	prefix := map[list]string{deviceFlags: "-Xarch_device ", ptxasFlags: "-Xcuda-ptxas ", hostFlags: "-Xcompiler "}[r.list]
	words := strings.Fields(strings.ReplaceAll(r.words, "{}", "VALUE"))
	return "`" + prefix + strings.Join(words, " "+prefix) + "`"
}

func translationTables() string {
	var b strings.Builder
	for _, table := range []struct {
		title string
		rules []rule
	}{
		{"From nvcc to clang", nvccRules()},
		{"From nvcc's host compiler to clang", hostRules()},
		{"From clang and TensorFlow to nvcc", clangRules()},
	} {
		fmt.Fprintf(&b, "\n### %s\n\n| argument | becomes |\n|---|---|\n", table.title)
		for _, r := range table.rules {
			patterns := "`" + strings.Join(strings.Fields(r.patterns), "` `") + "`"
			if r.patterns == "*" {
				patterns = "any other"
			}
			fmt.Fprintf(&b, "| %s | %s |\n", patterns, r.described())
		}
	}
	return b.String()
}

func TestTranslationManualIsCurrent(t *testing.T) {
	text, err := os.ReadFile(translationManual)
	require.NoError(t, err)
	prose, tables, found := strings.Cut(string(text), tablesMark)
	require.True(t, found)
	if os.Getenv("WARPCC_TEST_UPDATE") == "1" {
		tables = translationTables()
		require.NoError(t, os.WriteFile(translationManual, []byte(prose+tablesMark+tables), 0o600))
	}
	assert.Equal(t, translationTables(), tables)
}

// A rule whose pattern is not an option's name, as the parser gives it, would never apply.
func TestEveryRuleCanApply(t *testing.T) {
	for _, c := range []struct {
		style flags.Style
		rules []rule
	}{{flags.NVCC, nvccRules()}, {flags.Clang, hostRules()}, {flags.Clang, clangRules()}} {
		assert.Equal(t, "*", c.rules[len(c.rules)-1].patterns)
		for i, r := range c.rules {
			for pattern := range strings.FieldsSeq(r.patterns) {
				if strings.HasSuffix(pattern, "*") || pattern == "--forwarded" {
					continue
				}
				args := []string{pattern, "x"}
				if option, value, _ := strings.Cut(pattern, "="); option == "-Xarch_device" {
					args = []string{option, value}
				}
				inv, err := flags.Parse(c.style, args)
				require.NoError(t, err)
				assert.Same(t, &c.rules[i], ruleFor(c.rules, inv.Args[0].Name, inv.Args[0].Value), pattern)
			}
		}
	}
}

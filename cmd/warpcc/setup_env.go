package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/warpcc/warpcc/cmd/warpcc/internal/setup"
)

type setupEnvCommand struct {
	pathOptions
	Format string `enum:"sh,fish,docker,github" default:"sh" help:"For eval in sh or fish, for a Dockerfile, or for GITHUB_ENV: ${enum}."`
}

// An envFormat says how a language sets a variable.
type envFormat struct {
	line  string
	quote func(string) string
}

func (cmd setupEnvCommand) Run(c *console) error {
	quoteBy := func(mark string, pairs ...string) func(string) string {
		return func(text string) string {
			return mark + strings.NewReplacer(append(pairs, `\`, `\\`, mark, `\`+mark)...).Replace(text) + mark
		}
	}
	format := map[string]envFormat{
		"sh":     {"export %s=%s\n", setup.Quote},
		"fish":   {"set -gx %s %s\n", quoteBy(`'`)},
		"docker": {"ENV %s=%s\n", quoteBy(`"`, `$`, `\$`)},
		"github": {"%s=%s\n", func(text string) string { return text }},
	}[cmd.Format]

	m, err := thisMachine()
	if err != nil {
		return err
	}
	variables, err := m.Environment(cmd.paths(), cmd.Format == "docker")
	if err != nil {
		return fmt.Errorf(`%w, or use "warpcc setup shims"`, err)
	}
	var text strings.Builder
	for _, v := range variables {
		fmt.Fprintf(&text, format.line, v.Name, format.quote(v.Value))
	}
	if strings.Count(text.String(), "\n") != len(variables) {
		return fmt.Errorf("a path has a line break, which cannot be printed as a setting: rename it, or use %q", "warpcc run")
	}
	_, err = io.WriteString(c.stdout, text.String())
	return err
}

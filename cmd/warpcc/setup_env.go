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
	path  string // what stands for the PATH so far; empty if that has to be spelled out
}

func (cmd setupEnvCommand) Run(c *console) error {
	quoteBy := func(mark string, pairs ...string) func(string) string {
		return func(text string) string {
			return mark + strings.NewReplacer(append(pairs, `\`, `\\`, mark, `\`+mark)...).Replace(text) + mark
		}
	}
	format := map[string]envFormat{
		"sh":     {"export %s=%s\n", setup.Quote, `:"$PATH"`},
		"fish":   {"set -gx %s %s\n", quoteBy(`'`), ` $PATH`},
		"docker": {"ENV %s=%s\n", quoteBy(`"`, `$`, `\$`), `:$PATH`},
		"github": {"%s=%s\n", func(text string) string { return text }, ""},
	}[cmd.Format]

	m, err := thisMachine()
	if err != nil {
		return err
	}
	env, err := m.Environment(nil, cmd.KeepPaths)
	if err != nil {
		return err
	}
	path := format.quote(env.Bin) + format.path
	if format.path == "" {
		path = prepend(env.Bin, "PATH")
	}
	var text strings.Builder
	fmt.Fprintf(&text, format.line, "PATH", path)
	for _, v := range env.Variables {
		fmt.Fprintf(&text, format.line, v.Name, format.quote(v.Value))
	}
	if strings.Count(text.String(), "\n") != 1+len(env.Variables) {
		return fmt.Errorf("a path has a line break, which cannot be printed as a setting: rename it, or use %q", "warpcc run")
	}
	_, err = io.WriteString(c.stdout, text.String())
	return err
}

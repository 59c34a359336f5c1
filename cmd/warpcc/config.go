package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/warpcc/warpcc/driver/settings"
)

type configCommand struct {
	Words []string `arg:"" optional:"" passthrough:"partial" name:"key-and-value" help:"A key to print, or a key and its new value."`
}

func (configCommand) Help() string {
	return `A value is written as for the setting's variable. It goes into the file that WARPCC_CONFIG names, or else into warpcc/config.toml in your config folder.`
}

// Run loads the settings itself, since a file with a bad value must still take a good one.
func (cmd configCommand) Run(c *console) error {
	if len(cmd.Words) > 2 {
		return errors.New("config takes a key and one value: put quotes around a value with blanks")
	} else if len(cmd.Words) == 2 {
		return c.set(cmd.Words[0], cmd.Words[1])
	}
	s, err := settings.Load(calledAs())
	if err != nil {
		return err
	}
	if len(cmd.Words) == 1 {
		value, err := s.Get(cmd.Words[0])
		if err != nil {
			return err
		}
		return c.print(value + "\n")
	}
	var out strings.Builder
	for _, e := range s.Entries() {
		fmt.Fprintf(&out, "%-43s %s\n", e.Key+" = "+e.Value, paint(c.stdout, styleFaint, "# "+e.Source))
	}
	return c.print(out.String())
}

func (c *console) set(key, value string) error {
	path, err := settings.Set(key, value)
	if err != nil {
		return err
	}
	if s, err := settings.Load(calledAs()); err != nil {
		fmt.Fprintln(c.stderr, "warpcc:", err)
	} else if source := s.Source(key); !strings.HasPrefix(source, path+":") {
		fmt.Fprintf(c.stderr, "warpcc: %s overrides this value\n", source)
	}
	return c.print(fmt.Sprintf("Set %s in %s\n", key, path))
}

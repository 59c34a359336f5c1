package main

import (
	"fmt"
	"strings"

	"github.com/warpcc/warpcc/driver/settings"
)

type configCommand struct{}

// Run prints the settings as TOML, with each one's source as a comment.
func (configCommand) Run(c *console) error {
	s, err := settings.Load(calledAs())
	if err != nil {
		return err
	}
	var out strings.Builder
	for _, e := range s.Entries() {
		fmt.Fprintf(&out, "%-43s %s\n", e.Key+" = "+e.Value, paint(c.stdout, styleFaint, "# "+e.Source))
	}
	_, err = fmt.Fprint(c.stdout, out.String())
	return err
}

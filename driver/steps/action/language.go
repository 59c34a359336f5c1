package action

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/flags"
)

// gcc translates the names <built-in> and <command-line>, and those reach line markers and debug records.

// recordsLanguage reports whether the step's outputs may hold those names. proper is the program that gives them, if that is known.
func (k *Keys) recordsLanguage() (proper string, records bool) {
	for _, words := range k.step.Expansion {
		if flags.IsGCCProper(words[0]) {
			return words[0], k.givesText(words) || k.effects.May(flags.DebugFolder) || k.effects.NamesFiles()
		}
	}
	return "", k.step.Wrapped
}

// givesText reports whether the user gets the step's preprocessed text. proper are the words that its driver makes of it.
func (k *Keys) givesText(proper []string) bool {
	p, outputs := k.common.Plan, k.step.Outputs
	return slices.Contains(proper, "-E") || k.step.Kind == plan.Preprocess &&
		(slices.ContainsFunc(p.Products, func(product plan.Product) bool { return slices.Contains(outputs, product.From) }) ||
			slices.ContainsFunc(p.Steps, func(s *plan.Step) bool { return s.Kind == plan.Print }))
}

// translation returns what a compiler makes of the names in the user's language, or "" if they stay as they are.
// Few installations have the catalogues. With no answer, the language stands for it.
func (c *Common) translation(proper, language string) string {
	if language == "" {
		return ""
	}
	markers, err := c.markers.get(proper, func() (string, error) {
		program, err := c.program(proper)
		if err != nil {
			return "", err
		}
		answer, err := process.Run(context.Background(), program.Command([]string{"-quiet", "-E", "-nostdinc", os.DevNull}, ""))
		return string(answer.Stdout), err
	})
	switch {
	case err != nil:
		return language
	case strings.Contains(markers, `"<built-in>"`) && strings.Contains(markers, `"<command-line>"`):
		return ""
	}
	return markers
}

package clang

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"sync"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
)

var objection = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\d+ (warnings? and \d+ )?errors? generated`) })

// final reports whether a pass has objected to the user's code. The driver then stops and
// adds nothing. It does add a line for any other tool, and goes on with another source.
func final(cmd command.Command, f *steps.ToolError) bool {
	exit, _ := errors.AsType[*exec.ExitError](f)
	return f.Kind == string(plan.Cc1) && exit.ExitCode() == 1 && len(cmd.Sources()) == 1 && !cmd.StopsEarly() && objection().Match(f.Own)
}

// leaves follows the driver: each pass writes the one depfile anew, and the output of a job that fails is removed.
func leaves(p *plan.Plan, made []string, f *steps.ToolError) []plan.Product {
	var left []plan.Product
	for _, product := range p.Products {
		if depfile := p.Producer(product.From).Value("-dependency-file"); product.From != depfile {
			if slices.Contains(f.Outputs, product.From) {
				left = append(left, plan.Product{To: product.To})
			}
			continue
		}
		for _, s := range p.Steps {
			own := s.Value("-dependency-file")
			if _, err := os.Stat(own); slices.Contains(made, own) || slices.Contains(f.Outputs, own) && err == nil {
				left = append(left, plan.Product{From: own, To: product.To})
			} else if slices.Contains(f.Outputs, own) { // as for a header that is not found
				left = append(left, plan.Product{To: product.To})
			}
		}
	}
	return left
}

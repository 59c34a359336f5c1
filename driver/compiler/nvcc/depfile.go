package nvcc

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
)

// depfile returns the action that nvcc does itself: a rule from the passes' preprocessed text.
func depfile(cmd command.Command, r *roots.Roots, s *plan.Step) steps.Action {
	return steps.Func(steps.Node{Inputs: s.Inputs, Outputs: s.Outputs}, func(context.Context, *steps.Job) (steps.Result, error) {
		object := strings.TrimSuffix(filepath.Base(s.Source), filepath.Ext(s.Source)) + ".o"
		inv := cmd.Inv
		rule := rule{Target: inv.DepTarget(object), Source: s.Source, SkipSystem: inv.Deps.SkipSystem, Phony: inv.Deps.Phony}
		if cmd.OnlyDepends() { // -o then names the depfile, and not its target
			rule.Target, rule.SkipSystem = cmp.Or(strings.Join(inv.Deps.Targets, " "), object), inv.Has("generate-nonsystem-dependencies")
		}
		for _, path := range s.Inputs {
			text, err := os.ReadFile(path)
			if err = cmp.Or(err, rule.Add(text)); err != nil {
				return steps.Result{}, err
			}
		}
		return steps.Result{}, os.WriteFile(s.Outputs[0], []byte(r.ForTool(rule.String())), 0o600)
	})
}

// A rule is a depfile as nvcc writes it: the source, then each file of which a
// line marker of any pass names the first line, in order of appearance.
type rule struct {
	Target     string
	Source     string
	SkipSystem bool
	Phony      bool

	headers []string
	seen    map[string]bool
}

// Add adds the files of one pass's preprocessed text.
func (r *rule) Add(text []byte) error {
	if r.seen == nil {
		r.seen = map[string]bool{r.Source: true}
	}
	for _, m := range preprocessed.Markers(text) {
		if m.Line != 1 {
			continue
		}
		name := string(m.Name)
		if strings.Contains(name, `\`) {
			return fmt.Errorf("nvcc has a spelling of its own for %s", name)
		}
		if !r.seen[name] && !strings.HasPrefix(name, "<") && !strings.HasSuffix(name, "/") && (!m.IsSystem() || !r.SkipSystem) {
			r.seen[name], r.headers = true, append(r.headers, name)
		}
	}
	return nil
}

// String returns the depfile.
func (r *rule) String() string {
	escape := strings.NewReplacer(" ", `\ `).Replace
	var text, phony strings.Builder
	fmt.Fprintf(&text, "%s : %s", r.Target, escape(r.Source))
	for _, header := range r.headers {
		fmt.Fprintf(&text, " \\\n    %s", escape(header))
		if r.Phony {
			fmt.Fprintf(&phony, "\n%s:\n", escape(header))
		}
	}
	return text.String() + "\n" + phony.String()
}

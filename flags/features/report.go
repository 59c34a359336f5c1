package features

import (
	"slices"

	"github.com/warpcc/warpcc/flags/features/internal/engine"
)

// Status describes one feature to people.
type Status struct {
	Name, Doc string
	On        bool
	Why       string // it is on or off, in a few words
	// Structural features only spell out a translated command. They are always on.
	Structural bool
	Adds       []Addition
}

// Addition is what a feature adds to the commands of some actions.
type Addition struct {
	Actions []string
	Flags   []string
	Env     []string // KEY=value
}

// Report describes every feature, in the order of their flags. SOURCE and OUTPUT stand for a command's files.
func (s *Set) Report() ([]Status, error) {
	bare := s.config.Bare()
	report := make([]Status, len(s.config.Features))
	for i, f := range s.config.Features {
		report[i] = Status{Name: f.Name, Doc: f.Doc, On: s.enabled(f.Name), Why: s.config.Why(f.Name), Structural: bare.Enabled(f.Name)}
	}
	for _, action := range s.config.Actions {
		parts, err := s.added(action.Name, engine.Struct{
			"source_file":     engine.String("SOURCE"),
			"output_file":     engine.String("OUTPUT"),
			"use_arch_native": engine.Bool(true),
		})
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			if i := slices.IndexFunc(report, func(f Status) bool { return f.Name == part.Name }); i >= 0 {
				report[i].add(action.Name, part)
			}
		}
	}
	return report, nil
}

func (s *Status) add(action string, part engine.Part) {
	for i, a := range s.Adds {
		if slices.Equal(a.Flags, part.Flags) && slices.Equal(a.Env, part.Env) {
			s.Adds[i].Actions = append(s.Adds[i].Actions, action)
			return
		}
	}
	s.Adds = append(s.Adds, Addition{[]string{action}, part.Flags, part.Env})
}

package engine

import (
	"fmt"
	"slices"
)

// Part is what one action or feature gives to a command.
type Part struct {
	Name  string
	Flags []string
	Env   []string // KEY=value
}

// Parts is a command, in order.
type Parts []Part

// Flags returns the command line.
func (ps Parts) Flags() []string {
	var flags []string
	for _, p := range ps {
		flags = append(flags, p.Flags...)
	}
	return flags
}

// Env returns the environment, as KEY=value.
func (ps Parts) Env() []string {
	var env []string
	for _, p := range ps {
		env = append(env, p.Env...)
	}
	return env
}

// Command returns the whole command for an action.
func (c *Config) Command(action string, vars Struct) (Parts, error) {
	return c.beyond(&Config{}, action, vars)
}

// Added returns what the features that are on add to an action's command in the
// Bare configuration. That command is not evaluated, so its variables need not exist.
func (c *Config) Added(action string, vars Struct) (Parts, error) {
	return c.beyond(c.Bare(), action, vars)
}

// Bare returns the configuration with every action on, and only the features that they imply.
func (t *Toolchain) Bare() *Config {
	bare := *t
	bare.Features = slices.Clone(t.Features)
	for i := range bare.Features {
		bare.Features[i].Enabled = false
	}
	return bare.settle(t.Names()[:len(t.Actions)], nil)
}

// beyond evaluates the flag sets and environment sets that apply in c and not in base.
func (c *Config) beyond(base *Config, action string, vars Struct) (Parts, error) {
	var parts Parts
	setBy := map[string]string{}
	for i := range c.all {
		s := &c.all[i]
		applies := func(actions []string, with []With) bool {
			return c.on[s.Name] && c.holds(with) && slices.Contains(actions, action) &&
				(!base.on[s.Name] || !base.holds(with))
		}
		part, err := s.evaluate(applies, &scope{value: vars}, setBy)
		if err != nil {
			return nil, blame(s.Name, s.Origin, err)
		}
		if len(part.Flags)+len(part.Env) > 0 {
			parts = append(parts, part)
		}
	}
	return parts, nil
}

// evaluate records in setBy which feature set each environment variable.
func (f *Feature) evaluate(applies func([]string, []With) bool, top *scope, setBy map[string]string) (Part, error) {
	part := Part{Name: f.Name}
	for _, set := range f.FlagSets {
		if !applies(set.Actions, set.With) {
			continue
		}
		flags, err := top.groups(set.Groups)
		if err != nil {
			return Part{}, err
		}
		part.Flags = append(part.Flags, flags...)
	}
	for _, set := range f.EnvSets {
		if !applies(set.Actions, set.With) {
			continue
		}
		for _, entry := range set.Entries {
			values, err := top.group(&Group{Flags: []string{entry.Value}, IfAvailable: entry.IfAvailable})
			if err != nil {
				return Part{}, err
			}
			for _, value := range values {
				if other, taken := setBy[entry.Key]; taken {
					return Part{}, fmt.Errorf("sets the environment variable %s, which %s has set already", entry.Key, other)
				}
				setBy[entry.Key] = f.Name
				part.Env = append(part.Env, entry.Key+"="+value)
			}
		}
	}
	return part, nil
}

// Tool returns the first of the action's tools whose conditions hold.
func (c *Config) Tool(action string) (string, error) {
	i := slices.IndexFunc(c.Actions, func(a Action) bool { return a.Name == action })
	if i < 0 {
		return "", fmt.Errorf("the toolchain has no action %s", action)
	}
	for _, tool := range c.Actions[i].Tools {
		if c.holds(tool.With) {
			return tool.Path, nil
		}
	}
	return "", blame(action, c.Actions[i].Origin, fmt.Errorf("none of its %d tools suits the features that are on", len(c.Actions[i].Tools)))
}

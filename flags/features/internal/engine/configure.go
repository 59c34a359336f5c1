package engine

import (
	"fmt"
	"slices"
	"strings"
)

// Config is a toolchain with some of its actions and features on.
type Config struct {
	*Toolchain
	all       []Feature
	requested []string
	on        map[string]bool
	whyOff    map[string]string // of those that were asked for, or pinned off
}

// Configure switches on the default and requested names and all they imply,
// keeps the unsupported ones off, and drops whatever cannot then be on. It is an
// error if that drops a requested action or leaves two providers of one name.
func (t *Toolchain) Configure(requested, unsupported []string) (*Config, error) {
	c := t.settle(requested, unsupported)
	for _, a := range t.Actions {
		if slices.Contains(requested, a.Name) && !c.on[a.Name] {
			return nil, fmt.Errorf("action %s cannot work: %s", a.Name, c.Why(a.Name))
		}
	}
	if err := c.conflict(); err != nil {
		return nil, err
	}
	return c, nil
}

func (t *Toolchain) settle(requested, unsupported []string) *Config {
	c := &Config{Toolchain: t, all: t.selectables(), requested: requested, on: map[string]bool{}, whyOff: map[string]string{}}
	for _, name := range unsupported {
		c.whyOff[name] = "switched off"
	}
	for i := range c.all {
		if c.isRoot(&c.all[i]) {
			c.switchOn(c.all[i].Name)
		}
	}
	for changed := true; changed; {
		changed = false
		for i := range c.all {
			s := &c.all[i]
			if !c.on[s.Name] {
				continue
			}
			if why := c.obstacle(s); why != "" {
				c.on[s.Name], c.whyOff[s.Name], changed = false, why, true
			}
		}
	}
	return c
}

func (c *Config) isRoot(s *Feature) bool { return s.Enabled || slices.Contains(c.requested, s.Name) }

func (c *Config) find(name string) *Feature {
	for i := range c.all {
		if c.all[i].Name == name {
			return &c.all[i]
		}
	}
	return nil
}

func (c *Config) switchOn(name string) {
	s := c.find(name)
	if s == nil || c.on[name] || c.whyOff[name] != "" {
		return
	}
	c.on[name] = true
	for _, next := range s.switchesOn() {
		c.switchOn(next)
	}
}

// obstacle says why s cannot stay on, if it cannot.
func (c *Config) obstacle(s *Feature) string {
	for _, name := range s.Implies {
		if !c.on[name] {
			return fmt.Sprintf("it implies %s, which is off (%s)", name, c.Why(name))
		}
	}
	if len(s.Requires) > 0 && !slices.ContainsFunc(s.Requires, c.allOn) {
		sets := make([]string, len(s.Requires))
		for i, set := range s.Requires {
			sets[i] = strings.Join(set, " and ")
		}
		return "it requires " + strings.Join(sets, ", or ")
	}
	if !c.isRoot(s) && c.impliers(s.Name) == nil {
		return "what implied it is off"
	}
	return ""
}

func (c *Config) impliers(name string) []string {
	var names []string
	for i := range c.all {
		if s := &c.all[i]; c.on[s.Name] && (slices.Contains(s.Implies, name) || slices.Contains(s.Suggests, name)) {
			names = append(names, s.Name)
		}
	}
	return names
}

func (c *Config) conflict() error {
	providers := map[string]*Feature{}
	for i := range c.all {
		s := &c.all[i]
		if !c.on[s.Name] {
			continue
		}
		for _, name := range append([]string{s.Name}, s.Provides...) {
			if other := providers[name]; other != nil && other != s {
				return fmt.Errorf("features %s and %s both provide %s: keep one", c.describe(other), c.describe(s), name)
			}
			providers[name] = s
		}
	}
	return nil
}

func (c *Config) describe(s *Feature) string {
	if s.Origin != "" {
		return fmt.Sprintf("%s (%s; %s)", s.Name, c.Why(s.Name), s.Origin)
	}
	return fmt.Sprintf("%s (%s)", s.Name, c.Why(s.Name))
}

// Enabled reports whether an action or a feature is on.
func (c *Config) Enabled(name string) bool { return c.on[name] }

// Why says in a few words why an action or a feature is on, or off.
func (c *Config) Why(name string) string {
	switch {
	case c.whyOff[name] != "":
		return c.whyOff[name]
	case !c.on[name]:
		return "not requested"
	case slices.Contains(c.requested, name):
		return "requested"
	case c.find(name).Enabled:
		return "on by default"
	}
	return "implied by " + strings.Join(c.impliers(name), ", ")
}

func (c *Config) allOn(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !c.on[name] })
}

func (c *Config) holds(conditions []With) bool {
	return len(conditions) == 0 || slices.ContainsFunc(conditions, func(w With) bool {
		return c.allOn(w.Features) && !slices.ContainsFunc(w.NotFeatures, c.Enabled)
	})
}

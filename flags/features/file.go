package features

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/flags/features/internal/engine"
	"github.com/warpcc/warpcc/flags/tomlfile"
)

type node = tomlfile.Node

const maxFeatures = 500 // in one file

// toolchains is the built-in toolchains, as a toolchain file has changed them.
type toolchains struct {
	byBackend map[string]*engine.Toolchain
	tools     Tools
}

func (t *toolchains) names() []string {
	return slices.Concat(t.byBackend[NVCC].Names(), t.byBackend[Clang].Names())
}

func builtIn() *toolchains {
	return &toolchains{byBackend: map[string]*engine.Toolchain{NVCC: nvccToolchain(), Clang: clangToolchain()}}
}

func load(path string) (*toolchains, error) {
	t := builtIn()
	if path == "" {
		return t, nil
	}
	root, err := tomlfile.Read(path)
	if errors.As(err, new(*fs.PathError)) {
		err = fmt.Errorf("toolchain file: %w", err)
	}
	if err != nil {
		return nil, err
	}
	return t, t.apply(root)
}

// apply adds a file's definitions. One with a built-in's name replaces the keys that it gives.
func (t *toolchains) apply(root *node) error {
	var features, actions, artifacts []*node
	tables := tomlfile.ListOf(func(n *node) *node { return n })
	tomlfile.Field(root, "tools", &t.tools, readTools)
	tomlfile.Field(root, "feature", &features, tables)
	tomlfile.Field(root, "action_config", &actions, tables)
	tomlfile.Field(root, "artifact_name_pattern", &artifacts, tables)
	root.Done()
	if len(features) > maxFeatures {
		features[maxFeatures].Fail("a toolchain file may have at most %d features", maxFeatures)
		return root.Err()
	}
	// All names come first, as a definition may refer to a later one.
	for _, backend := range [...]string{NVCC, Clang} {
		declare(t.byBackend[backend], meantFor(backend, features))
	}
	for _, backend := range [...]string{NVCC, Clang} {
		s := schema{backend, t.byBackend[backend], t.byBackend[backend].Names(), t.names()}
		for _, n := range meantFor(backend, features) {
			s.feature(n)
		}
		for _, n := range meantFor(backend, actions) {
			s.action(n)
		}
		for _, n := range meantFor(backend, artifacts) {
			s.artifact(n)
		}
		if root.Err() != nil {
			break
		} else if err := s.toolchain.Check(); err != nil {
			return err
		}
	}
	return root.Err()
}

// meantFor returns the tables whose key toolchain is absent or names the back end.
func meantFor(backend string, tables []*node) []*node {
	return slices.DeleteFunc(slices.Clone(tables), func(n *node) bool {
		named := backend
		tomlfile.Field(n, "toolchain", &named, tomlfile.OneOf("toolchain", []string{NVCC, Clang}))
		return named != backend
	})
}

func declare(t *engine.Toolchain, features []*node) {
	for _, n := range features {
		var name string
		tomlfile.Field(n, "name", &name, readName)
		switch f := featureNamed(t, name); {
		case name == "":
		case f == nil:
			t.Features = append(t.Features, engine.Feature{Name: name, Origin: n.Origin()})
		case f.Origin == "":
			f.Origin = n.Origin()
		default:
			n.Fail("feature %s is defined twice, first at %s", name, f.Origin)
		}
	}
}

func featureNamed(t *engine.Toolchain, name string) *engine.Feature {
	if i := slices.IndexFunc(t.Features, func(f engine.Feature) bool { return f.Name == name }); i >= 0 {
		return &t.Features[i]
	}
	return nil
}

// schema reads definitions into the toolchain of one back end.
type schema struct {
	backend    string
	toolchain  *engine.Toolchain
	own, known []string // the names of this toolchain, and of both
}

func (s schema) feature(n *node) {
	f := &engine.Feature{}
	tomlfile.Field(n, "name", &f, func(name *node) *engine.Feature {
		if declared := featureNamed(s.toolchain, name.Text); declared != nil {
			return declared
		}
		return f
	})
	var flags []string
	tomlfile.Field(n, "flags", &flags, tomlfile.ListOf(readTemplate))
	if n.Child("flags") != nil {
		f.FlagSets = nil
	}
	tomlfile.Field(n, "doc", &f.Doc, tomlfile.AsString)
	tomlfile.Field(n, "enabled", &f.Enabled, tomlfile.AsBool)
	tomlfile.Field(n, "implies", &f.Implies, tomlfile.ListOf(s.implied))
	tomlfile.Field(n, "requires", &f.Requires, tomlfile.ListOf(tomlfile.ListOf(tomlfile.OneOf("feature", s.known))))
	tomlfile.Field(n, "provides", &f.Provides, tomlfile.ListOf(tomlfile.AsString))
	tomlfile.Field(n, "flag_sets", &f.FlagSets, tomlfile.ListOf(s.flagSet("actions", "flag_groups")))
	tomlfile.Field(n, "env_sets", &f.EnvSets, tomlfile.ListOf(s.envSet))
	n.Done("name")
	if len(flags) > 0 {
		f.FlagSets = slices.Insert(f.FlagSets, 0, engine.FlagSet{Actions: compiles, Groups: []engine.Group{{Flags: flags}}})
	}
}

func (s schema) action(n *node) {
	var name string
	tomlfile.Field(n, "action_name", &name, tomlfile.OneOf("action", everyAction))
	a := &engine.Action{} // of a name that only the other toolchain has
	if i := slices.IndexFunc(s.toolchain.Actions, func(a engine.Action) bool { return a.Name == name }); i >= 0 {
		a = &s.toolchain.Actions[i]
	}
	if a.Origin != "" {
		n.Fail("action %s is defined twice, first at %s", name, a.Origin)
	}
	a.Origin = n.Origin()
	tomlfile.Field(n, "tools", &a.Tools, tomlfile.ListOf(s.tool))
	tomlfile.Field(n, "implies", &a.Implies, tomlfile.ListOf(s.implied))
	tomlfile.Field(n, "flag_sets", &a.FlagSets, tomlfile.ListOf(s.flagSet("flag_groups")))
	n.Done("action_name")
}

// artifact only checks a pattern, since a command names its own outputs.
func (schema) artifact(n *node) {
	for _, key := range []string{"category", "prefix", "extension"} {
		tomlfile.Field(n, key, new(string), tomlfile.AsString)
	}
	n.Done("category")
}

func (s schema) implied(n *node) string {
	name := tomlfile.OneOf("feature", s.known)(n)
	if !slices.Contains(s.own, name) {
		n.Fail("the %s toolchain has no feature %s: limit this definition to the other with the key toolchain", s.backend, name)
	}
	return name
}

func (s schema) tool(n *node) (t engine.Tool) {
	tomlfile.Field(n, "path", &t.Path, readPath)
	tomlfile.Field(n, "with_features", &t.With, tomlfile.ListOf(s.with))
	n.Done("path")
	return t
}

func (s schema) with(n *node) (w engine.With) {
	tomlfile.Field(n, "features", &w.Features, tomlfile.ListOf(tomlfile.OneOf("feature", s.known)))
	tomlfile.Field(n, "not_features", &w.NotFeatures, tomlfile.ListOf(tomlfile.OneOf("feature", s.known)))
	n.Done()
	return w
}

func (s schema) flagSet(needed ...string) tomlfile.Reader[engine.FlagSet] {
	return func(n *node) (set engine.FlagSet) {
		tomlfile.Field(n, "actions", &set.Actions, tomlfile.ListOf(tomlfile.OneOf("action", everyAction)))
		tomlfile.Field(n, "with_features", &set.With, tomlfile.ListOf(s.with))
		tomlfile.Field(n, "flag_groups", &set.Groups, tomlfile.ListOf(readGroup))
		n.Done(needed...)
		return set
	}
}

func (s schema) envSet(n *node) (set engine.EnvSet) {
	tomlfile.Field(n, "actions", &set.Actions, tomlfile.ListOf(tomlfile.OneOf("action", everyAction)))
	tomlfile.Field(n, "with_features", &set.With, tomlfile.ListOf(s.with))
	tomlfile.Field(n, "env_entries", &set.Entries, tomlfile.ListOf(readEnvEntry))
	n.Done("actions", "env_entries")
	return set
}

func readEnvEntry(n *node) (e engine.EnvEntry) {
	tomlfile.Field(n, "key", &e.Key, tomlfile.AsString)
	tomlfile.Field(n, "value", &e.Value, readTemplate)
	tomlfile.Field(n, "expand_if_available", &e.IfAvailable, tomlfile.AsString)
	n.Done("key", "value")
	if e.Key == "" || strings.Contains(e.Key, "=") {
		n.Fail("%q cannot name an environment variable", e.Key)
	}
	return e
}

func readGroup(n *node) (g engine.Group) {
	tomlfile.Field(n, "flags", &g.Flags, tomlfile.ListOf(readTemplate))
	tomlfile.Field(n, "flag_groups", &g.Groups, tomlfile.ListOf(readGroup))
	tomlfile.Field(n, "iterate_over", &g.IterateOver, tomlfile.AsString)
	tomlfile.Field(n, "expand_if_available", &g.IfAvailable, tomlfile.AsString)
	tomlfile.Field(n, "expand_if_not_available", &g.IfNotAvailable, tomlfile.AsString)
	tomlfile.Field(n, "expand_if_true", &g.IfTrue, tomlfile.AsString)
	tomlfile.Field(n, "expand_if_false", &g.IfFalse, tomlfile.AsString)
	tomlfile.Field(n, "expand_if_equal", &g.IfEqual, readEqual)
	n.Done()
	if (len(g.Flags) == 0) == (len(g.Groups) == 0) {
		n.Fail("a flag group needs either flags or flag_groups, not both")
	}
	return g
}

func readEqual(n *node) (e engine.Equal) {
	tomlfile.Field(n, "name", &e.Variable, tomlfile.AsString)
	tomlfile.Field(n, "value", &e.Value, tomlfile.AsString)
	n.Done("name", "value")
	return e
}

func readTools(n *node) (t Tools) {
	tomlfile.Field(n, "host_compiler", &t.HostCompiler, readPath)
	tomlfile.Field(n, "linker", &t.Linker, readPath)
	tomlfile.Field(n, "linker_wrapper", &t.LinkerWrapper, readPath)
	tomlfile.Field(n, "bundler", &t.Bundler, readPath)
	tomlfile.Field(n, "packager", &t.Packager, readPath)
	n.Done()
	if err := t.check(); err != nil {
		n.Fail("%v", err)
	}
	return t
}

// readName reads a name that WARPCC_FEATURES could hold.
func readName(n *node) string {
	if name := tomlfile.AsString(n); name == "" || name[0] == '-' || strings.ContainsAny(name, ", \t\r\n") {
		n.Fail("%q cannot name a feature: it needs a word without commas that starts with no dash", name)
	}
	return n.Text
}

func readTemplate(n *node) string {
	if err := engine.CheckTemplate(tomlfile.AsString(n)); err != nil {
		n.Fail("%v", err)
	}
	return n.Text
}

// readPath reads a program: a name for PATH, or a path, which counts from the file's folder.
func readPath(n *node) string {
	dir, _ := filepath.Abs(filepath.Dir(n.File()))
	path, err := tomlfile.Expand(dir, tomlfile.AsString(n))
	if err != nil {
		n.Fail("%v", err)
	}
	if !strings.Contains(path, "/") || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

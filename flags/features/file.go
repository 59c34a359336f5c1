package features

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/flags/features/internal/engine"
	"github.com/warpcc/warpcc/flags/tomlfile"
)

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
	root, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	return t, t.apply(root)
}

// apply adds a file's definitions. One with a built-in's name replaces the keys that it gives.
func (t *toolchains) apply(root *node) error {
	var features, actions, artifacts []*node
	tables := listOf(func(n *node) *node { return n })
	field(root, "tools", &t.tools, readTools)
	field(root, "feature", &features, tables)
	field(root, "action_config", &actions, tables)
	field(root, "artifact_name_pattern", &artifacts, tables)
	root.done()
	if len(features) > maxFeatures {
		features[maxFeatures].fail("a toolchain file may have at most %d features", maxFeatures)
		return root.doc.err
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
		if root.doc.err == nil {
			root.doc.err = s.toolchain.Check()
		}
	}
	return root.doc.err
}

// meantFor returns the tables whose key toolchain is absent or names the back end.
func meantFor(backend string, tables []*node) []*node {
	return slices.DeleteFunc(slices.Clone(tables), func(n *node) bool {
		named := backend
		field(n, "toolchain", &named, oneOf("toolchain", []string{NVCC, Clang}))
		return named != backend
	})
}

func declare(t *engine.Toolchain, features []*node) {
	for _, n := range features {
		var name string
		field(n, "name", &name, readName)
		switch f := featureNamed(t, name); {
		case name == "":
		case f == nil:
			t.Features = append(t.Features, engine.Feature{Name: name, Origin: n.origin()})
		case f.Origin == "":
			f.Origin = n.origin()
		default:
			n.fail("feature %s is defined twice, first at %s", name, f.Origin)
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
	field(n, "name", &f, func(name *node) *engine.Feature {
		if declared := featureNamed(s.toolchain, name.text); declared != nil {
			return declared
		}
		return f
	})
	var flags []string
	field(n, "flags", &flags, listOf(readTemplate))
	if n.child("flags") != nil {
		f.FlagSets = nil
	}
	field(n, "doc", &f.Doc, asString)
	field(n, "enabled", &f.Enabled, asBool)
	field(n, "implies", &f.Implies, listOf(s.implied))
	field(n, "requires", &f.Requires, listOf(listOf(oneOf("feature", s.known))))
	field(n, "provides", &f.Provides, listOf(asString))
	field(n, "flag_sets", &f.FlagSets, listOf(s.flagSet("actions", "flag_groups")))
	field(n, "env_sets", &f.EnvSets, listOf(s.envSet))
	n.done("name")
	if len(flags) > 0 {
		f.FlagSets = slices.Insert(f.FlagSets, 0, engine.FlagSet{Actions: compiles, Groups: []engine.Group{{Flags: flags}}})
	}
}

func (s schema) action(n *node) {
	var name string
	field(n, "action_name", &name, oneOf("action", everyAction))
	a := &engine.Action{} // of a name that only the other toolchain has
	if i := slices.IndexFunc(s.toolchain.Actions, func(a engine.Action) bool { return a.Name == name }); i >= 0 {
		a = &s.toolchain.Actions[i]
	}
	if a.Origin != "" {
		n.fail("action %s is defined twice, first at %s", name, a.Origin)
	}
	a.Origin = n.origin()
	field(n, "tools", &a.Tools, listOf(s.tool))
	field(n, "implies", &a.Implies, listOf(s.implied))
	field(n, "flag_sets", &a.FlagSets, listOf(s.flagSet("flag_groups")))
	n.done("action_name")
}

func (s schema) artifact(n *node) {
	var a engine.Artifact
	field(n, "category", &a.Category, asString)
	field(n, "prefix", &a.Prefix, asString)
	field(n, "extension", &a.Extension, asString)
	n.done("category")
	s.toolchain.Artifacts = append([]engine.Artifact{a}, s.toolchain.Artifacts...) // the first of a category counts
}

func (s schema) implied(n *node) string {
	name := oneOf("feature", s.known)(n)
	if !slices.Contains(s.own, name) {
		n.fail("the %s toolchain has no feature %s: limit this definition to the other with the key toolchain", s.backend, name)
	}
	return name
}

func (s schema) tool(n *node) (t engine.Tool) {
	field(n, "path", &t.Path, readPath)
	field(n, "with_features", &t.With, listOf(s.with))
	n.done("path")
	return t
}

func (s schema) with(n *node) (w engine.With) {
	field(n, "features", &w.Features, listOf(oneOf("feature", s.known)))
	field(n, "not_features", &w.NotFeatures, listOf(oneOf("feature", s.known)))
	n.done()
	return w
}

func (s schema) flagSet(needed ...string) reader[engine.FlagSet] {
	return func(n *node) (set engine.FlagSet) {
		field(n, "actions", &set.Actions, listOf(oneOf("action", everyAction)))
		field(n, "with_features", &set.With, listOf(s.with))
		field(n, "flag_groups", &set.Groups, listOf(readGroup))
		n.done(needed...)
		return set
	}
}

func (s schema) envSet(n *node) (set engine.EnvSet) {
	field(n, "actions", &set.Actions, listOf(oneOf("action", everyAction)))
	field(n, "with_features", &set.With, listOf(s.with))
	field(n, "env_entries", &set.Entries, listOf(readEnvEntry))
	n.done("actions", "env_entries")
	return set
}

func readEnvEntry(n *node) (e engine.EnvEntry) {
	field(n, "key", &e.Key, asString)
	field(n, "value", &e.Value, readTemplate)
	field(n, "expand_if_available", &e.IfAvailable, asString)
	n.done("key", "value")
	if e.Key == "" || strings.Contains(e.Key, "=") {
		n.fail("%q cannot name an environment variable", e.Key)
	}
	return e
}

func readGroup(n *node) (g engine.Group) {
	field(n, "flags", &g.Flags, listOf(readTemplate))
	field(n, "flag_groups", &g.Groups, listOf(readGroup))
	field(n, "iterate_over", &g.IterateOver, asString)
	field(n, "expand_if_available", &g.IfAvailable, asString)
	field(n, "expand_if_not_available", &g.IfNotAvailable, asString)
	field(n, "expand_if_true", &g.IfTrue, asString)
	field(n, "expand_if_false", &g.IfFalse, asString)
	field(n, "expand_if_equal", &g.IfEqual, readEqual)
	n.done()
	if (len(g.Flags) == 0) == (len(g.Groups) == 0) {
		n.fail("a flag group needs either flags or flag_groups, not both")
	}
	return g
}

func readEqual(n *node) (e engine.Equal) {
	field(n, "name", &e.Variable, asString)
	field(n, "value", &e.Value, asString)
	n.done("name", "value")
	return e
}

func readTools(n *node) (t Tools) {
	field(n, "host_compiler", &t.HostCompiler, readPath)
	field(n, "linker", &t.Linker, readPath)
	field(n, "linker_wrapper", &t.LinkerWrapper, readPath)
	field(n, "bundler", &t.Bundler, readPath)
	field(n, "packager", &t.Packager, readPath)
	n.done()
	if err := t.check(); err != nil {
		n.fail("%v", err)
	}
	return t
}

// readName reads a name that WARPCC_FEATURES could hold.
func readName(n *node) string {
	if name := asString(n); name == "" || name[0] == '-' || strings.ContainsAny(name, ", \t\r\n") {
		n.fail("%q cannot name a feature: it needs a word without commas that starts with no dash", name)
	}
	return n.text
}

func readTemplate(n *node) string {
	if err := engine.CheckTemplate(asString(n)); err != nil {
		n.fail("%v", err)
	}
	return n.text
}

// readPath reads a program: a name for PATH, or a path, which counts from the file's folder.
func readPath(n *node) string {
	dir, _ := filepath.Abs(filepath.Dir(n.doc.path))
	path, err := tomlfile.Expand(dir, asString(n))
	if err != nil {
		n.fail("%v", err)
	}
	if !strings.Contains(path, "/") || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

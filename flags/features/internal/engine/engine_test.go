package engine

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var words = strings.Fields

func enabled(c *Config) string {
	return strings.Join(slices.DeleteFunc(c.Names(), func(name string) bool { return !c.Enabled(name) }), " ")
}

func configure(t *testing.T, toolchain Toolchain, requested, unsupported string) *Config {
	t.Helper()
	require.NoError(t, toolchain.Check())
	c, err := toolchain.Configure(words(requested), words(unsupported))
	require.NoError(t, err)
	return c
}

func flagsFor(action string, flags ...string) []FlagSet {
	return []FlagSet{{Actions: words(action), Groups: []Group{{Flags: flags}}}}
}

func TestEnablement(t *testing.T) {
	a, b, c, d := Feature{Name: "a"}, Feature{Name: "b"}, Feature{Name: "c"}, Feature{Name: "d"}
	implies := func(f Feature, names string) Feature { f.Implies = words(names); return f }
	requires := func(f Feature, sets ...string) Feature {
		for _, set := range sets {
			f.Requires = append(f.Requires, words(set))
		}
		return f
	}
	for name, test := range map[string]struct {
		features                   []Feature
		requested, unsupported, on string
	}{
		"a chain, and an unknown name":     {[]Feature{implies(a, "b"), implies(b, "c"), c}, "a x", "", "a b c"},
		"an unmet requirement spreads":     {[]Feature{implies(a, "b d"), requires(b, "c"), c, d}, "a", "", ""},
		"one whole set is enough":          {[]Feature{requires(a, "b c", "d"), b, c, d}, "a d", "", "a d"},
		"half a set is not":                {[]Feature{requires(a, "b c", "d"), b, c, d}, "a b", "", "b"},
		"an undefined requirement is off":  {[]Feature{requires(a, "x")}, "a x", "", ""},
		"unsupported beats implied":        {[]Feature{implies(a, "b"), b}, "a", "b", ""},
		"unsupported beats all":            {[]Feature{{Name: "a", Enabled: true}}, "a", "a", ""},
		"no walk through the unsupported":  {[]Feature{implies(a, "b"), implies(b, "c"), implies(c, "d"), implies(d, "c")}, "a", "b", ""},
		"requiring each other":             {[]Feature{requires(a, "b"), requires(b, "a")}, "a b", "", "a b"},
		"a cycle keeps itself alive":       {[]Feature{requires(implies(a, "b"), "d"), implies(b, "c"), implies(c, "b"), d}, "a", "", "b c"},
		"a suggestion can be switched off": {[]Feature{{Name: "a", Suggests: words("b c")}, b, c}, "a", "b", "a c"},
	} {
		assert.Equal(t, test.on, enabled(configure(t, Toolchain{Features: test.features}, test.requested, test.unsupported)), name)
	}
}

func TestEnablementDoesNotDependOnOrder(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		require.NoError(t, seed.Value.Set("1"))
	}
	names := words("a b c d e f")
	some := rapid.SliceOfN(rapid.SampledFrom(names), 0, 2)
	rapid.Check(t, func(t *rapid.T) {
		var features []Feature
		for _, name := range names {
			features = append(features, Feature{Name: name, Implies: some.Draw(t, "implies"), Requires: rapid.SliceOfN(some, 0, 2).Draw(t, "requires")})
		}
		requested, unsupported := some.Draw(t, "requested"), some.Draw(t, "unsupported")
		first := (&Toolchain{Features: features}).settle(requested, unsupported)
		second := (&Toolchain{Features: rapid.Permutation(features).Draw(t, "order")}).settle(requested, unsupported)
		require.Equal(t, first.on, second.on)
	})
}

func TestConfigureRefuses(t *testing.T) {
	toolchain := Toolchain{
		Actions: []Action{{Name: "act", Implies: words("d")}},
		Features: []Feature{
			{Name: "a", Provides: words("m")}, {Name: "b", Provides: words("m"), Origin: "f.toml:3"},
			{Name: "c", Provides: words("b")}, {Name: "d"},
		},
	}
	for requested, want := range map[string]string{
		"a b": "features a (requested) and b (requested; f.toml:3) both provide m: keep one",
		"b c": "features b (requested; f.toml:3) and c (requested) both provide b: keep one",
		"act": "action act cannot work: it implies d, which is off (switched off)",
	} {
		_, err := toolchain.Configure(words(requested), words("d"))
		assert.EqualError(t, err, want)
	}
}

func TestCheck(t *testing.T) {
	group := func(g Group) []Feature { return []Feature{{Name: "a", FlagSets: []FlagSet{{Groups: []Group{g}}}}} }
	for want, toolchain := range map[string]Toolchain{
		"a: defined twice":       {Actions: []Action{{Name: "a"}}, Features: []Feature{{Name: "a"}}},
		`implies "b"`:            {Features: []Feature{{Name: "a", Implies: words("b")}}},
		"cannot list actions":    {Actions: []Action{{Name: "a", FlagSets: flagsFor("a", "-x")}}},
		"either flags or nested": {Features: group(Group{})},
		"bad template":           {Features: group(Group{Groups: []Group{{Flags: words("%v")}}})},
	} {
		assert.ErrorContains(t, toolchain.Check(), want)
	}
}

func TestCommandAndAdded(t *testing.T) {
	conditional := flagsFor("act", "-x-not-y")
	conditional[0].With = []With{{Features: words("x"), NotFeatures: words("y")}}
	toolchain := Toolchain{
		Actions: []Action{
			{Name: "act", Implies: words("input"), FlagSets: flagsFor("", "-act")},
			{Name: "other", FlagSets: flagsFor("", "-other")},
		},
		Features: []Feature{
			{Name: "a", FlagSets: flagsFor("act", "-a", "-a")},
			{Name: "input", FlagSets: append(flagsFor("act", "%{source}"), conditional...)},
			{Name: "b", FlagSets: flagsFor("act", "-b"), Enabled: true},
			{Name: "x", FlagSets: flagsFor("other", "-x")},
			{Name: "y"},
		},
	}
	for requested, want := range map[string][2]string{
		"b a act other": {"-act -a -a a.cu -b", "-a -a -b"},
		"act x":         {"-act a.cu -x-not-y -b", "-x-not-y -b"},
		"act x y":       {"-act a.cu -b", "-b"},
	} {
		c := configure(t, toolchain, requested, "")
		whole, err := c.Command("act", Struct{"source": String("a.cu")})
		require.NoError(t, err)
		assert.Equal(t, words(want[0]), whole.Flags())
		added, err := c.Added("act", nil)
		require.NoError(t, err)
		assert.Equal(t, words(want[1]), added.Flags())
	}
}

func TestTools(t *testing.T) {
	needsX := Tool{Path: "t1", With: []With{{Features: words("x")}}}
	toolchain := Toolchain{
		Actions:  []Action{{Name: "act", Tools: []Tool{needsX, {Path: "t2"}}}, {Name: "picky", Tools: []Tool{needsX}}},
		Features: []Feature{{Name: "x"}},
	}
	for requested, want := range map[string]string{"": "t2", "x": "t1"} {
		tool, err := configure(t, toolchain, requested, "").Tool("act")
		require.NoError(t, err)
		assert.Equal(t, want, tool)
	}
	for action, want := range map[string]string{"picky": "none of its 1 tools", "x": "no action x"} {
		_, err := configure(t, toolchain, "", "").Tool(action)
		assert.ErrorContains(t, err, want)
	}
}

func TestEnvironment(t *testing.T) {
	sets := []EnvSet{{Actions: words("act"), Entries: []EnvEntry{{Key: "K", Value: "%{v}"}, {Key: "L", Value: "%{w}", IfAvailable: "w"}}}}
	toolchain := Toolchain{Features: []Feature{{Name: "a", EnvSets: sets}, {Name: "b", EnvSets: sets}}}
	vars := Struct{"v": String("1")}
	parts, err := configure(t, toolchain, "a b", "b").Command("act", vars)
	require.NoError(t, err)
	assert.Equal(t, words("K=1"), parts.Env())
	_, err = configure(t, toolchain, "a b", "").Command("act", vars)
	assert.EqualError(t, err, "b: sets the environment variable K, which a has set already")
}

func testScope() *scope {
	return &scope{value: Struct{
		"v": String("%{w} x"), "yes": String("yes"), "on": Bool(true), "off": Bool(false), "null": nil,
		"list": Strings(words("a b")), "empty": List{},
		"s": List{
			Struct{"n": String("a"), "l": Strings(words("1 2")), "rare": Bool(true)},
			Struct{"n": String("b"), "l": Strings(words("3"))},
		},
	}}
}

func TestGroups(t *testing.T) {
	x := words("x")
	for _, test := range []struct {
		group Group
		want  string
	}{
		{Group{Flags: words("100%% %{v}-%{v}")}, "100%|%{w} x-%{w} x"},
		{Group{Flags: words("-I %{list}"), IterateOver: "list"}, "-I|a|-I|b"},
		{Group{IterateOver: "s", Groups: []Group{{IterateOver: "s.l", Flags: words("%{s.n}=%{s.l}")}}}, "a=1|a=2|b=3"},
		{Group{IterateOver: "s", Groups: []Group{{IfTrue: "s.rare", Flags: words("%{s.n}%{yes}")}}}, "ayes"},
		{Group{Flags: x, IterateOver: "missing", IfAvailable: "missing"}, ""},
		{Group{Flags: x, IfFalse: "missing"}, ""},
		{Group{Flags: x, IfTrue: "yes"}, ""},
		{Group{Flags: x, IfTrue: "list"}, ""},
		{Group{Flags: x, IfTrue: "on", IfFalse: "off", IfNotAvailable: "missing"}, "x"},
		{Group{Flags: x, IfTrue: "on", IfFalse: "on"}, ""},
		{Group{Flags: x, IfAvailable: "null"}, "x"},
		{Group{Flags: x, IfNotAvailable: "empty"}, ""},
		{Group{Flags: x, IfEqual: Equal{"yes", "yes"}}, "x"},
		{Group{Flags: x, IfEqual: Equal{"missing", ""}}, ""},
	} {
		flags, err := testScope().group(&test.group)
		require.NoError(t, err)
		assert.Equal(t, test.want, strings.Join(flags, "|"), "%+v", test.group)
	}
}

func TestGroupFaults(t *testing.T) {
	for template, want := range map[string]string{
		"%v": "bad template", "%": "bad template", "%{}": "bad template", "%{v": "bad template", "%{.v}": "bad template",
		"%{missing}": "missing is not set", "%{list}": "is a list, not a string", "%{null}": "is null", "%{on}": "is a boolean",
		"%{s.n}": "a list has no field n", strings.Repeat("x", maxTemplate+1): "longer than the limit",
	} {
		_, err := testScope().group(&Group{Flags: []string{template}})
		assert.ErrorContains(t, err, want)
	}
	for list, want := range map[string]string{"yes": "is a string, not a list", "missing": "is not set"} {
		_, err := testScope().group(&Group{Flags: words("x"), IterateOver: list})
		assert.ErrorContains(t, err, want)
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("-I%{a.b}%%")
	f.Add("%{")
	f.Fuzz(func(t *testing.T, text string) {
		_ = CheckTemplate(text)
		if escaped := strings.ReplaceAll(text, "%", "%%"); len(escaped) <= maxTemplate {
			got, err := expand(escaped, nil)
			require.NoError(t, err)
			assert.Equal(t, text, got)
		}
	})
}

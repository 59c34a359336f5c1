package changes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/warpcc/warpcc/driver/inputs/facts"
)

func fact(kind facts.Kind, name, value string) facts.Fact {
	return facts.Fact{Kind: kind, Name: name, Value: value}
}

func file(name, letter string) facts.Fact { return fact(facts.File, name, strings.Repeat(letter, 32)) }

func asked(set ...facts.Fact) Build { return Build{Asked: set} }

func found(set ...facts.Fact) Build { return Build{Discovered: set} }

func command(line string) Build {
	return asked(fact(facts.Call, facts.Arguments, strings.ReplaceAll(line, " ", facts.Separator)))
}

func TestBetween(t *testing.T) {
	source := file("a.cu", "a")
	for _, c := range []struct {
		before, after Build
		want          string
	}{
		{found(source), found(source), ""},
		{command("-O2 -c a.cu"), command("-O3 -c a.cu"), "flag changed: -O2 -> -O3"},
		{command("-D A=1 -g"), command("-D A=2 -G"), "flag changed: -D A=1 -> -D A=2; flag removed: -g; flag added: -G"},
		{command("-Ia -Ib"), command("-Ib -Ia"), "the order of the arguments changed: -Ia -Ib -> -Ib -Ia"},
		{asked(), asked(fact(facts.Variable, "CPATH", "=")), `variable CPATH changed: (unset) -> ""`},
		{asked(fact(facts.Variable, "LANG", "=C")), asked(), `variable LANG changed: "C" -> (unset)`},
		{found(fact(facts.Private, "TOKEN", "1")), found(fact(facts.Private, "TOKEN", "2")), "variable TOKEN changed (its value is not kept)"},
		{found(fact(facts.Program, "gcc", "/a/gcc")), found(fact(facts.Program, "gcc", "/b/gcc")), "tool gcc on PATH changed: /a/gcc -> /b/gcc"},
		{found(file("/bin/sh", "a")), found(file("/bin/sh", "b")), "tool /bin/sh changed: content 61616161 -> content 62626262"},
		{found(fact(facts.Absent, "inc", "cub\x00x.h")), found(file("inc/cub/a.h", "a")), "header inc/cub/a.h appeared"},
		{found(fact(facts.Entry, "inc", facts.None)), found(file("inc/a.h", "a")), "header inc/a.h appeared"},
		{found(fact(facts.File, "specs", facts.None)), found(file("specs", "a")), "file specs appeared"},
		{found(source, file("a/x.h", "a")), found(source, file("b/x.h", "a")), "header a/x.h is no longer read; header b/x.h is now read"},
		{
			Build{Asked: facts.Set{source}, Discovered: facts.Set{source}},
			Build{Asked: facts.Set{file("a.cu", "b")}, Discovered: facts.Set{file("a.cu", "b"), file("new.h", "a")}},
			"input a.cu changed: content 61616161 -> content 62626262",
		},
	} {
		assert.Equal(t, c.want, strings.Join(Lines(Between(c.before, c.after)), "; "))
	}
}

func TestLongListsAreCut(t *testing.T) {
	var before, after Build
	for i := range maxLines + 5 {
		before.Discovered = append(before.Discovered, file(fmt.Sprint(i, ".h"), "a"))
		after.Discovered = append(after.Discovered, file(fmt.Sprint(i, ".h"), "b"))
	}
	assert.Equal(t, []string{"and 5 more"}, Lines(Between(before, after))[maxLines:])
}

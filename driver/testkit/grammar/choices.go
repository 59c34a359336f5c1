package grammar

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// A choice is one place at which a project could be otherwise.
type choice struct {
	path         string // names it in every state of the project
	kind         Kind
	alternatives []string
	taken        int
}

// A derivation makes one state of a project, and notes the choices on its way.
type derivation struct {
	seed    uint64
	traits  []string
	edited  map[string]int // by path; any other choice follows from the seed
	choices []choice
}

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

func (d *derivation) random(path string) *rand.Rand { return rand.New(rand.NewPCG(d.seed, hash(path))) }

var condition = regexp.MustCompile(`^\[([!a-z+ ]+)\] ?`)

// allowed reports whether the project has the traits that text starts with, as in "[clang !c++] ", and returns the rest.
func (d *derivation) allowed(text string) (rest string, ok bool) {
	match := condition.FindStringSubmatch(text)
	if match == nil {
		return text, true
	}
	return text[len(match[0]):], !slices.ContainsFunc(strings.Fields(match[1]), func(word string) bool {
		trait, negated := strings.CutPrefix(word, "!")
		return d.is(trait) == negated
	})
}

func (d *derivation) is(trait string) bool { return slices.Contains(d.traits, trait) }

// choose returns one of the allowed alternatives.
func (d *derivation) choose(path string, kind Kind, alternatives ...string) string {
	c := choice{path: path, kind: kind}
	for _, alternative := range alternatives {
		if text, ok := d.allowed(alternative); ok {
			c.alternatives = append(c.alternatives, text)
		}
	}
	if len(c.alternatives) == 0 {
		return ""
	}
	if taken, ok := d.edited[path]; ok {
		c.taken = taken % len(c.alternatives)
	} else if random := d.random(path); random.IntN(100) >= kinds[kind].plain {
		c.taken = random.IntN(len(c.alternatives))
	}
	d.choices = append(d.choices, c)
	return c.alternatives[c.taken]
}

// A rule is what ‹name› stands for in a template.
type rule struct {
	kind         Kind
	alternatives []string
}

func oneOf(kind Kind, alternatives ...string) rule { return rule{kind, alternatives} }

// A scope expands the templates of one construct.
type scope struct {
	*derivation
	id    string
	rules map[string]rule // in place of the common ones
}

var symbol = regexp.MustCompile(`«[^»]*»|‹[a-z]+›|[§¤¶]`)

// expand derives a text from a template, in which
//
//	«a|b»  is a choice of the given kind,
//	§      is a number, likewise,
//	‹name› is a rule,
//	¤      ends a name that the whole construct shares, and
//	¶      ends a name that belongs to this use of the template.
func (s scope) expand(path string, kind Kind, template string) string {
	n := 0
	return symbol.ReplaceAllStringFunc(template, func(found string) string {
		n++
		at, r := fmt.Sprint(path, ".", n), rule{}
		switch {
		case found == "¤":
			return s.id
		case found == "¶":
			return fmt.Sprintf("_%x", uint32(hash(path)))
		case found == "§":
			r = oneOf(kind, "1", "2", "3", "5", "7", "12", "40", "300")
		case strings.HasPrefix(found, "«"):
			r = rule{kind, strings.Split(strings.Trim(found, "«»"), "|")}
		default:
			at, r = at+found, s.rule(strings.Trim(found, "‹›"))
		}
		text := s.choose(at, r.kind, r.alternatives...)
		if r.kind != Shape { // which leaves the details to the kind around it
			return s.expand(at, r.kind, text)
		}
		return s.expand(at, kind, text)
	})
}

func (s scope) rule(name string) rule {
	for _, from := range []map[string]rule{s.rules, rules} {
		if r, ok := from[name]; ok {
			return r
		}
	}
	panic("the grammar has no rule " + name)
}

// blank matches the blanks of a line, and the strings and comments in which they must stay.
var blank = regexp.MustCompile(`"(\\.|[^"])*"|/\*.*?\*/|//.*| +`)

// layOut makes a choice of every blank, every end of a line, and every place between lines.
func (s scope) layOut(path, text string) string {
	var out strings.Builder
	row := 0
	for line := range strings.Lines(text) {
		row++
		at, column := fmt.Sprint(path, ":", row), 0
		out.WriteString(s.choose(at+" above", Lines, betweenLines...))
		if s.random(at).IntN(4) == 0 {
			out.WriteString(s.choose(at+" filler", Filler, fillers...) + "\n")
		}
		out.WriteString(blank.ReplaceAllStringFunc(strings.TrimSuffix(line, "\n"), func(found string) string {
			if found[0] != ' ' {
				return found
			}
			column++
			return found[1:] + s.choose(fmt.Sprint(at, ":", column), Blanks, blanks...)
		}))
		out.WriteString(s.choose(at+" end", Comment, lineEnds...) + "\n")
	}
	return out.String()
}

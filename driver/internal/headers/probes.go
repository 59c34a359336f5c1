package headers

import (
	"fmt"
	"slices"
	"strings"
)

const (
	hasInclude = "__has_include"
	hasEmbed   = "__has_embed"
)

var operators = []string{hasInclude, hasInclude + "_next", hasEmbed}

// A probe is a header whose presence a file asks about with __has_include.
type probe struct {
	include
	embed bool   // asked by __has_embed, which has a search path of its own
	asker string // the file that asks; "" for a macro, which any file may use
}

// A prober finds the operands of __has_include, also where macros stand for the
// operator or for its operand.
type prober struct {
	macros        macroIndex
	operators     []string
	probes        []probe
	forwardsEmbed bool
}

func findProbes(macros macroIndex) ([]probe, error) {
	files := macros.files
	p := prober{macros: macros, operators: slices.Clone(operators)}
	var fragments []string
	for _, file := range files {
		fragments = append(fragments, file.fragments...)
		for _, condition := range file.conditions {
			p.strayNames(condition, file.path)
		}
	}
	slices.Sort(fragments)
	fragments = slices.Compact(fragments)
	for _, operator := range operators {
		if canPaste(operator, fragments, mostFragments) {
			return nil, fmt.Errorf("macros may paste together %s, whose operand cannot be worked out", operator)
		}
	}
	// The list grows as macros turn out to forward to an operator.
	for done := 0; done < len(p.operators); {
		operator := p.operators[done]
		done++
		known := len(p.probes)
		for _, file := range files {
			for _, condition := range file.conditions {
				if err := p.uses(operator, condition, file.path, macro{}); err != nil {
					return nil, fmt.Errorf("%s: %w", file.path, err)
				}
			}
			for _, m := range file.macros {
				if err := p.uses(operator, m.body, "", m); err != nil {
					return nil, fmt.Errorf("%s: %w", file.path, err)
				}
			}
		}
		// A macro that forwards may do so to either kind of operator.
		for i := known; i < len(p.probes) && !strings.HasPrefix(operator, hasInclude); i++ {
			p.probes[i].embed = operator == hasEmbed || p.forwardsEmbed
		}
	}
	return p.probes, nil
}

// mostFragments keeps single letters, of which any large program has enough, from spelling an operator.
const mostFragments = 3

func isFragment(word string) bool {
	return slices.ContainsFunc(operators, func(operator string) bool { return strings.Contains(operator, word) }) && !slices.Contains(operators, word)
}

func canPaste(word string, fragments []string, most int) bool {
	return word == "" || most > 0 && slices.ContainsFunc(fragments, func(fragment string) bool {
		rest, ok := strings.CutPrefix(word, fragment)
		return ok && canPaste(rest, fragments, most-1)
	})
}

// strayNames notes each header's name in a condition. It has no use there but to
// be probed, however the operator is spelled.
func (p *prober) strayNames(condition, asker string) {
	for {
		i := strings.IndexAny(condition, "(,")
		if i < 0 {
			return
		}
		operator := lastWord(strings.TrimSpace(condition[:i]))
		condition = strings.TrimSpace(condition[i+1:])
		if inc, ok := headerName(condition); ok && operator != "__has_warning" {
			p.probes = append(p.probes, probe{include: inc, asker: asker})
		}
	}
}

// uses handles each use of an operator in a condition of asker, or in the body of m.
func (p *prober) uses(operator, text, asker string, m macro) error {
	if !strings.Contains(text, operator) {
		return nil
	}
	for before, after := range occurrences(text, operator, 0, strings.IndexByte) {
		operand, called := strings.CutPrefix(strings.TrimSpace(after), "(")
		operand = strings.TrimSpace(operand)
		word, rest := cutWord(operand)
		if !strings.HasPrefix(strings.TrimSpace(rest), ")") {
			word = ""
		}
		switch {
		case lastWord(strings.TrimRight(before, " \t(")) == "defined":
		case called && p.literal(operand, asker, m, !strings.HasPrefix(operator, "__has_include")):
		case m.name != "" && (!called && m.params == "" || word != "" && slices.Equal(m.parameters(), []string{word})):
			p.forwardsEmbed = p.forwardsEmbed || operator == hasEmbed
			if !slices.Contains(p.operators, m.name) {
				p.operators = append(p.operators, m.name)
			}
		case called && !slices.Contains(m.parameters(), word) && p.named(word, asker):
		default:
			return fmt.Errorf("the operand of %s cannot be worked out", operator)
		}
	}
	return nil
}

// literal notes an operand that is a header's name, unless macros can change it.
func (p *prober) literal(operand, asker string, m macro, expanded bool) bool {
	inc, ok := headerName(operand)
	if ok && !inc.quoted {
		for word := range strings.FieldsFuncSeq(inc.name, func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) }) {
			renames := func(d macro) bool { return d.params == "" && d.body != word }
			if slices.Contains(m.parameters(), word) || (expanded || m.name != "") && slices.ContainsFunc(p.macros.named(word), renames) {
				return false
			}
		}
	}
	if ok {
		p.probes = append(p.probes, probe{include: inc, asker: asker})
	}
	return ok
}

// named notes an operand that is a macro, if each of its definitions is a header's name.
func (p *prober) named(name, asker string) bool {
	return name != "" && !slices.ContainsFunc(p.macros.named(name), func(m macro) bool {
		return m.params != "" || !p.literal(m.body, asker, m, true)
	})
}

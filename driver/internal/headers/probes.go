package headers

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A probe is a header whose presence a file asks about with __has_include.
type probe struct {
	include
	asker string // the file that asks; "" for a macro, which any file may use
}

// A prober finds the operands of __has_include, also where macros stand for the
// operator or for its operand.
type prober struct {
	macros    map[string][]macro
	operators []string
	probes    []probe
}

func findProbes(files []sourceFile, macros map[string][]macro) ([]probe, error) {
	p := prober{macros: macros, operators: []string{"__has_include", "__has_include_next"}}
	// The list grows as macros turn out to forward to an operator.
	for done := 0; done < len(p.operators); {
		operator := p.operators[done]
		done++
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
	}
	return p.probes, nil
}

// uses handles each use of an operator in a condition of asker, or in the body of m.
func (p *prober) uses(operator, text, asker string, m macro) error {
	for before, after := range occurrences(text, operator) {
		operand, called := strings.CutPrefix(strings.TrimSpace(after), "(")
		operand = strings.TrimSpace(operand)
		word, rest := cutWord(operand)
		if !strings.HasPrefix(strings.TrimSpace(rest), ")") {
			word = ""
		}
		switch {
		case strings.HasSuffix(strings.TrimRight(before, " \t("), "defined"):
		case called && p.literal(operand, asker, m, !strings.HasPrefix(operator, "__has_include")):
		case m.name != "" && (!called && m.params == nil || word != "" && slices.Equal(m.params, []string{word})):
			if !slices.Contains(p.operators, m.name) {
				p.operators = append(p.operators, m.name)
			}
		case called && !slices.Contains(m.params, word) && p.named(word, asker):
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
			renames := func(d macro) bool { return d.params == nil && d.body != word }
			if slices.Contains(m.params, word) || (expanded || m.name != "") && slices.ContainsFunc(p.macros[word], renames) {
				return false
			}
		}
	}
	if ok {
		p.probes = append(p.probes, probe{inc, asker})
	}
	return ok
}

// named notes an operand that is a macro, if each of its definitions is a header's name.
func (p *prober) named(name, asker string) bool {
	return name != "" && !slices.ContainsFunc(p.macros[name], func(m macro) bool {
		return m.params != nil || !p.literal(m.body, asker, m, true)
	})
}

// occurrences yields the text before and after each use of an identifier.
func occurrences(text, word string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for from := 0; ; {
			i := strings.Index(text[from:], word)
			if i < 0 {
				return
			}
			before, after := text[:from+i], text[from+i+len(word):]
			whole := (before == "" || !isWordByte(before[len(before)-1])) && (after == "" || !isWordByte(after[0]))
			if whole && !yield(before, after) {
				return
			}
			from += i + len(word)
		}
	}
}

package headers

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/lex"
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
	// Any large program has enough single letters to spell an operator, but few that a condition can get at.
	if pastedOperator(fragments) != "" {
		if operator := pastedOperator(fragmentsInReach(files)); operator != "" {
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

func isFragment(word string) bool {
	return slices.ContainsFunc(operators, func(operator string) bool { return strings.Contains(operator, word) }) && !slices.Contains(operators, word)
}

// pastedOperator returns an operator that fragments spell, or "".
func pastedOperator(fragments []string) string {
	for _, operator := range operators {
		if canPaste(operator, func(piece string) bool { return slices.Contains(fragments, piece) }) {
			return operator
		}
	}
	return ""
}

// canPaste reports whether a word can be cut into pieces, however many, that are all at hand.
func canPaste(word string, atHand func(piece string) bool) bool {
	starts := []int{0}
	for end := 1; end <= len(word); end++ {
		if slices.ContainsFunc(starts, func(start int) bool { return atHand(word[start:end]) }) {
			starts = append(starts, end)
		}
	}
	return starts[len(starts)-1] == len(word)
}

// fragmentsInReach returns the fragments in directives, where alone an operator is allowed, and
// in the macros that those can expand, also by a name that is pasted together.
func fragmentsInReach(files []sourceFile) []string {
	var reached summary
	words, pastes := map[string]bool{}, false
	reach := func(m macro) {
		reached.noteFragments(m)
		pastes = pastes || strings.Contains(m.body, "##") || strings.Contains(m.body, "%:%:")
		parameters := m.parameters()
		for word := range wordsOf(m.body) {
			words[word] = words[word] || !slices.Contains(parameters, word)
		}
	}
	var others []macro
	for _, file := range files {
		others = append(others, file.macros...)
		for _, condition := range slices.Concat(file.conditions, file.computed, file.embeds) {
			reach(macro{body: condition})
		}
	}
	// Numbers also come from __LINE__, __COUNTER__ and the like.
	atHand := func(piece string) bool { return words[piece] || len(piece) == 1 && '0' <= piece[0] && piece[0] <= '9' }
	for before := -1; before != len(others); {
		before = len(others)
		others = slices.DeleteFunc(others, func(m macro) bool {
			named := words[m.name] || pastes && canPaste(m.name, atHand)
			if named {
				reach(m)
			}
			return named
		})
	}
	return reached.fragments
}

func wordsOf(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return r < 0x80 && !lex.IsWordByte(byte(r)) })
}

// strayNames notes each header's name in a condition. It has no use there but to
// be probed, however the operator is spelled.
func (p *prober) strayNames(condition, asker string) {
	for {
		i := strings.IndexAny(condition, "(,")
		if i < 0 {
			return
		}
		operator := lex.LastWord(strings.TrimSpace(condition[:i]))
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
	for before, after := range lex.Occurrences(text, operator, 0, strings.IndexByte) {
		operand, called := strings.CutPrefix(strings.TrimSpace(after), "(")
		operand = strings.TrimSpace(operand)
		word, rest := lex.CutWord(operand)
		if !strings.HasPrefix(strings.TrimSpace(rest), ")") {
			word = ""
		}
		switch {
		case lex.LastWord(strings.TrimRight(before, " \t(")) == "defined":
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

// literal notes an operand that is a header's name, and each name that macros can make of it.
func (p *prober) literal(operand, asker string, m macro, expanded bool) bool {
	inc, ok := headerName(operand)
	if !ok {
		return false
	}
	names := []string{inc.name}
	if !inc.quoted && (expanded || m.name != "") {
		names = p.spellings(inc.name, m.parameters())
	}
	for _, inc.name = range names {
		p.probes = append(p.probes, probe{include: inc, asker: asker})
	}
	return names != nil
}

// spellings returns what a name may expand to, as where glibc defines the first word of <fcntl.h>.
// It returns nil unless each macro stands for one word.
func (p *prober) spellings(name string, parameters []string) []string {
	const most = 64
	names := []string{""}
	for name != "" {
		word, rest := lex.CutWord(name)
		if word == "" {
			word, rest = name[:1], name[1:]
		}
		words := []string{word}
		for i := 0; i < len(words); i++ {
			for _, d := range p.macros.named(words[i]) {
				if first, _ := lex.CutWord(d.body); d.params == "" && (first == "" || first != d.body) {
					return nil
				} else if d.params == "" && !slices.Contains(words, d.body) {
					words = append(words, d.body)
				}
			}
		}
		if slices.Contains(parameters, word) || len(names)*len(words) > most {
			return nil
		}
		var longer []string
		for _, start := range names {
			for _, word := range words {
				longer = append(longer, start+word)
			}
		}
		names, name = longer, rest
	}
	return names
}

// named notes an operand that is a macro, if each of its definitions is a header's name.
func (p *prober) named(name, asker string) bool {
	return name != "" && !slices.ContainsFunc(p.macros.named(name), func(m macro) bool {
		return m.params != "" || !p.literal(m.body, asker, m, true)
	})
}

package relocate

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/plan"
)

// A Result is what a call has made.
type Result struct {
	Plan    *plan.Plan
	Printed []byte
	Files   []string // in the form in which they are stored
	Seen    []string // the names of files that code has asked for
}

// Facts returns those under which a result is stored: with aliases, and with each place that the result may depend on.
func (m Move) Facts(world *facts.Observer, found facts.Set, r Result) facts.Set {
	here := world.Observe(facts.Call, facts.Directory)
	// A step also states the directory for an intermediate file that only names a source.
	found = slices.DeleteFunc(found, func(f facts.Fact) bool { return f == here })
	records := func(s *plan.Step) bool { return s.Effects().RecordsDirectory() }
	if !m.cmd.Links() && (slices.ContainsFunc(r.Plan.Steps, records) || m.cmd.Plain && m.cmd.Precompiles() || world.NamesDirectory(r.Printed, r.Files...)) {
		found = append(found, here)
	}
	if m.InUse() && m.isTied(r) {
		found = append(found, world.Tied()...)
	}
	return world.ForKey(found).Normal()
}

// isTied reports whether a result may depend on the true path of a root.
func (m Move) isTied(r Result) bool {
	words := slices.Clone(r.Seen)
	for _, s := range r.Plan.Steps {
		if words = append(words, headers.Verbatim(s)...); s.Kind != plan.Cicc || m.AreGiven() {
			continue
		}
		// The __builtin_FILE() of its assert is not relative, and a fatbin may be compressed.
		ptx, err := os.ReadFile(s.Outputs[0])
		if err != nil || slices.ContainsFunc(m.Paths(), func(root string) bool { return places.Lists(ptx, root) }) {
			return true
		}
	}
	return !m.AreGiven() && RecordsPlace(r.Plan) || m.Leaks(append([]byte(strings.Join(words, " ")), r.Printed...), r.Files...)
}

// Messages returns some for storing. They get aliases if each true path in them is the location of a file, and none is quoted code.
func (m Move) Messages(p *plan.Plan, text []byte) []byte {
	if m.AreGiven() || !m.Leaks(text) || slices.ContainsFunc(p.Steps, headers.WrapsMessages) {
		return text
	}
	var stored []byte
	for line := range bytes.Lines(text) {
		for at := 0; at < len(line); at++ {
			if line[at] != '/' || !places.IsLocation(line[:at], nil) {
				continue
			}
			end := min(lex.IndexOrEnd(line, at, ":", 0), lex.IndexOrEnd(line, at, "(", 0))
			line = slices.Concat(line[:at], []byte(m.ForKey(string(line[at:end]))), line[end:])
		}
		stored = append(stored, line...)
	}
	return stored
}

// StoreDepfile gives a depfile aliases, in its place.
func (m Move) StoreDepfile(path string, escapes []string) error {
	if m.AreGiven() || !m.InUse() {
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(m.ForKey(m.ForKeyEscaped(string(text), strings.NewReplacer(escapes...).Replace))), 0o600)
}

// Depfile returns a stored depfile as the compiler would spell it for this call, but for where its lines break.
func (m Move) Depfile(text string, escapes []string) string {
	escape := strings.NewReplacer(escapes...).Replace
	target, _, _ := strings.Cut(text, ": ")
	target = strings.TrimSuffix(target, " ")
	rest := m.ActualEscaped(text[len(target):], escape)
	if m.Actual(target) != target { // some options escape it, and others do not
		target = m.cmd.Inv.DepTarget(filepath.Base(target))
	}
	return target + rest
}

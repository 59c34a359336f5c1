package headers

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// A clockMacro expands to a string that no source holds. It is known by that
// string, so it does not matter how its name was spelled.
type clockMacro struct {
	name, layout string
	// recent reports whether the clock may have read so, in some time zone, between two moments.
	recent func(value, from, to time.Time) bool
	// explain states the facts that give this value, and reports whether there are any.
	explain func(r *replay, literal string, zone *time.Location) bool
}

const dateLayout = "Jan _2 2006"

var clockMacros = []clockMacro{
	{"__TIMESTAMP__", time.ANSIC, func(_, _, _ time.Time) bool { return false }, (*replay).explainTimestamp},
	{"__DATE__", dateLayout, func(value, from, to time.Time) bool {
		return value.After(from.AddDate(0, 0, -2)) && value.Before(to.AddDate(0, 0, 1))
	}, (*replay).explainDate},
	{"__TIME__", time.TimeOnly, func(value, from, to time.Time) bool {
		const zoneStep = 15 * 60
		return ((value.Unix()-from.Unix())%zoneStep+zoneStep)%zoneStep <= to.Unix()-from.Unix()
	}, func(*replay, string, *time.Location) bool { return false }},
}

// followClock looks at what follows each quote. A backslash may end the value, if it was stringified.
func (r *replay) followClock(text []byte) error {
	for {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			return nil
		}
		text = text[i+1:]
		for _, m := range clockMacros {
			n := len(m.layout)
			if len(text) <= n || text[n] != '"' && text[n] != '\\' || !lex.IsDigit(text[n-1]) || !lex.IsDigit(text[n-2]) {
				continue
			}
			literal := string(text[:n])
			value, err := time.Parse(m.layout, literal)
			if err != nil || slices.ContainsFunc(r.Defines, func(define string) bool { return strings.HasPrefix(define, m.name+"=") }) {
				continue
			}
			switch zone, err := r.world.Zone(); {
			case r.isFixed(m, literal):
				r.state(facts.Variable, TimeVariable)
			case err == nil && m.explain(r, literal, zone):
				r.state(facts.Variable, TimeVariable)
				r.state(facts.Variable, "TZ")
			case m.recent(value, r.start.Add(-time.Second), time.Now()) || !r.isConstant(literal):
				return fmt.Errorf("%s uses %s", r.Source, m.name)
			}
		}
	}
}

// explainDate holds if the whole call, as far as it has come, lies within the day that the literal names.
func (r *replay) explainDate(literal string, zone *time.Location) bool {
	today := r.world.Observe(facts.Call, facts.Date)
	if !strings.HasPrefix(today.Value, literal) || r.start.In(zone).Format(dateLayout) != literal {
		return false
	}
	r.stated[today] = true
	return true
}

// explainTimestamp states the time of each file in which the macro would give the literal.
func (r *replay) explainTimestamp(literal string, zone *time.Location) (found bool) {
	for _, path := range append([]string{r.Source}, r.Read...) {
		f := r.world.Observe(facts.Modified, path)
		if seconds, err := strconv.ParseInt(f.Value, 10, 64); err == nil && !plan.InScratch(path) && time.Unix(seconds, 0).In(zone).Format(time.ANSIC) == literal {
			r.stated[f], found = true, true
		}
	}
	if found {
		r.state(facts.Call, facts.Date) // which names the zone
	}
	return found
}

// TimeVariable takes the macros off the clock. Package builders set it anew for each build, and
// of the tools only the preprocessors read it.
const TimeVariable = "SOURCE_DATE_EPOCH"

// SourceDate returns the time in that variable, if it holds one that compilers take.
func SourceDate(env process.Env) (_ time.Time, valid bool) {
	seconds, err := strconv.ParseUint(env.Get(TimeVariable), 10, 32)
	return time.Unix(int64(seconds), 0).UTC(), err == nil
}

// isFixed reports whether a reproducible build has taken a macro off the clock.
func (r *replay) isFixed(m clockMacro, literal string) bool {
	fixed, valid := SourceDate(r.world.Env)
	// gcc heeds the variable, though not for a file's time. A clang that heeds it makes an option of it.
	heeded := slices.Contains(r.Args, "-source-date-epoch") || !slices.Contains(r.Args, "-cc1") && m.name != "__TIMESTAMP__"
	return valid && heeded && fixed.Format(m.layout) == literal
}

// isConstant reports whether the user wrote a string that looks like a macro's value.
func (r *replay) isConstant(literal string) bool {
	if slices.ContainsFunc(r.Defines, func(define string) bool { return strings.Contains(define, literal) }) {
		return true
	}
	if r.constants[literal] {
		return true
	}
	r.constants[literal] = slices.ContainsFunc(r.files[1:], func(file sourceFile) bool {
		text, _ := os.ReadFile(file.path) // what cannot be read holds no constant
		return !plan.InScratch(file.path) && bytes.Contains(text, []byte(`"`+literal))
	})
	return r.constants[literal]
}

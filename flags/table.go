package flags

import "strings"

// option is a row of a table.
type option struct {
	spelling string // gives the option its name
	alias    string // a second spelling, or ""
	form     form
	role     role
}

func (o *option) name() string { return strings.TrimLeft(o.spelling, "-") }

// form is the set of ways to write an option.
type form uint16

const (
	bare     form = 1 << iota // -c
	separate                  // -o FILE
	equals                    // -o=FILE
	joined                    // -oFILE; only for a spelling with one dash
	digits                    // -O3, but not -Os
	suffixed                  // -Xarch_sm_80 WORD
	family                    // every word that starts so; each is named as if it had no row
	two                       // two separate values
	three                     // three separate values

	commas // the value is split at every comma
	list   // the value is split at commas outside quotes; a backslash protects, and quotes stay
	quoted // likewise, but a backslash is text
	paths  // likewise, but a backslash is text and quotes go

	shared // nvcc's option is one of clang's too, and so no sign of a style

	value = separate | equals
)

// role is what an option means to a cache.
type role uint8

const (
	plain role = iota
	probe      // the call asks a question; passed on to a tool, it is a report

	keeps
	writesMore
	readsUnseen
	reports

	namesOptionFiles

	// The value is passed on to a tool.
	toCompiler
	toAssembler
	toLinker
	toCUDATool
	toLLVM

	roleCount
)

// obstacle returns the Reason that the role gives, or "".
func (r role) obstacle() string {
	return [roleCount]string{
		keeps:       "keep",
		writesMore:  "side-files",
		readsUnseen: "hidden-inputs",
		reports:     "reports",
	}[r]
}

func (r role) passesOn() bool { return r >= toCompiler }

type table []option

// match is how a word spells an option.
type match struct {
	*option        // nil if the table has no such row
	via     form   // the one form that fits
	value   string // the part of the word that is a value
}

// following returns how many more words belong to the option.
func (m match) following() int {
	switch m.via {
	case separate, suffixed:
		return 1
	case two:
		return 2
	case three:
		return 3
	default:
		return 0
	}
}

// find returns the row with the longest spelling that fits the word.
func (t table) find(word string) match {
	var best match
	if len(word) < 2 {
		return best
	}
	longest := 0
	for i := range t {
		o := &t[i]
		for _, spelling := range [...]string{o.spelling, o.alias} {
			// One byte rules out nearly every row, at a fraction of the cost of comparing strings.
			if len(spelling) <= longest || spelling[1] != word[1] || !strings.HasPrefix(word, spelling) {
				continue
			}
			if via, value := o.form.fit(spelling, word[len(spelling):]); via != 0 {
				best, longest = match{o, via, value}, len(spelling)
			}
		}
	}
	return best
}

// fit returns the form in which rest can follow the spelling, or 0, and the value that it holds.
func (f form) fit(spelling, rest string) (form, string) {
	long := strings.HasPrefix(spelling, "--")
	switch {
	case f&(family|suffixed) != 0:
		return f & (family | suffixed), ""
	case rest == "":
		return f & (bare | separate | two | three), ""
	case rest[0] == '=' && (f&equals != 0 || long && f&joined != 0):
		return equals, rest[1:]
	case long:
		return 0, ""
	case f&digits != 0 && strings.Trim(rest, "0123456789") == "":
		return digits, rest
	default:
		return f & joined, rest
	}
}

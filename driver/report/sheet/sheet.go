// Package sheet shows a report to people: on one screen, or as a page that loads nothing.
//
// Names come from users' files. Both forms write every text through one function, which keeps it text.
package sheet

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// A Sheet is a report in words and tables.
type Sheet struct {
	Title    string
	Sections []Section
}

// A Section has a heading, and any of the rest.
type Section struct {
	Heading  string
	Lines    []string
	Timeline *Timeline // only the page draws it
	Tables   []Table
	Items    []Item
}

// A Table is a ranking.
type Table struct {
	Title   string   // of the names
	Columns []string // of the figures
	Rows    []Row
	// OnScreen is how many rows a screen has room for. With Inline, they stand in one line, each with its first figure.
	OnScreen int
	Inline   bool
}

// A Row is a name with its figures. Weight is the length of its bar.
type Row struct {
	Name    string
	Figures []string
	Weight  float64
}

// An Item is a numbered paragraph, with a line to type or a file to open.
type Item struct{ Lead, Text, Line string }

// Seconds are a duration as programs get it.
type Seconds float64

// In converts a duration.
func In(d time.Duration) Seconds { return Seconds(d.Seconds()) }

// MarshalJSON keeps milliseconds.
func (s Seconds) MarshalJSON() ([]byte, error) {
	return fmt.Append(nil, math.Round(float64(s)*1000)/1000), nil
}

func (s Seconds) String() string {
	switch {
	case s < 0.995:
		return fmt.Sprintf("%.2fs", float64(s))
	case s < 99.95:
		return fmt.Sprintf("%.1fs", float64(s))
	}
	return fmt.Sprintf("%.0fs", float64(s))
}

// Percent shows a share.
func Percent(part, whole Seconds) string {
	if whole <= 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", float64(100*part/whole))
}

// Text returns the sheet for a terminal. Names are cut to its width, and lines to type are not.
func (s Sheet) Text(width int) string {
	var b strings.Builder
	line := func(indent int, text string) { fmt.Fprintf(&b, "%*s%s\n", indent, "", printable(text)) }
	for i, section := range s.Sections {
		if i > 0 {
			line(0, "")
		}
		line(0, section.Heading)
		for _, text := range section.Lines {
			line(2, text)
		}
		for _, t := range section.Tables {
			for _, text := range t.lines(width - 2) {
				line(2, text)
			}
		}
		for n, item := range section.Items[:min(len(section.Items), 3)] {
			line(2, fmt.Sprintf("%d. %s: %s", n+1, item.Lead, item.Text))
			line(7, item.Line)
		}
	}
	return b.String()
}

func (t Table) lines(width int) []string {
	rows := t.Rows[:min(len(t.Rows), t.OnScreen)]
	if len(rows) == 0 {
		return nil
	}
	if t.Inline {
		var parts []string
		for _, row := range rows {
			parts = append(parts, shorten(row.Name, 30)+" "+row.Figures[0])
		}
		return []string{t.Title + ": " + strings.Join(parts, ", ")}
	}
	var lines []string
	for _, row := range append([]Row{{Name: t.Title, Figures: t.Columns}}, rows...) {
		var figures []byte
		for i, figure := range row.Figures {
			figures = fmt.Appendf(figures, "%*s  ", max(8, len(t.Columns[i])), figure)
		}
		lines = append(lines, string(figures)+shorten(row.Name, max(30, width-len(figures))))
	}
	return lines
}

// shorten cuts the middle out of a name: a symbol is known by its start, and a path by its end.
func shorten(name string, width int) string {
	if utf8.RuneCountInString(name) <= width {
		return name
	}
	runes := []rune(name)
	return string(runes[:width/2]) + "…" + string(runes[len(runes)-(width-1)/2:])
}

// printable replaces what a terminal would obey, and what would turn a line around.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return utf8.RuneError
		}
		return r
	}, text)
}

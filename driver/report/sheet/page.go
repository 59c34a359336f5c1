package sheet

import (
	_ "embed"
	"fmt"
	"html"
	"slices"
	"strings"
)

//go:embed page.css
var style string

// A Timeline shows what ran when.
type Timeline struct {
	Length Seconds
	Cores  int
	Busy   []float64 // the cores in use, in equal parts of the length
	Kinds  []string  // of the bars, the costliest first
	Bars   []Bar
	Note   string
}

// A Bar is one piece of work, in a lane that counts from 0.
type Bar struct {
	Start, Length Seconds
	Lane, Kind    int
	Label         string
}

// A page is HTML in the making. It does without html/template, whose start every hit would pay for.
type page struct{ strings.Builder }

// add writes markup, with a text in the place of each %s.
func (p *page) add(markup string, texts ...string) {
	for _, text := range texts {
		before, after, _ := strings.Cut(markup, "%s")
		p.WriteString(before + html.EscapeString(printable(text)))
		markup = after
	}
	p.WriteString(markup + "\n")
}

func number(x float64) string { return fmt.Sprintf("%.2f", x) }

// HTML returns the sheet as one page, which has no script and may load nothing.
func (s Sheet) HTML() string {
	var p page
	p.add(`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">`)
	p.add(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:"><link rel="icon" href="data:,">`)
	p.add(`<title>%s</title><style>`+style+`</style><main><h1>%s</h1>`, s.Title, s.Title)
	// A screen ends with the advice, and a page starts with it.
	sections := slices.Clone(s.Sections)
	slices.SortStableFunc(sections, func(a, b Section) int { return len(b.Items) - len(a.Items) })
	for _, section := range sections {
		p.add(`<section><h2>%s</h2>`, section.Heading)
		for _, line := range section.Lines {
			p.add(`<p>%s</p>`, line)
		}
		for n, item := range section.Items {
			p.add(`<div class="item"><b>%s. %s</b> %s<pre>%s</pre></div>`, fmt.Sprint(n+1), item.Lead, item.Text, item.Line)
		}
		if t := section.Timeline; t != nil && t.Length > 0 {
			p.timeline(t)
		}
		p.add(`<div class="tables">`)
		for _, t := range section.Tables {
			p.table(t)
		}
		p.add(`</div></section>`)
	}
	p.add(`</main></html>`)
	return p.String()
}

func (p *page) table(t Table) {
	if len(t.Rows) == 0 {
		return
	}
	class := "narrow"
	if slices.ContainsFunc(t.Rows, func(row Row) bool { return len(row.Name) > 70 }) {
		class = "wide"
	}
	p.add(`<table class="%s"><tr><th>%s`, class, t.Title)
	for _, column := range t.Columns {
		p.add(`<th class="figure">%s`, column)
	}
	heaviest := 1e-9
	for _, row := range t.Rows {
		heaviest = max(heaviest, row.Weight)
	}
	for _, row := range t.Rows {
		p.add(`<tr><td class="name" style="--share:%s%" title="%s">%s`, number(100*row.Weight/heaviest), row.Name, shorten(row.Name, 125))
		for _, figure := range row.Figures {
			p.add(`<td class="figure">%s`, figure)
		}
	}
	p.add(`</table>`)
}

// timeline draws the busy cores above the lanes. Both stretch to the page's width, so their texts stand outside.
func (p *page) timeline(t *Timeline) {
	const width, colours = 1000, 8
	class := func(kind int) string { return fmt.Sprint("kind", min(kind, colours-1)) }
	top, outline := max(float64(t.Cores), slices.Max(t.Busy)), ""
	for i, busy := range t.Busy {
		outline += fmt.Sprintf("V%.2fH%.1f", top-busy, float64(width*(i+1))/float64(len(t.Busy)))
	}
	p.add(`<figure><figcaption>Busy cores, of %s</figcaption>`, fmt.Sprint(t.Cores))
	p.add(`<svg class="busy" role="img" aria-label="busy cores over time" viewBox="0 0 1000 %s" preserveAspectRatio="none"><path d="M0 %s%sV%sZ"/></svg>`,
		number(top), number(top), outline, number(top))
	p.add(`<figcaption>Steps. %s`, t.Note)
	for i, kind := range t.Kinds[:min(len(t.Kinds), colours)] {
		if i == colours-1 && len(t.Kinds) > colours {
			kind = "others"
		}
		p.add(`<span class="key %s">%s</span>`, class(i), kind)
	}
	lanes := 1
	for _, bar := range t.Bars {
		lanes = max(lanes, bar.Lane+1)
	}
	p.add(`</figcaption><svg class="lanes" role="img" aria-label="steps over time" height="%s" viewBox="0 0 1000 %s" preserveAspectRatio="none">`,
		fmt.Sprint(min(22*lanes, max(440, 3*lanes))), fmt.Sprint(lanes))
	for _, bar := range t.Bars {
		p.add(`<rect class="%s" x="%s" y="%s" width="%s" height="0.9"><title>%s</title></rect>`,
			class(bar.Kind), number(float64(width*bar.Start/t.Length)), fmt.Sprint(bar.Lane), number(max(0.3, float64(width*bar.Length/t.Length))), bar.Label)
	}
	p.add(`</svg><div class="axis"><span>0</span>`)
	for quarter := range 4 {
		p.add(`<span>%s</span>`, (t.Length * Seconds(quarter+1) / 4).String())
	}
	p.add(`</div></figure>`)
}

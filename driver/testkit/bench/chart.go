package main

import (
	"fmt"
	"html"
	"strings"
)

// chart draws warpcc's time in the corpus section as a share of the best peer's.
func (r *report) chart() string {
	const width, left, span, top, bar, gap = 760, 250, 380, 56, 18, 12
	colors := []string{"#1f6feb", "#2da44e", "#bf8700", "#8250df", "#cf222e"}
	scale := 1.0
	for _, cell := range r.Results {
		if ratio, ok := r.ratio(cell.row, bestOther); ok && cell.Section == corpusSection {
			scale = max(scale, ratio)
		}
	}
	x := func(ratio float64) float64 { return left + span*ratio/scale }

	var body strings.Builder
	text := func(x float64, y int, attributes, content string) {
		fmt.Fprintf(&body, "<text x=\"%.0f\" y=\"%d\" %s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	const bold, label, middle = `font-weight="bold"`, `text-anchor="end"`, `text-anchor="middle"`
	text(12, 22, bold, "warpcc's wall time as a share of the best peer's (shorter is better)")
	text(x(1), top-10, middle, "best peer")
	y := top
	for _, name := range r.cases(corpusSection) {
		text(12, y+13, bold, name)
		for i, at := range r.rows(corpusSection, name) {
			ratio, ok := r.ratio(at, bestOther)
			if !ok {
				continue
			}
			text(left-8, y+13, label, at.Subject)
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n", left, y+2, x(ratio)-left, bar-4, colors[i%len(colors)])
			text(x(scale)+12, y+13, "", fmt.Sprintf("%.2f (%s)", ratio, r.find(at, "warpcc")))
			y += bar
		}
		y += gap
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[2]d" width="%[1]d" font-family="sans-serif" font-size="13">
<rect width="%[1]d" height="%[2]d" fill="white"/>
%[3]s<path d="M%.1[4]f %[5]dV%[6]d" stroke="black" stroke-dasharray="4 3"/>
</svg>
`, width, y, body.String(), x(1), top-4, y-gap)
}

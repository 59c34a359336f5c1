package overview

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/report/sheet"
	"github.com/warpcc/warpcc/driver/report/symbols"
)

// Sheet puts the overview into words.
func (o Overview) Sheet() sheet.Sheet {
	advice := sheet.Section{Heading: "Advice, by the processor time that each would have saved"}
	for _, a := range o.Advice {
		lead := fmt.Sprintf("%s (%s)", a.Saves, sheet.Percent(a.Saves, o.History.CPU))
		if a.IsWall {
			lead = a.Saves.String() + " of the last build's wall time"
		}
		advice.Items = append(advice.Items, sheet.Item{Lead: lead, Text: a.Text, Line: a.Line})
	}
	if advice.Items == nil {
		advice.Lines = []string{"These figures support none. `warpcc report OUTPUT` looks inside a slow file."}
	}
	return sheet.Sheet{Title: "warpcc report: " + o.Build.Folder, Sections: []sheet.Section{o.Build.section(), o.History.section(), advice}}
}

func (b Build) section() sheet.Section {
	var compiles int
	for _, n := range b.Compiles {
		compiles += n
	}
	counts := report.Count(compiles, "compile", "compiles") + ": " + strings.Join(report.Outcomes(b.Compiles), ", ")
	if b.Untimed > 0 {
		counts += fmt.Sprintf(" (%d of unknown time)", b.Untimed)
	}
	if b.Checks > 0 {
		counts += "; " + report.Count(b.Checks, "check", "checks") + " of the compiler left out"
	}
	s := sheet.Section{
		Heading: fmt.Sprintf("Last build, at %s in %s", b.Start.Format(time.DateTime), b.Folder), Timeline: b.timeline,
		Lines: []string{counts, fmt.Sprintf("%s of processor time in %s; %s idle for %s of it; steps waited %s for memory",
			b.CPU, b.Wall, report.Count(b.Cores, "core", "cores"), sheet.Percent(b.Idle, b.Wall*Seconds(b.Cores)), b.Waited)},
	}
	if b.Chain.Wall > 0 {
		s.Lines = append(s.Lines, fmt.Sprintf("longest chain: %s, in %s: %s", b.Chain.Wall, b.Chain.File, strings.Join(b.Chain.Steps, " > ")))
	}
	steps := costs("step", "runs", b.Steps, b.CPU, 6)
	steps.Inline = true
	peaks := sheet.Table{Title: "most memory", Columns: []string{"peak"}, OnScreen: 2, Inline: true}
	for _, p := range b.Peaks {
		peaks.Rows = append(peaks.Rows, sheet.Row{Name: p.File, Figures: []string{report.Size(p.Bytes)}, Weight: float64(p.Bytes)})
	}
	archs := sheet.Table{Title: "architecture", Columns: []string{"time", "share", "in objects"}, OnScreen: 4}
	for _, a := range b.Architectures {
		archs.Rows = append(archs.Rows, sheet.Row{Name: a.Name, Figures: []string{a.CPU.String(), sheet.Percent(a.CPU, b.CPU), report.Size(a.Bytes)}, Weight: float64(a.CPU)})
	}
	kernels := sheet.Table{Title: "kernel", Columns: []string{"size", "for"}, OnScreen: 2}
	for _, k := range b.Kernels {
		kernels.Rows = append(kernels.Rows, sheet.Row{Name: symbols.Brief(k.Name), Figures: []string{report.Size(k.Bytes), k.Architecture}, Weight: float64(k.Bytes)})
	}
	s.Tables = []sheet.Table{steps, peaks, costs("file", "", b.Files, b.CPU, 3), archs, kernels}
	return s
}

// costs has a column of counts if that has a name.
func costs(title, counted string, all []Cost, whole Seconds, onScreen int) sheet.Table {
	t := sheet.Table{Title: title, Columns: strings.Fields("time share " + counted), OnScreen: onScreen}
	for _, c := range all {
		figures := []string{c.CPU.String(), sheet.Percent(c.CPU, whole), strconv.Itoa(c.Count)}
		t.Rows = append(t.Rows, sheet.Row{Name: c.Name, Figures: figures[:len(t.Columns)], Weight: float64(c.CPU)})
	}
	return t
}

func (h History) section() sheet.Section {
	heading := fmt.Sprintf("History since %s: %s, %s of processor time", h.Since.Format(time.DateTime), report.Count(h.Compiles, "compile", "compiles"), h.CPU)
	if h.Sampled {
		heading += "; causes from a sample"
	}
	headers := sheet.Table{Title: "edited header", Columns: []string{"time", "same object", "includers"}, OnScreen: 3}
	for _, header := range h.Headers {
		figures := []string{header.CPU.String(), sheet.Percent(header.Needless, header.Compared), strconv.Itoa(header.Includers)}
		headers.Rows = append(headers.Rows, sheet.Row{Name: header.Name, Figures: figures, Weight: float64(header.CPU)})
	}
	return sheet.Section{Heading: heading, Tables: []sheet.Table{costs("why the cache missed", "calls", h.Misses, h.CPU, 3), headers}}
}

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

type report struct {
	Machine  string    `json:"machine"`
	Versions []string  `json:"versions"`
	Results  []*result `json:"results"`
	Notes    []string  `json:"notes"`
}

type unit string

const (
	seconds unit = "seconds"
	bytes   unit = "bytes"
	count   unit = "count"
)

// A row is one line of a table.
type row struct {
	Section string `json:"section"`
	Case    string `json:"case"`
	Subject string `json:"subject"`
	Unit    unit   `json:"unit"`
}

// A result is one cell.
type result struct {
	row
	Tool    string    `json:"tool"`
	Median  float64   `json:"median"`
	Samples []float64 `json:"samples"`
}

func (r *report) find(at row, tool string) *result {
	for _, cell := range r.Results {
		if cell.row == at && cell.Tool == tool {
			return cell
		}
	}
	return nil
}

func (b *bench) record(at row, tool string, value float64) {
	cell := b.report.find(at, tool)
	if cell == nil {
		cell = &result{row: at, Tool: tool}
		b.report.Results = append(b.report.Results, cell)
	}
	cell.Samples = append(cell.Samples, value)
	sorted := slices.Sorted(slices.Values(cell.Samples))
	cell.Median = (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func (b *bench) note(text string) {
	if !slices.Contains(b.report.Notes, text) {
		log.Print(text)
		b.report.Notes = append(b.report.Notes, text)
	}
}

// distinct returns the different values of key, in the order first measured.
func distinct[K comparable](cells []*result, key func(*result) K) []K {
	var keys []K
	for _, cell := range cells {
		if k := key(cell); !slices.Contains(keys, k) {
			keys = append(keys, k)
		}
	}
	return keys
}

func (r *report) where(keep func(*result) bool) []*result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(cell *result) bool { return !keep(cell) })
}

func (r *report) cases(section string) []string {
	return distinct(r.where(func(c *result) bool { return c.Section == section }), func(c *result) string { return c.Case })
}

func (r *report) rows(section, name string) []row {
	return distinct(r.where(func(c *result) bool { return c.Section == section && c.Case == name }), func(c *result) row { return c.row })
}

// bestOther stands for whichever other tool has the least figure in a row.
const bestOther = "best other"

// ratio divides warpcc's figure by another tool's.
func (r *report) ratio(at row, tool string) (ratio float64, ok bool) {
	best := math.Inf(1)
	for _, other := range r.where(func(c *result) bool {
		return c.row == at && c.Tool != "warpcc" && (tool == bestOther || c.Tool == tool)
	}) {
		best = min(best, other.Median)
	}
	own := r.find(at, "warpcc")
	if own == nil || best == 0 || math.IsInf(best, 1) {
		return 0, false
	}
	return own.Median / best, true
}

func (r *report) meanRatio(rows []row, tool string) (mean float64, ok bool) {
	product := 1.0
	for _, at := range rows {
		ratio, ok := r.ratio(at, tool)
		if !ok {
			return 0, false
		}
		product *= ratio
	}
	return math.Pow(product, 1/float64(len(rows))), true
}

func (cell *result) String() string {
	switch {
	case cell == nil:
		return ""
	case cell.Unit == count:
		return fmt.Sprint(cell.Median)
	case cell.Unit == bytes && cell.Median < 1e6:
		return fmt.Sprintf("%.1f kB", cell.Median/1e3)
	case cell.Unit == bytes:
		return fmt.Sprintf("%.1f MB", cell.Median/1e6)
	case cell.Median < 0.1:
		return fmt.Sprintf("%.1f ms", cell.Median*1e3)
	}
	return fmt.Sprintf("%.2f s", cell.Median)
}

func showRatio(ratio float64, ok bool) string {
	if !ok {
		return ""
	}
	return fmt.Sprintf("%.2f", ratio)
}

func (r *report) markdown() string {
	var out strings.Builder
	for _, section := range distinct(r.Results, func(c *result) string { return c.Section }) {
		fmt.Fprintf(&out, "### %s\n\n%s\n", section, r.table(section))
	}
	fmt.Fprintf(&out, "### Machine and versions\n\n- %s\n", strings.Join(slices.Concat([]string{r.Machine}, r.Versions), "\n- "))
	if r.Notes != nil {
		fmt.Fprintf(&out, "\n### Notes\n\n- %s\n", strings.Join(r.Notes, "\n- "))
	}
	return out.String()
}

func (r *report) table(section string) string {
	tools := distinct(r.where(func(c *result) bool { return c.Section == section }), func(c *result) string { return c.Tool })
	slices.Sort(tools)
	others := slices.DeleteFunc(slices.Clone(tools), func(tool string) bool { return tool == "warpcc" })
	if len(others) > 1 {
		others = append(others, bestOther)
	}
	var out strings.Builder
	line := func(name, subject string, figure, ratio func(tool string) string) {
		cells := slices.Concat([]string{name, subject}, names(tools, figure), names(others, ratio))
		fmt.Fprintf(&out, "| %s |\n", strings.Join(cells, " | "))
	}
	always := func(text string) func(string) string { return func(string) string { return text } }
	line("case", "of", func(tool string) string { return tool }, func(tool string) string { return "÷ " + tool })
	line("---", "---", always("---:"), always("---:"))
	for _, name := range r.cases(section) {
		rows := r.rows(section, name)
		for _, at := range rows {
			line(name, at.Subject,
				func(tool string) string { return r.find(at, tool).String() },
				func(tool string) string { return showRatio(r.ratio(at, tool)) })
		}
		if len(rows) > 1 && len(others) > 0 {
			line(name, "**geometric mean**", always(""), func(tool string) string { return showRatio(r.meanRatio(rows, tool)) })
		}
	}
	return out.String()
}

func (b *bench) readReport() {
	data, err := os.ReadFile(filepath.Join(b.out, "results.json"))
	if !errors.Is(err, os.ErrNotExist) {
		check(json.Unmarshal(must(data, err), &b.report))
	}
}

func (b *bench) writeReport() {
	check(os.MkdirAll(b.out, 0o755))
	writeFile(filepath.Join(b.out, "results.json"), string(must(json.MarshalIndent(&b.report, "", "\t")))+"\n")
	writeFile(filepath.Join(b.out, "results.md"), b.report.markdown())
	if b.chart != "" && b.report.cases(corpusSection) != nil {
		writeFile(b.chart, b.report.chart())
	}
	fmt.Print(b.report.markdown())
}

func machine(jobs int) string {
	model := runtime.GOARCH
	if m := regexp.MustCompile(`model name\s*: (.*)`).FindStringSubmatch(readFile("/proc/cpuinfo")); m != nil {
		model = m[1]
	}
	return fmt.Sprintf("%s, %d cores, %d jobs", model, runtime.NumCPU(), jobs)
}

func (b *bench) versions() []string {
	withVersion := regexp.MustCompile(`.*\d+\.\d+.*`)
	var versions []string
	for _, program := range []string{
		b.nvccPath, must(toolbox.Find(b.clang)).Program, "gcc", peer("ccache"), peer("sccache"), peer("cmake"),
		toolbox.Path("servers", "bin", "valkey-server"),
	} {
		versions = append(versions, withVersion.FindString(b.output(b.root, nil, program, "--version")))
	}
	return versions
}

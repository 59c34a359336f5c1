package main

import (
	"encoding/xml"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReport(t *testing.T) {
	var b bench
	a, c := row{corpusSection, "cold", "a&b.cu", seconds}, row{corpusSection, "cold", "c.cu", seconds}
	for _, value := range []float64{9, 1, 0.5} {
		b.record(a, "warpcc", value)
	}
	b.record(a, "nvcc", 4)
	b.record(a, "ccache", 1)
	b.record(a, "ccache", 3)
	b.record(c, "warpcc", 0.002)

	// A later run adds to the results of an earlier one.
	b.out = t.TempDir()
	b.writeReport()
	b.report = report{}
	b.readReport()
	b.record(c, "nvcc", 0.016)

	assert.Equal(t, `| case | of | ccache | nvcc | warpcc | ÷ ccache | ÷ nvcc | ÷ best other |
| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |
| cold | a&b.cu | 2.00 s | 4.00 s | 1.00 s | 0.50 | 0.25 | 0.50 |
| cold | c.cu |  | 16.0 ms | 2.0 ms |  | 0.12 | 0.12 |
| cold | **geometric mean** |  |  |  |  | 0.18 | 0.25 |
`, b.report.table(corpusSection))

	var svg struct {
		Rects []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"rect"`
	}
	if assert.NoError(t, xml.Unmarshal([]byte(b.report.chart()), &svg)) && assert.Len(t, svg.Rects, 3) {
		assert.InDelta(t, 4, svg.Rects[1].Width/svg.Rects[2].Width, 0.01)
	}
}

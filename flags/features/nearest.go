package features

import "strings"

// didYouMean returns a clause that offers the known name nearest to a wrong one.
func didYouMean(wrong string, known []string) string {
	const longest = 100 // of a name worth comparing
	wrong = strings.ToLower(wrong[:min(len(wrong), longest)])
	nearest, least := "", 0
	for _, name := range known {
		d := 2 * distance(wrong, name)
		if len(wrong) > 3 && strings.Contains(name, wrong) {
			d = min(d, 3) // a dropped prefix, as in extended_lambda, is likelier than two typos
		}
		if nearest == "" || d < least {
			nearest, least = name, d
		}
	}
	if nearest == "" {
		return ""
	}
	return " (did you mean " + nearest + "?)"
}

// distance counts the insertions, deletions, replacements and swaps that turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}

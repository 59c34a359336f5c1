package features

import (
	"strings"

	"github.com/warpcc/warpcc/flags/tomlfile"
)

// didYouMean returns a clause that offers the known name nearest to a wrong one.
func didYouMean(wrong string, known []string) string {
	const longest = 100 // of a name worth comparing
	wrong = strings.ToLower(wrong[:min(len(wrong), longest)])
	nearest, least := "", 0
	for _, name := range known {
		d := 2 * tomlfile.Distance(wrong, name)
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

package driver

import (
	"slices"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/journal"
	"github.com/warpcc/warpcc/driver/internal/report"
)

// Summarize tells people what the calls of one build came to. notes is what they appended to a
// file that the variable WARPCC_NOTES named. The text is empty if none of them was a compile.
// sawHost says whether any was a call of the host compiler.
func Summarize(store *cache.Cache, notes []byte) (text string, sawHost bool) {
	calls := journal.ReadNotes(notes)
	sawHost = slices.ContainsFunc(calls, func(e journal.Event) bool { return e.Host })
	return report.Summarize(store, calls), sawHost
}

package driver

import (
	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/journal"
	"github.com/warpcc/warpcc/driver/internal/report"
)

// Summarize tells people what the calls of one build came to. notes is what they appended to a
// file that the variable WARPCC_NOTES named. The text is empty if none of them was a compile.
func Summarize(store *cache.Cache, notes []byte) string {
	return report.Summarize(store, journal.ReadNotes(notes))
}

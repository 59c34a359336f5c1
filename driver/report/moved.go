package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/report/changes"
	"github.com/warpcc/warpcc/driver/report/journal"
)

// movedFrom returns a cause if a call differs from an earlier one only in where some folders are.
func movedFrom(store *cache.Cache, e journal.Event, earlier []journal.Event) (c cause, found bool) {
	tries := 8 // many outputs may share a name, and each try reads all of a build's facts
	for _, old := range slices.Backward(earlier) {
		if filepath.Base(subject(old)) != filepath.Base(subject(e)) {
			continue
		}
		before, err := dependencies(store, old)
		after, errAfter := dependencies(store, e)
		if err == nil && errAfter == nil && old.Detail == "" {
			if moves := changes.Moves(before, after); len(moves) > 0 {
				c = causeOfMoves(moves)
				if len(moves) == 1 && !after.HasBaseDir() && strings.HasPrefix(e.Dir+"/", moves[0].New+"/") {
					c.remedy += "; or build each checkout from that folder with `warpcc run --relative-paths`, which makes __FILE__ relative"
				}
				return c, true
			}
		}
		// An earlier build of this very output tells more than any other's.
		if tries--; tries == 0 || old.Path(subject(old)) == e.Path(subject(e)) {
			break
		}
	}
	return c, false
}

func causeOfMoves(moves []changes.Move) (c cause) {
	var settings []string
	where := "in both builds"
	for _, m := range moves {
		c.lines = append(c.lines, fmt.Sprintf("a folder moved: %s -> %s", m.Old, m.New))
		if m.Setting() == m.New {
			where = "here, and the old places in the other build"
		}
		if !slices.Contains(settings, m.Setting()) {
			settings = append(settings, m.Setting())
		}
	}
	c.remedy = fmt.Sprintf("nothing else changed, so it would have been a hit with WARPCC_BASE_DIR='%s' %s, after any base directories that are set already",
		strings.ReplaceAll(strings.Join(settings, ":"), "'", `'\''`), where)
	return c
}

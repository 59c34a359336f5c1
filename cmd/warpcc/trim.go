package main

import (
	"fmt"

	"github.com/warpcc/warpcc/cache"
)

type trimCommand struct{}

func (trimCommand) Run(c *console) error { return c.removeEntries("Trimming", (*cache.Cache).Trim) }

// removeEntries applies Trim or Clear to the cache, and says what came of it.
func (c *console) removeEntries(doing string, remove func(*cache.Cache, cache.Progress) (cache.Report, error)) error {
	store, err := c.openWritableCache()
	if err != nil {
		return err
	}
	meter := newMeter(c.stderr, doing)
	r, err := remove(store, meter.show)
	meter.erase()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(c.stdout, "Removed %s (%s). The cache holds %s (%s).\n",
		countOf(r.Removed, "entry", "entries"), formatSize(r.Freed), countOf(r.Entries, "entry", "entries"), formatSize(r.Size))
	return err
}

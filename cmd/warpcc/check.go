package main

import "fmt"

type checkCommand struct{}

func (checkCommand) Run(c *console) error {
	store, s, err := c.openCache()
	if err != nil {
		return err
	}
	meter := newMeter(c.stderr, "Checking")
	r, err := store.Check(meter.show)
	meter.erase()
	if err != nil {
		return fmt.Errorf("%w\nMake %s a folder that warpcc may write to, or set WARPCC_DIR to another", err, s.Dir)
	}
	if r.Damaged > 0 {
		fmt.Fprintf(c.stdout, "Repaired or removed %s.\n", countOf(r.Damaged, "damaged file", "damaged files"))
	}
	if r.Incomplete > 0 && !s.ReadOnly {
		fmt.Fprintf(c.stdout, "Removed %s whose content was gone.\n", countOf(r.Incomplete, "record", "records"))
	}
	_, err = fmt.Fprintf(c.stdout, "The cache is whole: %s (%s).\n", countOf(r.Entries, "entry", "entries"), formatSize(r.Size))
	return err
}

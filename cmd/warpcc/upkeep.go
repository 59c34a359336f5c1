package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/report"
	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/driver/settings"
)

type trimCommand struct {
	OlderThan   *age `xor:"since" placeholder:"AGE" help:"Also evict what has not been used for this long, such as 7d, 12h or 600s."`
	KeepLastRun bool `xor:"since" help:"Also evict what has not been used since the last \"warpcc run\" with a compile began."`
}

func (cmd trimCommand) Run(c *console, s *settings.Settings, store *cache.Cache) error {
	var since time.Time
	if cmd.OlderThan != nil {
		since = time.Now().Add(-time.Duration(*cmd.OlderThan))
	} else if cmd.KeepLastRun {
		var known bool
		if since, known = store.LastRun(); !known {
			return errors.New(`no "warpcc run" has compiled with this cache, so nothing was removed: build under it first`)
		}
	}
	return c.removeEntries(s, "Trimming", func(p cache.Progress) (cache.Report, error) { return store.Trim(since, p) })
}

// An age is a duration that may be in days.
type age time.Duration

func (a *age) UnmarshalText(text []byte) error {
	number, inDays := strings.CutSuffix(string(text), "d")
	if inDays {
		number += "h"
	}
	d, err := time.ParseDuration(number)
	if inDays {
		d = min(d, math.MaxInt64/24) * 24
	}
	if *a = age(d); err != nil || d < 0 || inDays && strings.ContainsAny(number[:len(number)-1], "hms") {
		return fmt.Errorf("%q is not an age: write one like 7d, 12h or 600s", text)
	}
	return nil
}

// removeEntries applies Trim or Clear to the cache, and says what came of it.
func (c *console) removeEntries(s *settings.Settings, doing string, remove func(cache.Progress) (cache.Report, error)) error {
	if err := checkWritable(s); err != nil {
		return err
	}
	meter := newMeter(c.stderr, doing)
	r, err := remove(meter.show)
	meter.erase()
	if err != nil {
		return err
	}
	return c.print(fmt.Sprintf("Removed %s (%s). The cache holds %s (%s).\n",
		report.Count(r.Removed, "entry", "entries"), report.Size(r.Freed), report.Count(r.Entries, "entry", "entries"), report.Size(r.Size)))
}

type clearCommand struct{}

func (clearCommand) Run(c *console, s *settings.Settings, store *cache.Cache) error {
	return c.removeEntries(s, "Clearing", store.Clear)
}

type checkCommand struct{}

func (checkCommand) Run(c *console, s *settings.Settings, store *cache.Cache) error {
	meter := newMeter(c.stderr, "Checking")
	r, err := store.Check(meter.show)
	meter.erase()
	if err != nil {
		return fmt.Errorf("%w\nMake %s a folder that warpcc may write to, or set WARPCC_DIR to another", err, s.Dir)
	}
	if r.Damaged > 0 {
		fmt.Fprintf(c.stdout, "Repaired or removed %s.\n", report.Count(r.Damaged, "damaged file", "damaged files"))
	}
	if r.Incomplete > 0 && !s.ReadOnly {
		fmt.Fprintf(c.stdout, "Removed %s whose content was gone.\n", report.Count(r.Incomplete, "record", "records"))
	}
	return c.print(fmt.Sprintf("The cache is whole: %s (%s).\n", report.Count(r.Entries, "entry", "entries"), report.Size(r.Size)))
}

type flushCommand struct {
	Timeout time.Duration `help:"Give up after this long, such as 90s or 5m. Without it, wait while uploads progress." placeholder:"TIME"`
}

func (f flushCommand) Run(s *settings.Settings, _ *cache.Cache) error {
	ctx := context.Background()
	if f.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.Timeout)
		defer cancel()
	}
	err := wire.Flush(ctx, s.Dir)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("uploads are still under way after %v", f.Timeout)
	}
	return err
}

type stopCommand struct{}

func (stopCommand) Run(s *settings.Settings, _ *cache.Cache) error {
	return warm.Stop(s.Dir)
}

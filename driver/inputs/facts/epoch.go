package facts

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// An Epoch is the moment at which a compile began, on the clock that files are
// dated by. What is observed after the compile is what the compiler saw only if
// nothing has changed since.
type Epoch struct{ nanos int64 }

// NewEpoch returns a moment later than every change made before start. The
// kernel dates files by a clock that advances in ticks, so it may wait for one.
func NewEpoch(start time.Time) Epoch {
	for range 100 {
		var now unix.Timespec
		if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) == nil && now.Nano() > start.UnixNano() {
			return Epoch{now.Nano()}
		}
		time.Sleep(250 * time.Microsecond)
	}
	return Epoch{start.UnixNano()}
}

// changedSince reports whether the file at path, with this status, may have changed since e.
func (o *Observer) changedSince(e Epoch, path string, st *unix.Stat_t) bool {
	slack := o.store.Lag(path, st)
	if st.Ctim.Nsec == 0 { // a file system that keeps whole seconds, or pairs of them
		slack += 2 * time.Second
	}
	return st.Ctim.Nano() >= e.nanos-int64(slack)
}

// Unchanged returns an error that names a file of s which changed since e, or
// to which its path led otherwise at e.
func (o *Observer) Unchanged(s Set, e Epoch) error {
	changes := o.changes(e)
	for _, f := range s {
		if f.Value == unobservable {
			return fmt.Errorf("%s cannot be read", f.Name)
		}
		if f.Kind != Alike && (f.Kind != File && f.Kind != Entry && f.Kind != Size || f.Value == None) {
			continue
		}
		for name := range strings.SplitSeq(f.Name, Separator) {
			path := o.Roots.Actual(name)
			changed := changes.along(path, 0)
			// It may also have been replaced before the survey, yet after it was observed.
			var now unix.Stat_t
			if seen := o.Stat(name); changed == "" && seen.What != None && (unix.Stat(path, &now) != nil || idOf(&now) != seen.ID) {
				changed = path
			}
			if changed != "" {
				return fmt.Errorf("%s changed during the compile", changed)
			}
		}
	}
	return nil
}

// changes returns a walk that stops at a file or link which changed since e, or a folder which may have moved.
func (o *Observer) changes(e Epoch) walk {
	return walk{seen: map[string]bool{}, visit: func(path string, st *unix.Stat_t) bool {
		if !o.changedSince(e, path, st) {
			return true
		}
		if !isFolder(st) {
			return false
		}
		// Moving a folder changes its parent too. It sets only one of the folder's own
		// times, but a new entry then sets both, and only the survey can tell.
		s, parent := seatOf(path, st)
		return !o.changedSince(e, parentOf(path), parent) || st.Ctim == st.Mtim && o.before.kept(s)
	}}
}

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

func (e Epoch) precedes(t unix.Timespec) bool {
	if t.Nsec == 0 { // a file system that keeps whole seconds, or pairs of them
		return t.Nano() >= e.nanos-2*int64(time.Second)
	}
	return t.Nano() >= e.nanos
}

// Precedes reports whether e is before the last change of a file or folder.
func (e Epoch) Precedes(path string) bool {
	var st unix.Stat_t
	return unix.Stat(path, &st) != nil || e.precedes(st.Ctim)
}

// Unchanged returns an error that names a file of s which changed since e, or
// to which its path led otherwise at e.
func (o *Observer) Unchanged(s Set, e Epoch) error {
	folders := map[string]bool{}
	for _, f := range s {
		if f.Value == unobservable {
			return fmt.Errorf("%s cannot be read", f.Name)
		}
		if f.Kind != File && f.Kind != Entry && f.Kind != Size || f.Value == None {
			continue
		}
		path := o.roots.Actual(f.Name)
		if e.moved(path) {
			return fmt.Errorf("%s changed during the compile", path)
		}
		for end := strings.LastIndexByte(path, '/'); end > 0 && !folders[path[:end]]; end = strings.LastIndexByte(path[:end], '/') {
			folders[path[:end]] = true
			if e.moved(path[:end]) {
				return fmt.Errorf("%s changed during the compile", path[:end])
			}
		}
	}
	return nil
}

func (e Epoch) moved(path string) bool {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return true
	}
	if st.Mode&unix.S_IFMT == unix.S_IFLNK && (e.precedes(st.Ctim) || unix.Stat(path, &st) != nil) {
		return true
	}
	if st.Mode&unix.S_IFMT == unix.S_IFDIR {
		// A new entry sets both of a folder's times. Renaming the folder sets one.
		return e.precedes(st.Ctim) && st.Ctim != st.Mtim
	}
	return e.precedes(st.Ctim)
}

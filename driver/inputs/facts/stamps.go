package facts

import (
	"bytes"

	"github.com/warpcc/warpcc/cache"
)

// Stamps spare a hit from reading headers. They are this machine's note of the
// state in which each file and folder of a set was last seen to agree with it.

const stampSize = len(cache.Stamp{})

func stampsKey(id cache.Digest) cache.Key { return cache.NewHasher("stamps").Digest("facts", id).Key() }

// stamped reports whether an unchanged stamp of f.Name implies that f still holds.
func (f Fact) stamped() bool {
	return f.Kind == Absent || f.Kind == File && len(f.Value) == len(cache.Digest{})
}

// Holds reports whether every fact of s, whose digest is id, is still true.
func (o *Observer) Holds(s Set, id cache.Digest) bool {
	known := o.store.Note(stampsKey(id))
	if len(known) != len(s)*stampSize {
		known = make([]byte, len(s)*stampSize)
	}
	paths := make([]string, len(s))
	for i, f := range s {
		if f.stamped() {
			paths[i] = o.Roots.Actual(f.Name)
		}
	}
	learned := false
	for i, now := range cache.Stamps(paths) {
		f, slot := s[i], known[i*stampSize:][:stampSize]
		if now != (cache.Stamp{}) && bytes.Equal(slot, now[:]) {
			continue
		}
		if o.Again(f) != f {
			return false
		}
		if now != (cache.Stamp{}) && (f.Kind == Absent || now == o.stampWhenRead(f.Name)) && o.store.Settled(paths[i], o.began) {
			copy(slot, now[:])
			learned = true
		}
	}
	if learned {
		_ = o.store.Notes().Put(stampsKey(id), cache.Record{Data: known}) // only a shortcut
	}
	return true
}

// stampWhenRead returns the stamp that a file had before its content was observed.
func (o *Observer) stampWhenRead(path string) cache.Stamp {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stamps[path]
}

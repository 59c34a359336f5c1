package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/cache"
)

// Read yields the events that are still kept, oldest first.
func Read(store *cache.Cache) iter.Seq[Event] { return decodeAll(store.Journal()) }

// Naming is Read, but may leave out events that hold none of some names of files. That spares decoding them.
func Naming(store *cache.Cache, names ...string) iter.Seq[Event] {
	wanted := map[string]bool{}
	for _, name := range names {
		spelled, _ := json.Marshal(name) // which fails for no string
		wanted[string(spelled[1:len(spelled)-1])] = true
	}
	return decodeAll(func(yield func([]byte) bool) {
		for line := range store.Journal() {
			if hasOutput(line, wanted) && !yield(line) {
				return
			}
		}
	})
}

// hasOutput reports whether a line may have an output whose last part is wanted.
func hasOutput(line []byte, wanted map[string]bool) bool {
	_, list, found := bytes.Cut(line, []byte(`"outputs":["`))
	if list, _, _ = bytes.Cut(list, []byte(`"],"`)); !found {
		return wanted[""]
	}
	for path := range bytes.SplitSeq(list, []byte(`","`)) {
		if wanted[string(path[bytes.LastIndexByte(path, '/')+1:])] || bytes.ContainsRune(path, '"') {
			return true
		}
	}
	return false
}

// Last returns the newest event.
func Last(store *cache.Cache) (Event, bool) {
	var last []byte
	for line := range store.Journal() {
		last = line
	}
	return decode(last)
}

// ReadNotes yields the events in a file of notes.
func ReadNotes(notes io.Reader) iter.Seq[Event] {
	return decodeAll(func(yield func([]byte) bool) {
		for lines := bufio.NewReader(notes); ; {
			if line, err := lines.ReadBytes('\n'); err != nil || !yield(line) {
				return
			}
		}
	})
}

// decodeAll decodes a batch at a time on all cores, since that is most of what a reader costs.
func decodeAll(lines iter.Seq[[]byte]) iter.Seq[Event] {
	const batchSize = 1024
	return func(yield func(Event) bool) {
		var batch [][]byte
		flush := func() bool {
			events, whole := make([]Event, len(batch)), make([]bool, len(batch))
			var group sync.WaitGroup
			cores := min(runtime.GOMAXPROCS(0), 8)
			for core := range cores {
				group.Go(func() {
					for i := core; i < len(batch); i += cores {
						events[i], whole[i] = decode(batch[i])
					}
				})
			}
			group.Wait()
			for i, e := range events {
				if whole[i] && !yield(e) {
					return false
				}
			}
			batch = slices.Delete(batch, 0, len(batch))
			return true
		}
		for line := range lines {
			if batch = append(batch, line); len(batch) == batchSize && !flush() {
				return
			}
		}
		flush()
	}
}

// decode also reads the stored form in which a refusal is the event's Detail.
func decode(line []byte) (e Event, ok bool) {
	ok = json.Unmarshal(line, &e) == nil
	if e.Outcome != Passthrough && strings.HasPrefix(e.Detail, Refused) {
		e.Refusal, e.Detail = e.Detail, ""
	}
	return e, ok
}

package cache

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Progress is told how many entries of the total have been dealt with. It may be nil.
type Progress func(done, total int)

func (p Progress) tell(done, total int) {
	if p != nil {
		p(done, total)
	}
}

// A Report says what Trim, Clear or Check did.
type Report struct {
	Entries int   // records and blobs that remain
	Size    int64 // the room they take
	Removed int   // entries removed, for whatever reason
	Freed   int64 // the room those took

	Damaged    int // files that Check found damaged
	Incomplete int // records of which Check found a blob gone
}

func (r *Report) countRemoved(it item) {
	r.Entries--
	r.Size -= it.size
	r.Removed++
	r.Freed += it.size
}

// managePatience is how long a command waits for another process's sweep.
const managePatience = 10 * time.Minute

// Trim measures the cache, and evicts what has not been used since a time, which may be zero.
// If the cache is still over its limit, the least recently used entries follow.
func (c *Cache) Trim(since time.Time, progress Progress) (Report, error) {
	if c.absent() {
		return Report{}, nil
	}
	return c.sweep(managePatience, func(found inventory) (old []item) {
		kept := inventory{}
		for _, it := range found.items {
			if time.Unix(0, it.used).Before(since) {
				old = append(old, it)
			} else {
				kept.items, kept.size = append(kept.items, it), kept.size+it.size
			}
		}
		return append(old, c.leastUsed(kept)...)
	}, progress)
}

// runFile holds the time at which the last build began, in nanoseconds.
const runFile = "last-run"

// NoteRun notes that time, as the clock that dates entries had it. A cache that cannot be written to keeps none.
func (c *Cache) NoteRun(start time.Time) {
	var st unix.Stat_t
	if c.writable() == nil && stat(c.root, &st) == nil {
		_ = c.updateTally(runFile, func(t tally) { t["start"] = start.Add(-longestTick - c.Lag(c.root, &st)).UnixNano() })
	}
}

// LastRun returns what NoteRun has noted.
func (c *Cache) LastRun() (start time.Time, known bool) {
	t, _ := c.readTally(runFile)
	return time.Unix(0, t["start"]), t["start"] != 0
}

// Clear removes all entries and the journal. The counters stay.
func (c *Cache) Clear(progress Progress) (Report, error) {
	if c.absent() {
		return Report{}, nil
	}
	report, err := c.sweep(managePatience, func(found inventory) []item { return found.items }, progress)
	if err != nil {
		return report, err
	}
	return report, cmp.Or(remove(c.path(journalFile)), remove(c.path(oldJournalFile)))
}

// absent reports whether nothing was ever stored, so that there is nothing to manage.
func (c *Cache) absent() bool {
	return errors.Is(stat(c.root, new(unix.Stat_t)), fs.ErrNotExist)
}

// Check reads every file of the cache. It removes damaged entries and records
// whose blobs are gone, and mends the counters, the size and the journal. It
// returns an error unless the cache is whole afterwards.
func (c *Cache) Check(progress Progress) (Report, error) {
	if c.absent() {
		return Report{}, nil
	}
	k := checker{cache: c}
	k.checkLayout()
	k.checkTally(countersFile)
	k.checkTally(sizeFile)
	k.checkTally(runFile)
	k.checkJournal(oldJournalFile)
	k.checkJournal(journalFile)

	// No lock is held meanwhile: a check is slow, and builds must go on evicting.
	found, err := c.scan()
	if err != nil {
		return k.report, cmp.Or(k.failure, err)
	}
	k.report.Entries, k.report.Size = len(found.items), found.size
	// Blobs go first, so that a record is judged by the blobs that remain.
	slices.SortStableFunc(found.items, func(a, b item) int { return cmp.Compare(a.kind, b.kind) })
	for i, it := range found.items {
		k.checkEntry(it)
		progress.tell(i+1, len(found.items))
	}
	if !c.options.ReadOnly {
		_, _ = c.sweep(managePatience, func(inventory) []item { return nil }, nil) // for the size alone
		k.fail(c.CheckAccess())
	}
	return k.report, k.failure
}

// CheckAccess names a folder or a file of the store that this user must write, and cannot.
func (c *Cache) CheckAccess() error {
	for _, name := range slices.Concat([]string{"."}, strings.Split(shards, ""), []string{countersFile, sizeFile, sweepLock, journalFile}) {
		path := filepath.Clean(c.path(name))
		if err := unix.Access(path, unix.W_OK); errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("you cannot write to %s, so results are lost: give it back with sudo chown -R %d %s", path, os.Getuid(), filepath.Dir(c.root))
		}
	}
	return nil
}

// A checker goes on past faults, and keeps the first that it could not repair.
type checker struct {
	cache   *Cache
	report  Report
	failure error
}

func (k *checker) fail(err error) { k.failure = cmp.Or(k.failure, err) }

// repair applies a fix to the file at path, and reports whether it worked.
func (k *checker) repair(path string, fix func() error) bool {
	err := k.cache.writable()
	if err == nil {
		err = fix()
	}
	if err != nil {
		k.fail(fmt.Errorf("cannot repair %s: %w", path, err))
	}
	return err == nil
}

// checkLayout removes whatever of the wrong type has taken one of the store's names.
func (k *checker) checkLayout() {
	expect := func(name string, fileType uint32) {
		var st unix.Stat_t
		path := k.cache.path(name)
		if stat(path, &st) != nil || st.Mode&unix.S_IFMT == fileType {
			return
		}
		k.report.Damaged++
		k.repair(path, func() error { return os.Remove(path) })
	}
	for _, shard := range shards {
		expect(string(shard), unix.S_IFDIR)
	}
	for _, name := range [...]string{countersFile, sizeFile, runFile, sweepLock, journalFile, oldJournalFile} {
		expect(name, unix.S_IFREG)
	}
}

func (k *checker) checkTally(name string) {
	if _, err := k.cache.readTally(name); !errors.Is(err, errDamaged) {
		k.fail(err)
		return
	}
	k.report.Damaged++
	k.repair(k.cache.path(name), func() error { return k.cache.updateTally(name, func(tally) {}) })
}

func (k *checker) checkJournal(name string) {
	var frames []byte
	whole, err := k.cache.readJournal(name, func(line []byte) bool {
		frames = appendFrame(frames, line)
		return true
	})
	if whole || err != nil {
		k.fail(err)
		return
	}
	k.report.Damaged++
	path := k.cache.path(name)
	k.repair(path, func() error {
		return WriteFile(path, 0o666, func(w io.Writer) error {
			_, err := w.Write(frames)
			return err
		})
	})
}

func (k *checker) checkEntry(it item) {
	path := k.cache.entryPath(it.entry)
	record, err := verify(path, it.entry)
	switch {
	case errors.Is(err, fs.ErrNotExist): // evicted meanwhile
		return
	case errors.Is(err, errDamaged):
		k.report.Damaged++
	case slices.ContainsFunc(record.Blobs, k.blobGone):
		k.report.Incomplete++
		if k.cache.options.ReadOnly {
			return // eviction leaves such records, and they are plain misses
		}
	default:
		k.fail(err)
		return
	}
	if k.repair(path, func() error { return remove(path) }) {
		k.report.countRemoved(it)
	}
}

func (k *checker) blobGone(d Digest) bool {
	return errors.Is(stat(k.cache.entryPath(entry{d, blobKind}), new(unix.Stat_t)), fs.ErrNotExist)
}

// verify reads an entry, which does not count as a use, and returns it if it is a record.
func verify(path string, e entry) (Record, error) {
	f, err := openRegular(path)
	if err != nil {
		return Record{}, err
	}
	defer f.close()
	if e.kind == blobKind {
		return Record{}, unpackFile(io.Discard, f, e.id)
	}
	return readRecord(f, e.id)
}

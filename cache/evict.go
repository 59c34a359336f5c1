package cache

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The size file spares a scan after each store. Every store adds to its "added",
// and every scan sets its "base", so that their sum is the size on disk.
// Without a "base" the size is unknown, and the next Close scans.
const (
	sizeFile  = "size"
	sweepLock = "sweep.lock"
)

// footprint is the room that a file takes on a disk with the usual block size.
func footprint(length int64) int64 {
	const block = 4096
	return (length + block - 1) / block * block
}

func (c *Cache) addSize(delta int64) {
	if delta != 0 {
		_ = c.updateTally(sizeFile, func(t tally) { t["added"] += delta })
	}
}

func (c *Cache) recordedSize() (size int64, known bool) {
	t, _ := c.readTally(sizeFile)
	base, known := t["base"]
	size = base + t["added"]
	return size, known && size >= 0
}

// Size returns the room that the entries take on disk.
func (c *Cache) Size() (int64, error) {
	if size, known := c.recordedSize(); known {
		return size, nil
	}
	found, err := c.scan()
	return found.size, err
}

// overLimit reports whether entries of this size leave too little room for the journal.
func (c *Cache) overLimit(size int64) bool {
	return c.options.MaxSize > 0 && size > c.options.MaxSize-2*c.journalLimit()
}

// keepWithinLimit evicts unless another process is at it. That one looks at the
// size again when it is done, and so answers for what was added meanwhile.
func (c *Cache) keepWithinLimit() error {
	const maxRounds = 16 // one build must not be held up for ever by the stores of others
	for range maxRounds {
		if size, known := c.recordedSize(); known && !c.overLimit(size) {
			break
		}
		_, err := c.sweep(0, c.leastUsed, nil)
		if errors.Is(err, unix.EWOULDBLOCK) {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// leastUsed picks entries to evict. It frees a tenth more than needed, so that scans are rare.
func (c *Cache) leastUsed(found inventory) []item {
	const percentKept = 85
	if !c.overLimit(found.size) {
		return nil
	}
	oldest := func() []item {
		slices.SortFunc(found.items, func(a, b item) int { return cmp.Compare(a.used, b.used) })
		n := 0
		for size := found.size; size > c.options.MaxSize/100*percentKept; n++ {
			size -= found.items[n].size
		}
		return found.items[:n]
	}
	if first := oldest(); len(first) > 0 {
		// The times of one result's entries are close, and so are all times in a cache that was copied.
		settled := first[len(first)-1].used + int64(time.Hour)
		near, _ := slices.BinarySearchFunc(found.items, settled, func(it item, limit int64) int { return cmp.Compare(it.used, limit) })
		c.keepWhole(found.items[:near], settled)
	}
	return oldest()
}

// keepWhole dates each entry just after the newest result that needs it, so that results go whole and break no other.
// An entry that was used after settled may be needed by a result that is not among items.
func (c *Cache) keepWhole(items []item, settled int64) {
	byEntry, dated, manifests := make(map[entry]*item, len(items)), map[*item]bool{}, map[*item][]Digest{}
	for i := range items {
		byEntry[items[i].entry] = &items[i]
	}
	outlast := func(needed entry, by *item) {
		if it := byEntry[needed]; it != nil && (it.used <= by.used || it.used < settled && !dated[it]) {
			it.used = by.used + 1
		}
		dated[byEntry[needed]] = true
	}
	for i := range items {
		if it := &items[i]; it.kind == recordKind {
			record, _ := verify(c.entryPath(it.entry), it.entry)
			if record.IsManifest() {
				manifests[it] = record.Blobs
				continue
			}
			for _, blob := range record.Blobs {
				outlast(entry{blob, blobKind}, it)
			}
		}
	}
	for manifest, variants := range manifests {
		for _, blob := range variants {
			if answer := byEntry[entry{VariantKey(manifest.id, blob), recordKind}]; answer != nil {
				outlast(manifest.entry, answer)
				outlast(entry{blob, blobKind}, answer)
			}
		}
	}
}

// sweep scans the store, removes the entries that pick returns and the leftovers
// of killed processes, and records the true size. One process sweeps at a time.
func (c *Cache) sweep(patience time.Duration, pick func(inventory) []item, progress Progress) (Report, error) {
	_, release, err := c.hold(sweepLock, patience)
	if err != nil {
		return Report{}, err
	}
	defer release()
	// An entry stored during the scan may count twice until the next, never not at all.
	before, _ := c.readTally(sizeFile)
	found, err := c.scan()
	if err != nil {
		return Report{}, err
	}
	for _, path := range found.leftovers {
		_ = unix.Unlink(path)
	}
	report := Report{Entries: len(found.items), Size: found.size}
	picked := pick(found)
	var failure error
	for i, it := range picked {
		if err := remove(c.entryPath(it.entry)); err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		report.countRemoved(it)
		progress.tell(i+1, len(picked))
	}
	err = c.updateTally(sizeFile, func(t tally) { t["base"] = report.Size - before["added"] })
	return report, cmp.Or(failure, err)
}

// remove removes a file unless it is gone already.
func remove(path string) error {
	if err := unix.Unlink(path); !errors.Is(err, unix.ENOENT) {
		return pathError("remove", path, err)
	}
	return nil
}

// An inventory is what a scan found.
type inventory struct {
	items     []item
	size      int64
	leftovers []string // paths of unfinished files that nobody is writing any more
}

// An item is an entry on disk. It is kept small, as there may be millions.
type item struct {
	entry
	used int64 // Unix nanoseconds
	size int64
}

func (c *Cache) scan() (inventory, error) {
	var found inventory
	for _, shard := range shards {
		err := found.addShard(c.path(string(shard)), byte(shard))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return inventory{}, err
		}
	}
	return found, nil
}

func (found *inventory) addShard(path string, shard byte) error {
	const abandonedAfter = time.Hour
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	fd := int(dir.Fd())
	for {
		names, err := dir.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, name := range names {
			var st unix.Stat_t
			if unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || !isRegular(&st) {
				continue
			}
			if e, ok := parseEntryName(name); ok && name[0] == shard {
				found.items = append(found.items, item{e, st.Mtim.Nano(), footprint(st.Size)})
				found.size += footprint(st.Size)
			} else if strings.HasPrefix(name, tempPrefix) && time.Since(time.Unix(st.Mtim.Unix())) > abandonedAfter {
				found.leftovers = append(found.leftovers, path+"/"+name)
			}
		}
	}
}

func parseEntryName(name string) (e entry, ok bool) {
	id, kind, _ := strings.Cut(name, ".")
	if len(id) != 2*len(e.id) || id != strings.ToLower(id) || kind != string(recordKind) && kind != string(blobKind) {
		return e, false
	}
	e.kind = kind[0]
	_, err := hex.Decode(e.id[:], []byte(id))
	return e, err == nil
}

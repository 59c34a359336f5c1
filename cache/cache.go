// Package cache is a size-bounded store on disk that many processes share. It
// holds blobs, named by the [Digest] of their content, and records, named by
// the [Key] of what was asked. It knows no compiler.
//
// Its rules:
//
//   - An entry appears whole or not at all, and is checked whenever it is read.
//     A damaged entry is a miss, and the reader removes it.
//   - Any file may vanish at any time. A fault is an error and nothing worse.
//   - A read costs the same however many entries there are, and takes no lock.
//   - Only files whose names this package gives are ever removed.
//
// docs/cache-format.md describes the files.
package cache

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache/owner"
	"github.com/warpcc/warpcc/cache/private"
)

// formatVersion names the store's folder and salts every key.
const formatVersion = "1"

// Limits on what is stored and read, far above real use.
const (
	maxRecordSize = 64 << 20 // of an encoded record
	maxBlobSize   = 8 << 30  // of a blob's content
	smallEntry    = 4 << 10  // takes one block
)

var (
	errReadOnly = errors.New("the cache is read-only")
	errNoDir    = errors.New("there is no cache folder")
	errDamaged  = errors.New("damaged cache entry")
	errTooLarge = errors.New("too large for the cache")
)

// Options are the settings of a cache.
type Options struct {
	MaxSize  int64 // bytes on disk; 0 is no limit
	ReadOnly bool  // write nothing, not even counters and times of use
	// OneResult says that all which is stored belongs together, and so is bounded as one entry is.
	OneResult bool
}

// A Cache is one process's handle on a store. Its methods are safe for
// concurrent use.
type Cache struct {
	root    string
	options Options
	noted   atomic.Bool   // its notes are apart, and open
	grew    atomic.Bool   // something was stored since the last Close
	added   atomic.Int64  // bytes, in all
	packers chan struct{} // bounds the memory of concurrent compression
	clocks  clocks
	notes   func() *Cache
}

// Open returns the cache in dir. It does no I/O: folders are made when first
// written to. With an empty dir, every read misses and every write fails.
func Open(dir string, o Options) *Cache {
	c := &Cache{options: o, packers: make(chan struct{}, maxPackers)}
	if dir != "" {
		c.root = filepath.Join(dir, "store-v"+formatVersion)
	}
	if c.notes = func() *Cache { return c }; o.ReadOnly && dir != "" {
		c.notes = sync.OnceValue(func() *Cache {
			c.noted.Store(true)
			return Open(private.InMemory("notes"), Options{MaxSize: 32 << 20})
		})
	}
	return c
}

// Close evicts the least recently used entries if this process added any and
// the cache is over its limit. The cache stays usable.
func (c *Cache) Close() error {
	if c.noted.Load() {
		return c.notes().Close()
	}
	if !c.grew.Swap(false) {
		return nil
	}
	return c.keepWithinLimit()
}

// writable says why the cache cannot be written to, as far as is known without I/O.
func (c *Cache) writable() error {
	switch {
	case c.root == "":
		return errNoDir
	case c.options.ReadOnly:
		return errReadOnly
	}
	return nil
}

// path returns the path of a file in the store, or "", which no system call accepts.
func (c *Cache) path(name string) string {
	if c.root == "" {
		return ""
	}
	return c.root + "/" + name
}

// An entry identifies a record or a blob.
type entry struct {
	id   [32]byte
	kind byte // the last letter of its file name
}

const (
	recordKind = 'r'
	blobKind   = 'b'
)

// shards holds the names of the folders that entries are spread over. They are
// few because each takes a disk block, however small the cache.
const shards = "0123456789abcdef"

func (c *Cache) entryPath(e entry) string {
	id := hex.EncodeToString(e.id[:])
	return c.path(id[:1] + "/" + id + "." + string(rune(e.kind)))
}

// use opens an entry and notes that it is still wanted.
func (c *Cache) use(e entry) (file, error) {
	f, err := openRegular(c.entryPath(e))
	if err == nil && !c.options.ReadOnly {
		f.touch()
	}
	return f, err
}

// store writes an entry, replacing any earlier one, and accounts for its size.
func (c *Cache) store(e entry, write func(io.Writer) error) error {
	if err := c.writable(); err != nil {
		return err
	}
	path := c.entryPath(e)
	d, err := newDraft(path, 0o666)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) && unix.Unlink(filepath.Dir(path)) == nil {
		if err = owner.MkdirAll(filepath.Dir(path)); err == nil {
			d, err = newDraft(path, 0o666)
		}
	}
	if err != nil {
		return err
	}
	defer d.close()
	owner.Adopt(d.fd, path)
	if err := write(bounded{d, c}); err != nil {
		return err
	}
	var old unix.Stat_t
	if stat(path, &old) == nil && !isRegular(&old) { // an absent file has size 0
		_, old.Size = os.Remove(path), 0
	}
	if err := d.publish(); err != nil {
		return err
	}
	c.grew.Store(true)
	c.added.Add(d.written)
	c.addSize(footprint(d.written) - footprint(old.Size))
	return nil
}

// bounded refuses what could be kept only at the cost of most other entries.
type bounded struct {
	*draft
	cache *Cache
}

func (b bounded) Write(p []byte) (int, error) {
	size, o := b.written+int64(len(p)), b.cache.options
	if o.OneResult && size > smallEntry {
		size += b.cache.added.Load()
	}
	if o.MaxSize > 0 && size > o.MaxSize/2 {
		return 0, fmt.Errorf("it is %w, and would take over half of max_size", errTooLarge)
	}
	return b.draft.Write(p)
}

// Notes returns the cache for what spares this machine the reading of files. For a read-only cache that is a small one in memory.
func (c *Cache) Notes() *Cache { return c.notes() }

// Note returns the data of a record in Notes, or else of one that the owner of a read-only cache has left.
func (c *Cache) Note(key Key) []byte {
	record, err := c.Notes().Get(key)
	if err != nil && c.Notes() != c {
		record, _ = c.Get(key)
	}
	return record.Data
}

// dropIfDamaged removes the entry read from f if err says that it is damaged,
// so that the next store replaces it. It returns err.
func (c *Cache) dropIfDamaged(f file, err error) error {
	if !errors.Is(err, errDamaged) {
		return err
	}
	if c.writable() == nil && f.stillLinked() && unix.Unlink(f.path) == nil {
		c.addSize(-footprint(f.stat.Size))
	}
	return fmt.Errorf("%s: %w", f.path, err)
}

// Package memo remembers results, of whole calls and of single steps alike.
//
// A key holds what is known before the work is done. What is discovered while
// doing it is a set of facts, and one key can lead to several results, each
// valid where its facts hold. The local cache is asked first, then the shared
// one. Any fault of either is a miss.
package memo

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/inputs/facts"
)

// entryTag starts the data of a record whose blobs are outputs. Those of a manifest are sets of facts.
const entryTag = 'E'

// An Entry is the result of some work.
type Entry struct {
	Outputs        []cache.Digest
	Stdout, Stderr []byte
	Took           time.Duration // processor time
	Facts          facts.Set     // what it depends on beyond its key
	FactsID        cache.Digest  // set by Find and Save
	Shared         bool          // set by Find: it came from the shared cache
}

// A Memo is one call's view of the caches. It is safe for concurrent use.
type Memo struct {
	Local  *cache.Cache
	Remote *wire.Client // nil without a shared cache
	// NoReuse makes every look-up miss, and ReadOnly makes every save do nothing.
	NoReuse, ReadOnly bool

	mu     sync.Mutex
	counts map[string]int64
}

// Find returns the entry under key whose facts hold, with so many outputs. use
// restores those; if it fails, they are damaged or gone.
func (m *Memo) Find(ctx context.Context, key cache.Key, world *facts.Observer, outputs int, use func(Entry) error) (Entry, bool) {
	if m.NoReuse {
		return Entry{}, false
	}
	local := func(key cache.Key) (cache.Record, bool) {
		record, err := m.Local.Get(key)
		return record, err == nil
	}
	if entry, ok := m.find(key, world, local); ok && len(entry.Outputs) == outputs && use(entry) == nil {
		return entry, true
	}
	if m.Remote == nil {
		return Entry{}, false
	}
	entry, ok := m.find(key, world, func(key cache.Key) (cache.Record, bool) { return m.fetch(ctx, key) })
	if !ok || len(entry.Outputs) != outputs || use(entry) != nil {
		m.Count("remote/misses")
		return Entry{}, false
	}
	m.Count("remote/hits")
	entry.Shared = true
	m.link(key, entry, func(key cache.Key, record cache.Record) { _ = m.Local.Put(key, record) })
	return entry, true
}

func (m *Memo) find(key cache.Key, world *facts.Observer, get func(cache.Key) (cache.Record, bool)) (Entry, bool) {
	record, ok := get(key)
	if !ok || !record.IsManifest() {
		return decodeEntry(record)
	}
	for _, id := range record.Blobs[:min(len(record.Blobs), cache.MaxVariants)] {
		data, err := m.Local.ReadBlob(id)
		if err != nil {
			continue
		}
		set, err := facts.Decode(data)
		if err != nil || !world.Holds(set, id) {
			continue
		}
		variant, _ := get(cache.VariantKey(key, id))
		if entry, ok := decodeEntry(variant); ok {
			entry.Facts, entry.FactsID = set, id
			return entry, true
		}
	}
	return Entry{}, false
}

// Save stores an entry whose outputs are in the local cache, and returns the
// digest of its facts.
func (m *Memo) Save(key cache.Key, entry Entry, world *facts.Observer) (cache.Digest, error) {
	if m.ReadOnly {
		return cache.Digest{}, nil
	}
	if entry.Facts = entry.Facts.Normal(); len(entry.Facts) > 0 {
		var err error
		if entry.FactsID, err = m.Local.PutBytes(entry.Facts.Encode()); err != nil {
			return cache.Digest{}, err
		}
		// This also notes the stamps, so that the first hit is as quick as any.
		if !world.Holds(entry.Facts, entry.FactsID) {
			return cache.Digest{}, errors.New("a header appeared during the compile")
		}
	}
	m.link(key, entry, m.Put)
	return entry.FactsID, nil
}

// link puts the records that lead from key to entry.
func (m *Memo) link(key cache.Key, entry Entry, put func(cache.Key, cache.Record)) {
	if len(entry.Facts) == 0 {
		put(key, encodeEntry(entry))
		return
	}
	put(cache.VariantKey(key, entry.FactsID), encodeEntry(entry))
	variants := []cache.Digest{entry.FactsID}
	if old, err := m.Local.Get(key); err == nil && old.IsManifest() {
		for _, id := range old.Blobs {
			if len(variants) < cache.MaxVariants && !slices.Contains(variants, id) && m.Local.Has(id) {
				variants = append(variants, id)
			}
		}
	}
	put(key, cache.Manifest(variants))
}

// Get returns a plain record from the nearer cache that has it.
func (m *Memo) Get(ctx context.Context, key cache.Key) (cache.Record, bool) {
	if record, err := m.Local.Get(key); err == nil || m.Remote == nil {
		return record, err == nil
	}
	return m.fetch(ctx, key)
}

// Put stores a plain record in both caches.
func (m *Memo) Put(key cache.Key, record cache.Record) {
	if m.ReadOnly || m.Local.Put(key, record) != nil || m.Remote == nil {
		return
	}
	if data, err := record.MarshalBinary(); err == nil {
		m.Remote.Upload(key, data)
	}
}

func (m *Memo) fetch(ctx context.Context, key cache.Key) (cache.Record, bool) {
	var record cache.Record
	data, err := m.Remote.Fetch(ctx, key)
	if err == nil {
		err = record.UnmarshalBinary(data)
	}
	if err != nil && !errors.Is(err, wire.ErrMiss) && ctx.Err() == nil {
		m.Count("remote/errors")
	}
	return record, err == nil
}

// Count adds one to a counter of this call.
func (m *Memo) Count(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Counts()[name]++
}

// Counts returns the counters of this call, once its work is over.
func (m *Memo) Counts() map[string]int64 {
	if m.counts == nil {
		m.counts = map[string]int64{}
	}
	return m.counts
}

const entryHeader = 1 + 8 + 4 // the tag, the time taken, the length of Stdout

func encodeEntry(e Entry) cache.Record {
	data := binary.LittleEndian.AppendUint64([]byte{entryTag}, uint64(e.Took))
	data = binary.LittleEndian.AppendUint32(data, uint32(len(e.Stdout)))
	return cache.Record{Blobs: e.Outputs, Data: slices.Concat(data, e.Stdout, e.Stderr)}
}

func decodeEntry(r cache.Record) (Entry, bool) {
	if len(r.Data) < entryHeader || r.Data[0] != entryTag {
		return Entry{}, false
	}
	printed, split := r.Data[entryHeader:], int(binary.LittleEndian.Uint32(r.Data[9:]))
	if split > len(printed) {
		return Entry{}, false
	}
	took := time.Duration(binary.LittleEndian.Uint64(r.Data[1:]))
	return Entry{Outputs: r.Blobs, Stdout: printed[:split], Stderr: printed[split:], Took: took}, true
}

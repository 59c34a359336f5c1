package changes

import (
	"encoding/hex"
	"errors"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/report/journal"
)

// Load returns what a call depended on, unless that has been evicted.
func Load(store *cache.Cache, e journal.Event) (Build, error) {
	asked, err := readFacts(store, e.Request)
	discovered, errDiscovered := readFacts(store, e.Facts)
	return Build{Asked: asked, Discovered: discovered, Dir: e.Dir}, errors.Join(err, errDiscovered)
}

func readFacts(store *cache.Cache, id string) (facts.Set, error) {
	raw, err := hex.DecodeString(id)
	if err != nil || len(raw) != len(cache.Digest{}) || cache.Digest(raw) == (cache.Digest{}) {
		return nil, err // none were noted
	}
	data, err := store.ReadBlob(cache.Digest(raw))
	if err != nil {
		return nil, err
	}
	return facts.Decode(data)
}

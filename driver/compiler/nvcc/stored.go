package nvcc

import (
	"context"
	"slices"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/steps"
)

// Caches that earlier releases have written hold cicc's results under keys that name the place: 2210fcb's by the very
// input, and 15da164's by its code with the names of its files. Those are still looked up, and serve in that place.

// storedKey returns how 15da164 found a result.
func (c *cicc) storedKey() messageKey {
	k := c.messageKey
	text, code, _ := c.code() // Prepare has read it
	id := text.WithNames()
	if code != text.Code {
		id.Code = id.Detail
	}
	k.note = c.placed.Local().Hasher("pins").Digest("code", id.Code).Key()
	return k
}

// storedRecord returns that of 15da164, if that has run the step on this code. present has the outputs, which are the same.
func (c *cicc) storedRecord(ctx context.Context, j *steps.Job, present steps.Record) ([]steps.Record, error) {
	k := c.stored()
	files, ok := k.noted(ctx)
	if !ok {
		return nil, nil
	}
	var id cache.Digest
	var err error
	if slices.Contains(c.Inputs, c.Value(idFile)) {
		id, err = j.Digest(c.Value(idFile))
	}
	present.Key = k.key(cache.NewHasher("front end").Digest("module id", id), files)
	return []steps.Record{present}, err
}

// isStoredWith reports whether the step's result for an id is stored under its broad key, of which there is no note.
func (c *cicc) isStoredWith(ctx context.Context, j *steps.Job, id []byte) bool {
	if j.Await(ctx, c.preprocess.Outputs[0]) != nil {
		return false
	}
	key, err := c.broad.Of("step", c.Inputs, func(path string) (cache.Digest, error) {
		if path == c.Value(idFile) {
			return cache.Sum(id), nil
		}
		return j.Digest(path)
	})
	if err == nil {
		_, err = c.Common.Memo.Local.Get(key)
	}
	return err == nil
}

// isKnown reports whether the step has run on this code, under this release or an earlier one.
func (c *cicc) isKnown(ctx context.Context) bool {
	_, known := c.messageKey.noted(ctx)
	if !known {
		_, known = c.stored().noted(ctx)
	}
	return known
}

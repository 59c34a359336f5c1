package action

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/plan"
)

// No two runs of a compiler give the same precompiled header. So the command that makes one leaves a note of
// what it was made of, under the digest of its content, and the key of each source that uses it holds that.

// An origin is such a note.
type origin struct {
	ID    cache.Digest `json:"id"`
	Files []byte       `json:"files"` // a place
	Sees  bool         `json:"sees"`  // its code can ask for the name of a file
	Facts []byte       `json:"facts"` // that clang checks before it takes the header
}

func originKey(content string) cache.Key {
	return cache.NewHasher("origin of a header").String("content", content).Key()
}

// noteOrigin is for the step that has made a precompiled header.
func (c *Compile) noteOrigin() {
	digest, err := cache.SumFile(c.Outputs[0])
	if err != nil {
		return
	}
	o := origin{
		ID:    cache.Digest(cache.NewHasher("header").Digest("text", cache.Digest(c.text.key)).Digest("shape", c.text.here.Shape()).Key()),
		Files: places.Place{Files: c.text.here.Files}.Encode(), Sees: len(c.text.here.Seen) > 0,
	}
	if c.pass.ByClang() {
		o.Facts = slices.DeleteFunc(slices.Clone(c.included), func(f facts.Fact) bool { return f.Kind != facts.File && f.Kind != facts.Modified }).Encode()
	}
	if data, err := json.Marshal(o); err == nil {
		c.Common.Memo.Put(originKey(string(digest[:])), cache.Record{Data: data})
	}
}

// precompiled is what the precompiled headers of a compile come to.
type precompiled struct {
	ids, files []string
	sees       bool
}

// precompiledHeaders returns those that the compile may take. One whose origin is not known counts by its content.
func (c *Compile) precompiledHeaders(ctx context.Context) (p precompiled, known bool) {
	world := c.Common.World
	found := slices.DeleteFunc(slices.Clone(c.included), func(f facts.Fact) bool { return f.Kind != facts.File || !headers.IsPrecompiled(f.Name) })
	if header := (&plan.Step{Args: slices.Concat(c.Expansion...)}).Value("-include-pch"); header != "" {
		found = facts.Set{world.Observe(facts.File, header)}
	}
	known = len(found) > 0
	for _, f := range found {
		var o origin
		record, _ := c.Common.Memo.Get(ctx, originKey(f.Value))
		err := json.Unmarshal(record.Data, &o)
		checked, errFacts := facts.Decode(o.Facts)
		if cmp.Or(err, errFacts) != nil || slices.ContainsFunc(checked, func(f facts.Fact) bool { return world.Again(f) != f }) {
			p.ids, p.sees, known = append(p.ids, f.Value), true, false
			continue
		}
		p.ids, p.files, p.sees = append(p.ids, string(o.ID[:])), append(p.files, places.Decode(o.Files).Files...), p.sees || o.Sees
	}
	return p, known
}

// clang writes the mtimes of its sources into a precompiled header, and refuses that once one has changed.
// Under -fno-pch-timestamp it does neither. Only the command that made the header shows that, so it leaves a note.

func undatedKey(content string) cache.Key {
	return cache.NewHasher("undated header").String("content", content).Key()
}

// dated returns the files whose mtimes bear on the result.
func (c *Compile) dated(ctx context.Context, outline *headers.Outline) []string {
	proper := plan.Step{Args: slices.Concat(c.Expansion...)}
	if proper.Has("-emit-pch") && !proper.Has("-fno-pch-timestamp") {
		return c.read
	}
	header := proper.Value("-include-pch")
	if header == "" {
		return nil
	}
	if _, undated := c.Common.Memo.Get(ctx, undatedKey(c.Common.World.Observe(facts.File, header).Value)); undated {
		return nil
	}
	return outline.Prelude
}

func (c *Compile) noteUndated() {
	if proper := (plan.Step{Args: slices.Concat(c.Expansion...)}); proper.Has("-emit-pch") && proper.Has("-fno-pch-timestamp") {
		if digest, err := cache.SumFile(c.Outputs[0]); err == nil {
			c.Common.Memo.Put(undatedKey(string(digest[:])), cache.Record{})
		}
	}
}

package nvcc

import (
	"context"
	"slices"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
)

// Most sources use __FILE__ in host code, so cicc's input is another in each checkout. But it differs in nothing
// but those strings, and then the device text alone shows that the PTX is the same. cicc's front end writes that,
// as it does for nvcc's -fdevice-syntax-only. So this needs no probe, and always costs less than a full run.

// frontEndOf returns that run of a cicc step. It writes the stub in its usual place.
func frontEndOf(cicc *plan.Step) *plan.Step {
	s := cicc.Clone()
	s.Set("-o", action.Private(cicc.Value("-o"), ".front"))
	s.Args = slices.Insert(s.Args, 0, "--device-syntax-only")
	return s
}

// knownKey returns that of the note which says that such a run may pay, or zero if the code holds no path.
func (c *cicc) knownKey() cache.Key {
	if c.Helper(plan.FrontEnd) == nil {
		return cache.Key{}
	}
	key, held := c.withoutPaths()
	if held == nil {
		return cache.Key{}
	}
	return cache.NewHasher("no path in device code").Digest("code", cache.Digest(key)).Key()
}

// isKnownButForPaths reports whether the code has been compiled with any paths in it, of which device code held none.
func (c *cicc) isKnownButForPaths(ctx context.Context) (known bool) {
	if key := c.knownKey(); key != (cache.Key{}) && !c.Common.Memo.NoReuse {
		_, known = c.Common.Memo.Get(ctx, key)
	}
	return known
}

func (c *cicc) butForPaths() (steps.Record, error) {
	return c.byText(cache.NewHasher("but for paths").Digest("code", cache.Digest(c.knownKey())).Digest("text", c.device.Shown))
}

// reuseButForPaths runs the front end, and restores the PTX of its device text. The stub and the diagnostics are its own.
func (c *cicc) reuseButForPaths(ctx context.Context, j *steps.Job) (_ steps.Result, ok bool) {
	s := c.Helper(plan.FrontEnd)
	r, err := c.startProbe(ctx, j, "cicc front end", s).Wait()
	if err != nil || c.readCode(s) != nil {
		return r, false
	}
	record, err := c.butForPaths()
	if c.device = nil; err != nil {
		return r, false
	}
	entry, ok := j.Reuse(ctx, record)
	if !ok || !sameButForLines(c.withoutFolders(r.Stderr), entry.Stderr) {
		return r, false
	}
	return c.asReused(j, r, entry), true
}

// butForPathsOf returns the record under which another checkout may find the PTX of a run, if there is one.
func (c *cicc) butForPathsOf() []steps.Record {
	key := c.knownKey()
	if key == (cache.Key{}) || c.device == nil || !c.device.ShowsConstants || !c.holds() ||
		slices.ContainsFunc(c.device.Texts, func(text []byte) bool { return c.messageKey.text.PathIn(text) != "" }) {
		return nil
	}
	record, err := c.butForPaths()
	if err != nil {
		return nil
	}
	c.Common.Memo.Put(key, cache.Record{})
	return []steps.Record{record}
}

// keyWithoutPaths returns that of the step's code apart from the paths that it holds, and those.
func (t *translator) keyWithoutPaths() (cache.Key, []string) {
	text, code, err := t.code()
	if err != nil {
		return cache.Key{}, nil
	}
	id, held := text.Pathless()
	if code != text.Code {
		id.Code = id.Detail
	}
	return t.Keys.Hasher("paths").Digest("code", id.Code).Digest("shape", t.placeOf(text.Files, nil).Shape()).Key(), held
}

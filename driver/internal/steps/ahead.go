package steps

import (
	"bytes"
	"context"
	"os"
	"slices"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/guard"
)

// cicc needs cudafe++ only for the module id, and can derive that itself. So it
// starts ahead, and its result counts if the two ids turn out the same.

// An ahead is a run of cicc that began before its module id was known.
type ahead struct {
	stop   context.CancelFunc
	done   chan struct{}
	ownID  string // where it writes the id that it derives
	result execution
	err    error
}

// seenKey names the note that cicc has run on this text, with whatever module id.
func (j *job) seenKey() (cache.Key, error) { return j.keyOf("cicc has seen", j.textInputs()) }

func (j *job) textInputs() []string {
	return slices.DeleteFunc(slices.Clone(j.Inputs), func(path string) bool { return path == j.Value(idFile) })
}

// startAhead starts cicc beside cudafe++, if it is sure to be needed.
func (j *job) startAhead(ctx context.Context) error {
	id := j.pending[j.Value(idFile)]
	if !j.Shortcuts || j.Has(generateID) || id == nil || j.Executor != nil || j.probePays(j.cost) {
		return nil
	}
	if err := j.await(ctx, j.textInputs()...); err != nil {
		return err
	}
	key, err := j.seenKey()
	if err != nil {
		return err
	}
	if _, seen := j.Memo.Get(ctx, key); seen && !j.Memo.Blind || id.isReady() {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	a := &ahead{stop: stop, done: make(chan struct{}), ownID: private(j.Outputs[0], ".module_id")}
	s := j.Clone()
	s.Set(idFile, a.ownID)
	s.Args = append([]string{generateID}, s.Args...)
	go func() {
		defer close(a.done)
		a.err = guard.Call(func() (err error) {
			a.result, err = j.execute(ctx, s, j.priority)
			return err
		})
	}()
	j.ahead = a
	return nil
}

func (j *job) stopAhead() {
	if j.ahead != nil {
		j.ahead.stop()
		<-j.ahead.done
		j.ahead = nil
	}
}

// runCicc makes cicc's outputs, now that the module id is known.
func (j *job) runCicc(ctx context.Context) error {
	if a := j.ahead; a != nil {
		// An id that warpcc chose is none that cicc could derive.
		if id, err := os.ReadFile(j.Value(idFile)); err == nil && !randomID().Match(id) {
			<-a.done
			if own, _ := os.ReadFile(a.ownID); a.err != nil || bytes.Equal(own, id) {
				j.adopt(a.result)
				return a.err
			}
		}
		j.stopAhead()
	}
	if j.probePays(j.cost) {
		return j.runByFingerprint(ctx)
	}
	return j.runFrontEnd(ctx, j.Step)
}

// noteCicc leaves what the next build needs to take the shortcuts.
func (j *job) noteCicc(ctx context.Context) {
	if key, err := j.seenKey(); err == nil {
		j.Memo.Put(key, cache.Record{})
	}
	j.storeByFingerprint(ctx)
}

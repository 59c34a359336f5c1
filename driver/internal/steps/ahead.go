package steps

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/plan"
)

// cicc is the longest step, and two of its ties are looser than its command line
// says. It needs cudafe++ only for the module id, which it can derive itself. And
// the host compile needs only its stub, which it writes before its back end starts.

const (
	stubFile     = "--stub_file_name"
	stubEnd      = "#pragma GCC diagnostic pop\n"
	pollInterval = 10 * time.Millisecond
)

// An ahead is a run of cicc that goes on in the background.
type ahead struct {
	stop    context.CancelFunc
	started chan struct{}
	done    chan struct{}
	ownID   string // where it writes the module id that it derives, if it does
	result  execution
	err     error
}

func (j *job) start(ctx context.Context, s *plan.Step, ownID string) {
	ctx, stop := context.WithCancel(ctx)
	a := &ahead{stop: stop, started: make(chan struct{}), done: make(chan struct{}), ownID: ownID}
	j.ahead = a
	go func() {
		defer close(a.done)
		a.err = Guarded(func() (err error) {
			a.result, err = j.execute(ctx, s, j.priority, func() { close(a.started) })
			return err
		})
	}()
}

func (j *job) stopAhead() {
	if j.ahead != nil {
		j.ahead.stop()
		<-j.ahead.done
		j.ahead = nil
	}
}

// seenKey names the note that cicc has run on this text, with whatever module id.
func (j *job) seenKey() (cache.Key, error) { return j.keyOf("cicc has seen", j.textInputs()) }

func (j *job) textInputs() []string {
	return slices.DeleteFunc(slices.Clone(j.Inputs), func(path string) bool { return path == j.Value(idFile) })
}

// startAhead starts cicc beside cudafe++, if it is sure to be needed.
func (j *job) startAhead(ctx context.Context) error {
	id := j.Value(idFile)
	if !j.Shortcuts || j.Has(generateID) || j.pending[id] == nil || j.Executor != nil || j.probePays(j.cost) {
		return nil
	}
	if err := j.await(ctx, j.textInputs()...); err != nil {
		return err
	}
	key, err := j.seenKey()
	if err != nil {
		return err
	}
	if _, seen := j.Memo.Get(ctx, key); seen && !j.Memo.Blind || j.pending[id].isReady() {
		return nil
	}
	s, ownID := j.Clone(), private(j.Outputs[0], ".module_id")
	s.Set(idFile, ownID)
	s.Args = append([]string{generateID}, s.Args...)
	j.start(ctx, s, ownID)
	return nil
}

// runCicc makes cicc's outputs, now that the module id is known.
func (j *job) runCicc(ctx context.Context) error {
	if j.ahead == nil {
		if j.probePays(j.cost) {
			return j.runByFingerprint(ctx)
		}
		if !j.Shortcuts || j.Has(generateID) || j.worthTheTrip(j.Step) {
			return j.runFrontEnd(ctx, j.Step)
		}
		j.start(ctx, j.Step, "")
	}
	err := j.follow(ctx)
	if errors.Is(err, errOtherID) {
		j.stopAhead()
		_ = os.Remove(j.Value(stubFile))
		j.start(ctx, j.Step, "")
		err = j.follow(ctx)
	}
	return err
}

var errOtherID = errors.New("cicc derived another module id than cudafe++")

// follow waits for the background run, and hands on its stub as soon as it is whole.
func (j *job) follow(ctx context.Context) error {
	a, stubPath := j.ahead, j.Value(stubFile)
	select {
	case <-a.started:
	case <-a.done:
	}
	var stub []byte
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for finished := false; !finished; {
		select {
		case <-a.done:
			finished = true
		case <-poll.C:
		}
		if stub != nil {
			continue
		}
		text, _ := os.ReadFile(stubPath)
		if !finished && !bytes.HasSuffix(text, []byte(stubEnd)) {
			continue
		}
		if a.ownID != "" && ctx.Err() == nil && !sameContent(a.ownID, j.Value(idFile)) {
			return errOtherID
		}
		if !finished {
			stub = text
			poll.Stop()
			j.release(stubPath)
		}
	}
	j.adopt(a.result)
	if final, _ := os.ReadFile(stubPath); a.err == nil && stub != nil && !bytes.Equal(stub, final) {
		return shortcut(errors.New("cicc went on writing its stub"))
	}
	return a.err
}

func sameContent(a, b string) bool {
	x, errA := os.ReadFile(a)
	y, errB := os.ReadFile(b)
	return errA == nil && errB == nil && bytes.Equal(x, y)
}

// noteCicc leaves what the next build needs to take the shortcuts.
func (j *job) noteCicc(ctx context.Context) {
	if key, err := j.seenKey(); err == nil {
		j.Memo.Put(key, cache.Record{})
	}
	j.storeByFingerprint(ctx)
}

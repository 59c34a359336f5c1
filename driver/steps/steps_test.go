package steps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/slots"
	"github.com/warpcc/warpcc/driver/steps/memo"
)

// A bench runs made-up actions in a folder of its own, and notes which of them ran.
type bench struct {
	t     *testing.T
	store *cache.Cache
	jobs  int
	world *facts.Observer

	mu  sync.Mutex
	ran []string
}

func newBench(t *testing.T, jobs int) *bench {
	t.Chdir(t.TempDir())
	return &bench{t: t, store: cache.Open(t.TempDir(), cache.Options{}), jobs: jobs}
}

func (b *bench) run(ctx context.Context, actions ...Action) (Outcome, error) {
	require.NoError(b.t, errors.Join(os.RemoveAll("out"), os.Mkdir("out", 0o777)))
	b.ran, b.world = nil, facts.NewObserver(b.store, process.Current(), new(roots.Roots), nil)
	return Run(ctx, actions, Config{
		Memo: &memo.Memo{Local: b.store}, World: b.world, Epoch: facts.NewEpoch(time.Now()), Slots: slots.New(slots.Options{Jobs: b.jobs}), Folder: "out",
	})
}

// A concat prints its name, and writes the file of that name: its inputs, and then its text.
type concat struct {
	function
	bench  *bench
	text   string
	header string // a file that it turns out to read
	during func(ctx context.Context, j *Job) error
}

func (b *bench) concat(name, text string, inputs ...string) *concat {
	c := &concat{bench: b, text: text, during: func(context.Context, *Job) error { return nil }}
	c.node = Node{Kind: name, Outputs: []string{"out/" + name}, Guess: time.Second}
	for _, input := range inputs {
		c.node.Inputs = append(c.node.Inputs, "out/"+input)
	}
	return c
}

func (c *concat) with(during func(context.Context, *Job) error) *concat {
	c.during = during
	return c
}

func (c *concat) Lookup(_ context.Context, j *Job) (Findings, error) {
	h := cache.NewHasher(c.node.Kind).String("text", c.text)
	for _, input := range c.node.Inputs {
		digest, err := j.Digest(input)
		require.NoError(c.bench.t, err)
		h.Digest("input", digest)
	}
	return Findings{Records: []Record{{Key: h.Key()}}}, nil
}

func (c *concat) Run(ctx context.Context, j *Job) (Result, error) {
	return j.InSlot(ctx, func(context.Context) (process.Result, error) {
		c.bench.mu.Lock()
		c.bench.ran = append(c.bench.ran, c.node.Kind)
		c.bench.mu.Unlock()
		said := process.Result{Stderr: []byte(c.node.Kind)}
		if err := c.during(ctx, j); err != nil {
			return said, err
		}
		var text []byte
		for _, input := range c.node.Inputs {
			data, _ := os.ReadFile(input)
			text = append(text, data...)
		}
		return said, os.WriteFile(c.node.Outputs[0], append(text, strings.ToLower(c.text)...), 0o666)
	})
}

func (c *concat) Discover(context.Context, *Job, Result) (found Findings) {
	if c.header != "" {
		found.Discovered = facts.Set{c.bench.world.Observe(facts.File, c.header)}
	}
	return found
}

func content(t *testing.T, name string) string {
	data, err := os.ReadFile("out/" + name)
	require.NoError(t, err)
	return string(data)
}

func untilCancelled(ctx context.Context, _ *Job) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestOnlyWhatAChangeReachesRuns(t *testing.T) {
	b := newBench(t, 4)
	for _, c := range []struct{ left, ran, result string }{
		{"l", "a b c d", "xlxr."},
		{"l", "", "xlxr."},
		{"m", "b d", "xmxr."},
		{"M", "b", "xmxr."}, // another text that gives the same output
	} {
		out, err := b.run(t.Context(), b.concat("a", "x"), b.concat("b", c.left, "a"), b.concat("c", "r", "a"), b.concat("d", ".", "b", "c"))
		require.NoError(t, err)
		assert.ElementsMatch(t, strings.Fields(c.ran), b.ran)
		assert.Equal(t, c.result, content(t, "d"))
		assert.Equal(t, "abcd", string(out.Stderr))
	}
}

func TestDiscoveredFactsGuardReuse(t *testing.T) {
	b := newBench(t, 1)
	a := b.concat("a", "x")
	a.header = "header"
	for _, c := range []struct{ header, meanwhile, ran string }{{"1", "", "a"}, {"1", "", ""}, {"2", "3", "a"}, {"3", "", "a"}, {"1", "", ""}} {
		require.NoError(t, os.WriteFile("header", []byte(c.header), 0o666))
		out, err := b.run(t.Context(), a.with(func(context.Context, *Job) error {
			if c.meanwhile == "" {
				return nil
			}
			return os.WriteFile("header", []byte(c.meanwhile), 0o666)
		}))
		require.NoError(t, err)
		assert.Equal(t, c.ran, strings.Join(b.ran, " "))
		assert.Equal(t, c.meanwhile != "", out.Doubt != nil)
	}
}

func TestOneSlotGoesToTheLongestChain(t *testing.T) {
	b := newBench(t, 1)
	_, err := b.run(t.Context(), b.concat("short", ""), b.concat("long", ""), b.concat("after", "", "long"))
	require.NoError(t, err)
	assert.Equal(t, "long", b.ran[0])
}

func TestSlotsAreUsedAndNotExceeded(t *testing.T) {
	b := newBench(t, 2)
	// Each action waits for a partner, so that one slot would hang.
	partner, inside := make(chan struct{}), make(chan struct{}, 2)
	var actions []Action
	for i := range 6 {
		actions = append(actions, b.concat(fmt.Sprint(i), "").with(func(context.Context, *Job) error {
			select {
			case inside <- struct{}{}:
			default:
				return errors.New("a third action is running")
			}
			select {
			case partner <- struct{}{}:
			case <-partner:
			}
			<-inside
			return nil
		}))
	}
	_, err := b.run(t.Context(), actions...)
	assert.NoError(t, err)
}

func TestTheEarliestFailureCounts(t *testing.T) {
	b := newBench(t, 4)
	early, late, lastEnded := errors.New("early"), errors.New("late"), make(chan struct{})
	started := make(chan struct{})
	_, err := b.run(t.Context(),
		b.concat("a", ""),
		b.concat("b", "").with(func(context.Context, *Job) error { <-lastEnded; return early }),
		b.concat("c", "").with(func(context.Context, *Job) error { <-started; return late }),
		b.concat("d", "").with(func(ctx context.Context, j *Job) error {
			close(started)
			defer close(lastEnded)
			return untilCancelled(ctx, j)
		}))
	failure, ok := errors.AsType[*ToolError](err)
	require.True(t, ok)
	assert.ErrorIs(t, failure, early)
	assert.Equal(t, "ab", string(failure.Stderr))

	_, err = b.run(t.Context(), b.concat("a", ""))
	require.NoError(t, err)
	assert.Empty(t, b.ran, "what had finished was stored")
}

func TestAFaultOrASignalStopsAll(t *testing.T) {
	b := newBench(t, 4)
	_, err := b.run(t.Context(), b.concat("a", "").with(untilCancelled), b.concat("b", "").with(func(context.Context, *Job) error { panic("fault") }))
	assert.EqualError(t, err, "panic: fault")

	ctx, cancel := context.WithCancelCause(t.Context())
	signal := errors.New("signal")
	_, err = b.run(ctx, b.concat("a", "").with(untilCancelled), b.concat("b", "").with(func(context.Context, *Job) error { cancel(signal); return nil }))
	assert.Equal(t, signal, err)
}

func TestARefusedShortcutGivesWay(t *testing.T) {
	b := newBench(t, 2)
	plain := b.concat("plain", "p", "a")
	plain.node.Outputs, plain.node.Supersedes = []string{"out/fast"}, []string{"out/half"}
	fast := b.concat("fast", "f", "half").with(func(context.Context, *Job) error { return ErrRefused })
	fast.node.Plainer = plain
	out, err := b.run(t.Context(), b.concat("a", "x"), b.concat("half", "h", "a"), fast, b.concat("z", ".", "fast"))
	require.NoError(t, err)
	assert.Equal(t, "xp.", content(t, "z"))
	assert.Equal(t, "aplainz", string(out.Stderr))
	assert.ErrorIs(t, out.Refusal, ErrRefused)
}

func TestAddedStepsAreWaitedForAndReported(t *testing.T) {
	b := newBench(t, 2)
	out, err := b.run(t.Context(), b.concat("a", "").with(func(ctx context.Context, j *Job) error {
		j.Add(ctx, "more", func(ctx context.Context, j *Job) (Result, error) {
			if err := j.Await(ctx, "out/a"); err != nil {
				return Result{}, err
			}
			return j.InSlot(ctx, func(context.Context) (process.Result, error) {
				return process.Result{Stderr: []byte("unseen")}, errors.New("harmless")
			})
		})
		return nil
	}))
	require.NoError(t, err)
	assert.Equal(t, "a", string(out.Stderr))
	require.Len(t, out.Steps, 2)
	assert.True(t, out.Steps[1].Aside)
}

func TestNothingIsStoredBesideAStrayFile(t *testing.T) {
	b := newBench(t, 1)
	for range 2 {
		_, err := b.run(t.Context(), b.concat("a", "").with(func(context.Context, *Job) error { return os.WriteFile("out/stray", nil, 0o666) }))
		assert.ErrorIs(t, err, ErrSideFile)
	}
}

func TestNoJobGivesWayToOneThatWaitsForIt(t *testing.T) {
	b := newBench(t, 1)
	waits := Func(Node{Outputs: []string{"out/urgent"}, Guess: time.Hour}, func(ctx context.Context, j *Job) (Result, error) {
		return Result{}, errors.Join(j.Await(ctx, "out/slight"), os.WriteFile("out/urgent", nil, 0o666))
	})
	_, err := b.run(t.Context(), b.concat("slight", ""), waits)
	assert.NoError(t, err)
}

package slots

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// A machine has as much memory as the test says, for pools that contend as processes do.
type machine struct {
	t    *testing.T
	dir  string
	free atomic.Int64
}

func newMachine(t *testing.T, free int64) *machine {
	m := &machine{t: t, dir: t.TempDir()}
	m.free.Store(free)
	return m
}

func (m *machine) pool() *Pool {
	p := New(Options{Dir: m.dir, Jobs: 4})
	p.room = func() room { return room{free: m.free.Load()} }
	return p
}

// A sleeper is a step that tells of each start, and runs until it is ended.
type sleeper struct {
	started chan struct{}
	learned chan int64
	finish  func() Usage
}

func (m *machine) start(p *Pool, r Request) sleeper {
	ctx, cancel := context.WithCancel(m.t.Context())
	s, done := sleeper{started: make(chan struct{}, 9), learned: make(chan int64, 9)}, make(chan Usage, 1)
	go func() {
		usage, _ := p.Run(ctx, r, func(ctx context.Context) (int64, error) {
			s.started <- struct{}{}
			_, err := process.Run(ctx, process.Command{Path: self(m.t), Args: []string{"hold", ""}})
			return 1 << 20, err
		}, func(peak int64) { s.learned <- peak })
		done <- usage
	}()
	s.finish = sync.OnceValue(func() Usage { cancel(); return <-done })
	m.t.Cleanup(func() { s.finish() })
	<-s.started
	return s
}

func TestTheStepThatStartedLastGivesWay(t *testing.T) {
	m := newMachine(t, 1<<30)
	first, second := m.start(m.pool(), Request{Kind: "cicc"}), m.start(m.pool(), Request{Kind: "cicc"})
	m.free.Store(-1 << 40)
	assert.Positive(t, <-second.learned, "its peak is told although it has not finished")
	assertWaits(t, m.pool(), Request{Memory: 1})
	assert.Empty(t, second.started)
	assert.Zero(t, first.finish().Restarts, "one step always runs")
	<-second.started
	usage := second.finish()
	assert.Equal(t, 1, usage.Restarts)
	assert.Positive(t, usage.Waited)
}

func TestVictims(t *testing.T) {
	old, young, younger, fixed := note{Started: 1, Held: 90}, note{Started: 2, Held: 50}, note{Started: 3, Held: 10}, note{Held: 70}
	assert.Empty(t, victims([]note{old, young}, 0))
	assert.Empty(t, victims([]note{old}, 1000))
	assert.Equal(t, []note{younger}, victims([]note{old, younger, young}, 10))
	assert.Equal(t, []note{younger, young}, victims([]note{old, younger, young}, 1000))
	assert.Equal(t, []note{old}, victims([]note{fixed, old, fixed}, 1000), "a step with effects is never ended")
}

func TestWhatNoStepNeedsGoesFirst(t *testing.T) {
	m := newMachine(t, 1<<30)
	p, relieved := m.pool(), make(chan struct{}, 9)
	p.Relieve = func() bool {
		m.free.Store(1 << 30)
		relieved <- struct{}{}
		return true
	}
	first, second := m.start(p, Request{Kind: "cicc"}), m.start(p, Request{Kind: "cicc"})
	m.free.Store(-1)
	<-relieved
	assert.Zero(t, second.finish().Restarts+first.finish().Restarts)
}

func TestUnknownPeakIsThatOfItsKind(t *testing.T) {
	m := newMachine(t, firstGuess)
	acquire(t, m.pool(), Request{Memory: 1})
	assertWaits(t, m.pool(), Request{Kind: "cicc"})

	m.free.Store(1 << 30)
	_, err := m.pool().Run(t.Context(), Request{Kind: "cicc"}, func(context.Context) (int64, error) { return 2 << 30, nil }, nil)
	require.NoError(t, err)
	assertWaits(t, m.pool(), Request{Kind: "cicc"})
	acquire(t, m.pool(), Request{Kind: "cicc", Memory: 1 << 20})
	acquire(t, m.pool(), Request{Kind: "ptxas"})
}

func TestKilledStepRunsAgainAlone(t *testing.T) {
	m := newMachine(t, 1<<40)
	release, tries := acquire(t, m.pool(), Request{Memory: 1}), 0
	var released atomic.Bool
	usage, err := m.pool().Run(t.Context(), Request{Kind: "cicc"}, func(ctx context.Context) (int64, error) {
		if tries++; tries == 2 {
			assert.True(t, released.Load())
			assertWaits(t, m.pool(), Request{Memory: 1})
		}
		_, err := process.Run(ctx, process.Command{Path: "/bin/sh", Args: []string{"-c", "kill -9 $$"}})
		return 1, err
	}, func(int64) { time.AfterFunc(20*time.Millisecond, func() { released.Store(true); release() }) })
	assert.True(t, process.WasKilled(err), "what dies alone fails")
	assert.Equal(t, [2]int{2, 1}, [2]int{tries, usage.Restarts})
}

func TestEqualWorkWaits(t *testing.T) {
	m, work := newMachine(t, 0), cache.NewHasher("work").Key()
	release, waited := m.pool().Claim(t.Context(), work, nil)
	require.False(t, waited)
	other, waited := m.pool().Claim(t.Context(), cache.NewHasher("other work").Key(), nil)
	require.False(t, waited)
	other()
	_, waited = m.pool().Claim(t.Context(), work, release)
	assert.True(t, waited)

	// A holder that shows no life is suspended.
	f, err := os.Create(filepath.Join(sharedFolder(m.dir), claimPrefix+work.String()[:32]))
	require.NoError(t, err)
	require.NoError(t, lock(int(f.Fd()), unix.F_OFD_SETLK, unix.F_WRLCK))
	_, waited = m.pool().Claim(t.Context(), work, func() { _, _ = f.Write(anHourOld()) })
	assert.True(t, waited)
	require.NoError(t, f.Close())
	release, waited = m.pool().Claim(t.Context(), work, nil)
	assert.False(t, waited, "a holder that has died leaves only its file")
	release()
}

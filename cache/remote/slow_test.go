package remote

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/internal/allowance"
	"github.com/warpcc/warpcc/cache/wire"
)

// The tests of this file run on synctest's clock, so their times are exact.

// A link is a bucket in memory whose reads take time.
type link struct {
	held    sync.Map
	latency atomic.Int64 // of each request
	pace    atomic.Int64 // the time for each stride of content
}

func (l *link) get(ctx context.Context, name string) (io.ReadCloser, error) {
	meterOf(ctx).roundTrip()
	data, ok := l.held.Load(name)
	if pause(ctx, time.Duration(l.latency.Load())); !ok {
		return nil, wire.ErrMiss
	}
	content := bytes.NewBuffer(data.([]byte))
	return openPieces(func() ([]byte, error) {
		if content.Len() == 0 {
			return nil, io.EOF
		}
		piece := content.Next(stride)
		pause(ctx, time.Duration(l.pace.Load())*time.Duration(len(piece))/stride)
		return piece, ctx.Err()
	})
}

func (l *link) put(ctx context.Context, name string, content *io.SectionReader) error {
	data, err := io.ReadAll(content)
	pause(ctx, time.Duration(l.latency.Load()))
	l.held.Store(name, data)
	return err
}

// onLink runs test with a function that makes machines on one link. Afterwards
// the link is quick, so that the guards that probe it come to rest.
func onLink(t *testing.T, test func(t *testing.T, l *link, newMachine func() machine)) {
	synctest.Test(t, func(t *testing.T) {
		l := new(link)
		var machines []machine
		defer func() {
			l.latency.Store(0)
			time.Sleep(time.Hour)
			for _, m := range machines {
				for _, lane := range m.uploads.lanes {
					close(lane)
				}
			}
		}()
		test(t, l, func() machine {
			m := newMachine(t, "file:///unused")
			m.store = bucketStore{l}
			machines = append(machines, m)
			return m
		})
	})
}

func timeOf(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// compile looks up 50 absent keys in turn, in each of so many steps at once.
func (m machine) compile(steps int) time.Duration {
	ctx := allowance.With(m.t.Context(), new(allowance.Allowance))
	return timeOf(func() {
		var all sync.WaitGroup
		for i := range steps {
			all.Go(func() {
				time.Sleep(time.Duration(i) * time.Millisecond)
				for range 50 {
					_, _ = m.Fetch(ctx, keyOf("absent"))
				}
			})
		}
		all.Wait()
	})
}

func TestSlowLookupsCostACallTwoSeconds(t *testing.T) {
	for _, latency := range []time.Duration{150 * time.Millisecond, 900 * time.Millisecond, 1900 * time.Millisecond, time.Hour} {
		for _, steps := range []int{1, 16} {
			onLink(t, func(t *testing.T, l *link, newMachine func() machine) {
				m := newMachine()
				l.latency.Store(int64(latency))
				assert.Equal(t, 2*time.Second, m.compile(steps), "%v, %d steps", latency, steps)
				assert.Zero(t, m.compile(1), "it is then avoided")
			})
		}
	}
}

func TestSlowServerGetsUploadsAndIsAvoidedUntilItIsFast(t *testing.T) {
	onLink(t, func(t *testing.T, l *link, newMachine func() machine) {
		m := newMachine()
		l.latency.Store(int64(1200 * time.Millisecond))
		m.compile(1)
		require.NoError(t, m.share("a"))
		time.Sleep(time.Hour)
		require.ErrorContains(t, m.lookUp("a"), "for 2s")

		l.latency.Store(0)
		time.Sleep(2 * probeInterval)
		m.requireHit("a")
	})
}

func TestQuickServerIsNotBlamedForALongCall(t *testing.T) {
	onLink(t, func(t *testing.T, l *link, newMachine func() machine) {
		m := newMachine()
		l.latency.Store(int64(70 * time.Millisecond))
		assert.Equal(t, 2*time.Second, m.compile(4))
		require.ErrorIs(t, m.lookUp("absent"), wire.ErrMiss)
	})
}

func TestTransferLastsWhileItBeatsTheCompiler(t *testing.T) {
	const transfer = 16 * time.Second
	for _, c := range []struct {
		took, wait time.Duration
		hit        bool
	}{
		{took: 20 * time.Second, wait: transfer, hit: true},
		{took: 8 * time.Second, wait: 4 * time.Second},
		{took: 0, wait: 2 * time.Second},
		{took: -time.Hour, wait: 2 * time.Second},
	} {
		onLink(t, func(t *testing.T, l *link, newMachine func() machine) {
			first, second := newMachine(), newMachine()
			first.queue("a", binary.LittleEndian.AppendUint64([]byte("E"), uint64(c.took)), noise(64*stride))
			require.NoError(t, first.Flush(t.Context()))
			l.pace.Store(int64(transfer / 64))

			var err error
			assert.InDelta(t, c.wait.Seconds(), timeOf(func() { err = second.lookUp("a") }).Seconds(), 0.3, "%+v", c)
			assert.Equal(t, c.hit, err == nil, "%+v: %v", c, err)
			assert.Equal(t, c.hit, second.local.Has(cache.Sum(noise(64*stride))))
			assert.Equal(t, c.hit, second.reads.admit() == nil)
		})
	}
}

func TestHitsPayForTheirLookups(t *testing.T) {
	onLink(t, func(t *testing.T, l *link, newMachine func() machine) {
		m := newMachine()
		m.queue("a", binary.LittleEndian.AppendUint64([]byte("E"), uint64(time.Second)), noise(100))
		require.NoError(t, m.Flush(t.Context()))
		l.latency.Store(int64(500 * time.Millisecond))
		ctx := allowance.With(t.Context(), new(allowance.Allowance))
		for range 20 {
			_, err := m.Fetch(ctx, keyOf("a"))
			require.NoError(t, err)
		}
	})
}

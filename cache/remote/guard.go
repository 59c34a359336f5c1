package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warpcc/warpcc/cache/internal/allowance"
	"github.com/warpcc/warpcc/cache/wire"
)

const (
	// A failed server rests, twice as long after each fault, and is then
	// probed in the background until it answers: no compile pays for finding out.
	firstRest     = 30 * time.Second
	longestRest   = 8 * time.Minute
	probeInterval = 5 * time.Second

	// stride is the least transfer that counts as progress. A trickle is none.
	stride = 32 << 10

	// patience is how long an exchange that a compile waits for may make no progress.
	patience = allowance.Full
	// A server that answers within quickAnswer is not slow, even if a call asks
	// so often that its allowance runs out.
	quickAnswer = 100 * time.Millisecond
)

// A guard bounds the wait for one server, and remembers its faults.
type guard struct {
	role     string // for messages
	endpoint endpoint
	patience time.Duration
	rest     time.Duration // after the next fault
	probe    func(context.Context) error
	trips    atomic.Int64

	mu     sync.Mutex
	fault  error // why calls are refused now
	last   string
	faults int64
}

func newGuard(role string, e endpoint, patience time.Duration, probe func(context.Context) error) *guard {
	return &guard{role: role, endpoint: e, patience: patience, rest: firstRest, probe: probe}
}

// A lapse is the failure of one call that is no reason to avoid the server.
type lapse struct{ error }

func (l lapse) Unwrap() error { return l.error }

// A tardiness is the fault of a server that answers, but too slowly to wait for.
type tardiness struct{ error }

// within runs wait, which a compile waits for, on that compile's allowance. A
// server that uses the allowance up is avoided.
func (g *guard) within(ctx context.Context, a *allowance.Allowance, wait func(context.Context) error) error {
	if err := g.admit(); err != nil {
		return err
	}
	if a.Spent() {
		return g.describe(allowance.ErrSpent)
	}
	start := time.Now()
	ctx, done := a.Wait(ctx)
	defer done()
	err := wait(ctx)
	if !errors.Is(err, allowance.ErrSpent) {
		return err
	}
	switch mean, answered := a.MeanWait(); {
	case !answered:
		return g.fail(err)
	case mean < quickAnswer && time.Since(start) < allowance.Full/2:
		return g.describe(err)
	default:
		return g.fail(tardiness{err})
	}
}

// do runs op unless the server is being avoided. Any error of op but a miss or
// a lapse makes it so.
func (g *guard) do(ctx context.Context, op func(context.Context) error) error {
	if err := g.admit(); err != nil {
		return err
	}
	switch err := watch(ctx, g.patience, &g.trips, op); {
	case err == nil, errors.Is(err, wire.ErrMiss), errors.As(err, new(lapse)):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return g.fail(err)
	}
}

func (g *guard) admit() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.fault
}

// watch runs op for as long as it makes progress. It does not wait for op to
// notice the end: a read from a dead network mount never would.
func watch(ctx context.Context, patience time.Duration, trips *atomic.Int64, op func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	m := &meter{patience: patience, trips: trips}
	m.alarm = time.AfterFunc(patience, func() { cancel(fmt.Errorf("no progress for %v", patience)) })
	defer m.alarm.Stop()

	done := make(chan error, 1)
	go func() { done <- op(context.WithValue(ctx, meterKey{}, m)) }()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// describe turns cause into a message that is fit to show.
func (g *guard) describe(cause error) error {
	return described{fmt.Sprintf("%s%s: %s", g.role, g.endpoint.label(), g.endpoint.censor(cause.Error())), cause}
}

type described struct {
	message string
	cause   error
}

func (d described) Error() string { return d.message }
func (d described) Unwrap() error { return d.cause }

// note counts a fault without avoiding the server.
func (g *guard) note(cause error) error {
	err := g.describe(cause)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.faults++
	g.last = err.Error()
	return err
}

// fail avoids the server until it has rested and answers again.
func (g *guard) fail(cause error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.fault == nil {
		g.fault = g.describe(cause)
		g.faults++
		g.last = g.fault.Error()
		asked, _ := retryDelay(cause)
		time.AfterFunc(max(g.rest, min(asked, longestRest)), g.readmit)
		g.rest = min(2*g.rest, longestRest)
	}
	return g.fault
}

// disable refuses every call for good. It precedes the first.
func (g *guard) disable(cause error) {
	g.fault = g.describe(cause)
}

// try probes the server. Progress does not extend the limit.
func (g *guard) try(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %v", limit))
	defer cancel()
	return watch(ctx, g.patience, new(atomic.Int64), g.probe)
}

// readmit waits for an answer that is well within the limit, so that a server
// near the limit does not come and go.
func (g *guard) readmit() {
	for g.try(context.Background(), g.patience/2) != nil {
		time.Sleep(probeInterval)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.fault = nil
}

// check probes a server that is thought to be well, and reports its health.
func (g *guard) check(ctx context.Context) wire.Health {
	if g.admit() == nil {
		if err := g.try(ctx, g.patience); err != nil && ctx.Err() == nil {
			_ = g.fail(err)
		}
	}
	return g.health()
}

func (g *guard) health() wire.Health {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := wire.Health{LastFault: g.last, Faults: g.faults, RoundTrips: g.trips.Load()}
	if g.fault != nil && !g.endpoint.unset {
		h.Fault = g.fault.Error()
	}
	return h
}

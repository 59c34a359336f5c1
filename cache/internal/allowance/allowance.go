// Package allowance bounds what a slow server can cost one call of the compiler.
//
// An allowance runs down while the call waits for the server. Waits that overlap
// count once. What the server delivers earns back the time that making it would
// have taken, but never more than a full allowance, so a transfer lasts only as
// long as it stays ahead of the compiler. An allowance that is spent stays so.
package allowance

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Full is the allowance that a call begins with.
const Full = 2 * time.Second

// ErrSpent is why a wait ends when the allowance does.
var ErrSpent = errors.New("it kept a compile waiting for 2s more than it saved")

// An Allowance is one call's account with the shared cache. The zero value is full.
type Allowance struct {
	mu      sync.Mutex
	used    time.Duration
	counted time.Time // when used was brought up to date
	waits   map[context.Context]context.CancelCauseFunc
	served  int64         // the waits that ended in time
	waited  time.Duration // their sum
	alarm   *time.Timer
	spent   bool
}

// Wait runs the allowance down until done is called. The context that it
// returns ends with ErrSpent when none is left.
func (a *Allowance) Wait(ctx context.Context) (_ context.Context, done func()) {
	start := time.Now()
	ctx, cancel := context.WithCancelCause(ctx)
	a.update(func() {
		if a.waits == nil {
			a.waits = make(map[context.Context]context.CancelCauseFunc)
		}
		a.waits[ctx] = cancel
	})
	return ctx, func() {
		a.update(func() {
			delete(a.waits, ctx)
			if !a.spent {
				a.served++
				a.waited += time.Since(start)
			}
		})
		cancel(nil)
	}
}

// Earn gives back time that the server has saved the call.
func (a *Allowance) Earn(saved time.Duration) {
	a.update(func() { a.used -= min(max(saved, 0), a.used) })
}

// Spent reports whether none is left.
func (a *Allowance) Spent() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.spent
}

// MeanWait returns the mean of the waits that ended in time, if any did.
func (a *Allowance) MeanWait() (time.Duration, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.waited / time.Duration(max(a.served, 1)), a.served > 0
}

// update charges the time since the last update, applies change, and sets the alarm anew.
func (a *Allowance) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	if len(a.waits) > 0 {
		a.used += now.Sub(a.counted)
	}
	a.counted = now
	change()

	if a.alarm != nil {
		a.alarm.Stop()
	}
	if a.spent = a.spent || a.used >= Full; a.spent {
		for _, cancel := range a.waits {
			cancel(ErrSpent)
		}
	} else if len(a.waits) > 0 {
		a.alarm = time.AfterFunc(Full-a.used, func() { a.update(func() {}) })
	}
}

type key struct{}

// With returns a context for work on the account of a.
func With(ctx context.Context, a *Allowance) context.Context {
	return context.WithValue(ctx, key{}, a)
}

// Of returns the allowance of the call that ctx works for. Work without one is a call by itself.
func Of(ctx context.Context) *Allowance {
	if a, ok := ctx.Value(key{}).(*Allowance); ok {
		return a
	}
	return new(Allowance)
}

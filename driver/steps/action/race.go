package action

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"time"

	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/steps"
)

// overdue returns the time after which a worker is taken to hang, given what its step last took.
func overdue(past time.Duration) time.Duration {
	if past == 0 {
		return 5 * time.Minute
	}
	return 3*past + 10*time.Second
}

// race gives work to a runner elsewhere. While that keeps it waiting, an idle core
// may start it too, by calling here, and the first to finish wins.
func race(ctx context.Context, j *steps.Job, t *Tool, by runner.Runner, work runner.Work, here func(context.Context) (steps.Result, error)) (steps.Result, error) {
	far, stopFar := context.WithCancel(ctx)
	near, stopNear := context.WithCancelCause(ctx)
	defer stopNear(nil)
	runHere := sync.OnceValues(func() (r steps.Result, err error) {
		defer stopFar()
		err = process.Recover(func() (err error) {
			r, err = here(near)
			return err
		})
		return r, err
	})

	var racers sync.WaitGroup
	var withdraw context.CancelFunc // set while a core is asked for
	start := time.Now()
	work.Delayed = func(isDelayed bool) {
		switch isDelayed = isDelayed || time.Since(start) > overdue(work.Past); {
		case isDelayed && withdraw == nil:
			var while context.Context
			while, withdraw = context.WithCancel(far)
			racers.Go(func() { j.WhenIdle(while, func() { _, _ = runHere() }) })
		case !isDelayed && withdraw != nil:
			withdraw()
			withdraw = nil
		}
	}
	var deliver func() error
	r, err := j.Elsewhere(far, func(ctx context.Context) (process.Result, error) {
		r, err := by.Run(ctx, work)
		deliver = r.Deliver
		return r.Result, err
	})
	if stopFar(); err != nil {
		racers.Wait()
		if declined, ok := errors.AsType[runner.DeclinedError](err); ok {
			t.Common.Blame(t.String()+journal.RanHere, declined.Cause.Error())
		} else {
			t.Common.Blame(t.String()+journal.RanHere, journal.KeptWaiting)
		}
		return runHere()
	}
	stopNear(process.SignalError{Signal: syscall.SIGTERM}) // on which a compiler's driver removes its temporary files
	racers.Wait()
	r.Outcome = journal.Executed
	_, err = inPlace(ctx, t, func(context.Context) (process.Result, error) { return r.Result, deliver() })
	return r, err
}

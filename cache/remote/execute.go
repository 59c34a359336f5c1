package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
)

const (
	// reuploads is how often the inputs of one action are sent again.
	reuploads = 2
	// failuresInARow is how many actions may fail, one after the other, before the cluster is avoided.
	failuresInARow = 3
)

// An executor runs actions on a cluster. No compile depends on its pace: one whose action
// is delayed is told so, and runs its step itself. So slowness is no fault here.
type executor struct {
	server   *reapi
	platform *repb.Platform
	guard    *guard
	digests  fileDigests
	inputs   sentBlobs
	lanes    chan struct{} // one for each input on its way
	sending  atomic.Int64  // actions whose inputs are
	pace     pace
	backlog  backlog

	tellsStages atomic.Bool
	queueing    sync.Mutex // keeps an action next to its scout in the server's queue

	mu       sync.Mutex
	failures int       // in a row
	failedAt time.Time // of the last
}

func newExecutor(cfg wire.Config) *executor {
	x := &executor{lanes: make(chan struct{}, uploads)}
	e, err := parseEndpoint(cfg.Executor)
	x.guard = newGuard("executor", e, uploadPatience, x.probe)
	if err == nil {
		err = x.configure(e, cfg)
	}
	if err != nil {
		x.guard.disable(err)
	}
	return x
}

func (x *executor) configure(e endpoint, cfg wire.Config) (err error) {
	if e.scheme != "grpc" && e.scheme != "grpcs" {
		return errors.New("the URL must begin with grpc:// or grpcs://")
	}
	if x.platform, err = parsePlatform(cfg.Platform); err != nil {
		return err
	}
	x.server, err = dialREAPI(e, cfg.Instance)
	return err
}

func (x *executor) probe(ctx context.Context) error {
	capabilities, err := x.server.capabilities(ctx)
	if err == nil && !capabilities.GetExecutionCapabilities().GetExecEnabled() {
		return errors.New("the server does not execute actions: check the URL and the instance name")
	}
	return err
}

func (x *executor) Execute(ctx context.Context, a wire.Action, delayed func(bool)) error {
	start, wait := time.Now(), x.pace.begin(delayed)
	defer wait.end()
	if err := x.guard.do(ctx, func(ctx context.Context) error { return x.server.acquaint(ctx) }); err != nil {
		return err
	}
	j, err := x.newJob(a)
	if err != nil {
		return err
	}
	// Servers need not consult their own cache, and Buildbarn does not.
	if !a.Fresh {
		err = x.recall(ctx, j)
	}
	if a.Fresh || errors.Is(err, wire.ErrMiss) {
		err = x.perform(ctx, j, wait)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return x.judge(start, err)
}

// judge tells a cluster that has lost a worker from one on which nothing runs. Actions
// that were under way together count as one, since they may have shared that worker.
func (x *executor) judge(start time.Time, err error) error {
	if errors.Is(err, wire.ErrMiss) {
		err = lapse{errors.New("it lost the output of an action")}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case err == nil:
		x.failures = 0
	case !errors.As(err, new(lapse)):
	case start.After(x.failedAt):
		if x.failures, x.failedAt = x.failures+1, time.Now(); x.failures >= failuresInARow {
			return x.guard.fail(err)
		}
		fallthrough
	default:
		return x.guard.note(err)
	}
	return err
}

// recall fetches the output of an earlier run that succeeded.
func (x *executor) recall(ctx context.Context, j *job) error {
	var result *repb.ActionResult
	err := x.guard.do(ctx, func(ctx context.Context) (err error) {
		if result, err = x.server.result(ctx, j.action); result.GetExitCode() != 0 {
			return wire.ErrMiss
		}
		return err
	})
	if err != nil {
		return err
	}
	return x.collect(ctx, j, result)
}

// perform has a worker run j. A server can evict an input between its upload
// and its use, and then gets it again.
func (x *executor) perform(ctx context.Context, j *job, wait *wait) error {
	var refusal error
	for try := 0; ; try++ {
		if err := x.awaitInputs(ctx, j, lostBlobs(j, refusal)); err != nil {
			return err
		}
		var result *repb.ActionResult
		refusal = x.guard.do(ctx, func(ctx context.Context) (err error) {
			if result, err = x.run(ctx, j, wait); err != nil {
				return lapse{err}
			}
			return nil
		})
		switch wait.resume(); {
		case refusal == nil:
			return x.collect(ctx, j, result)
		case status.Code(refusal) != codes.FailedPrecondition, try == reuploads:
			return refusal
		}
	}
}

// collect downloads the output that result names.
func (x *executor) collect(ctx context.Context, j *job, result *repb.ActionResult) error {
	files := result.GetOutputFiles()
	i := slices.IndexFunc(files, func(f *repb.OutputFile) bool { return f.GetPath() == j.output.Name })
	return x.guard.do(ctx, func(ctx context.Context) error {
		if i < 0 {
			said, _ := x.server.content(ctx, result.GetStderrRaw(), result.GetStderrDigest())
			return lapse{fmt.Errorf("an action ended with status %d and no output: %.300q", result.GetExitCode(), bytes.TrimSpace(said))}
		}
		d, err := parseDigest(files[i].GetDigest(), maxBlob)
		if err != nil {
			return err
		}
		err = cache.WriteFile(j.output.Path, 0o600, func(w io.Writer) error { return x.server.copyBlob(ctx, w, d) })
		if errors.As(err, new(*fs.PathError)) {
			return lapse{err} // this machine's trouble
		}
		return err
	})
}

package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/internal/allowance"
	"github.com/warpcc/warpcc/cache/wire"
)

// reuploads is how often the inputs of one action are sent again.
const reuploads = 2

// An executor runs actions on a cluster.
type executor struct {
	server   *reapi
	platform *repb.Platform
	guard    *guard
	digests  fileDigests
	inputs   sentBlobs

	running atomic.Int64 // this companion's actions on workers
	full    atomic.Bool  // an action found no worker since one of those last ended
	sent    atomic.Int64 // bytes of inputs
}

func newExecutor(cfg wire.Config) *executor {
	x := new(executor)
	e, err := parseEndpoint(cfg.Executor)
	x.guard = newGuard("executor", e, patience, x.probe)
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

func (x *executor) Execute(ctx context.Context, a wire.Action) (wire.Outcome, error) {
	if err := x.guard.admit(); err != nil {
		return wire.Outcome{}, err
	}
	if x.full.Load() && x.running.Load() > 0 {
		return wire.Outcome{}, x.guard.describe(errFull)
	}
	j, err := newJob(a, x.platform, &x.digests)
	if err != nil {
		return wire.Outcome{}, err
	}
	// Servers need not consult their own cache, and Buildbarn does not.
	account := &allowance.Of(ctx).Executor
	outcome, err := x.recall(ctx, j, account)
	if errors.Is(err, wire.ErrMiss) {
		outcome, err = x.perform(ctx, j, account)
	}
	switch {
	case errors.Is(err, wire.ErrMiss):
		err = x.guard.fail(errors.New("it lost the outputs of an action"))
	case errors.As(err, new(lapse)):
		err = x.guard.describe(err)
	}
	return outcome, err
}

// recall returns the outcome of an earlier run that succeeded.
func (x *executor) recall(ctx context.Context, j *job, account *allowance.Allowance) (wire.Outcome, error) {
	var result *repb.ActionResult
	err := x.guard.within(ctx, account, func(ctx context.Context) error {
		return x.guard.do(ctx, func(ctx context.Context) (err error) {
			if result, err = x.server.result(ctx, j.action); result.GetExitCode() != 0 {
				return wire.ErrMiss
			}
			return err
		})
	})
	if err != nil {
		return wire.Outcome{}, err
	}
	about := result.GetExecutionMetadata()
	took := about.GetWorkerCompletedTimestamp().AsTime().Sub(about.GetWorkerStartTimestamp().AsTime())
	return x.collect(ctx, j, result, took, account)
}

// perform has a worker run j. A server can evict an input between its upload
// and its use, and then gets it again.
func (x *executor) perform(ctx context.Context, j *job, account *allowance.Allowance) (wire.Outcome, error) {
	var refusal error
	for try := 0; ; try++ {
		if err := x.awaitInputs(ctx, j, lostBlobs(j, refusal), account); err != nil {
			return wire.Outcome{}, err
		}
		var result *repb.ActionResult
		start := time.Now()
		refusal = x.guard.do(ctx, func(ctx context.Context) (err error) {
			if result, err = x.run(ctx, j.action); status.Code(err) == codes.FailedPrecondition && try < reuploads {
				return lapse{err}
			}
			return err
		})
		switch {
		case refusal == nil:
			return x.collect(ctx, j, result, time.Since(start), account)
		case status.Code(refusal) != codes.FailedPrecondition, try == reuploads:
			return wire.Outcome{}, refusal
		}
	}
}

// collect downloads what result names. Making that took the given time.
func (x *executor) collect(ctx context.Context, j *job, result *repb.ActionResult, took time.Duration, account *allowance.Allowance) (wire.Outcome, error) {
	var size int64
	for _, file := range result.GetOutputFiles() {
		size += file.GetDigest().GetSizeBytes()
	}
	earn := func(n int) {
		account.Earn(max(time.Duration(float64(took)*float64(n)/float64(max(size, 1))), timeToMove(int64(n))))
	}
	outcome := wire.Outcome{Status: int(result.GetExitCode())}
	download := func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() (err error) {
			outcome.Stdout, err = x.server.content(ctx, result.GetStdoutRaw(), result.GetStdoutDigest())
			return err
		})
		group.Go(func() (err error) {
			outcome.Stderr, err = x.server.content(ctx, result.GetStderrRaw(), result.GetStderrDigest())
			return err
		})
		if outcome.Status == 0 {
			for _, out := range j.outputs {
				group.Go(func() error { return x.fetchOutput(ctx, result, out, earn) })
			}
		}
		return group.Wait()
	}
	if err := x.guard.within(ctx, account, func(ctx context.Context) error { return x.guard.do(ctx, download) }); err != nil {
		return wire.Outcome{}, err
	}
	return outcome, nil
}

func (x *executor) fetchOutput(ctx context.Context, result *repb.ActionResult, out wire.Output, arrived func(n int)) error {
	files := result.GetOutputFiles()
	i := slices.IndexFunc(files, func(f *repb.OutputFile) bool { return f.GetPath() == out.Name })
	if i < 0 {
		return fmt.Errorf("an action succeeded without writing %s", out.Name)
	}
	d, err := parseDigest(files[i].GetDigest(), maxBlob)
	if err != nil {
		return err
	}
	err = cache.WriteFile(out.Path, 0o666, func(w io.Writer) error { return x.server.copyBlob(ctx, w, d, arrived) })
	if errors.As(err, new(*fs.PathError)) {
		return lapse{err} // this machine's trouble
	}
	return err
}

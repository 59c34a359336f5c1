package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"
	"time"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"golang.org/x/sync/errgroup"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
)

// An executor runs actions on a cluster.
type executor struct {
	server   *reapi
	platform *repb.Platform
	guard    *guard
	digests  fileDigests
	inputs   sentBlobs

	running atomic.Int64 // this companion's actions on workers
	full    atomic.Bool  // an action found no worker since one of those last ended
}

func newExecutor(cfg wire.Config) *executor {
	x := new(executor)
	e, err := parseEndpoint(cfg.Executor)
	x.guard = newGuard("executor", e, wire.Patience, x.probe)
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
	capabilities, err := repb.NewCapabilitiesClient(x.server.conn).GetCapabilities(ctx, &repb.GetCapabilitiesRequest{InstanceName: x.server.instance})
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
	outcome, err := x.obtain(ctx, j, x.recall)
	if errors.Is(err, wire.ErrMiss) {
		if err = x.sendInputs(ctx, j); err == nil {
			outcome, err = x.obtain(ctx, j, x.run)
		}
	}
	switch {
	case errors.Is(err, wire.ErrMiss):
		err = x.guard.fail(errors.New("it lost the outputs of an action"))
	case errors.As(err, new(lapse)):
		err = x.guard.describe(err)
	}
	return outcome, err
}

// obtain gets j's result from source, and downloads what it names.
func (x *executor) obtain(ctx context.Context, j *job, source func(context.Context, digest) (*repb.ActionResult, error)) (wire.Outcome, error) {
	var outcome wire.Outcome
	err := x.guard.do(ctx, func(ctx context.Context) error {
		result, err := source(ctx, j.action)
		if err != nil {
			return err
		}
		outcome.Status = int(result.GetExitCode())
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
				group.Go(func() error { return x.fetchOutput(ctx, result, out) })
			}
		}
		return group.Wait()
	})
	if err != nil {
		return wire.Outcome{}, err
	}
	return outcome, nil
}

// recall returns the result of an earlier run that succeeded.
func (x *executor) recall(ctx context.Context, action digest) (*repb.ActionResult, error) {
	result, err := x.server.result(ctx, action)
	if err == nil && result.GetExitCode() != 0 {
		return nil, wire.ErrMiss
	}
	return result, err
}

func (x *executor) fetchOutput(ctx context.Context, result *repb.ActionResult, out wire.Output) error {
	files := result.GetOutputFiles()
	i := slices.IndexFunc(files, func(f *repb.OutputFile) bool { return f.GetPath() == out.Name })
	if i < 0 {
		return fmt.Errorf("an action succeeded without writing %s", out.Name)
	}
	d, err := parseDigest(files[i].GetDigest(), maxBlob)
	if err != nil {
		return err
	}
	err = cache.WriteFile(out.Path, 0o666, func(w io.Writer) error { return x.server.copyBlob(ctx, w, d) })
	if errors.As(err, new(*fs.PathError)) {
		return lapse{err} // this machine's trouble
	}
	return err
}

// sendInputs uploads the blobs of j that the server lacks.
func (x *executor) sendInputs(ctx context.Context, j *job) error {
	asked := time.Now()
	absent, err := x.findMissing(ctx, j)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	small := messages{}
	for _, d := range absent {
		if data, ok := j.messages[d]; ok {
			small[d] = data
		} else if path, ok := j.files[d]; ok {
			group.Go(func() error {
				return x.inputs.once(d, asked, func() error { return x.sendFile(ctx, d, path) })
			})
		}
	}
	group.Go(func() error {
		return x.guard.do(ctx, func(ctx context.Context) error { return x.server.setBlobs(ctx, small) })
	})
	return group.Wait()
}

func (x *executor) findMissing(ctx context.Context, j *job) ([]digest, error) {
	request := &repb.FindMissingBlobsRequest{InstanceName: x.server.instance}
	for d := range j.messages {
		request.BlobDigests = append(request.BlobDigests, d.proto())
	}
	for d := range j.files {
		request.BlobDigests = append(request.BlobDigests, d.proto())
	}
	var absent []digest
	err := x.guard.do(ctx, func(ctx context.Context) error {
		meterOf(ctx).roundTrip()
		answer, err := repb.NewContentAddressableStorageClient(x.server.conn).FindMissingBlobs(ctx, request)
		for _, ref := range answer.GetMissingBlobDigests() {
			// Every server has the empty blob, whatever it says.
			if d, err := parseDigest(ref, maxBlob); err == nil && d.size > 0 {
				absent = append(absent, d)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return absent, nil
}

func (x *executor) sendFile(ctx context.Context, d digest, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return x.guard.do(ctx, func(ctx context.Context) error {
		return x.server.setBlob(ctx, d, metered(ctx, f, d.size))
	})
}

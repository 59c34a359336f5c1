package remote

import (
	"context"
	"maps"
	"os"
	"slices"
	"time"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"golang.org/x/sync/errgroup"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/warpcc/warpcc/cache/internal/allowance"
)

// fairRate, in bytes a second, is the pace that earns a transfer its time where
// the time of the step is not known.
const fairRate = 4 << 20

func timeToMove(bytes int64) time.Duration { return time.Duration(bytes) * (time.Second / fairRate) }

// awaitInputs sends the inputs of j, and waits for as long as account allows.
// Then the upload goes on alone: on a slow link a tool would never arrive otherwise.
func (x *executor) awaitInputs(ctx context.Context, j *job, lost []digest, account *allowance.Allowance) error {
	asked := time.Now()
	var absent []digest
	err := x.guard.within(ctx, account, func(ctx context.Context) (err error) {
		absent, err = x.findMissing(ctx, j)
		return err
	})
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- x.sendInputs(context.WithoutCancel(ctx), j, append(absent, lost...), asked) }()

	return x.guard.within(ctx, account, func(ctx context.Context) error {
		look := time.NewTicker(patience / 20)
		defer look.Stop()
		// The bytes of all steps count, since this one may wait for a tool that another is sending.
		for seen := x.sent.Load(); ; {
			select {
			case err := <-ended:
				return err
			case <-look.C:
				sent := x.sent.Load()
				account.Earn(timeToMove(sent - seen))
				seen = sent
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	})
}

// sendInputs uploads those blobs of j, unless another step has since asked.
func (x *executor) sendInputs(ctx context.Context, j *job, blobs []digest, asked time.Time) error {
	var group errgroup.Group
	group.SetLimit(transfers)
	small := messages{}
	for _, d := range blobs {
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

// blobs lists what j needs on the server. Every server has the empty blob.
func (j *job) blobs() []digest {
	all := slices.AppendSeq(slices.Collect(maps.Keys(j.messages)), maps.Keys(j.files))
	return slices.DeleteFunc(all, func(d digest) bool { return d.size == 0 })
}

// lostBlobs returns the blobs of j that refusal names as missing. FindMissingBlobs
// can be answered from a cache that still lists them.
func lostBlobs(j *job, refusal error) []digest {
	failure, _ := detailOf[*errdetails.PreconditionFailure](refusal)
	return slices.DeleteFunc(j.blobs(), func(d digest) bool {
		return !slices.ContainsFunc(failure.GetViolations(), func(v *errdetails.PreconditionFailure_Violation) bool {
			return v.GetType() == "MISSING" && v.GetSubject() == blobName(d)
		})
	})
}

func (x *executor) findMissing(ctx context.Context, j *job) ([]digest, error) {
	request := &repb.FindMissingBlobsRequest{InstanceName: x.server.instance}
	for _, d := range j.blobs() {
		request.BlobDigests = append(request.BlobDigests, d.proto())
	}
	var absent []digest
	err := x.guard.do(ctx, func(ctx context.Context) error {
		meterOf(ctx).roundTrip()
		answer, err := repb.NewContentAddressableStorageClient(x.server.conn).FindMissingBlobs(ctx, request)
		for _, ref := range answer.GetMissingBlobDigests() {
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
	return x.guard.doWith(ctx, uploadPatience, func(ctx context.Context) error {
		err := x.server.setBlob(ctx, d, metered(ctx, counted{f, &x.sent}, d.size))
		if code := status.Code(err); code == codes.InvalidArgument || code == codes.ResourceExhausted {
			return lapse{err} // it is this file that the server refuses
		}
		return err
	})
}

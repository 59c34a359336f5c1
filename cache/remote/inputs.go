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
)

// uploads is how many inputs the companion sends at once, however many steps wait for them.
const uploads = 16

// awaitInputs sends the inputs of j. If the caller leaves, those that other actions will need
// go on alone: on a slow link a tool would never arrive otherwise.
func (x *executor) awaitInputs(ctx context.Context, j *job, lost []digest) error {
	ended := make(chan error, 1)
	x.sending.Add(1)
	go func() {
		defer x.sending.Add(-1)
		ended <- x.sendInputs(ctx, j, lost)
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// sendInputs uploads the blobs of j that the server lacks, unless another step has since.
func (x *executor) sendInputs(ctx context.Context, j *job, lost []digest) error {
	asked, lasting := time.Now(), context.WithoutCancel(ctx)
	absent, err := x.findMissing(lasting, j)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(uploads)
	small := messages{}
	for _, d := range append(absent, lost...) {
		if data, ok := j.messages[d]; ok {
			small[d] = data
		} else if in, ok := j.files[d]; ok {
			while := lasting
			if in.Fleeting {
				while = ctx
			}
			group.Go(func() error {
				return x.inputs.once(d, asked, func() error { return x.sendFile(while, d, in.Path) })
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
	x.lanes <- struct{}{}
	defer func() { <-x.lanes }()
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return x.guard.do(ctx, func(ctx context.Context) error {
		err := x.server.setBlob(ctx, d, metered(ctx, f, d.size))
		if code := status.Code(err); code == codes.InvalidArgument || code == codes.ResourceExhausted {
			return lapse{err} // it is this file that the server refuses
		}
		return err
	})
}

package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// A running action is silent, so the server is asked this often whether it lives.
	pingInterval = uploadPatience / 4
	// longestAction ends the wait for a worker that hangs behind a live server.
	longestAction = time.Hour
)

// run executes an action whose inputs the server has, and pauses wait while a worker has it.
//
// A server need not tell when that is. So a scout, an action that does nothing, is queued just before.
// When the scout has ended, all that was ahead has found a worker, and one is free.
func (x *executor) run(ctx context.Context, j *job, wait *wait) (result *repb.ActionResult, err error) {
	ctx, cancel := context.WithTimeout(ctx, longestAction)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer cancel()
	helpers.Go(func() { x.ping(ctx) })
	ticket, err := x.backlog.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer ticket.leave()

	queued := func() {}
	if j.scout != (digest{}) {
		x.queueing.Lock()
		queued = sync.OnceFunc(x.queueing.Unlock)
		defer queued()
		taken, heard := context.WithCancel(ctx)
		helpers.Go(func() {
			defer heard()
			_, err := x.follow(ctx, j.scout, func(repb.ExecutionStage_Value) { heard() })
			if wasQueued := err == nil || taken.Err() != nil; wasQueued && !x.tellsStages.Load() && ctx.Err() == nil {
				ticket.start()
				wait.pause()
			}
		})
		<-taken.Done()
	}
	err = retrying(ctx, func() (err error) {
		result, err = x.follow(ctx, j.action, func(stage repb.ExecutionStage_Value) {
			switch queued(); stage {
			case repb.ExecutionStage_EXECUTING:
				ticket.start()
				wait.pause()
			case repb.ExecutionStage_QUEUED: // again, perhaps, after the loss of a worker
				wait.resume()
			}
		})
		return err
	})
	return result, err
}

// ping makes progress for as long as the server answers.
func (x *executor) ping(ctx context.Context) {
	for pause(ctx, pingInterval) {
		if x.probe(ctx) == nil {
			meterOf(ctx).progress()
		}
	}
}

type updates = grpc.ServerStreamingClient[longrunningpb.Operation]

// follow starts the action and reports its stages until it ends. The operation
// outlives its stream, which proxies cut when it is old or idle.
func (x *executor) follow(ctx context.Context, action digest, tell func(repb.ExecutionStage_Value)) (*repb.ActionResult, error) {
	client := repb.NewExecutionClient(x.server.conn)
	meterOf(ctx).trips.Add(1) // a retry is no progress
	stream, err := client.Execute(ctx, &repb.ExecuteRequest{
		InstanceName: x.server.instance, ActionDigest: action.proto(), SkipCacheLookup: true,
	})
	if err != nil {
		return nil, err
	}
	for name := ""; ; {
		op, err := stream.Recv()
		if name != "" && isCut(err) && pause(ctx, firstPause) {
			stream, op, err = resume(ctx, client, name)
		}
		if err != nil {
			return nil, brokenOff(err)
		}
		if op.GetDone() {
			return resultOf(op)
		}
		name = op.GetName()
		var about repb.ExecuteOperationMetadata
		_ = op.GetMetadata().UnmarshalTo(&about) // a server need not tell the stage
		if about.GetStage() != repb.ExecutionStage_UNKNOWN {
			x.tellsStages.Store(true)
		}
		tell(about.GetStage())
	}
}

// isCut reports whether err tells of the stream and not of the action.
func isCut(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.Internal, codes.DeadlineExceeded, codes.Canceled:
		_, invited := retryDelay(err) // then the server has ended the operation
		return !invited
	}
	return errors.Is(err, io.EOF)
}

// resume opens a new stream of an operation, and returns its first update.
func resume(ctx context.Context, client repb.ExecutionClient, name string) (stream updates, op *longrunningpb.Operation, err error) {
	err = retrying(ctx, func() error {
		if stream, err = client.WaitExecution(ctx, &repb.WaitExecutionRequest{Name: name}); err == nil {
			op, err = stream.Recv()
		}
		return err
	})
	if code := status.Code(err); code == codes.NotFound || code == codes.Unimplemented {
		err = status.Error(codes.Unavailable, "it lost an operation") // which is then started anew
	}
	return stream, op, err
}

func resultOf(op *longrunningpb.Operation) (*repb.ActionResult, error) {
	if op.GetError() != nil {
		return nil, fmt.Errorf("an action could not be run: %w", status.ErrorProto(op.GetError()))
	}
	var response repb.ExecuteResponse
	if err := op.GetResponse().UnmarshalTo(&response); err != nil {
		return nil, err
	}
	switch err := status.ErrorProto(response.GetStatus()); {
	case err != nil:
		return nil, err
	case response.GetResult() == nil:
		return nil, errors.New("an action ended without a result")
	}
	return response.GetResult(), nil
}

package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// A running action is silent, so the server is asked this often whether it lives.
	pingInterval = patience / 4
	// longestQueue is how long an action waits for a worker.
	longestQueue = patience
	// longestAction ends the wait for a worker that hangs behind a live server.
	longestAction = 30 * time.Minute
)

var (
	errFull     = errors.New("all its workers are busy")
	errNoWorker = fmt.Errorf("no worker took an action within %v: check the platform properties", longestQueue)
)

// run executes an action whose inputs the server has. The action makes progress
// for as long as the server answers, but must not wait long for a worker.
func (x *executor) run(ctx context.Context, action digest) (*repb.ActionResult, error) {
	ctx, cancel := context.WithTimeout(ctx, longestAction)
	defer cancel()
	var result *repb.ActionResult
	stages, ended := make(chan repb.ExecutionStage_Value), make(chan error, 1)
	go func() {
		ended <- retrying(ctx, func() (err error) {
			result, err = x.follow(ctx, action, stages)
			return err
		})
	}()

	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	var stage repb.ExecutionStage_Value
	defer func() { x.move(stage, repb.ExecutionStage_COMPLETED) }()
	for waited, heard := time.Duration(0), false; ; {
		select {
		case err := <-ended:
			// A cluster without a queue turns away what it has no worker for.
			if status.Code(err) == codes.ResourceExhausted || status.Code(err) == codes.Unavailable {
				stage = x.move(stage, repb.ExecutionStage_COMPLETED)
				err = x.noWorker(err)
			}
			return result, err
		case next := <-stages:
			stage, heard = x.move(stage, next), true
		case <-ping.C:
			if stage == repb.ExecutionStage_QUEUED || stage == repb.ExecutionStage_CACHE_CHECK {
				if waited += pingInterval; waited >= longestQueue {
					return nil, x.noWorker(errNoWorker)
				}
				meterOf(ctx).progress()
			} else if heard && x.probe(ctx) == nil {
				meterOf(ctx).progress()
			}
		}
	}
}

// move keeps count of the actions on workers as one changes stage. It returns to.
func (x *executor) move(from, to repb.ExecutionStage_Value) repb.ExecutionStage_Value {
	switch executing := repb.ExecutionStage_EXECUTING; {
	case from != executing && to == executing:
		x.running.Add(1)
	case from == executing && to != executing:
		x.running.Add(-1)
		x.full.Store(false)
	}
	return to
}

// noWorker tells a cluster that is busy with this build from one that serves nobody.
func (x *executor) noWorker(fault error) error {
	if x.running.Load() == 0 {
		return fault
	}
	x.full.Store(true)
	return lapse{errFull}
}

type updates = grpc.ServerStreamingClient[longrunningpb.Operation]

// follow starts the action and reports its stages until it ends. The operation
// outlives its stream, which proxies cut when it is old or idle.
func (x *executor) follow(ctx context.Context, action digest, stages chan<- repb.ExecutionStage_Value) (*repb.ActionResult, error) {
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
		select {
		case stages <- about.GetStage():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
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
	case status.Code(err) == codes.DeadlineExceeded:
		return nil, lapse{err} // this action is too long for the cluster; others are not
	case err != nil:
		return nil, err
	case response.GetResult() == nil:
		return nil, errors.New("an action ended without a result")
	}
	return response.GetResult(), nil
}

package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/warpcc/warpcc/cache/wire"
)

const (
	// A running action is silent, so the server is asked this often whether it lives.
	pingInterval = wire.Patience / 6
	// longestQueue is how long an action waits for a worker.
	longestQueue = wire.Patience - 2*pingInterval
	// longestAction ends the wait for a worker that hangs behind a live server.
	longestAction = 30 * time.Minute
)

var errFull = errors.New("all its workers are busy")

// run executes an action whose inputs the server has. Running on a worker is
// progress for as long as the server answers; waiting in its queue is none.
func (x *executor) run(ctx context.Context, action digest) (*repb.ActionResult, error) {
	ctx, cancel := context.WithTimeout(ctx, longestAction)
	defer cancel()
	updates, broken := make(chan *longrunningpb.Operation), make(chan error, 1)
	go func() { broken <- x.follow(ctx, action, updates) }()

	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	var stage repb.ExecutionStage_Value
	defer func() { x.move(stage, repb.ExecutionStage_COMPLETED) }()
	for waited, heard := time.Duration(0), false; ; {
		select {
		case err := <-broken:
			return nil, err
		case op := <-updates:
			if op.GetDone() {
				return resultOf(op)
			}
			var about repb.ExecuteOperationMetadata
			_ = op.GetMetadata().UnmarshalTo(&about) // a server need not tell the stage
			stage, heard = x.move(stage, about.GetStage()), true
		case <-ping.C:
			if stage == repb.ExecutionStage_QUEUED {
				if waited += pingInterval; waited >= longestQueue {
					return nil, x.noWorker()
				}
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
func (x *executor) noWorker() error {
	if x.running.Load() == 0 {
		return fmt.Errorf("no worker took an action within %v: check the platform properties", longestQueue)
	}
	x.full.Store(true)
	return lapse{errFull}
}

// follow starts the action and sends its updates, until the stream or ctx ends.
func (x *executor) follow(ctx context.Context, action digest, updates chan<- *longrunningpb.Operation) error {
	meterOf(ctx).roundTrip()
	stream, err := repb.NewExecutionClient(x.server.conn).Execute(ctx, &repb.ExecuteRequest{
		InstanceName: x.server.instance, ActionDigest: action.proto(), SkipCacheLookup: true,
	})
	if err != nil {
		return err
	}
	for {
		op, err := stream.Recv()
		if err != nil {
			return brokenOff(err)
		}
		select {
		case updates <- op:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func resultOf(op *longrunningpb.Operation) (*repb.ActionResult, error) {
	if op.GetError() != nil {
		return nil, fmt.Errorf("an action could not be run: %s", op.GetError().GetMessage())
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

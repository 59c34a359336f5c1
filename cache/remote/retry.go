package remote

import (
	"context"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	retries    = 3
	firstPause = 50 * time.Millisecond // doubled for each further retry
)

// retrying repeats a gRPC call while the server is unavailable or asks for a
// retry. It gives up at once if the pauses would outlast the guard's patience.
func retrying(ctx context.Context, call func() error) error {
	left := meterOf(ctx).patience
	for try := 0; ; try++ {
		err := call()
		asked, invited := retryDelay(err)
		wait := max(asked, firstPause<<try)
		if !invited && status.Code(err) != codes.Unavailable || try == retries || wait >= left || !pause(ctx, wait) {
			return err
		}
		left -= wait
	}
}

func retryUnary(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return retrying(ctx, func() error { return invoke(ctx, method, request, reply, conn, options...) })
}

// retryDelay returns how long the server that sent err wants to be left alone, if it says.
func retryDelay(err error) (time.Duration, bool) {
	info, ok := detailOf[*errdetails.RetryInfo](err)
	return info.GetRetryDelay().AsDuration(), ok
}

func detailOf[T any](err error) (found T, ok bool) {
	for _, detail := range status.Convert(err).Details() {
		if found, ok = detail.(T); ok {
			break
		}
	}
	return found, ok
}

// pause reports whether ctx outlasted d.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

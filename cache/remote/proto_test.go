package remote

import (
	"context"
	"os"
	"path"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/bytestream"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/testkit/servers"
)

// These tests hold the client to what remote_execution.proto and bytestream.proto ask of it.

func refusal(t *testing.T, code codes.Code, detail protoadapt.MessageV1) error {
	s, err := status.New(code, "refused").WithDetails(detail)
	require.NoError(t, err)
	return s.Err()
}

// failing lets fault fail any call, given its method and the number of earlier calls of that.
func failing(fault func(method string, earlier int64) error) []grpc.ServerOption {
	var calls sync.Map
	ask := func(method string) error {
		count, _ := calls.LoadOrStore(method, new(atomic.Int64))
		return fault(path.Base(method), count.(*atomic.Int64).Add(1)-1)
	}
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
			if err := ask(info.FullMethod); err != nil {
				return nil, err
			}
			return handler(ctx, request)
		}),
		grpc.ChainStreamInterceptor(func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			if err := ask(info.FullMethod); err != nil {
				return err
			}
			return handler(server, stream)
		}),
	}
}

// requireCopy has the executor at url copy a file, and find no fault.
func requireCopy(t *testing.T, url, content string) {
	t.Helper()
	x, a := staged(url), script(t, "cat in >out", content)
	require.NoError(t, execute(t, x, a))
	assert.Equal(t, digestOf([]byte(content)), digestOf([]byte(contentOf(t, a.Output.Path))))
	assert.Zero(t, x.guard.health().Faults)
}

func TestEveryCallIsRetried(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]error{
		"UNAVAILABLE": status.Error(codes.Unavailable, "restarting"),
		"RetryInfo":   refusal(t, codes.ResourceExhausted, &errdetails.RetryInfo{RetryDelay: durationpb.New(time.Millisecond)}),
	} {
		t.Run(name, func(t *testing.T) {
			everyFirst := func() string {
				return servers.StartExecutor(t, failing(func(_ string, earlier int64) error {
					if earlier == 0 {
						return fault
					}
					return nil
				})...).URL
			}
			requireCopy(t, everyFirst(), "content")
			requireAccess(t, everyFirst())
		})
	}
}

func TestRetryInfoIsRespected(t *testing.T) {
	t.Parallel()
	for delay, want := range map[time.Duration]int{400 * time.Millisecond: 2, time.Minute: 1} {
		calls := make(chan time.Time, 10)
		m := newMachine(t, servers.StartExecutor(t, failing(func(_ string, earlier int64) error {
			if calls <- time.Now(); earlier > 0 {
				return nil
			}
			return refusal(t, codes.Unavailable, &errdetails.RetryInfo{RetryDelay: durationpb.New(delay)})
		})...).URL)
		err := m.lookUp("a")
		require.Len(t, calls, want)
		if first := <-calls; want == 2 {
			require.ErrorIs(t, err, wire.ErrMiss)
			assert.GreaterOrEqual(t, (<-calls).Sub(first), delay)
		} else {
			assert.Equal(t, err, m.reads.admit(), "no compile waits so long")
		}
	}
}

func finish(stream grpc.ServerStream, err error) error {
	response, _ := anypb.New(&repb.ExecuteResponse{Status: status.Convert(err).Proto()})
	return stream.SendMsg(&longrunningpb.Operation{Done: true, Result: &longrunningpb.Operation_Response{Response: response}})
}

// firstCall replaces only the first call of a streaming method.
func firstCall(method string, replacement func(stream grpc.ServerStream, original func(grpc.ServerStream) error) error) grpc.ServerOption {
	var called atomic.Bool
	return intercept(method, func(stream grpc.ServerStream, original func(grpc.ServerStream) error) error {
		if called.Swap(true) {
			return original(stream)
		}
		return replacement(stream, original)
	})
}

func TestActionThatEndsUnavailableIsRetried(t *testing.T) {
	t.Parallel()
	requireCopy(t, servers.StartExecutor(t, firstCall("/Execute", func(stream grpc.ServerStream, _ func(grpc.ServerStream) error) error {
		return finish(stream, status.Error(codes.Unavailable, "the worker went away"))
	})).URL, "content")
}

func TestEvictedInputsAreSentAgain(t *testing.T) {
	t.Parallel()
	bare := status.Error(codes.FailedPrecondition, "an input is missing")
	for name, tell := range map[string]func(grpc.ServerStream) error{
		"as the call's error":      func(grpc.ServerStream) error { return bare },
		"as the response's status": func(stream grpc.ServerStream) error { return finish(stream, bare) },
	} {
		t.Run(name, func(t *testing.T) {
			var server atomic.Pointer[servers.Executor]
			server.Store(servers.StartExecutor(t, firstCall("/Execute", func(stream grpc.ServerStream, _ func(grpc.ServerStream) error) error {
				server.Load().Evict()
				return tell(stream)
			})))
			requireCopy(t, server.Load().URL, "content")
		})
	}
	t.Run("named in the error, though FindMissingBlobs has it", func(t *testing.T) {
		content := string(noise(100_000))
		server := servers.StartExecutor(t, firstCall("/Execute", func(grpc.ServerStream, func(grpc.ServerStream) error) error {
			return refusal(t, codes.FailedPrecondition, &errdetails.PreconditionFailure{Violations: []*errdetails.PreconditionFailure_Violation{
				{Type: "MISSING", Subject: "blobs/" + digestOf([]byte(content)).hex() + "/100000"},
			}})
		}))
		requireCopy(t, server.URL, content)
		assert.InDelta(t, 2*len(content), server.Uploaded(), 1000)
	})
	t.Run("of an entry", func(t *testing.T) {
		var server atomic.Pointer[servers.Executor]
		server.Store(servers.StartExecutor(t, failing(func(method string, earlier int64) error {
			if method != "UpdateActionResult" || earlier > 0 {
				return nil
			}
			server.Load().Evict()
			return bare
		})...))
		requireAccess(t, server.Load().URL)
	})
	t.Run("not for ever", func(t *testing.T) {
		var calls atomic.Int64
		x := staged(servers.StartExecutor(t, intercept("/Execute", func(grpc.ServerStream, func(grpc.ServerStream) error) error {
			calls.Add(1)
			return bare
		})).URL)
		require.ErrorContains(t, execute(t, x, script(t, "")), "an input is missing")
		assert.EqualValues(t, 1+reuploads, calls.Load())
	})
}

// A cutStream passes on one message and then fails, as behind a proxy.
type cutStream struct {
	grpc.ServerStream
	sent bool
}

func (c *cutStream) SendMsg(m any) error {
	if c.sent {
		return status.Error(codes.Unavailable, "cut")
	}
	c.sent = true
	return c.ServerStream.SendMsg(m)
}

func TestCutOperationIsResumed(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]error{"UNAVAILABLE": status.Error(codes.Unavailable, ""), "reset": status.Error(codes.Internal, "RST_STREAM"), "end of stream": nil} {
		cut := func() grpc.ServerOption {
			return firstCall("/Execute", func(stream grpc.ServerStream, original func(grpc.ServerStream) error) error {
				_ = original(&cutStream{ServerStream: stream})
				return end
			})
		}
		server := servers.StartExecutor(t, cut())
		requireCopy(t, server.URL, "content")
		assert.Len(t, server.Runs(), 1, name)

		forgetful := servers.StartExecutor(t, append(failing(func(method string, _ int64) error {
			if method == "WaitExecution" {
				return status.Error(codes.NotFound, "no such operation")
			}
			return nil
		}), cut())...)
		requireCopy(t, forgetful.URL, "content")
		assert.Len(t, forgetful.Runs(), 2, name)
	}
}

func TestCutDownloadIsResumed(t *testing.T) {
	t.Parallel()
	requireCopy(t, servers.StartExecutor(t, intercept("/Read", func(stream grpc.ServerStream, original func(grpc.ServerStream) error) error {
		return original(&cutStream{ServerStream: stream})
	})).URL, string(noise(3*streamPiece)))
}

func TestCommittedSize(t *testing.T) {
	t.Parallel()
	commit := func(size int64) func(grpc.ServerStream, func(grpc.ServerStream) error) error {
		return func(stream grpc.ServerStream, _ func(grpc.ServerStream) error) error {
			return stream.SendMsg(&bytestream.WriteResponse{CommittedSize: size})
		}
	}
	requireAccess(t, servers.StartExecutor(t, firstCall("/Write", commit(10))).URL)

	url := servers.StartExecutor(t, intercept("/Write", commit(10))).URL
	require.ErrorContains(t, newMachine(t, url).share("a", noise(1<<20)), "committed 10 of")
	require.ErrorIs(t, newMachine(t, url).lookUp("a"), wire.ErrMiss)

	// A server that has the blob already answers at once, with its full size.
	m := newMachine(t, servers.StartExecutor(t, intercept("/Write", commit(8<<20))).URL)
	require.NoError(t, m.write(func(ctx context.Context) error {
		zeros, err := os.Open("/dev/zero")
		require.NoError(t, err)
		defer zeros.Close()
		return m.store.setBlob(ctx, digest{size: 8 << 20}, metered(ctx, zeros, 8<<20))
	}))
}

func TestServersLimits(t *testing.T) {
	t.Parallel()
	for _, limit := range []int64{1, 300, 4096} {
		server := servers.StartExecutor(t)
		server.Limit(&repb.CacheCapabilities{MaxBatchTotalSizeBytes: limit, MaxCasBlobSizeBytes: 1 << 20})
		m := newMachine(t, server.URL)
		require.NoError(t, m.share("a", noise(100_000)))
		newMachine(t, server.URL).requireHit("a", noise(100_000))
		requireCopy(t, server.URL, "content")

		before := server.Uploaded()
		require.ErrorContains(t, m.share("b", noise(2<<20)), "over the server's limit")
		assert.Equal(t, before, server.Uploaded())
		require.NoError(t, m.share("c"))
	}
}

// A heldStream gives the server no message until it is released.
type heldStream struct {
	grpc.ServerStream
	release <-chan struct{}
}

func (s heldStream) RecvMsg(m any) error {
	<-s.release
	return s.ServerStream.RecvMsg(m)
}

func TestSlowInputArrivesAfterItsStepHasLeft(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	server := servers.StartExecutor(t, intercept("/Write", func(stream grpc.ServerStream, original func(grpc.ServerStream) error) error {
		return original(heldStream{stream, release})
	}))
	x := newExecutor(wire.Config{Executor: server.URL})
	require.ErrorIs(t, executeUnlessDelayed(t, x, script(t, "cat in >out", string(noise(2<<20)))), errDelayed)
	close(release)
	require.Eventually(t, func() bool { return server.Uploaded() >= 2<<20 }, time.Minute, 10*time.Millisecond)
	assert.NoError(t, x.guard.admit(), "slowness is no fault")
}

package remote

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/bytestream"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/testkit/servers"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// script is an action that runs text in a shell, and must write the file "out". Its input is "in".
func script(t *testing.T, text string, input ...string) wire.Action {
	a := wire.Action{Args: []string{"/bin/sh", "-c", text}, Output: wire.Output{Name: "out", Path: filepath.Join(t.TempDir(), "out")}}
	for _, content := range input {
		a.Inputs = []wire.Input{{Name: "in", Path: writeTemp(t, content)}}
	}
	return a
}

// execute waits however long it takes.
func execute(t *testing.T, x *executor, a wire.Action) error {
	return x.Execute(t.Context(), a, func(bool) {})
}

// executeUnlessDelayed leaves when it is told of a delay, as a compile does that has run the step itself.
func executeUnlessDelayed(t *testing.T, x *executor, a wire.Action) error {
	ctx, leave := context.WithCancelCause(t.Context())
	defer leave(nil)
	return x.Execute(ctx, a, func(isDelayed bool) {
		if isDelayed {
			leave(errDelayed)
		}
	})
}

var errDelayed = errors.New("it was delayed")

// staged returns the executor of a server that is known to tell stages, and so gets no scout.
func staged(url string) *executor {
	x := newExecutor(wire.Config{Executor: url})
	x.tellsStages.Store(true)
	return x
}

func contentOf(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestExecute(t *testing.T) {
	t.Parallel()
	server := servers.StartExecutor(t)
	x := newExecutor(wire.Config{Executor: server.URL, Instance: "main", Platform: []string{"pool=gpu", "OSFamily=linux"}})
	dir := t.TempDir()
	a := wire.Action{
		Args: []string{"./tool", "a b"},
		Inputs: []wire.Input{
			{Name: "tool", Executable: true, Path: writeTemp(t, "#!/bin/sh\n{ cat z é a; echo $1; } >out; touch unasked")},
			{Name: "z", Path: writeTemp(t, "1")}, {Name: "é", Path: writeTemp(t, "2")}, {Name: "a", Path: writeTemp(t, "")},
		},
		Output: wire.Output{Name: "out", Path: dir + "/result"},
	}
	for range 2 {
		require.NoError(t, execute(t, x, a))
		assert.Equal(t, "12a b\n", contentOf(t, dir+"/result"))
		written, _ := filepath.Glob(dir + "/*")
		assert.Equal(t, []string{dir + "/result"}, written)
		require.NoError(t, os.Remove(dir+"/result"))
	}
	assert.Equal(t, []servers.Run{{Args: a.Args, Instance: "main", Platform: []string{"OSFamily=linux", "pool=gpu"}}}, server.Runs(),
		"the second call is answered from the action cache")
}

func TestFailureIsNotTakenFromTheActionCache(t *testing.T) {
	t.Parallel()
	server := servers.StartExecutor(t)
	x, a := newExecutor(wire.Config{Executor: server.URL}), script(t, "echo why >out; exit 3")
	for range 2 {
		require.NoError(t, execute(t, x, a))
		assert.Equal(t, "why\n", contentOf(t, a.Output.Path))
	}
	assert.Len(t, server.Runs(), 2)
}

func TestActionsSendAnInputOnce(t *testing.T) {
	t.Parallel()
	server := servers.StartExecutor(t)
	x, content := newExecutor(wire.Config{Executor: server.URL}), string(noise(4<<20))
	var all sync.WaitGroup
	for i := range 3 {
		a := script(t, "echo "+strconv.Itoa(i)+" >out", content)
		all.Go(func() { assert.NoError(t, execute(t, x, a)) })
	}
	all.Wait()
	assert.InDelta(t, len(content), server.Uploaded(), 10_000)
}

func TestExecuteRefusesBadActions(t *testing.T) {
	t.Parallel()
	x := newExecutor(wire.Config{Executor: servers.StartExecutor(t).URL})
	for cause, in := range map[string]wire.Input{
		"no plain name": {Name: "../x", Path: writeTemp(t, "")},
		"no such file":  {Name: "x", Path: filepath.Join(t.TempDir(), "absent")},
	} {
		require.ErrorContains(t, execute(t, x, wire.Action{Args: []string{"/bin/true"}, Inputs: []wire.Input{in}}), cause)
	}
	assert.Zero(t, x.guard.check(t.Context()).Faults, "neither is the server's fault")
}

// intercept replaces the streaming method whose name ends in method.
func intercept(method string, replacement func(stream grpc.ServerStream, original func(grpc.ServerStream) error) error) grpc.ServerOption {
	return grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		original := func(stream grpc.ServerStream) error { return handler(server, stream) }
		if strings.HasSuffix(info.FullMethod, method) {
			return replacement(stream, original)
		}
		return original(stream)
	})
}

func TestFaultyExecutorIsAvoided(t *testing.T) {
	t.Parallel()
	cacheOnly, _ := servers.BazelRemote(t)
	var dying atomic.Pointer[servers.Executor]
	dying.Store(servers.StartExecutor(t, intercept("/Execute", func(stream grpc.ServerStream, _ func(grpc.ServerStream) error) error {
		_ = servers.Announce(stream, repb.ExecutionStage_EXECUTING)
		go dying.Load().Stop()
		<-stream.Context().Done()
		return stream.Context().Err()
	})))
	lying := servers.StartExecutor(t, intercept("/Read", func(stream grpc.ServerStream, _ func(grpc.ServerStream) error) error {
		return stream.SendMsg(&bytestream.ReadResponse{Data: []byte("no\n")})
	}))

	var all sync.WaitGroup
	for _, c := range []struct{ url, script, cause string }{
		{"grpc://" + servers.Refused(t), "", "connection refused"},
		{"grpc://" + servers.Silent(t), "", "no progress"},
		{"grpc://" + cacheOnly, "", "Unimplemented"},
		{"http://" + cacheOnly, "", "must begin with grpc://"},
		{dying.Load().URL, "", "Unavailable"},
		{lying.URL, "echo ok >out", "does not match its digest"},
		{servers.StartExecutor(t).URL, "echo no ptrace >&2; exit 1", `status 1 and no output: "no ptrace"`},
	} {
		x, a := newExecutor(wire.Config{Executor: c.url}), script(t, c.script)
		all.Go(func() {
			for range failuresInARow {
				assert.ErrorContains(t, execute(t, x, a), c.cause)
			}
			assert.NoFileExists(t, a.Output.Path)
			before := x.guard.health()
			assert.ErrorContains(t, execute(t, x, a), c.cause)
			assert.Equal(t, before, x.guard.check(t.Context()))
		})
	}
	all.Wait()
}

func TestLostWorkerCostsOnlyItsActions(t *testing.T) {
	t.Parallel()
	const many = 2 * failuresInARow
	var calls atomic.Int64
	var together sync.WaitGroup
	together.Add(many)
	x := staged(servers.StartExecutor(t, intercept("/Execute", func(stream grpc.ServerStream, original func(grpc.ServerStream) error) error {
		if calls.Add(1) > many {
			return original(stream)
		}
		together.Done()
		together.Wait()
		return finish(stream, status.Error(codes.Internal, "the worker is gone"))
	})).URL)
	var all sync.WaitGroup
	for i := range many {
		a := script(t, strconv.Itoa(i))
		all.Go(func() { assert.ErrorContains(t, execute(t, x, a), "the worker is gone") })
	}
	all.Wait()
	require.NoError(t, execute(t, x, script(t, "echo >out")))
}

// A reticent stream tells no stage.
type reticent struct{ grpc.ServerStream }

func (r reticent) SendMsg(m any) error {
	op := proto.CloneOf(m.(*longrunningpb.Operation))
	op.Metadata = nil
	return r.ServerStream.SendMsg(op)
}

// oneWorker starts a server that runs one action at a time.
func oneWorker(t *testing.T, tellsStages bool) string {
	worker := make(chan struct{}, 1)
	return servers.StartExecutor(t, intercept("/Execute", func(stream grpc.ServerStream, original func(grpc.ServerStream) error) error {
		if !tellsStages {
			stream = reticent{stream}
		}
		select {
		case worker <- struct{}{}:
		default:
			_ = servers.Announce(stream, repb.ExecutionStage_QUEUED)
			worker <- struct{}{}
		}
		defer func() { <-worker }()
		return original(stream)
	})).URL
}

func TestOnlyAQueuedActionIsDelayed(t *testing.T) {
	t.Parallel()
	clusters := map[string]func(*testing.T) string{
		"with stages": func(t *testing.T) string { return oneWorker(t, true) },
		"without":     func(t *testing.T) string { return oneWorker(t, false) },
	}
	if toolbox.Long() {
		clusters["Bazel's worker"] = func(t *testing.T) string { return "grpc://" + servers.BazelWorker(t, 1) }
	}
	for name, start := range clusters {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x, signs := newExecutor(wire.Config{Executor: start(t)}), t.TempDir()
			require.NoError(t, errors.Join(os.Chmod(signs, 0o777), execute(t, x, script(t, "echo first >out"))))
			var longIsDelayed atomic.Bool
			long, done := script(t, "cd "+signs+"; : >begun; until [ -e release ]; do sleep 0.1; done; cd -; echo >out"), make(chan error)
			go func() { done <- x.Execute(t.Context(), long, longIsDelayed.Store) }()
			require.Eventually(t, func() bool { _, err := os.Stat(signs + "/begun"); return err == nil }, time.Minute, 10*time.Millisecond)

			for i := range 2 {
				require.ErrorIs(t, executeUnlessDelayed(t, x, script(t, strconv.Itoa(i))), errDelayed)
			}
			assert.False(t, longIsDelayed.Load())
			require.NoError(t, errors.Join(os.WriteFile(signs+"/release", nil, 0o666), <-done))
			require.NoError(t, execute(t, x, script(t, "echo last >out")))
			assert.Zero(t, x.guard.health().Faults)
		})
	}
}

func TestFullClusterIsNotSentWhatThisMachineWillRun(t *testing.T) {
	t.Parallel()
	const actions, leavers = 3 * shortestQueue, shortestQueue
	var calls atomic.Int64
	room := make(chan struct{})
	x := staged(servers.StartExecutor(t, intercept("/Execute", func(stream grpc.ServerStream, original func(grpc.ServerStream) error) error {
		calls.Add(1)
		<-room
		return original(stream)
	})).URL)
	var all sync.WaitGroup
	for i := range actions - leavers {
		a := script(t, "echo "+strconv.Itoa(i)+" >out")
		all.Go(func() { assert.NoError(t, execute(t, x, a)) })
	}
	require.Eventually(t, func() bool { return calls.Load() == shortestQueue }, time.Minute, time.Millisecond)
	for i := range leavers {
		require.ErrorIs(t, executeUnlessDelayed(t, x, script(t, strconv.Itoa(i))), errDelayed)
	}
	close(room)
	all.Wait()
	assert.EqualValues(t, actions-leavers, calls.Load())
}

package remote

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/bytestream"
	"google.golang.org/grpc"

	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/testkit/servers"
	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// script is an action that runs text in a shell, and must write the file "out".
func script(t *testing.T, text string) wire.Action {
	return wire.Action{
		Args:    []string{"/bin/sh", "-c", text},
		Env:     []string{"PATH=/usr/bin:/bin"},
		Outputs: []wire.Output{{Name: "out", Path: filepath.Join(t.TempDir(), "out")}},
	}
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
		Args: []string{"bin/tool", "a b"},
		Env:  []string{"V=old", "PATH=/usr/bin:/bin", "V=new"},
		Inputs: []wire.Input{
			{Name: "./bin/tool", Executable: true, Path: writeTemp(t, "#!/bin/sh\ncat z src/é/x a >o/out; echo $1 $V; echo warning >&2; touch unasked empty")},
			{Name: "z", Path: writeTemp(t, "1")}, {Name: "src/é/x", Path: writeTemp(t, "2")}, {Name: "a", Path: writeTemp(t, "")},
		},
		Outputs: []wire.Output{{Name: "o/out", Path: dir + "/result"}, {Name: "empty", Path: dir + "/empty"}},
	}
	for range 2 {
		outcome, err := x.Execute(t.Context(), a)
		require.NoError(t, err)
		assert.Equal(t, wire.Outcome{Stdout: []byte("a b new\n"), Stderr: []byte("warning\n")}, outcome)
		assert.Equal(t, "12", contentOf(t, dir+"/result"))
		written, _ := filepath.Glob(dir + "/*")
		assert.Equal(t, []string{dir + "/empty", dir + "/result"}, written)
		require.NoError(t, os.Remove(dir+"/result"))
	}
	assert.Equal(t, []servers.Run{{Args: a.Args, Instance: "main", Platform: []string{"OSFamily=linux", "pool=gpu"}}}, server.Runs(),
		"the second call is answered from the action cache")
}

func TestExecuteFailingCommand(t *testing.T) {
	t.Parallel()
	server := servers.StartExecutor(t)
	x := newExecutor(wire.Config{Executor: server.URL})
	a := script(t, "echo half >out; echo error >&2; exit 3")
	for range 2 {
		outcome, err := x.Execute(t.Context(), a)
		require.NoError(t, err)
		assert.Equal(t, wire.Outcome{Status: 3, Stderr: []byte("error\n")}, outcome)
		assert.NoFileExists(t, a.Outputs[0].Path)
	}
	assert.Len(t, server.Runs(), 2, "a failure is not taken from the action cache")
}

func TestExecuteSendsARealToolOnce(t *testing.T) {
	toolbox.SkipIfShort(t)
	t.Parallel()
	server := servers.StartExecutor(t)
	x := newExecutor(wire.Config{Executor: server.URL})
	ptxas := toolbox.Path("cuda-12.8", "bin", "ptxas")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/k.ptx", []byte(".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n"), 0o666))

	var all sync.WaitGroup
	archs := []string{"sm_80", "sm_86", "sm_90"}
	for _, arch := range archs {
		all.Go(func() {
			_, err := x.Execute(t.Context(), wire.Action{
				Args:    []string{"./ptxas", "-arch", arch, "k.ptx", "-o", "k.cubin"},
				Inputs:  []wire.Input{{Name: "ptxas", Path: ptxas, Executable: true}, {Name: "k.ptx", Path: dir + "/k.ptx"}},
				Outputs: []wire.Output{{Name: "k.cubin", Path: filepath.Join(dir, arch)}},
			})
			assert.NoError(t, err)
		})
	}
	all.Wait()
	for _, arch := range archs {
		local := exec.Command(ptxas, "-arch", arch, "k.ptx", "-o", "k.cubin")
		local.Dir = dir
		require.NoError(t, local.Run())
		assert.Equal(t, contentOf(t, dir+"/k.cubin"), contentOf(t, filepath.Join(dir, arch)))
	}
	info, err := os.Stat(ptxas)
	require.NoError(t, err)
	assert.InDelta(t, info.Size(), server.Uploaded(), 10_000)
}

func TestExecuteRefusesBadActions(t *testing.T) {
	t.Parallel()
	x := newExecutor(wire.Config{Executor: servers.StartExecutor(t).URL})
	for cause, in := range map[string]wire.Input{
		"not a file inside": {Name: "../x", Path: writeTemp(t, "")},
		"no such file":      {Name: "x", Path: filepath.Join(t.TempDir(), "absent")},
	} {
		_, err := x.Execute(t.Context(), wire.Action{Args: []string{"/bin/true"}, Inputs: []wire.Input{in}})
		require.ErrorContains(t, err, cause)
	}
	assert.Equal(t, wire.Health{}, x.guard.check(t.Context()), "neither is the server's fault")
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

func queueForEver(stream grpc.ServerStream, _ func(grpc.ServerStream) error) error {
	_ = servers.Announce(stream, repb.ExecutionStage_QUEUED)
	<-stream.Context().Done()
	return nil
}

func TestExecutorFaults(t *testing.T) {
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
	mute := servers.StartExecutor(t, intercept("/Execute", func(stream grpc.ServerStream, _ func(grpc.ServerStream) error) error {
		<-stream.Context().Done()
		return nil
	}))

	var all sync.WaitGroup
	for _, c := range []struct{ url, script, cause string }{
		{"grpc://" + servers.Refused(t), "", "connection refused"},
		{"grpc://" + servers.Silent(t), "", "for 2s"},
		{"grpc://" + cacheOnly, "", "Unimplemented"},
		{"http://" + cacheOnly, "", "must begin with grpc://"},
		{mute.URL, "", "for 2s"},
		{dying.Load().URL, "", "Unavailable"},
		{lying.URL, "echo ok >out", "does not match its digest"},
		{servers.StartExecutor(t).URL, "true", "without writing out"},
		{servers.StartExecutor(t, intercept("/Execute", queueForEver)).URL, "", "no worker took"},
	} {
		x, a := newExecutor(wire.Config{Executor: c.url}), script(t, c.script)
		all.Go(func() {
			_, fault := x.Execute(t.Context(), a)
			assert.ErrorContains(t, fault, c.cause)
			assert.NoFileExists(t, a.Outputs[0].Path)
			before := x.guard.health()
			_, again := x.Execute(t.Context(), a)
			assert.Equal(t, fault, again)
			assert.Equal(t, before, x.guard.check(t.Context()))
		})
	}
	all.Wait()
}

func TestLongActionOnAFullCluster(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	server := servers.StartExecutor(t, intercept("/Execute", func(stream grpc.ServerStream, original func(grpc.ServerStream) error) error {
		if calls.Add(1) == 2 {
			return queueForEver(stream, nil)
		}
		return original(stream)
	}))
	x := newExecutor(wire.Config{Executor: server.URL})
	release := filepath.Join(t.TempDir(), "release")
	long := script(t, `sleep 4; until [ -e "$RELEASE" ]; do sleep 0.1; done; echo >out`)
	long.Env = append(long.Env, "RELEASE="+release)
	done := make(chan error)
	go func() { _, err := x.Execute(t.Context(), long); done <- err }()
	require.Eventually(t, func() bool { return x.running.Load() == 1 }, time.Minute, time.Millisecond)

	for i := range 3 {
		_, err := x.Execute(t.Context(), script(t, strconv.Itoa(i)))
		require.ErrorContains(t, err, "workers are busy")
	}
	assert.EqualValues(t, 2, calls.Load(), "only one action waits to find out")

	require.NoError(t, os.WriteFile(release, nil, 0o666))
	require.NoError(t, <-done, "an action may be silent for longer than a server")
	_, err := x.Execute(t.Context(), script(t, "echo >out"))
	require.NoError(t, err)
}

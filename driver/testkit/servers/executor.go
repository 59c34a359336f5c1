package servers

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"github.com/bazelbuild/remote-apis/build/bazel/semver"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/bytestream"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/anypb"
)

// An Executor is a Remote Execution API server in this process, for faults and for the
// newer API that [BazelWorker] lacks. It runs each action in a folder of its own, with only
// the action's inputs. Like Buildbarn, it inlines nothing.
type Executor struct {
	URL string
	// Stop ends the server at once, as a crash would.
	Stop func()

	storage *storage
	dir     string
	user    *syscall.SysProcAttr
	mu      sync.Mutex
	runs    []Run
	ended   sync.Map // the name of an operation to its last update
}

// A Run is an action that an Executor ran.
type Run struct {
	Args     []string
	Instance string
	Platform []string // NAME=VALUE
}

// StartExecutor starts an Executor. Interceptors among the options can inject faults.
func StartExecutor(t testing.TB, options ...grpc.ServerOption) *Executor {
	l := listen(t)
	server := grpc.NewServer(append(options, grpc.WaitForHandlers(true))...)
	x := &Executor{URL: "grpc://" + l.Addr().String(), Stop: server.Stop, storage: newStorage(), dir: t.TempDir()}
	if os.Getuid() == 0 { // a worker has no privileges
		const nobody = 65534
		x.user = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		require.NoError(t, os.Chmod(filepath.Dir(x.dir), 0o755))
	}
	repb.RegisterExecutionServer(server, execution{Executor: x})
	repb.RegisterCapabilitiesServer(server, execution{Executor: x})
	repb.RegisterActionCacheServer(server, x.storage)
	repb.RegisterContentAddressableStorageServer(server, x.storage)
	bytestream.RegisterByteStreamServer(server, x.storage)
	go func() { _ = server.Serve(l) }()
	t.Cleanup(server.Stop)
	return x
}

// Runs returns the actions that were run, oldest first.
func (x *Executor) Runs() []Run {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.runs)
}

// Uploaded returns how many bytes of blobs clients have sent.
func (x *Executor) Uploaded() int64 { return x.storage.uploaded.Load() }

// Evict drops every blob.
func (x *Executor) Evict() {
	x.storage.blobs.Clear()
	x.storage.add(nil)
}

// Limit makes the server announce limits, and enforce that of a batch.
func (x *Executor) Limit(limits *repb.CacheCapabilities) { x.storage.limits.Store(limits) }

type execution struct {
	repb.UnimplementedExecutionServer
	*Executor
}

func (x execution) GetCapabilities(context.Context, *repb.GetCapabilitiesRequest) (*repb.ServerCapabilities, error) {
	return &repb.ServerCapabilities{
		CacheCapabilities: x.storage.limits.Load(), ExecutionCapabilities: &repb.ExecutionCapabilities{ExecEnabled: true}, HighApiVersion: &semver.SemVer{Major: 2, Minor: 3},
	}, nil
}

// Announce tells a client the stage of its action.
func Announce(stream grpc.ServerStream, stage repb.ExecutionStage_Value) error {
	return announce(stream, rand.Text(), stage)
}

func announce(stream grpc.ServerStream, name string, stage repb.ExecutionStage_Value) error {
	about, err := anypb.New(&repb.ExecuteOperationMetadata{Stage: stage})
	if err != nil {
		return err
	}
	return stream.SendMsg(&longrunningpb.Operation{Name: name, Metadata: about})
}

func (x execution) Execute(request *repb.ExecuteRequest, stream repb.Execution_ExecuteServer) error {
	name := rand.Text()
	if err := announce(stream, name, repb.ExecutionStage_EXECUTING); err != nil {
		return err
	}
	result, err := x.run(stream.Context(), request)
	if err != nil {
		return err
	}
	x.storage.results.Store(request.GetActionDigest().GetHash(), result)
	response, err := anypb.New(&repb.ExecuteResponse{Result: result})
	if err != nil {
		return err
	}
	last := &longrunningpb.Operation{Name: name, Done: true, Result: &longrunningpb.Operation_Response{Response: response}}
	x.ended.Store(name, last)
	return stream.Send(last)
}

// WaitExecution knows the operations that have ended. The others end with their stream.
func (x execution) WaitExecution(request *repb.WaitExecutionRequest, stream repb.Execution_WaitExecutionServer) error {
	if last, ok := x.ended.Load(request.GetName()); ok {
		return stream.SendMsg(last)
	}
	return status.Error(codes.NotFound, "no such operation")
}

func (x *Executor) run(ctx context.Context, request *repb.ExecuteRequest) (*repb.ActionResult, error) {
	var action repb.Action
	var command repb.Command
	if err := x.storage.message(request.GetActionDigest(), &action); err != nil {
		return nil, err
	}
	if err := x.storage.message(action.GetCommandDigest(), &command); err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp(x.dir, "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(root)
	if err := x.layOut(root, action.GetInputRootDigest()); err != nil {
		return nil, err
	}

	run := Run{Args: command.GetArguments(), Instance: request.GetInstanceName()}
	for _, p := range action.GetPlatform().GetProperties() {
		run.Platform = append(run.Platform, p.GetName()+"="+p.GetValue())
	}
	if !action.GetDoNotCache() { // else it is a scout
		x.mu.Lock()
		x.runs = append(x.runs, run)
		x.mu.Unlock()
	}

	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, run.Args[0], run.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = root, []string{}, &stdout, &stderr
	cmd.SysProcAttr = x.user
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}

	result := &repb.ActionResult{
		ExitCode:     int32(cmd.ProcessState.ExitCode()),
		StdoutDigest: x.storage.add(stdout.Bytes()),
		StderrDigest: x.storage.add(stderr.Bytes()),
	}
	for _, name := range command.GetOutputPaths() {
		if data, err := os.ReadFile(filepath.Join(root, name)); err == nil {
			result.OutputFiles = append(result.OutputFiles, &repb.OutputFile{Path: name, Digest: x.storage.add(data)})
		}
	}
	return result, nil
}

func (x *Executor) layOut(path string, d *repb.Digest) error {
	var dir repb.Directory
	if err := errors.Join(x.storage.message(d, &dir), os.Chmod(path, 0o777)); err != nil {
		return err
	}
	if !slices.IsSortedFunc(dir.GetFiles(), func(a, b *repb.FileNode) int { return strings.Compare(a.GetName(), b.GetName()) }) {
		return status.Error(codes.InvalidArgument, "a folder's files are not sorted")
	}
	for _, file := range dir.GetFiles() {
		data, err := x.storage.get(file.GetDigest().GetHash())
		if err != nil {
			return err
		}
		perm := os.FileMode(0o444)
		if file.GetIsExecutable() {
			perm = 0o555
		}
		// A child forked meanwhile would keep the file open, and unfit to execute.
		syscall.ForkLock.RLock()
		err = os.WriteFile(filepath.Join(path, file.GetName()), data, perm)
		syscall.ForkLock.RUnlock()
		if err != nil {
			return err
		}
	}
	return nil
}

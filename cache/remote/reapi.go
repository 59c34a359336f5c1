package remote

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"sync/atomic"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
)

// A reapi is a server of the Remote Execution API. As a cache, it is a store.
type reapi struct {
	conn     *grpc.ClientConn
	instance string
	offered  atomic.Pointer[repb.ServerCapabilities] // once they are known
}

// dialREAPI does not connect yet. The URL's path names the instance if the settings do not.
func dialREAPI(e endpoint, instance string) (*reapi, error) {
	transport, port := insecure.NewCredentials(), ":80"
	if e.scheme == "grpcs" {
		config, err := e.tlsConfig()
		if err != nil {
			return nil, err
		}
		transport, port = credentials.NewTLS(config), ":443"
	}
	if (&url.URL{Host: e.host}).Port() != "" {
		port = ""
	}
	about, err := proto.Marshal(&repb.RequestMetadata{ToolDetails: &repb.ToolDetails{ToolName: "warpcc"}, ToolInvocationId: newUUID()})
	if err != nil {
		return nil, err
	}
	headers := callHeaders{"build.bazel.remote.execution.v2.requestmetadata-bin": string(about)}
	if name, value := e.authorization(); name != "" {
		headers[name] = value
	}
	conn, err := grpc.NewClient("dns:///"+e.host+port,
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(headers),
		grpc.WithUnaryInterceptor(retryUnary),
		grpc.WithUserAgent("warpcc"),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxEntry)))
	return &reapi{conn: conn, instance: cmp.Or(instance, strings.Trim(e.path, "/"))}, err
}

// callHeaders go with every call.
type callHeaders map[string]string

func (h callHeaders) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return h, nil
}

func (callHeaders) RequireTransportSecurity() bool { return false }

func missing(err error) error {
	if status.Code(err) == codes.NotFound {
		return wire.ErrMiss
	}
	return err
}

// messages are small blobs that are made in memory.
type messages map[digest][]byte

func (m messages) add(message proto.Message) (digest, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	d := digestOf(data)
	m[d] = data
	return d, err
}

// keyAction returns the action that stands for a key. The API files results only
// under actions that it holds, and this one is no real action's.
func keyAction(key cache.Key) (digest, messages, error) {
	m := messages{}
	command, err := m.add(&repb.Command{Arguments: []string{"warpcc-entry", key.String()}})
	if err != nil {
		return digest{}, nil, err
	}
	action, err := m.add(&repb.Action{CommandDigest: command.proto(), InputRootDigest: digestOf(nil).proto()})
	return action, m, err
}

func (r *reapi) entry(ctx context.Context, key cache.Key) (entry, error) {
	action, _, err := keyAction(key)
	if err != nil {
		return entry{}, err
	}
	result, err := r.result(ctx, action)
	if err != nil {
		return entry{}, err
	}
	if result.StdoutRaw, err = r.content(ctx, result.GetStdoutRaw(), result.GetStdoutDigest()); err != nil {
		return entry{}, err
	}
	return entryOf(result)
}

// setEntry stores the bundle as a blob, since action caches are made for small
// values. Servers that can, send it back inline.
func (r *reapi) setEntry(ctx context.Context, key cache.Key, e entry) error {
	action, blobs, err := keyAction(key)
	if err != nil {
		return err
	}
	bundle := digestOf(e.bundle)
	blobs[bundle] = e.bundle
	if err := r.setBlobs(ctx, blobs); err != nil {
		return err
	}
	result := e.result()
	result.StdoutRaw, result.StdoutDigest = nil, bundle.proto()
	meterOf(ctx).roundTrip()
	_, err = repb.NewActionCacheClient(r.conn).UpdateActionResult(ctx, &repb.UpdateActionResultRequest{
		InstanceName: r.instance, ActionDigest: action.proto(), ActionResult: result,
	})
	return err
}

func (r *reapi) result(ctx context.Context, action digest) (*repb.ActionResult, error) {
	meterOf(ctx).roundTrip()
	result, err := repb.NewActionCacheClient(r.conn).GetActionResult(ctx, &repb.GetActionResultRequest{
		InstanceName: r.instance, ActionDigest: action.proto(), InlineStdout: true, InlineStderr: true,
	})
	return result, missing(err)
}

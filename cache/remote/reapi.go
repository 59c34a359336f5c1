package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strconv"
	"strings"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/genproto/googleapis/bytestream"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
)

const (
	batchLimit  = 2 << 20 // well under the 4 MiB that servers take in one message
	streamPiece = 64 << 10
)

// A reapi is a server of the Remote Execution API. As a cache, it is a store.
type reapi struct {
	conn     *grpc.ClientConn
	instance string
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
	headers := callHeaders{}
	if name, value := e.authorization(); name != "" {
		headers[name] = value
	}
	conn, err := grpc.NewClient("dns:///"+e.host+port,
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(headers),
		grpc.WithUserAgent("warpcc"),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxEntry)))
	return &reapi{conn, cmp.Or(instance, strings.Trim(e.path, "/"))}, err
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

// content returns a small blob that the server may have sent inline.
func (r *reapi) content(ctx context.Context, inline []byte, ref *repb.Digest) ([]byte, error) {
	if ref == nil {
		return inline, nil
	}
	d, err := parseDigest(ref, maxEntry)
	if err != nil {
		return nil, err
	}
	if digestOf(inline) == d {
		return inline, nil
	}
	var data bytes.Buffer
	err = r.copyBlob(ctx, &data, d)
	return data.Bytes(), err
}

// copyBlob fails, after writing, if the content is not d's.
func (r *reapi) copyBlob(ctx context.Context, w io.Writer, d digest) error {
	body, err := r.blob(ctx, d)
	if err != nil {
		return err
	}
	defer body.Close()
	got, err := copyDigest(w, &download{r: io.LimitReader(body, d.size+1), meter: meterOf(ctx)})
	if err == nil && got != d {
		return fmt.Errorf("blob %.16s does not match its digest", d.hex())
	}
	return err
}

func (r *reapi) resource(prefix string, d digest) string {
	return path.Join(r.instance, prefix, "blobs", d.hex(), strconv.FormatInt(d.size, 10))
}

func (r *reapi) blob(ctx context.Context, d digest) (io.ReadCloser, error) {
	if d.size == 0 {
		return io.NopCloser(bytes.NewReader(nil)), nil
	}
	meterOf(ctx).roundTrip()
	stream, err := bytestream.NewByteStreamClient(r.conn).Read(ctx, &bytestream.ReadRequest{ResourceName: r.resource("", d)})
	if err != nil {
		return nil, err
	}
	return openPieces(func() ([]byte, error) {
		piece, err := stream.Recv()
		return piece.GetData(), missing(err)
	})
}

func (r *reapi) setBlob(ctx context.Context, d digest, content *io.SectionReader) error {
	meterOf(ctx).roundTrip()
	stream, err := bytestream.NewByteStreamClient(r.conn).Write(ctx)
	if err != nil {
		return err
	}
	name := r.resource("uploads/"+newUUID(), d)
	for offset := int64(0); offset < d.size; offset += streamPiece {
		piece := make([]byte, min(d.size-offset, streamPiece))
		if _, err := io.ReadFull(content, piece); err != nil {
			return err
		}
		request := &bytestream.WriteRequest{ResourceName: name, WriteOffset: offset, Data: piece, FinishWrite: d.size-offset <= streamPiece}
		if err := stream.Send(request); errors.Is(err, io.EOF) {
			break // the server has the blob already, or refuses it: its answer tells
		} else if err != nil {
			return err
		}
	}
	_, err = stream.CloseAndRecv()
	return err
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// setBlobs uploads in one call as many of the blobs as fit, and the rest one by one.
func (r *reapi) setBlobs(ctx context.Context, blobs messages) error {
	batch := &repb.BatchUpdateBlobsRequest{InstanceName: r.instance}
	room := int64(batchLimit)
	for d, data := range blobs {
		if d.size <= room {
			room -= d.size
			batch.Requests = append(batch.Requests, &repb.BatchUpdateBlobsRequest_Request{Digest: d.proto(), Data: data})
		} else if err := r.setBlob(ctx, d, metered(ctx, bytes.NewReader(data), d.size)); err != nil {
			return err
		}
	}
	if len(batch.Requests) == 0 {
		return nil
	}
	meterOf(ctx).roundTrip()
	answer, err := repb.NewContentAddressableStorageClient(r.conn).BatchUpdateBlobs(ctx, batch)
	for _, blob := range answer.GetResponses() {
		err = cmp.Or(err, status.ErrorProto(blob.GetStatus()))
	}
	return err
}

package servers

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/genproto/googleapis/bytestream"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// storage is an Executor's action cache and content store, in memory.
type storage struct {
	repb.UnimplementedContentAddressableStorageServer
	bytestream.UnimplementedByteStreamServer

	blobs    sync.Map // hash to []byte
	results  sync.Map // hash to *repb.ActionResult
	uploaded atomic.Int64
	limits   atomic.Pointer[repb.CacheCapabilities]
}

func newStorage() *storage {
	s := new(storage)
	s.add(nil)
	return s
}

func (s *storage) add(data []byte) *repb.Digest {
	sum := sha256.Sum256(data)
	d := &repb.Digest{Hash: hex.EncodeToString(sum[:]), SizeBytes: int64(len(data))}
	s.blobs.Store(d.GetHash(), data)
	return d
}

func (s *storage) receive(hash string, data []byte) error {
	s.uploaded.Add(int64(len(data)))
	if s.add(data).GetHash() != hash {
		return status.Error(codes.InvalidArgument, "the content does not match its digest")
	}
	return nil
}

func (s *storage) get(hash string) ([]byte, error) {
	if data, ok := s.blobs.Load(hash); ok {
		return data.([]byte), nil
	}
	return nil, status.Error(codes.NotFound, "no blob "+hash)
}

func (s *storage) message(d *repb.Digest, m proto.Message) error {
	data, err := s.get(d.GetHash())
	if err != nil {
		return err
	}
	return proto.Unmarshal(data, m)
}

func (s *storage) GetActionResult(_ context.Context, r *repb.GetActionResultRequest) (*repb.ActionResult, error) {
	if result, ok := s.results.Load(r.GetActionDigest().GetHash()); ok {
		return result.(*repb.ActionResult), nil
	}
	return nil, status.Error(codes.NotFound, "no result")
}

func (s *storage) UpdateActionResult(_ context.Context, r *repb.UpdateActionResultRequest) (*repb.ActionResult, error) {
	s.results.Store(r.GetActionDigest().GetHash(), r.GetActionResult())
	return r.GetActionResult(), nil
}

func (s *storage) FindMissingBlobs(_ context.Context, r *repb.FindMissingBlobsRequest) (*repb.FindMissingBlobsResponse, error) {
	return &repb.FindMissingBlobsResponse{MissingBlobDigests: slices.DeleteFunc(r.GetBlobDigests(), func(d *repb.Digest) bool {
		_, ok := s.blobs.Load(d.GetHash())
		return ok
	})}, nil
}

func (s *storage) BatchUpdateBlobs(_ context.Context, r *repb.BatchUpdateBlobsRequest) (*repb.BatchUpdateBlobsResponse, error) {
	if limit := s.limits.Load().GetMaxBatchTotalSizeBytes(); limit > 0 && int64(proto.Size(r)) > limit {
		return nil, status.Error(codes.InvalidArgument, "the batch is too large")
	}
	answer := new(repb.BatchUpdateBlobsResponse)
	for _, blob := range r.GetRequests() {
		err := s.receive(blob.GetDigest().GetHash(), blob.GetData())
		answer.Responses = append(answer.Responses, &repb.BatchUpdateBlobsResponse_Response{Digest: blob.GetDigest(), Status: status.Convert(err).Proto()})
	}
	return answer, nil
}

// hashIn takes a resource name, which ends in HASH/SIZE.
func hashIn(resource string) string { return path.Base(path.Dir(resource)) }

func (s *storage) Read(r *bytestream.ReadRequest, stream bytestream.ByteStream_ReadServer) error {
	data, err := s.get(hashIn(r.GetResourceName()))
	if err != nil {
		return err
	}
	for piece := range slices.Chunk(data[r.GetReadOffset():], 64<<10) {
		if err := stream.Send(&bytestream.ReadResponse{Data: piece}); err != nil {
			return err
		}
	}
	return nil
}

func (s *storage) Write(stream bytestream.ByteStream_WriteServer) error {
	first, err := stream.Recv()
	data := first.GetData()
	for r := first; err == nil && !r.GetFinishWrite(); data = append(data, r.GetData()...) {
		r, err = stream.Recv()
	}
	if err == nil {
		err = s.receive(hashIn(first.GetResourceName()), data)
	}
	if err != nil {
		return err
	}
	return stream.SendAndClose(&bytestream.WriteResponse{CommittedSize: int64(len(data))})
}

package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/genproto/googleapis/bytestream"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	batchLimit = 2 << 20 // well under the 4 MiB that servers take in one message
	// batchFraming is what a blob adds to a batch besides its content. Some
	// servers announce the limit of a whole message.
	batchFraming = 128
	streamPiece  = 64 << 10
)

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

// blobName is what the API calls d, after the instance and any prefix.
func blobName(d digest) string { return path.Join("blobs", d.hex(), strconv.FormatInt(d.size, 10)) }

// blob resumes a stream that breaks at the place where it broke.
func (r *reapi) blob(ctx context.Context, d digest) (io.ReadCloser, error) {
	if d.size == 0 {
		return io.NopCloser(bytes.NewReader(nil)), nil
	}
	meterOf(ctx).roundTrip()
	var stream bytestream.ByteStream_ReadClient
	var offset int64
	return openPieces(func() ([]byte, error) {
		var piece *bytestream.ReadResponse
		err := retrying(ctx, func() (err error) {
			if stream == nil {
				request := &bytestream.ReadRequest{ResourceName: path.Join(r.instance, blobName(d)), ReadOffset: offset}
				if stream, err = bytestream.NewByteStreamClient(r.conn).Read(ctx, request); err != nil {
					return err
				}
			}
			if piece, err = stream.Recv(); err != nil && !errors.Is(err, io.EOF) {
				stream = nil
			}
			return err
		})
		offset += int64(len(piece.GetData()))
		return piece.GetData(), missing(err)
	})
}

// capabilities asks the server what it can do, and notes the answer.
func (r *reapi) capabilities(ctx context.Context) (*repb.ServerCapabilities, error) {
	answer, err := repb.NewCapabilitiesClient(r.conn).GetCapabilities(ctx, &repb.GetCapabilitiesRequest{InstanceName: r.instance})
	// A server that will not tell has no limit that a client could respect.
	if code := status.Code(err); code == codes.OK || code == codes.Unimplemented || code == codes.PermissionDenied {
		r.offered.Store(cmp.Or(answer, new(repb.ServerCapabilities)))
	}
	return answer, err
}

// acquaint asks for the server's capabilities, unless they are known.
func (r *reapi) acquaint(ctx context.Context) error {
	if r.offered.Load() == nil {
		if _, err := r.capabilities(ctx); r.offered.Load() == nil {
			return err
		}
	}
	return nil
}

// admits returns the server's limits, or a lapse if d is over them.
func (r *reapi) admits(ctx context.Context, d digest) (*repb.CacheCapabilities, error) {
	if err := r.acquaint(ctx); err != nil {
		return nil, err
	}
	limits := r.offered.Load().GetCacheCapabilities()
	if limit := limits.GetMaxCasBlobSizeBytes(); limit > 0 && d.size > limit {
		return nil, lapse{fmt.Errorf("a blob of %d bytes is over the server's limit of %d", d.size, limit)}
	}
	return limits, nil
}

func (r *reapi) setBlob(ctx context.Context, d digest, content *io.SectionReader) error {
	if _, err := r.admits(ctx, d); err != nil {
		return err
	}
	return retrying(ctx, func() error { return r.stream(ctx, d, io.NewSectionReader(content, 0, d.size)) })
}

// stream makes one attempt to upload a blob.
func (r *reapi) stream(ctx context.Context, d digest, content io.Reader) error {
	meterOf(ctx).roundTrip()
	stream, err := bytestream.NewByteStreamClient(r.conn).Write(ctx)
	if err != nil {
		return err
	}
	name := path.Join(r.instance, "uploads", newUUID(), blobName(d))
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
	answer, err := stream.CloseAndRecv()
	if err == nil && answer.GetCommittedSize() != d.size {
		return status.Errorf(codes.Unavailable, "it committed %d of a blob's %d bytes", answer.GetCommittedSize(), d.size)
	}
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
	var batched int64
	for d, data := range blobs {
		limits, err := r.admits(ctx, d)
		if err != nil {
			return err
		}
		if size := batched + batchFraming + d.size; size <= min(cmp.Or(limits.GetMaxBatchTotalSizeBytes(), batchLimit), batchLimit) {
			batched = size
			batch.Requests = append(batch.Requests, &repb.BatchUpdateBlobsRequest_Request{Digest: d.proto(), Data: data})
		} else if err := r.setBlob(ctx, d, metered(ctx, bytes.NewReader(data), d.size)); err != nil {
			return err
		}
	}
	if len(batch.Requests) == 0 {
		return nil
	}
	meterOf(ctx).roundTrip()
	// Each blob has a status of its own, which can also ask for a retry.
	var failed error
	refused := retrying(ctx, func() (refused error) {
		var answer *repb.BatchUpdateBlobsResponse
		answer, failed = repb.NewContentAddressableStorageClient(r.conn).BatchUpdateBlobs(ctx, batch)
		for _, blob := range answer.GetResponses() {
			refused = cmp.Or(refused, status.ErrorProto(blob.GetStatus()))
		}
		return refused
	})
	return cmp.Or(failed, refused)
}

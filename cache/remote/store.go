package remote

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/protobuf/proto"

	"github.com/warpcc/warpcc/cache"
)

const (
	maxEntry = 16 << 20 // a record with the blobs that travel inside it
	maxBlob  = 1 << 30
)

// A store is a shared cache, in the shape of Bazel's: replaceable entries, and
// blobs under their SHA-256. What is absent is wire.ErrMiss.
type store interface {
	entry(ctx context.Context, key cache.Key) (entry, error)
	setEntry(ctx context.Context, key cache.Key, e entry) error
	blob(ctx context.Context, d digest) (io.ReadCloser, error)
	setBlob(ctx context.Context, d digest, content *io.SectionReader) error
}

func openStore(e endpoint, instance string) (store, error) {
	var b bucket
	var err error
	switch e.scheme {
	case "grpc", "grpcs":
		return dialREAPI(e, instance)
	case "http", "https":
		b, err = openHTTP(e)
	case "redis", "rediss":
		b, err = openRedis(e)
	case "s3":
		b, err = openS3(e)
	default:
		b = folder(e.path)
	}
	return bucketStore{b}, err
}

// A digest names content on a server.
type digest struct {
	hash [sha256.Size]byte
	size int64
}

func digestOf(data []byte) digest { return digest{sha256.Sum256(data), int64(len(data))} }

// copyDigest copies r to w, and returns the digest of what it copied.
func copyDigest(w io.Writer, r io.Reader) (digest, error) {
	h := sha256.New()
	size, err := io.Copy(io.MultiWriter(w, h), r)
	return digest{[sha256.Size]byte(h.Sum(nil)), size}, err
}

func (d digest) hex() string { return hex.EncodeToString(d.hash[:]) }

func (d digest) proto() *repb.Digest { return &repb.Digest{Hash: d.hex(), SizeBytes: d.size} }

// parseDigest accepts a server's digest of at most limit bytes.
func parseDigest(p *repb.Digest, limit int64) (digest, error) {
	hash, err := hex.DecodeString(p.GetHash())
	if err != nil || len(hash) != sha256.Size {
		return digest{}, errors.New("a digest is not a SHA-256")
	}
	if size := p.GetSizeBytes(); size < 0 || size > limit {
		return digest{}, fmt.Errorf("a size of %d bytes is outside the limit of %d", size, limit)
	}
	return digest{[sha256.Size]byte(hash), p.GetSizeBytes()}, nil
}

// A bucket holds bytes under names. What is absent is wire.ErrMiss.
type bucket interface {
	get(ctx context.Context, name string) (io.ReadCloser, error)
	put(ctx context.Context, name string, content *io.SectionReader) error
}

// A bucketStore lays a store out as Bazel's HTTP cache does, so that servers
// which validate that layout accept it.
type bucketStore struct{ bucket }

func (s bucketStore) entry(ctx context.Context, key cache.Key) (entry, error) {
	body, err := s.get(ctx, "ac/"+key.String())
	if err != nil {
		return entry{}, err
	}
	defer body.Close()
	data, err := io.ReadAll(&download{r: io.LimitReader(body, maxEntry+1), meter: meterOf(ctx)})
	if err != nil {
		return entry{}, err
	}
	if len(data) > maxEntry {
		return entry{}, fmt.Errorf("an entry is over the limit of %d bytes", maxEntry)
	}
	var result repb.ActionResult
	if err := proto.Unmarshal(data, &result); err != nil {
		return entry{}, lapse{err}
	}
	return entryOf(&result)
}

func (s bucketStore) setEntry(ctx context.Context, key cache.Key, e entry) error {
	data, err := proto.Marshal(e.result())
	if err != nil {
		return err
	}
	return s.put(ctx, "ac/"+key.String(), metered(ctx, bytes.NewReader(data), int64(len(data))))
}

func (s bucketStore) blob(ctx context.Context, d digest) (io.ReadCloser, error) {
	return s.get(ctx, "cas/"+d.hex())
}

func (s bucketStore) setBlob(ctx context.Context, d digest, content *io.SectionReader) error {
	return s.put(ctx, "cas/"+d.hex(), content)
}

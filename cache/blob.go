package cache

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// maxInMemory is the most that ReadBlob returns.
const maxInMemory = 256 << 20

// PutBytes stores data and returns its digest.
func (c *Cache) PutBytes(data []byte) (Digest, error) {
	d := Sum(data)
	return d, c.putBlob(d, bytes.NewReader(data), int64(len(data)))
}

// PutFile stores the content of a file and returns its digest. The digest is
// also returned when the file could be read but not stored.
func (c *Cache) PutFile(path string) (Digest, error) {
	f, err := openRegular(path)
	if err != nil {
		return Digest{}, err
	}
	defer f.close()
	if f.stat.Size > maxBlobSize {
		return Digest{}, fmt.Errorf("%s is %w: the limit is %d bytes", path, errTooLarge, int64(maxBlobSize))
	}
	d, err := hashFile(f)
	if err != nil {
		return Digest{}, err
	}
	return d, c.putBlob(d, f.reader(), f.stat.Size)
}

func (c *Cache) putBlob(d Digest, content io.Reader, size int64) error {
	// One that is there is read through, so that whoever makes a blob again also repairs it.
	if c.CopyBlob(io.Discard, d) == nil {
		return nil
	}
	return c.store(entry{d, blobKind}, func(w io.Writer) error {
		c.packers <- struct{}{}
		defer func() { <-c.packers }()
		return pack(w, content, size, d)
	})
}

// Has reports whether a blob is there, without checking its content. It counts
// as a use of the blob.
func (c *Cache) Has(d Digest) bool {
	f, err := c.use(entry{d, blobKind})
	if err != nil {
		return false
	}
	f.close()
	return f.stat.Size > 0
}

// ReadBlob returns the content of a blob of at most 256 MiB.
func (c *Cache) ReadBlob(d Digest) ([]byte, error) {
	var content memory
	if err := c.CopyBlob(&content, d); err != nil {
		return nil, err
	}
	return content, nil
}

// memory is a buffer that refuses to grow past maxInMemory.
type memory []byte

func (m *memory) Write(p []byte) (int, error) {
	if len(*m)+len(p) > maxInMemory {
		return 0, fmt.Errorf("the blob is too large to read whole: the limit is %d bytes", maxInMemory)
	}
	*m = append(*m, p...)
	return len(p), nil
}

// CopyBlob writes the content of a blob to w. Damage may show only at
// its end, so after an error what was written must be thrown away.
func (c *Cache) CopyBlob(w io.Writer, d Digest) error {
	f, err := c.use(entry{d, blobKind})
	if err != nil {
		return err
	}
	defer f.close()
	return c.dropIfDamaged(f, unpackFile(w, f, d))
}

// Restore writes the content of a blob to path by way of [WriteFile].
func (c *Cache) Restore(d Digest, path string, perm fs.FileMode) error {
	return WriteFile(path, perm, func(w io.Writer) error { return c.CopyBlob(w, d) })
}

// OpenPacked opens the stored form of a blob, a zstd stream, after checking it:
// damage must not spread to those it is sent to.
func (c *Cache) OpenPacked(d Digest) (*os.File, error) {
	f, err := c.use(entry{d, blobKind})
	if err != nil {
		return nil, err
	}
	if err := c.dropIfDamaged(f, unpackFile(io.Discard, f, d)); err != nil {
		f.close()
		return nil, err
	}
	return os.NewFile(uintptr(f.fd), f.path), nil
}

// PutPacked stores a blob given as a zstd stream, if that unpacks to at most
// 8 GiB with the digest d.
func (c *Cache) PutPacked(d Digest, packed io.Reader) error {
	// Content that does not compress grows a little.
	const maxPacked = maxBlobSize + maxBlobSize/64
	return c.store(entry{d, blobKind}, func(w io.Writer) error {
		return unpack(io.Discard, io.TeeReader(io.LimitReader(packed, maxPacked), w), d)
	})
}

package cache

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/blake3"
	"golang.org/x/sys/unix"
)

const (
	maxPackers = 4        // blobs that one process compresses at once
	packWindow = 2 << 20  // how far back the encoder looks
	maxWindow  = 32 << 20 // the most memory that a stream from elsewhere may ask for
	smallBlob  = 4 << 20  // content up to this size is decoded in one go
	chunkSize  = 256 << 10
)

// Coders and buffers are made on first use and then reused.
var encoders, decoders, chunks sync.Pool

func getEncoder() (*zstd.Encoder, error) {
	if e, ok := encoders.Get().(*zstd.Encoder); ok {
		return e, nil
	}
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(packWindow), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
}

func getDecoder() (*zstd.Decoder, error) {
	if d, ok := decoders.Get().(*zstd.Decoder); ok {
		return d, nil
	}
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow),
		zstd.WithDecodeAllCapLimit(true))
}

// copyHashing copies r to w, and returns the digest of what it copied.
func copyHashing(w io.Writer, r io.Reader) (Digest, error) {
	chunk, ok := chunks.Get().(*[chunkSize]byte)
	if !ok {
		chunk = new([chunkSize]byte)
	}
	defer chunks.Put(chunk)
	h := blake3.New()
	_, err := io.CopyBuffer(io.MultiWriter(h, w), r, chunk[:])
	return Digest(h.Sum(nil)), err
}

// pack compresses content, which must still have the given size and digest.
func pack(w io.Writer, content io.Reader, size int64, want Digest) error {
	e, err := getEncoder()
	if err != nil {
		return err
	}
	defer encoders.Put(e)
	e.ResetContentSize(w, size)
	got, err := copyHashing(e, content)
	if err != nil {
		return err
	}
	if got != want {
		return errors.New("the file changed while it was being stored")
	}
	return e.Close()
}

// unpackFile is unpack with a shortcut for small blobs, which are not worth the
// buffers of a stream.
func unpackFile(w io.Writer, f file, want Digest) error {
	if f.stat.Size > smallBlob {
		return unpack(w, f.reader(), want)
	}
	packed, err := f.readAll()
	if err != nil {
		return err
	}
	var header zstd.Header
	if err := header.Decode(packed); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	if header.HasFCS && header.FrameContentSize <= smallBlob {
		// A failure is left for the stream to judge: there may be several frames.
		const slack = 64 // lets the decoder copy in whole words
		room, free := allocate(int(header.FrameContentSize) + slack)
		defer free()
		if content, err := decodeAll(packed, room[:0]); err == nil && Sum(content) == want {
			_, err = w.Write(content)
			return err
		}
	}
	return unpack(w, bytes.NewReader(packed), want)
}

// allocate returns memory for a moment's use. A large piece is mapped in one go,
// which costs far less than a fault for each page.
func allocate(size int) (room []byte, free func()) {
	if size >= 64<<10 {
		room, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_POPULATE)
		if err == nil {
			return room, func() { _ = unix.Munmap(room) }
		}
	}
	return make([]byte, size), func() {}
}

func decodeAll(packed, room []byte) ([]byte, error) {
	d, err := getDecoder()
	if err != nil {
		return nil, err
	}
	defer decoders.Put(d)
	return d.DecodeAll(packed, room)
}

// unpack decompresses a stream to w, and checks its size and digest.
func unpack(w io.Writer, packed io.Reader, want Digest) error {
	var got Digest
	source, limited := &watchedReader{r: packed}, &io.LimitedReader{N: maxBlobSize + 1}
	content := &watchedReader{r: limited}
	err := Decompress(bufio.NewReader(source), func(r io.Reader) (err error) {
		limited.R = r
		got, err = copyHashing(w, content)
		return err
	})
	switch {
	case source.err != nil:
		return source.err
	case content.err != nil:
		return fmt.Errorf("%w: %w", errDamaged, content.err)
	case err != nil:
		return err
	case limited.N == 0:
		return fmt.Errorf("%w: a blob is at most %d bytes", errDamaged, int64(maxBlobSize))
	case got != want:
		return fmt.Errorf("%w: the content is not that of digest %s", errDamaged, want)
	}
	return nil
}

// A watchedReader remembers its failure, which tells bad data from a bad disk.
type watchedReader struct {
	r   io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// Compress writes a zstd stream of what write writes, with the coders that blobs use.
func Compress(w io.Writer, write func(io.Writer) error) error {
	e, err := getEncoder()
	if err != nil {
		return err
	}
	defer encoders.Put(e)
	e.Reset(w)
	if err := write(e); err != nil {
		return err
	}
	return e.Close()
}

// Decompress hands the content of a zstd stream to read.
func Decompress(r io.Reader, read func(io.Reader) error) error {
	d, err := getDecoder()
	if err != nil {
		return err
	}
	defer func() {
		_ = d.Reset(nil) // a stream left unfinished would block the decoder's next user
		decoders.Put(d)
	}()
	if err := d.Reset(r); err != nil {
		return err
	}
	return read(d)
}

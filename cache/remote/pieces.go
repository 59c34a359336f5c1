package remote

import (
	"errors"
	"io"
)

// pieces reads content that arrives as a series of messages.
type pieces struct {
	next func() ([]byte, error) // io.EOF after the last
	rest []byte
}

// openPieces waits for the first piece, so that absence is an error of opening.
func openPieces(next func() ([]byte, error)) (io.ReadCloser, error) {
	first, err := next()
	if err != nil {
		return nil, brokenOff(err)
	}
	return io.NopCloser(&pieces{next, first}), nil
}

func (p *pieces) Read(buf []byte) (n int, err error) {
	for len(p.rest) == 0 {
		if p.rest, err = p.next(); err != nil {
			return 0, err
		}
	}
	n = copy(buf, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

// brokenOff keeps a server's hanging up from passing for the end of the content.
func brokenOff(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

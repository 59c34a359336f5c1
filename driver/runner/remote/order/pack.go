package order

import (
	"cmp"
	"io"
	"os"

	"github.com/warpcc/warpcc/cache"
)

// Pack makes a compressed file of what write writes.
func Pack(path string, write func(io.Writer) error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return cmp.Or(cache.Compress(f, write), f.Close())
}

// Unpack hands what [Pack] was given to read.
func Unpack(path string, read func(io.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return cache.Decompress(f, read)
}

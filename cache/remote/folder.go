package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
)

// A folder is a bucket on a file system that several machines mount.
type folder string

// path spreads the files over subfolders.
func (f folder) path(name string) string {
	kind, hash := path.Split(name)
	return filepath.Join(string(f), kind, hash[:2], hash)
}

func (f folder) get(ctx context.Context, name string) (io.ReadCloser, error) {
	meterOf(ctx).roundTrip()
	file, err := os.Open(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, wire.ErrMiss
	}
	return file, err
}

func (f folder) put(ctx context.Context, name string, content *io.SectionReader) error {
	meterOf(ctx).roundTrip()
	target := f.path(name)
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	return cache.WriteFile(target, 0o666, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

package cache

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache/owner"
)

// A file is an open descriptor. It stands in for os.File, which spends several
// system calls on offering each file to the poller.
type file struct {
	fd   int
	path string
	stat unix.Stat_t // as of opening; set by openRegular only
}

var errNotRegular = errors.New("not a regular file")

// restart repeats a system call that a signal interrupted.
func restart(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

func stat(path string, st *unix.Stat_t) error {
	return pathError("stat", path, restart(func() error { return unix.Stat(path, st) }))
}

func isRegular(st *unix.Stat_t) bool { return st.Mode&unix.S_IFMT == unix.S_IFREG }

func open(path string, flags int, perm fs.FileMode) (file, error) {
	f := file{path: path}
	err := restart(func() (err error) {
		f.fd, err = unix.Open(path, flags|unix.O_CLOEXEC, uint32(perm.Perm()))
		return err
	})
	return f, pathError("open", path, err)
}

// openRegular opens a file for reading. It refuses a pipe without waiting on it.
func openRegular(path string) (file, error) {
	f, err := open(path, unix.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return f, err
	}
	if err = unix.Fstat(f.fd, &f.stat); err == nil && !isRegular(&f.stat) {
		err = errNotRegular
	}
	if err != nil {
		f.close()
	}
	return f, pathError("open", path, err)
}

// create opens one of the store's own files for writing, and makes it and its
// folder if need be.
func (c *Cache) create(name string, flags int) (file, error) {
	if err := c.writable(); err != nil {
		return file{}, err
	}
	f := file{path: c.path(name)}
	create := func() (err error) {
		f.fd, err = owner.Create(f.path, flags)
		return pathError("open", f.path, err)
	}
	err := restart(create)
	if errors.Is(err, fs.ErrNotExist) {
		if err = owner.MkdirAll(filepath.Dir(f.path)); err == nil {
			err = restart(create)
		}
	}
	return f, err
}

func (f file) close() { _ = unix.Close(f.fd) }

func (f file) modTime() time.Time { return time.Unix(f.stat.Mtim.Unix()) }

// touch sets the file's times to now. Unlike naming a time, this is open to
// everyone who may write the file.
func (f file) touch() { _, _, _ = unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(f.fd), 0, 0, 0, 0, 0) }

// stillLinked reports whether the file's path still leads to it.
func (f file) stillLinked() bool {
	var opened, named unix.Stat_t
	return unix.Fstat(f.fd, &opened) == nil && stat(f.path, &named) == nil && opened.Ino == named.Ino
}

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	for n := 0; n < len(p); {
		m, err := f.pread(p[n:], offset+int64(n))
		if err != nil {
			return n, err
		}
		if m == 0 {
			return n, io.EOF
		}
		n += m
	}
	return len(p), nil
}

func (f file) pread(p []byte, offset int64) (n int, err error) {
	err = restart(func() error {
		n, err = unix.Pread(f.fd, p, offset)
		return err
	})
	return max(n, 0), pathError("read", f.path, err)
}

// readAll returns the content that the file had room for when it was opened.
func (f file) readAll() ([]byte, error) {
	data := make([]byte, f.stat.Size)
	n, err := f.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

// reader reads the file from its start.
func (f file) reader() io.Reader { return io.NewSectionReader(f, 0, 1<<62) }

func (f file) Write(p []byte) (int, error) {
	for n := 0; n < len(p); {
		m, err := unix.Write(f.fd, p[n:])
		if err != nil && !errors.Is(err, unix.EINTR) {
			return n, pathError("write", f.path, err)
		}
		n += max(m, 0)
	}
	return len(p), nil
}

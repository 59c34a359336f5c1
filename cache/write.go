package cache

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// WriteFile makes a file of what write writes. The file appears whole or not at
// all, with perm less the umask, and an earlier one stays if write fails. A link
// at path is replaced, as the assembler would; a device or a pipe is written to.
func WriteFile(path string, perm fs.FileMode, write func(io.Writer) error) error {
	var old unix.Stat_t
	exists := stat(path, &old) == nil
	if exists && (!isRegular(&old) || namesDescriptor(path)) {
		f, err := open(path, unix.O_WRONLY|unix.O_TRUNC, 0)
		if err != nil {
			return err
		}
		defer f.close()
		return write(f)
	}
	d, err := newDraft(path, perm)
	if err != nil {
		return err
	}
	defer d.close()
	if err := write(d); err != nil {
		return err
	}
	if exists {
		// A rename over a file would make ext4 flush the new one first.
		_ = unix.Unlink(path)
	}
	return d.publish()
}

// namesDescriptor reports whether path stands for an open file, which may be a
// regular one and yet must not be replaced.
func namesDescriptor(path string) bool {
	path = filepath.Clean(path)
	dir, _ := filepath.Split(path)
	return dir == "/dev/" || dir == "/dev/fd/" || strings.HasPrefix(dir, "/proc/") && strings.HasSuffix(dir, "/fd/")
}

// tempPrefix starts the name of every unfinished file.
const tempPrefix = ".warpcc-tmp-"

// A draft is a file that is not yet at its path. Where the file system allows,
// it has no name at all, so that a killed process leaves nothing behind.
type draft struct {
	file
	perm    fs.FileMode
	temp    string // its name meanwhile, if any
	written int64
}

func newDraft(path string, perm fs.FileMode) (*draft, error) {
	f, err := open(folderOf(path)+".", unix.O_RDWR|unix.O_TMPFILE, perm)
	if err != nil {
		return newNamedDraft(path, perm)
	}
	f.path = path
	return &draft{file: f, perm: perm}, nil
}

func newNamedDraft(path string, perm fs.FileMode) (*draft, error) {
	temp := tempName(path)
	f, err := open(temp, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL, perm)
	if err != nil {
		return nil, pathError("create", path, errors.Unwrap(err))
	}
	f.path = path
	return &draft{file: f, perm: perm, temp: temp}, nil
}

// folderOf does not clean the path: ".." after a link is the kernel's to resolve.
func folderOf(path string) string {
	dir, _ := filepath.Split(path)
	return dir
}

func tempName(path string) string {
	return folderOf(path) + tempPrefix + strconv.FormatUint(rand.Uint64(), 36)
}

func (d *draft) Write(p []byte) (int, error) {
	n, err := d.file.Write(p)
	d.written += int64(n)
	return n, err
}

// publish puts the draft at its path, in place of any file there.
func (d *draft) publish() error {
	if d.temp != "" {
		// Network file systems report a failed write only when a descriptor is closed.
		fd, err := unix.FcntlInt(uintptr(d.fd), unix.F_DUPFD_CLOEXEC, 0)
		if err == nil {
			err = unix.Close(fd)
		}
		if err != nil {
			return pathError("write", d.path, err)
		}
		return d.rename()
	}
	err := d.link(d.path)
	if errors.Is(err, unix.EEXIST) {
		temp := tempName(d.path)
		if err = d.link(temp); err == nil {
			d.temp = temp
			return d.rename()
		}
	}
	if err != nil {
		return d.publishCopy()
	}
	return nil
}

func (d *draft) link(path string) error {
	self := "/proc/self/fd/" + strconv.Itoa(d.fd)
	return restart(func() error {
		return unix.Linkat(unix.AT_FDCWD, self, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	})
}

func (d *draft) rename() error {
	err := restart(func() error { return unix.Rename(d.temp, d.path) })
	if err == nil {
		d.temp = ""
	}
	return pathError("rename", d.path, err)
}

// publishCopy serves where a nameless file cannot be linked, as without /proc.
func (d *draft) publishCopy() error {
	named, err := newNamedDraft(d.path, d.perm)
	if err != nil {
		return err
	}
	defer named.close()
	if _, err := io.Copy(named, d.reader()); err != nil {
		return err
	}
	return named.publish()
}

// close discards the draft unless it was published.
func (d *draft) close() {
	d.file.close()
	if d.temp != "" {
		_ = unix.Unlink(d.temp)
	}
}

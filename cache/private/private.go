// Package private gives a user a folder of their own, with sockets, in a cache that others may share.
//
// Whoever listens on such a socket decides what a compile produces, so a folder that another
// user could enter is refused. Package net is not used, because every hit would pay for its start.
package private

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/warpcc/warpcc/cache/owner"
)

// A Folder is open, and is known to be this user's alone.
type Folder struct{ *os.File }

// Open opens the folder at path.
func Open(path string) (Folder, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0) // os.Open would start the poller
	if err != nil {
		return Folder{}, &os.PathError{Op: "open", Path: path, Err: err}
	}
	f := Folder{os.NewFile(uintptr(fd), path)}
	var st syscall.Stat_t
	if err := syscall.Fstat(fd, &st); err != nil || int(st.Uid) != os.Geteuid() || st.Mode&0o077 != 0 {
		_ = f.Close()
		return Folder{}, fmt.Errorf("%s is not private to this user: remove it", path)
	}
	return f, nil
}

// Make is Open for a folder that need not be there yet.
func Make(path string) (Folder, error) {
	if f, err := Open(path); !errors.Is(err, os.ErrNotExist) {
		return f, err
	}
	if err := owner.MkdirAll(filepath.Dir(path)); err != nil {
		return Folder{}, err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !os.IsExist(err) {
		return Folder{}, err
	}
	return Open(path)
}

// Path names a file by way of the descriptor, since the address of a socket holds only 107 bytes.
func (f Folder) Path(name string) string {
	return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) + "/" + name
}

// Connect connects to the socket of that name.
func (f Folder) Connect(name string) (*os.File, error) { return f.socket(name, syscall.Connect) }

// Listen replaces the socket of a process that is gone.
func (f Folder) Listen(name string) (*os.File, error) {
	_ = os.Remove(f.Path(name))
	return f.socket(name, func(fd int, address syscall.Sockaddr) error {
		return cmp.Or(syscall.Bind(fd, address), syscall.Listen(fd, 4096))
	})
}

func (f Folder) socket(name string, attach func(int, syscall.Sockaddr) error) (*os.File, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	if err := attach(fd, &syscall.SockaddrUnix{Name: f.Path(name)}); err != nil {
		_ = syscall.Close(fd)
		return nil, &os.PathError{Op: "socket", Path: filepath.Join(f.Name(), name), Err: err}
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

// InMemory returns this user's folder in memory for some purpose, or "" if another user has taken its place.
func InMemory(purpose string) string {
	path := fmt.Sprint("/dev/shm/warpcc-", purpose, "-", os.Geteuid())
	_ = syscall.Mkdir(path, 0o700)
	var st syscall.Stat_t
	if syscall.Lstat(path, &st) != nil || st.Mode != syscall.S_IFDIR|0o700 || int(st.Uid) != os.Geteuid() {
		return ""
	}
	return path
}

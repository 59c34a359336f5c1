// Package owner keeps a user's cache theirs when root builds with it, as under sudo -E.
// What root makes gets the owner of the folder that it is made in. For any other user, nothing changes.
// This is no defence against that user, whose cache decides what root's build produces.
package owner

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Adopt gives a new file, which is open, to the owner of the folder that path is in.
func Adopt(fd int, path string) {
	var folder, st unix.Stat_t
	if os.Geteuid() != 0 || unix.Stat(filepath.Dir(path), &folder) != nil || folder.Uid == 0 || unix.Fstat(fd, &st) != nil {
		return
	}
	// The user may have linked a file of root's there.
	if st.Uid == 0 && (st.Mode&unix.S_IFMT == unix.S_IFDIR || st.Mode&unix.S_IFMT == unix.S_IFREG && st.Size == 0 && st.Nlink <= 1) {
		_ = unix.Fchown(fd, int(folder.Uid), int(folder.Gid)) // a server may not trust root, which then owns nothing there
	}
}

// Create opens a file, and makes it if need be. In a shared folder, another user's link must not redirect that.
func Create(path string, flags int) (fd int, err error) {
	if fd, err = unix.Open(path, flags|unix.O_CREAT|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o666); err == nil {
		Adopt(fd, path)
	}
	return fd, err
}

// MkdirAll is [os.MkdirAll].
func MkdirAll(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, os.ErrNotExist) || path == filepath.Dir(path) {
		return os.MkdirAll(path, 0o777)
	}
	if err := cmp.Or(MkdirAll(filepath.Dir(path)), os.MkdirAll(path, 0o777)); err != nil {
		return err
	}
	if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err == nil {
		Adopt(fd, path)
		_ = unix.Close(fd)
	}
	return nil
}

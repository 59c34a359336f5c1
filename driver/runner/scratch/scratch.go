// Package scratch gives a call its private folder for intermediate files.
//
// The folder is locked through a descriptor that every step inherits, so it is
// known to be abandoned exactly when the lock is free, and the next call removes it.
// On a network file system a folder's lock is seen only through the mount that
// took it, so a folder is named after its host and mount, and no other removes it.
package scratch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// Descriptor is the one in plan.Scratch.
const Descriptor = 100

// Private is a folder inside plan.Scratch for files that belong to no step:
// the tools' own temporary files, and warpcc's.
const Private = plan.Scratch + "/private"

// A Dir is the folder behind plan.Scratch. A process has one at a time.
type Dir struct {
	path string
	held []int
	// displaced holds a copy of each inherited descriptor whose number was needed.
	displaced map[int]int
}

// Open makes the folder in temp, after removing those that killed calls left behind.
func Open(temp string) (*Dir, error) {
	prefix := ownPrefix(temp)
	sweep(temp, prefix)
	for {
		path, err := os.MkdirTemp(temp, prefix)
		if err != nil {
			return nil, err
		}
		d := &Dir{path: path, displaced: map[int]int{}}
		if err = d.Hold(path, Descriptor); err == nil {
			_ = unix.Flock(Descriptor, unix.LOCK_EX) // without locks, no sweep can take it either
			err = os.Mkdir(Private, 0o700)
		}
		if err == nil {
			return d, nil
		}
		_, gone := os.Stat(path)
		d.Close()
		// Another call's sweep can come between making the folder and locking it.
		if !errors.Is(gone, os.ErrNotExist) {
			return nil, err
		}
	}
}

// Hold opens dir as descriptor fd, which children inherit, until Close.
func (d *Dir) Hold(dir string, fd int) error {
	opened, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: dir, Err: err}
	}
	defer unix.Close(opened)
	d.displace(fd)
	got, err := unix.FcntlInt(uintptr(opened), unix.F_DUPFD, fd)
	if err != nil {
		return fmt.Errorf("descriptor %d: %w", fd, err)
	}
	d.held = append(d.held, got)
	if got != fd {
		return fmt.Errorf("descriptor %d is in use", fd)
	}
	return nil
}

// displace frees the number of an inherited file, such as a script's lock. A folder
// stays: it is that of a warpcc whose step this process is.
func (d *Dir) displace(fd int) {
	const aside = 256
	var st unix.Stat_t
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 ||
		unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return
	}
	if copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, aside); err == nil {
		d.displaced[fd] = copied
		_ = unix.Close(fd)
	}
}

// Empty removes all that steps have written.
func (d *Dir) Empty() {
	entries, _ := os.ReadDir(d.path)
	for _, entry := range entries {
		if entry.Name() != filepath.Base(Private) {
			_ = os.RemoveAll(filepath.Join(d.path, entry.Name()))
		}
	}
}

// Close removes the folder. What it cannot remove is left to a later sweep.
func (d *Dir) Close() {
	_ = os.RemoveAll(d.path)
	for _, fd := range d.held {
		_ = unix.Close(fd)
	}
	for fd, copied := range d.displaced {
		_, _ = unix.Dup3(copied, fd, 0), unix.Close(copied)
	}
	d.held, d.displaced = nil, nil
}

// ownPrefix starts the names of the folders whose locks this process can see.
func ownPrefix(temp string) string {
	var st unix.Stat_t
	_ = unix.Stat(temp, &st) // making the folder will tell of a fault
	return "warpcc-scratch-" + process.MachineTag(fmt.Sprint(st.Dev)) + "-"
}

func sweep(temp, prefix string) {
	entries, _ := os.ReadDir(temp)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) || !entry.IsDir() {
			continue
		}
		path := filepath.Join(temp, entry.Name())
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		var st unix.Stat_t
		if unix.Fstat(fd, &st) == nil && int(st.Uid) == os.Geteuid() && unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) == nil {
			_ = os.RemoveAll(path)
		}
		_ = unix.Close(fd)
	}
}

// CheckRoom returns an error if a write into the folder fails, as one by a tool just may have.
// It writes, since free space tells nothing of quotas.
func CheckRoom() error {
	f, err := os.CreateTemp(Private, "room")
	if err == nil {
		_, err = f.Write(make([]byte, 16<<10))
		err = errors.Join(err, f.Close(), os.Remove(f.Name()))
	}
	if err != nil {
		path, _ := os.Readlink(plan.Scratch)
		return fmt.Errorf("the temporary folder %s has no room: %w", filepath.Dir(path), err)
	}
	return nil
}

// Copy brings the content of a file into the folder.
func Copy(to, from string) error {
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	return errors.Join(CopyTo(out, from), out.Close())
}

// CopyTo writes the content of a file.
func CopyTo(to io.Writer, from string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, in)
	return errors.Join(err, in.Close())
}

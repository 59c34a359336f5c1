package cache

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// lockPatience bounds the wait for a lock. Its holder may be suspended, and no
// counter is worth a hung build.
const lockPatience = 3 * time.Second

// hold opens one of the store's own files for this process alone, until release
// is called. The error is EWOULDBLOCK if another holds it for longer than patience.
func (c *Cache) hold(name string, patience time.Duration) (f file, release func(), err error) {
	if f, err = c.create(name, unix.O_RDWR); err != nil {
		return f, nil, err
	}
	if err = f.lock(unix.LOCK_EX, patience); err == nil {
		return f, f.close, nil
	}
	f.close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return f, nil, err
	}
	// The file system has no locks, as Lustre with noflock, or NFS without lockd.
	unmark, err := mark(f.path+markSuffix, patience)
	if err != nil {
		return f, nil, err
	}
	// NFS looks for other hosts' writes when a file is opened, and sends ours when it is closed.
	if f, err = c.create(name, unix.O_RDWR); err != nil {
		unmark()
		return f, nil, err
	}
	return f, func() { f.close(); unmark() }, nil
}

// lock takes an flock, which lasts until the file is closed.
func (f file) lock(how int, patience time.Duration) error {
	return pathError("lock", f.path, persist(patience, func() error { return unix.Flock(f.fd, how|unix.LOCK_NB) }))
}

// persist repeats an attempt while it fails with EWOULDBLOCK.
func persist(patience time.Duration, attempt func() error) error {
	for waited, pause := time.Duration(0), 50*time.Microsecond; ; pause = min(2*pause, 5*time.Millisecond) {
		if err := restart(attempt); !errors.Is(err, unix.EWOULDBLOCK) || waited >= patience {
			return err
		}
		time.Sleep(pause)
		waited += pause
	}
}

// A mark is a file whose existence is a lock. Its holder keeps touching it, so
// that one which a killed process left can be told and removed. A mark removed
// in error, as between hosts whose clocks disagree, costs a count or a second scan.
const (
	markSuffix    = ".held"
	markHeartbeat = 250 * time.Millisecond
	markLife      = 2 * time.Second // under lockPatience, and over a tick of Lustre's clock
)

func mark(path string, patience time.Duration) (unmark func(), err error) {
	var f file
	err = persist(patience, func() (err error) {
		const flags = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL
		if f, err = open(path, flags, 0o666); errors.Is(err, unix.EEXIST) && removeIfAbandoned(path) {
			f, err = open(path, flags, 0o666)
		}
		if errors.Is(err, unix.EEXIST) {
			return pathError("lock", path, unix.EWOULDBLOCK)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		for beat := time.Tick(markHeartbeat); ; {
			select {
			case <-beat:
				f.touch()
			case done <- struct{}{}:
				return
			}
		}
	}()
	return func() {
		<-done
		ours := f.stillLinked()
		f.close() // first, or NFS would keep the file under another name
		if ours {
			_ = unix.Unlink(path)
		}
	}, nil
}

func removeIfAbandoned(path string) bool {
	f, err := openRegular(path) // unlike stat, it makes NFS ask the server
	if err != nil {
		return false
	}
	defer f.close()
	return time.Since(f.modTime()).Abs() > markLife && f.stillLinked() && unix.Unlink(path) == nil
}

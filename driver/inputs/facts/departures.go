package facts

import (
	"encoding/binary"
	"errors"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// departures hears from the kernel of folders that move and of names that go. Where
// one comes back, or had only just come, neither times nor a listing show it.
type departures struct {
	fd    int // of inotify; negative if the user has none left
	mu    sync.Mutex
	heard map[departure]bool
}

// A departure is that of a name from a watched folder, or with no name that of the folder.
type departure struct {
	watch watch
	name  string
}

// A watch is inotify's number for a folder.
type watch int32

// overflow is the event which says that others were lost.
var overflow = departure{watch: -1}

// What a folder is watched for.
const (
	ofFolder = unix.IN_MOVE_SELF
	ofNames  = unix.IN_DELETE | unix.IN_MOVED_FROM
)

func newDepartures() *departures {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return &departures{fd: -1}
	}
	d := &departures{fd: fd, heard: map[departure]bool{}}
	runtime.AddCleanup(d, func(fd int) { _ = unix.Close(fd) }, fd)
	return d
}

func (d *departures) watch(folder string, events uint32) (w watch, ok bool) {
	id, err := unix.InotifyAddWatch(d.fd, folder, events|unix.IN_MASK_ADD|unix.IN_ONLYDIR)
	return watch(id), err == nil
}

// mayInclude reports false only if there has been no such departure since its watch began.
func (d *departures) mayInclude(wanted departure) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	var buffer [4096]byte
	for {
		n, err := unix.Read(d.fd, buffer[:])
		if err != nil {
			return !errors.Is(err, unix.EAGAIN) || d.heard[wanted] || d.heard[overflow]
		}
		for events := buffer[:n]; len(events) > 0; {
			const start = unix.SizeofInotifyEvent // the watch comes first, and the name's length last
			end := start + binary.NativeEndian.Uint32(events[start-4:])
			d.heard[departure{watch(binary.NativeEndian.Uint32(events)), strings.TrimRight(string(events[start:end]), "\x00")}] = true
			events = events[end:]
		}
	}
}

package cache

import (
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A network file system dates files by its server's clock. Where that is behind, a change
// of this very moment looks old. So its clock is read, by the date that it gives a new file: in the
// cache if that is on the same mount, and otherwise in the topmost writable folder on the way to the input.

// foreignClocks are the types of file system whose times may come from another machine.
var foreignClocks = slices.Concat(coarseClocks, []uint32{
	0x786f4256, // VirtualBox
	unix.AFS_SUPER_MAGIC,
	unix.AFS_FS_MAGIC,
	unix.CEPH_SUPER_MAGIC,
	unix.FUSE_SUPER_MAGIC,
	unix.V9FS_MAGIC,
})

const (
	longestTick = 10 * time.Millisecond // of the clock by which a kernel dates files
	unreadLag   = time.Hour             // is allowed for where no file can be made
)

// clocks holds what this process has learned of the clocks of file systems.
type clocks struct {
	mu      sync.Mutex
	lags    map[uint64]time.Duration // by device
	refused map[seat]bool
}

// A seat is a folder that might be on a device.
type seat struct {
	device uint64
	folder string
}

// Lag returns by how much the clock that dates the file at path, with this status, may be behind this machine's.
func (c *Cache) Lag(path string, st *unix.Stat_t) time.Duration {
	k := &c.clocks
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.lags == nil {
		k.lags, k.refused = map[uint64]time.Duration{}, map[seat]bool{}
	}
	if lag, known := k.lags[st.Dev]; known {
		return lag
	}
	if st.Mode&unix.S_IFMT == unix.S_IFLNK { // it may lead to another file system
		path = folderOf(path) + "."
	}
	var system unix.Statfs_t
	if unix.Statfs(path, &system) == nil && !slices.Contains(foreignClocks, uint32(system.Type)) {
		k.lags[st.Dev] = 0
		return 0
	}
	// The farther from the file, the less a build minds that a folder's times change.
	folders := foldersAbove(path)
	if c.writable() == nil {
		folders = slices.Insert(folders, 0, c.root)
	}
	for _, folder := range folders {
		s := seat{st.Dev, folder}
		if k.refused[s] {
			continue
		}
		if lag, ok := s.readClock(); ok {
			k.lags[st.Dev] = lag
			return lag
		}
		k.refused[s] = true
	}
	return unreadLag
}

// foldersAbove lists the real path of a file and all that lead to it, the root first.
func foldersAbove(path string) []string {
	path, _ = filepath.Abs(path) // on a failure, only the root is tried
	path, _ = filepath.EvalSymlinks(path)
	folders := []string{"/"}
	for ; len(path) > 1; path = filepath.Dir(path) {
		folders = slices.Insert(folders, 1, path)
	}
	return folders
}

func (s seat) readClock() (lag time.Duration, ok bool) {
	var st unix.Stat_t
	if stat(s.folder, &st) != nil || st.Dev != s.device {
		return 0, false
	}
	before := time.Now()
	d, err := newDraft(s.folder+"/clock", 0o600)
	if err != nil {
		return 0, false
	}
	defer d.close()
	if unix.Fstat(d.fd, &st) != nil {
		return 0, false
	}
	dated, slack := time.Unix(st.Ctim.Unix()), longestTick
	if st.Ctim.Nsec == 0 {
		slack += time.Second
	}
	if before.Sub(dated) <= slack {
		return 0, true
	}
	return time.Since(dated) + longestTick, true
}

// Settled reports whether a stamp that was taken at that time is fit to be stored. [StampOf] goes by
// this machine's clock, which is cheap, and enough for comparing with a stamp that has passed here.
func (c *Cache) Settled(path string, taken time.Time) bool {
	var st unix.Stat_t
	return c.Notes().writable() == nil && stat(path, &st) == nil && taken.Sub(time.Unix(st.Ctim.Unix())) >= settleTime+c.Lag(path, &st)
}

package cache

import (
	"encoding/binary"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A ctime tells of a change only if a kernel set it. In an image (squashfs,
// erofs, ISO 9660, or ext4 made from a folder) it is whatever the image's maker
// wrote, and often the same in every version. Device and inode repeat as well.
//
// Such a ctime is a whole second, also when seen through an overlay or FUSE, and
// a kernel's almost never is. So the test costs other files nothing.

// coarseClocks are the types of file system whose servers may set true times in whole seconds.
var coarseClocks = []uint32{
	0x0bd00bd0, // Lustre
	0x19830326, // BeeGFS
	0x47504653, // GPFS
	unix.NFS_SUPER_MAGIC,
	unix.CIFS_SUPER_MAGIC,
	unix.SMB2_SUPER_MAGIC,
}

// hasCoarseClock holds a bool for each device that has been asked.
var hasCoarseClock sync.Map

// mayBeInImage reports whether the times of the file at path, with this status, prove nothing.
func mayBeInImage(path string, st *unix.Stat_t) bool {
	if st.Ctim.Nsec != 0 {
		return false
	}
	coarse, known := hasCoarseClock.Load(st.Dev)
	if !known {
		var fs unix.Statfs_t
		coarse = unix.Statfs(path, &fs) == nil && slices.Contains(coarseClocks, uint32(fs.Type))
		hasCoarseClock.Store(st.Dev, coarse)
	}
	return coarse == false
}

var bootID = sync.OnceValue(func() []byte {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return id
})

// stampWithMount returns the stamp of a file that is likely to be in an image, at the cost
// of one system call. It fails before Linux 6.8, whose ids of mounts are used again.
func (p place) stampWithMount(now time.Time) (stamp Stamp, ok bool) {
	var x unix.Statx_t
	err := unix.Statx(p.at, p.name, unix.AT_EMPTY_PATH|unix.AT_NO_AUTOMOUNT, unix.STATX_BASIC_STATS|unix.STATX_MNT_ID_UNIQUE, &x)
	if err != nil || x.Mask&unix.STATX_MNT_ID_UNIQUE == 0 || len(bootID()) == 0 {
		return Stamp{}, false
	}
	st := unix.Stat_t{
		Dev: unix.Mkdev(x.Dev_major, x.Dev_minor), Ino: x.Ino, Mode: uint32(x.Mode), Size: int64(x.Size),
		Mtim: unix.Timespec{Sec: x.Mtime.Sec, Nsec: int64(x.Mtime.Nsec)},
		Ctim: unix.Timespec{Sec: x.Ctime.Sec, Nsec: int64(x.Ctime.Nsec)},
	}
	if stamp = stampAt(now, &st); stamp == (Stamp{}) || !mayBeInImage(p.path, &st) {
		return stamp, true
	}
	var room [64]byte
	d := Sum(append(binary.LittleEndian.AppendUint64(append(room[:0], stamp[:]...), x.Mnt_id), bootID()...))
	return Stamp(d[:]), true
}

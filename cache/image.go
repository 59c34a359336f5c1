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

// statusCaches are the types of file system that answer a stat from memory, for up to a minute
// after another machine has changed the file. A compiler opens the file, and so sees the change.
var statusCaches = []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}

// deviceTypes holds a uint32 for each device that has been asked.
var deviceTypes sync.Map

// typeOf returns the type of the file system that holds the file at path, with this status, or 0.
func typeOf(path string, st *unix.Stat_t) uint32 {
	if known, ok := deviceTypes.Load(st.Dev); ok {
		fsType, _ := known.(uint32)
		return fsType
	}
	var fs unix.Statfs_t
	_ = unix.Statfs(path, &fs) // 0 is in no list
	deviceTypes.Store(st.Dev, uint32(fs.Type))
	return uint32(fs.Type)
}

// mayBeOutdated reports whether the server may know a newer status of the file at path.
func mayBeOutdated(path string, st *unix.Stat_t) bool {
	return unix.Major(st.Dev) == 0 && slices.Contains(statusCaches, typeOf(path, st)) // any other is a disk
}

// mayBeInImage reports whether the times of the file at path, with this status, prove nothing.
func mayBeInImage(path string, st *unix.Stat_t) bool {
	return st.Ctim.Nsec == 0 && !slices.Contains(coarseClocks, typeOf(path, st))
}

var bootID = sync.OnceValue(func() []byte {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return id
})

// statx returns a file's status, and the lasting id of its mount. That is 0 before Linux 6.8, whose ids are used again.
func (p place) statx(flags int) (st unix.Stat_t, mount uint64, err error) {
	var x unix.Statx_t
	err = unix.Statx(p.at, p.name, flags|unix.AT_EMPTY_PATH|unix.AT_NO_AUTOMOUNT, unix.STATX_BASIC_STATS|unix.STATX_MNT_ID_UNIQUE, &x)
	if x.Mask&unix.STATX_MNT_ID_UNIQUE != 0 {
		mount = x.Mnt_id
	}
	return unix.Stat_t{
		Dev: unix.Mkdev(x.Dev_major, x.Dev_minor), Ino: x.Ino, Mode: uint32(x.Mode), Size: int64(x.Size),
		Mtim: unix.Timespec{Sec: x.Mtime.Sec, Nsec: int64(x.Mtime.Nsec)},
		Ctim: unix.Timespec{Sec: x.Ctime.Sec, Nsec: int64(x.Ctime.Nsec)},
	}, mount, err
}

// stampWithMount returns the stamp of a file that is likely to be in an image or on a server, for which
// a plain stat is not enough. It fails for an image whose mount has no id.
func (p place) stampWithMount(now time.Time) (stamp Stamp, ok bool) {
	st, mount, err := p.statx(0)
	if err == nil && mayBeOutdated(p.path, &st) {
		st, mount, err = p.statx(unix.AT_STATX_FORCE_SYNC)
	}
	if err != nil {
		return Stamp{}, false
	}
	if stamp = stampAt(now, &st); stamp == (Stamp{}) || !mayBeInImage(p.path, &st) {
		return stamp, true
	}
	if mount == 0 || len(bootID()) == 0 {
		return Stamp{}, false
	}
	var room [64]byte
	d := Sum(append(binary.LittleEndian.AppendUint64(append(room[:0], stamp[:]...), mount), bootID()...))
	return Stamp(d[:]), true
}

package cache

import (
	"encoding/binary"
	"io"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Stamp stands for one state of a file or folder: its device, inode, mode,
// size, mtime and ctime, and in an image its mount. Equal stamps mean equal
// content, unless they are zero.
type Stamp [16]byte

// settleTime is how old a change must be before stamps are trusted. Within one
// tick of a file system's clock, 2 s at the coarsest, a second change would
// leave the times as they are.
const settleTime = 2 * time.Second

// rememberedSize is the size from which hashing costs more than reading a record.
const rememberedSize = 256 << 10

// StampOf returns the stamp of a file or folder, following links. The stamp is
// zero if it changed moments ago, or is in an image whose mount has no name.
func StampOf(path string) (Stamp, error) {
	now := time.Now() // before the stat, which a delay then cannot make look older
	var st unix.Stat_t
	if err := stat(path, &st); err != nil {
		return Stamp{}, err
	}
	return place{path, unix.AT_FDCWD, path}.stamp(now, &st), nil
}

// stampsPerWorker is the number of paths from which another thread pays.
const stampsPerWorker = 128

// Stamps is StampOf for many paths, with zero for each that fails or is empty.
// It is quickest when those of one folder stand together.
func Stamps(paths []string) []Stamp {
	stamps := make([]Stamp, len(paths))
	workers := max(1, min(len(paths)/stampsPerWorker, runtime.GOMAXPROCS(0), 4))
	share := len(paths)/workers + 1
	var wg sync.WaitGroup
	for start := share; start < len(paths); start += share {
		wg.Go(func() { stampAll(paths[start:min(start+share, len(paths))], stamps[start:]) })
	}
	stampAll(paths[:min(share, len(paths))], stamps)
	wg.Wait()
	return stamps
}

// stampAll opens a folder that has several of the paths, since walking a long
// path costs more than the rest of a stat.
func stampAll(paths []string, stamps []Stamp) {
	const several = 4
	now := time.Now()
	amongImages := false // then a plain stat would mostly be wasted
	for i := 0; i < len(paths); {
		dir, end := folderOf(paths[i]), i+1
		for end < len(paths) && dir != "" && folderOf(paths[end]) == dir {
			end++
		}
		at, skip := unix.AT_FDCWD, 0
		if end-i >= several {
			if fd, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0); err == nil {
				at, skip = fd, len(dir)
			}
		}
		for ; i < end; i++ {
			p := place{paths[i], at, paths[i][skip:]}
			var st unix.Stat_t
			switch {
			case p.name == "":
			case amongImages:
				stamps[i], amongImages = p.stampWithMount(now)
			case unix.Fstatat(at, p.name, &st, 0) != nil:
			case mayBeInImage(p.path, &st), mayBeOutdated(p.path, &st):
				stamps[i], amongImages = p.stampWithMount(now)
			default:
				stamps[i] = stampAt(now, &st)
			}
		}
		if at != unix.AT_FDCWD {
			_ = unix.Close(at)
		}
	}
}

// A place leads to a file: by its path, and more quickly by a name under a descriptor.
type place struct {
	path string
	at   int
	name string // empty if the descriptor is the file's own
}

func (p place) stamp(now time.Time, st *unix.Stat_t) Stamp {
	if !mayBeInImage(p.path, st) {
		return stampAt(now, st)
	}
	stamp, _ := p.stampWithMount(now)
	return stamp
}

func stampAt(now time.Time, st *unix.Stat_t) Stamp {
	changed, modified := time.Unix(st.Ctim.Unix()), time.Unix(st.Mtim.Unix())
	// An mtime far ahead was set on purpose, and the ctime tells when.
	if now.Sub(changed) < settleTime || now.Sub(modified).Abs() < settleTime {
		return Stamp{}
	}
	fields := [...]uint64{
		st.Dev, st.Ino, uint64(st.Mode), uint64(st.Size),
		uint64(modified.UnixNano()), uint64(changed.UnixNano()),
	}
	var b [8 * len(fields)]byte
	for i, field := range fields {
		binary.LittleEndian.PutUint64(b[8*i:], field)
	}
	d := Sum(b[:])
	return Stamp(d[:])
}

// SumFile returns the digest of a regular file, and remembers nothing.
func SumFile(path string) (Digest, error) {
	f, err := openRegular(path)
	if err != nil {
		return Digest{}, err
	}
	defer f.close()
	return hashFile(f)
}

// FileDigest returns the digest of a regular file. That of a large file is
// remembered by its stamp.
func (c *Cache) FileDigest(path string) (Digest, error) {
	now := time.Now()
	f, err := openRegular(path)
	if err != nil {
		return Digest{}, err
	}
	defer f.close()
	if f.stat.Size < rememberedSize {
		return hashFile(f)
	}
	opened := place{path: path, at: f.fd}
	stamp := opened.stamp(now, &f.stat)
	if stamp == (Stamp{}) {
		return hashFile(f)
	}
	key := NewHasher("file digest").String("path", path).String("stamp", string(stamp[:])).Key()
	if note := c.Note(key); len(note) == digestSize {
		return Digest(note), nil
	}
	d, err := hashFile(f)
	if err != nil {
		return Digest{}, err
	}
	var after unix.Stat_t
	if unix.Fstat(f.fd, &after) == nil && opened.stamp(now, &after) == stamp && c.Settled(path, now) {
		_ = c.Notes().Put(key, Record{Data: d[:]}) // the digest is right even if it cannot be kept
	}
	return d, nil
}

func hashFile(f file) (Digest, error) {
	// A size of 0 may be that of a file which the kernel makes up as it is read.
	if size := f.stat.Size; 0 < size && size < chunkSize {
		data, err := f.readAll()
		return Sum(data), err
	}
	return copyHashing(io.Discard, f.reader())
}

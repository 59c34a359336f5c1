package cache

import (
	"encoding/binary"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

// A Stamp stands for one state of a file or folder: its device, inode, mode,
// size, mtime and ctime. Equal stamps mean equal content, unless they are zero.
type Stamp [16]byte

// settleTime is how old a change must be before stamps are trusted. Within one
// tick of a file system's clock, 2 s at the coarsest, a second change would
// leave the times as they are.
const settleTime = 2 * time.Second

// rememberedSize is the size from which hashing costs more than reading a record.
const rememberedSize = 256 << 10

// StampOf returns the stamp of a file or folder, following links. The stamp is
// zero if it changed moments ago.
func StampOf(path string) (Stamp, error) {
	now := time.Now() // before the stat, which a delay then cannot make look older
	var st unix.Stat_t
	if err := stat(path, &st); err != nil {
		return Stamp{}, err
	}
	return stampAt(now, &st), nil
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
	stamp := stampAt(now, &f.stat)
	if f.stat.Size < rememberedSize || stamp == (Stamp{}) {
		return hashFile(f)
	}
	// The path tells apart the files of images whose times are all fixed.
	key := NewHasher("file digest").String("path", path).String("stamp", string(stamp[:])).Key()
	if r, err := c.Get(key); err == nil && len(r.Data) == digestSize {
		return Digest(r.Data), nil
	}
	d, err := hashFile(f)
	if err != nil {
		return Digest{}, err
	}
	var after unix.Stat_t
	if unix.Fstat(f.fd, &after) == nil && stampAt(now, &after) == stamp {
		_ = c.Put(key, Record{Data: d[:]}) // the digest is right even if it cannot be kept
	}
	return d, nil
}

func hashFile(f file) (Digest, error) { return copyHashing(io.Discard, f.reader()) }

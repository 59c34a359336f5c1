package slots

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// sharedFolder returns the folder in dir for this host and these processors.
func sharedFolder(dir string) string {
	return filepath.Join(dir, process.MachineTag(processors()))
}

// memoryFolder stands in for sharedFolder where that has no locks. It returns
// "" if another user has taken its place.
func memoryFolder(dir string) string {
	parent := fmt.Sprint("/dev/shm/warpcc-slots-", os.Geteuid())
	_ = os.Mkdir(parent, 0o700)
	var st unix.Stat_t
	if unix.Lstat(parent, &st) != nil || st.Mode != unix.S_IFDIR|0o700 || int(st.Uid) != os.Geteuid() {
		return ""
	}
	return filepath.Join(parent, process.MachineTag(processors()+dir))
}

func processors() string {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(0, &set) // without it, the whole host shares
	return fmt.Sprint(set)
}

// makeFolder also removes the folders beside it that are out of use, since
// every boot, container and set of processors leaves one.
func makeFolder(dir string) error {
	parent := filepath.Dir(dir)
	others, _ := os.ReadDir(parent)
	for _, other := range others {
		if len(other.Name()) == len(filepath.Base(dir)) && other.IsDir() && isOld(other) {
			removeIfUnused(filepath.Join(parent, other.Name()))
		}
	}
	return os.MkdirAll(dir, 0o777)
}

func removeIfUnused(dir string) {
	files, _ := os.ReadDir(dir)
	if !slices.ContainsFunc(files, func(f fs.DirEntry) bool { return !isOld(f) || !isLockFile(f.Name()) }) {
		_ = os.RemoveAll(dir)
	}
}

func isOld(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && time.Since(info.ModTime()) > 24*time.Hour
}

func isLockFile(name string) bool { return name == queueFile || strings.HasPrefix(name, slotPrefix) }

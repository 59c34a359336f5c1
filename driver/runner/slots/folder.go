package slots

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache/owner"
	"github.com/warpcc/warpcc/cache/private"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/flags"
)

// sharedFolder returns the folder in dir for this host and these processors.
func sharedFolder(dir string) string {
	return filepath.Join(dir, process.MachineTag(processors()))
}

// memoryFolder stands in for sharedFolder where that has no locks. It returns
// "" if another user has taken its place.
func memoryFolder(dir string) string {
	parent := private.InMemory("slots")
	if parent == "" {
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
	return owner.MkdirAll(dir)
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

func isLockFile(name string) bool {
	return flags.HasAnyPrefix(name, []string{queueFile, peaksFile, slotPrefix, claimPrefix})
}

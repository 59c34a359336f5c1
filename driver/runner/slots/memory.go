package slots

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A controller names the files of one version of the memory cgroup.
type controller struct {
	mount, limit, usage string
	pageCache           [2]string // the lines of memory.stat that count what can be reclaimed
}

var (
	cgroupV1 = controller{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
		[2]string{"total_inactive_file", "total_active_file"}}
	cgroupV2 = controller{"sys/fs/cgroup", "memory.max", "memory.current",
		[2]string{"inactive_file", "active_file"}}
)

// AvailableMemory returns the bytes that this process and its tools can still have.
func AvailableMemory() int64 { return availableIn(os.DirFS("/")) }

// availableIn returns the bytes that can be had without swapping or being killed
// by a cgroup. What cannot be read sets no bound.
func availableIn(root fs.FS) int64 {
	available := int64(math.MaxInt64)
	if kib, ok := numberAfter(readText(root, "proc/meminfo"), "MemAvailable:"); ok {
		available = kib << 10
	}
	for line := range strings.Lines(readText(root, "proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(fields) < 3:
		case fields[1] == "":
			available = cgroupV2.bound(root, fields[2], available)
		case slices.Contains(strings.Split(fields[1], ","), "memory"):
			available = cgroupV1.bound(root, fields[2], available)
		}
	}
	return available
}

// bound lowers available to the room in a group and in every group above it.
func (c controller) bound(root fs.FS, group string, available int64) int64 {
	for group = path.Clean("/" + group); ; group = path.Dir(group) {
		read := func(name string) string { return strings.TrimSpace(readText(root, path.Join(c.mount, group, name))) }
		if limit, err := strconv.ParseInt(read(c.limit), 10, 64); err == nil {
			used, _ := strconv.ParseInt(read(c.usage), 10, 64)
			if limit-used < available {
				stat := read("memory.stat")
				for _, name := range c.pageCache {
					reclaimable, _ := numberAfter(stat, name)
					used -= reclaimable
				}
				available = min(available, limit-max(used, 0))
			}
		}
		if group == "/" {
			return available
		}
	}
}

func readText(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, name)
	return string(data)
}

// numberAfter finds the line that starts with name, and returns its number.
func numberAfter(text, name string) (int64, bool) {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == name {
			n, err := strconv.ParseInt(fields[1], 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}

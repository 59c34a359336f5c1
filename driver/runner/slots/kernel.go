package slots

import (
	"io/fs"
	"iter"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// A controller names the files of one version of the memory cgroup.
type controller struct {
	mount, usage string
	limits       []string
	pageCache    [2]string // the lines of memory.stat that count what can be reclaimed; files on a tmpfs are in neither
}

var (
	cgroupV1 = controller{"sys/fs/cgroup/memory", "memory.usage_in_bytes", []string{"memory.limit_in_bytes"}, [2]string{"total_inactive_file", "total_active_file"}}
	cgroupV2 = controller{"sys/fs/cgroup", "memory.current", []string{"memory.max", "memory.high"}, [2]string{"inactive_file", "active_file"}}
)

// A room is what the tightest limit on this process leaves.
type room struct {
	free, limit int64
	group       uint64 // the cgroup that sets the limit, or 0 for the machine
}

// spare is free less a margin: steps grow between two looks, and need their programs' pages.
func (r room) spare() int64 { return r.free - min(max(r.limit/16, 64<<20), 1<<30, r.limit/4) }

// AvailableMemory returns the bytes that this process and its tools can still have.
func AvailableMemory() int64 { return roomHere().spare() }

func roomHere() room { return roomIn(os.DirFS("/")) }

// roomIn returns what can be had without swapping or being killed. What cannot be read sets no bound.
func roomIn(root fs.FS) room {
	r, meminfo := room{free: math.MaxInt64}, readText(root, "proc/meminfo")
	if kib, ok := numberAfter(meminfo, "MemAvailable:"); ok {
		total, _ := numberAfter(meminfo, "MemTotal:")
		r = room{free: kib << 10, limit: total << 10}
	}
	for controllers, group := range cgroups(root) {
		if controllers == "" {
			r = cgroupV2.bound(root, group, r)
		} else if slices.Contains(strings.Split(controllers, ","), "memory") {
			r = cgroupV1.bound(root, group, r)
		}
	}
	return r
}

// cgroups yields each group of this process, and every group above it, with the controllers of its tree. Version 2 names none.
func cgroups(root fs.FS) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for line := range strings.Lines(readText(root, "proc/self/cgroup")) {
			fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
			for group, more := path.Clean("/"+fields[len(fields)-1]), len(fields) == 3; more; group, more = path.Dir(group), group != "/" {
				if !yield(fields[1], group) {
					return
				}
			}
		}
	}
}

// bound lowers r to the room in a group.
func (c controller) bound(root fs.FS, group string, r room) room {
	folder := path.Join(c.mount, group)
	for _, name := range c.limits {
		limit, ok := numberIn(root, folder+"/"+name)
		if !ok || limit >= absurd {
			continue
		}
		used, _ := numberIn(root, folder+"/"+c.usage)
		stat := readText(root, folder+"/memory.stat")
		for _, name := range c.pageCache {
			reclaimable, _ := numberAfter(stat, name)
			used -= reclaimable
		}
		if own := (room{free: limit - max(used, 0), limit: limit}); own.spare() < r.spare() {
			if info, err := fs.Stat(root, folder); err == nil && info.Sys() != nil {
				own.group = info.Sys().(*syscall.Stat_t).Ino
			}
			r = own
		}
	}
	return r
}

// kills counts the processes that the kernel has killed for lack of memory, in any cgroup.
func kills() int64 {
	n, _ := numberAfter(readText(os.DirFS("/"), "proc/vmstat"), "oom_kill")
	return n
}

// TaskLimit returns the tightest limit on the number of processes and threads, by ulimit or by a cgroup.
func TaskLimit() int64 {
	root, least := os.DirFS("/"), process.TaskLimit()
	for controllers, group := range cgroups(root) {
		if controllers != "" && controllers != "pids" {
			continue
		}
		if limit, ok := numberIn(root, path.Join("sys/fs/cgroup", controllers, group, "pids.max")); ok {
			least = min(least, limit)
		}
	}
	return least
}

func numberIn(root fs.FS, name string) (int64, bool) {
	n, err := strconv.ParseInt(strings.TrimSpace(readText(root, name)), 10, 64)
	return n, err == nil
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

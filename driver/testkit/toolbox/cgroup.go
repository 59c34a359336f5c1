package toolbox

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// A Group is a memory cgroup below this process's own. Only root can make one.
type Group struct{ folder, events string }

// NewGroup makes one with a limit in bytes, and no swap.
func NewGroup(limit int64) (Group, error) {
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return Group{}, err
	}
	parent, files := "/sys/fs/cgroup", [...]string{"memory.max", "memory.swap.max", "memory.events"}
	if m := regexp.MustCompile(`(?m)^\d+:memory:(.*)`).FindSubmatch(own); m != nil {
		parent, files = parent+"/memory"+string(m[1]), [...]string{"memory.limit_in_bytes", "memory.swappiness", "memory.oom_control"}
	}
	folder, err := os.MkdirTemp(parent, "warpcc-")
	if err != nil {
		return Group{}, fmt.Errorf("run as root, to make a memory cgroup: %w", err)
	}
	_ = os.WriteFile(folder+"/"+files[1], []byte("0"), 0) // there is none without swap
	return Group{folder, folder + "/" + files[2]}, os.WriteFile(folder+"/"+files[0], fmt.Append(nil, limit), 0)
}

// Enter returns the words that run a command in the group.
func (g Group) Enter() []string {
	return []string{"sh", "-c", `echo $$ > "$0" && exec "$@"`, g.folder + "/cgroup.procs"}
}

// Kills counts the processes that the kernel has killed in it.
func (g Group) Kills() (n int, err error) {
	events, err := os.ReadFile(g.events)
	if err == nil {
		_, after, _ := strings.Cut(string(events), "\noom_kill ")
		_, err = fmt.Sscan(after, &n)
	}
	return n, err
}

// Remove removes a group whose processes have ended.
func (g Group) Remove() error { return os.Remove(g.folder) }

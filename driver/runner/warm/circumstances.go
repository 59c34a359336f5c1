package warm

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
)

// circumstances are digests of all that a tool would inherit if this process started it, which is
// what a keeper that this process starts passes on to it. Each is named for people.
type circumstances map[string]string

func (s step) circumstances() circumstances {
	c := circumstances{}
	add := func(name string, values ...string) {
		c[name] = cache.NewHasher("circumstance").String("so far", c[name]).Strings("values", values).Key().String()[:32]
	}
	add("warpcc", stamp(self))
	add("its command", slices.Concat([]string{s.Path, s.Name, s.Text}, s.Args)...)
	for _, variable := range s.Env.Vars {
		name, value, _ := strings.Cut(variable, "=")
		add("the variable "+name, value)
	}
	add("the terminal", fmt.Sprint(s.Terminal, s.Env.Display()))
	for _, name := range []string{"cwd", "root", "ns/mnt", "ns/pid", "ns/user"} {
		target, _ := os.Readlink("/proc/self/" + name)
		add("the build's "+name, target)
	}
	for _, name := range []string{"limits", "cgroup"} {
		content, _ := os.ReadFile("/proc/self/" + name)
		add("the build's "+name, string(content))
	}
	status, _ := os.ReadFile("/proc/self/status")
	for line := range bytes.Lines(status) {
		name, _, _ := strings.Cut(string(line), ":")
		if slices.Contains([]string{"Umask", "Gid", "Groups", "CapEff", "Cpus_allowed"}, name) {
			add("the build's "+name, string(line))
		}
	}
	priority, _ := unix.Getpriority(unix.PRIO_PROCESS, 0)
	add("the build's niceness", fmt.Sprint(priority))
	return c
}

// difference names all that is not the same in both.
func (c circumstances) difference(other circumstances) string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(c)), maps.Keys(other))
	slices.Sort(names)
	return strings.Join(slices.DeleteFunc(slices.Compact(names), func(name string) bool { return c[name] == other[name] }), " and ")
}

package process

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// A family is a tool and the processes that it has started, at any depth. They
// are held by handles, so that no signal reaches a later owner of an id.
type family []*os.Process

// freeze stops a tool and its descendants, and returns them. Each is stopped before
// its children are looked for, so that it can neither add one nor let go of an id.
func freeze(tool *os.Process) family {
	if tool.Signal(unix.SIGSTOP) != nil {
		return nil
	}
	f := family{tool}
	for known := 0; known < len(f); {
		known = len(f)
		for pid, parent := range parentsInGroup() {
			if f.has(parent) && !f.has(pid) {
				child, _ := os.FindProcess(pid) // never fails on Linux
				_ = child.Signal(unix.SIGSTOP)
				f = append(f, child)
			}
		}
	}
	return f
}

func (f family) has(pid int) bool {
	return slices.ContainsFunc(f, func(p *os.Process) bool { return p.Pid == pid })
}

func (f family) signal(s syscall.Signal) {
	for _, p := range f {
		_ = p.Signal(s) // it may have ended
	}
}

// parentsInGroup returns the parent of each process in this one's process group.
func parentsInGroup() map[int]int {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil // the ids are those of another namespace
	}
	parents, ours := map[int]int{}, unix.Getpgrp()
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if group, err := unix.Getpgid(pid); err != nil || group != ours {
			continue
		}
		// The line is "ID (NAME) STATE PARENT ...", and a name may hold any character.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		var state string
		var parent int
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent); err == nil {
			parents[pid] = parent
		}
	}
	return parents
}

package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// processorTime returns the processor seconds that run causes. What wait4 reports
// would leave out a cache's server, and any work that goes on after the command ends.
// It leaves out the child with the id elsewhere, which stands for another machine.
func processorTime(elsewhere string, run func()) float64 {
	check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)) // a process that detaches stays a descendant
	defer func() { check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)) }()
	before := descendantsTime(elsewhere)
	run()
	for after := descendantsTime(elsewhere); ; {
		time.Sleep(200 * time.Millisecond)
		later := descendantsTime(elsewhere)
		if later == after {
			return (after - before).Seconds()
		}
		after = later
	}
}

// descendantsTime sums the processor time of all that this process has started, ended or not.
func descendantsTime(elsewhere string) time.Duration {
	const tick = 10 * time.Millisecond // of /proc, on every kernel
	children, spent := map[string][]string{}, map[string]time.Duration{}
	for _, path := range must(filepath.Glob("/proc/[0-9]*/stat")) {
		data, _ := os.ReadFile(path)
		stat := string(data)
		pid, _, _ := strings.Cut(stat, " ")
		if pid == "" || pid == elsewhere { // the first has just ended
			continue
		}
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		children[fields[1]] = append(children[fields[1]], pid)
		for _, ticks := range fields[11:15] { // user and system time, its own and its ended children's
			spent[pid] += tick * time.Duration(must(strconv.Atoi(ticks)))
		}
	}
	var ended syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_CHILDREN, &ended))
	total := time.Duration(ended.Utime.Nano() + ended.Stime.Nano())
	for pids := children[strconv.Itoa(os.Getpid())]; len(pids) > 0; pids = append(pids[1:], children[pids[0]]...) {
		total += spent[pids[0]]
	}
	return total
}

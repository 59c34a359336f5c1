package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

type watcher struct{}

// Watched returns a context under which [Run] tells started of each tool.
func Watched(ctx context.Context, started func(pid int)) context.Context {
	return context.WithValue(ctx, watcher{}, started)
}

// Resident returns the memory that some processes and all their descendants hold. One that has ended holds none.
func Resident(pids ...int) (size int64) {
	for _, pid := range pids {
		var mapped, pages int64
		folder := "/proc/" + strconv.Itoa(pid)
		statm, _ := os.ReadFile(folder + "/statm")
		_, _ = fmt.Sscan(string(statm), &mapped, &pages)
		size += pages * int64(os.Getpagesize())
		threads, _ := os.ReadDir(folder + "/task")
		for _, thread := range threads {
			children, _ := os.ReadFile(folder + "/task/" + thread.Name() + "/children")
			for child := range bytes.FieldsSeq(children) {
				id, _ := strconv.Atoi(string(child))
				size += Resident(id)
			}
		}
	}
	return size
}

// WasKilled reports whether an error of [Run] tells of SIGKILL.
func WasKilled(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.Sys().(syscall.WaitStatus).Signal() == unix.SIGKILL
}

// Status returns that which a shell would give for the error of a tool that has run.
func Status(exit *exec.ExitError) int {
	if !exit.Exited() {
		return 128 + int(exit.Sys().(syscall.WaitStatus).Signal())
	}
	return exit.ExitCode()
}

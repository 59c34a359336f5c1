package process

import (
	"math"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// ShedThreads makes do with one processor, and ends the threads that Go has started for others. Go itself never ends one.
func ShedThreads() {
	const needed = 4 // the main thread, the runtime's two, and one for all other goroutines
	runtime.GOMAXPROCS(1)
	threads, _ := os.ReadDir("/proc/self/task")
	for range len(threads) - needed {
		ended := make(chan struct{})
		go func() {
			runtime.LockOSThread() // which then ends with the goroutine
			close(ended)
		}()
		<-ended
	}
}

// TaskLimit returns that of ulimit -u, which counts threads too.
func TaskLimit() int64 {
	var own unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NPROC, &own) != nil || os.Getuid() == 0 {
		return math.MaxInt64
	}
	return int64(min(own.Cur, math.MaxInt64))
}

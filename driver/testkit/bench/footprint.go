package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
)

// memory measures warpcc's own peak, without the compiler's.
func (b *bench) memory() {
	small := b.corpusJob("Own use", "plain", nvccFlags...)
	large := b.corpusJob("Own use", "plain", nvccFlags...)
	writeFile(filepath.Join(large.dir, large.Subject), readFile(large.dir, large.Subject)+"char ballast[200 << 20] = {1};\n")
	large.Subject = "200 MB object, mostly zeros"
	settle()
	b.footprint(small)
	b.footprint(large)
}

// footprint records warpcc's own peak memory and processor time, on a miss and on a hit.
func (b *bench) footprint(j job) {
	_, j.oracle = b.compile(j, b.bareNvcc())
	defer os.RemoveAll(j.oracle)
	for range b.reps {
		warpcc := b.newWarpcc(b.bareNvcc())
		for _, name := range []string{"miss", "hit"} {
			peak, processor := b.ownUse(j, warpcc)
			b.record(row{j.Section, name + ", memory", j.Subject, bytes}, warpcc.name, peak)
			b.record(row{j.Section, name + ", processor", j.Subject, seconds}, warpcc.name, processor)
			outputs := b.collect(j)
			b.verify(j, warpcc, outputs)
			check(os.RemoveAll(outputs))
		}
	}
}

// ownUse stops the process as it exits, to read its high-water mark and its clock.
// The figures that wait4 gives would include its children and its parent.
func (b *bench) ownUse(j job, t tool) (peak, processor float64) {
	runtime.LockOSThread() // the tracer is a thread
	defer runtime.UnlockOSThread()
	cmd := b.command(t, j.dir, j.args...)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	check(cmd.Start())
	pid := cmd.Process.Pid
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(pid, &status, 0, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		check(err)
		if !status.Stopped() {
			if status.ExitStatus() != 0 || peak == 0 {
				check(fmt.Errorf("%s: exit status %d, peak memory %.0f", cmd, status.ExitStatus(), peak))
			}
			return peak, processor
		}
		signal := status.StopSignal()
		if status.TrapCause() == syscall.PTRACE_EVENT_EXIT {
			_, rest, _ := strings.Cut(readFile("/proc", strconv.Itoa(pid), "status"), "VmHWM:")
			peak = 1024 * must(strconv.ParseFloat(strings.Fields(rest)[0], 64))
			var clock unix.Timespec
			check(unix.ClockGettime(int32(^pid<<3|2), &clock)) // as clock_getcpuclockid gives it
			processor = time.Duration(clock.Nano()).Seconds()
		} else if signal == syscall.SIGTRAP { // at exec
			check(syscall.PtraceSetOptions(pid, syscall.PTRACE_O_TRACEEXIT))
		}
		if signal == syscall.SIGTRAP {
			signal = 0
		}
		if err := syscall.PtraceCont(pid, int(signal)); !errors.Is(err, syscall.ESRCH) { // another thread may end the process
			check(err)
		}
	}
}

// crowded compares a hit among many entries with a hit among none.
func (b *bench) crowded() {
	j := b.corpusJob("Crowded cache", b.firstCUDA(), nvccFlags...)
	j.Case = fmt.Sprintf("hit among %d entries", b.entries)
	crowded, empty := b.newWarpcc(b.bareNvcc()), b.newWarpcc(b.bareNvcc()).named("warpcc, empty cache")
	defer os.RemoveAll(crowded.cache)

	store := cache.Open(crowded.cache, cache.Options{MaxSize: 20 << 30})
	for i := range b.entries {
		key := cache.NewHasher("filler").String("number", strconv.Itoa(i)).Key()
		check(store.Put(key, cache.Record{Data: slices.Repeat(key[:], 8)}))
	}
	check(store.Close())
	syscall.Sync() // or the hits would compete with the writing

	_, j.oracle = b.compile(j, b.threadedNvcc())
	b.raceHits(j, crowded, empty)
}

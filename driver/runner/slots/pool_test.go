package slots

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// TestMain doubles as a compiler when called as "work DIR JOBS STEPS LOG" or "hold DIR".
func TestMain(m *testing.M) {
	switch args := os.Args[1:]; {
	case slices.Index(args, "work") == 0:
		jobs, _ := strconv.Atoi(args[2])
		steps, _ := strconv.Atoi(args[3])
		work(New(Options{Dir: args[1], Jobs: jobs, Makeflags: os.Getenv("MAKEFLAGS")}), steps, args[4])
	case slices.Index(args, "hold") == 0:
		_, _ = New(Options{Dir: args[1], Jobs: 1}).Acquire(context.Background(), Request{})
		fmt.Println("holding")
		time.Sleep(time.Hour)
	default:
		os.Exit(m.Run())
	}
}

// work runs steps that write "+" to the log when they start and "-" when they end.
func work(p *Pool, steps int, path string) {
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		panic(err)
	}
	var group sync.WaitGroup
	for range steps {
		group.Go(func() {
			release, _ := p.Acquire(context.Background(), Request{Memory: 1})
			defer release()
			fmt.Fprint(log, "+")
			// No step ends until $PEAK have run at once, however slow the machine. The pause only gives a fault room to show.
			want, _ := strconv.Atoi(os.Getenv("PEAK"))
			for peak, limit := -1, time.Now().Add(time.Minute); peak < want && time.Now().Before(limit); _, peak = readLog(path) {
				time.Sleep(40 * time.Millisecond)
			}
			fmt.Fprint(log, "-")
		})
	}
	group.Wait()
}

// readLog returns how many steps ran, and the most that ran at once.
func readLog(path string) (steps, peak int) {
	log, _ := os.ReadFile(path) // without it, no step has run
	for i := range log {
		steps = strings.Count(string(log[:i+1]), "+")
		peak = max(peak, 2*steps-(i+1))
	}
	return steps, peak
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

func acquire(t *testing.T, p *Pool, r Request) func() {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	release, err := p.Acquire(ctx, r)
	require.NoError(t, err)
	t.Cleanup(release)
	return release
}

func assertWaits(t *testing.T, p *Pool, r Request) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := p.Acquire(ctx, r)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestHighestPriorityFirst(t *testing.T) {
	p := New(Options{Dir: t.TempDir(), Jobs: 1})
	release := acquire(t, p, Request{})
	var steps []*step
	for _, priority := range []time.Duration{1, 3, 2, 3} {
		steps = append(steps, &step{Request: Request{Priority: priority}, granted: make(chan struct{})})
		p.enqueue(steps[len(steps)-1])
	}
	release()
	release()
	for _, i := range []int{1, 3, 2, 0} {
		require.Equal(t, []*step{steps[i]}, p.running, "the slot is handed on at once")
		p.leave(steps[i])
	}
}

func TestLimitHoldsWithoutAFolder(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o666))
	for _, dir := range []string{"", file} {
		p := New(Options{Dir: dir, Jobs: 2})
		acquire(t, p, Request{Memory: 1})
		release := acquire(t, p, Request{})
		assertWaits(t, p, Request{})
		release()
		acquire(t, p, Request{})
	}
}

func TestLimitHoldsAcrossProcesses(t *testing.T) {
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	var workers []*exec.Cmd
	for range 16 {
		cmd := exec.CommandContext(t.Context(), self(t), "work", filepath.Join(dir, "slots"), "3", "4", log)
		cmd.Env = []string{"PEAK=3"}
		require.NoError(t, cmd.Start())
		workers = append(workers, cmd)
	}
	for _, cmd := range workers {
		require.NoError(t, cmd.Wait())
	}
	steps, peak := readLog(log)
	assert.Equal(t, 64, steps)
	assert.Equal(t, 3, peak)
}

func startHolder(t *testing.T, dir string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), self(t), "hold", dir)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	_, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return cmd
}

func TestKilledHolderLosesNoSlot(t *testing.T) {
	dir := t.TempDir()
	holder, p := startHolder(t, dir), New(Options{Dir: dir, Jobs: 1})
	assertWaits(t, p, Request{})
	require.NoError(t, holder.Process.Kill())
	acquire(t, p, Request{})
}

func TestSuspendedProcessesHoldNobodyUp(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(sharedFolder(dir), 0o777))
	for _, name := range []string{"slot-0", "queue"} {
		f, err := os.Create(filepath.Join(sharedFolder(dir), name))
		require.NoError(t, err)
		defer f.Close()
		require.NoError(t, lock(int(f.Fd()), unix.F_OFD_SETLK, unix.F_WRLCK))
		_, err = f.Write(anHourOld())
		require.NoError(t, err)
	}
	acquire(t, New(Options{Dir: dir, Jobs: 1}), Request{Memory: 1 << 60})
	assertWaits(t, New(Options{Dir: dir, Jobs: 1}), Request{})
}

func TestHolderShowsLife(t *testing.T) {
	dir := t.TempDir()
	acquire(t, New(Options{Dir: dir, Jobs: 1}), Request{})
	f, err := os.OpenFile(filepath.Join(sharedFolder(dir), "slot-0"), os.O_RDWR, 0)
	require.NoError(t, err)
	defer f.Close()
	slot := lockFile{fd: int(f.Fd())}
	_, err = f.Write(anHourOld())
	require.NoError(t, err)
	assert.Eventually(t, func() bool {
		return !slot.stalled()
	}, time.Minute, 20*time.Millisecond)
}

// Pools lock their own descriptors, so two in one process contend as two processes do.
func TestBusyProcessStarvesNoOther(t *testing.T) {
	dir := t.TempDir()
	busy := New(Options{Dir: dir, Jobs: 1})
	ctx, stop := context.WithCancel(t.Context())
	release := acquire(t, busy, Request{})
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for ctx.Err() == nil {
				if release, err := busy.Acquire(ctx, Request{Priority: time.Hour}); err == nil {
					time.Sleep(time.Millisecond)
					release()
				}
			}
		})
	}
	time.AfterFunc(20*time.Millisecond, release)
	for range 3 {
		acquire(t, New(Options{Dir: dir, Jobs: 1}), Request{})()
	}
	stop()
	group.Wait()
}

func TestCancelledWaitersLeaveTheQueue(t *testing.T) {
	dir := t.TempDir()
	release := acquire(t, New(Options{Dir: dir, Jobs: 1}), Request{})
	head := &step{granted: make(chan struct{})}
	first := New(Options{Dir: dir, Jobs: 1})
	first.enqueue(head)
	assertWaits(t, New(Options{Dir: dir, Jobs: 1}), Request{})
	first.leave(head)
	release()
	acquire(t, New(Options{Dir: dir, Jobs: 1}), Request{})
}

func TestMemory(t *testing.T) {
	dir := t.TempDir()
	pool := func() *Pool {
		p := New(Options{Dir: dir, Jobs: 4})
		p.room = func() room { return room{free: 100} }
		return p
	}
	acquire(t, pool(), Request{Memory: 1000})() // alone, anything may start

	p := pool()
	release := acquire(t, p, Request{Memory: 60})
	assertWaits(t, p, Request{Memory: 50})
	assertWaits(t, pool(), Request{Memory: 50})
	acquire(t, pool(), Request{Memory: 40})
	acquire(t, pool(), Request{})
	time.AfterFunc(20*time.Millisecond, release)
	acquire(t, pool(), Request{Memory: 50})
}

func TestAvailableMemory(t *testing.T) {
	for want, files := range map[int64]map[string]string{
		2048000: {"proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "max\n"},
		450: {
			"proc/self/cgroup":               "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max":   "5000\n",
			"sys/fs/cgroup/a/memory.max":     "1000\n",
			"sys/fs/cgroup/a/memory.current": "700\n",
			"sys/fs/cgroup/a/memory.stat":    "anon 550\ninactive_file 100\nactive_file 50\n",
		},
		100: { // files on a tmpfs count, and so does the limit at which a group is throttled
			"proc/self/cgroup":             "0::/\n",
			"sys/fs/cgroup/memory.max":     "5000\n",
			"sys/fs/cgroup/memory.high":    "1000\n",
			"sys/fs/cgroup/memory.current": "900\n",
			"sys/fs/cgroup/memory.stat":    "file 900\nshmem 900\ninactive_file 0\nactive_file 0\n",
		},
		300: { // a container sees its group at the root
			"proc/self/cgroup":                           "4:cpu,memory:/docker/x\n0::/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "700\n",
		},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemFree: 1 kB\nMemAvailable:   2000 kB\n")}}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		assert.Equal(t, want, roomIn(root).free)
	}
	var info unix.Sysinfo_t
	require.NoError(t, unix.Sysinfo(&info))
	assert.Positive(t, AvailableMemory())
	assert.LessOrEqual(t, AvailableMemory(), int64(info.Totalram)*int64(info.Unit))
}

func TestPanicInTheBackgroundFailsNoStep(t *testing.T) {
	p, looks := New(Options{Dir: "", Jobs: 2}), 0
	p.room = func() room {
		if looks++; looks > 2 { // the third look is the timer's
			panic("injected")
		}
		return room{}
	}
	for range 2 {
		release, err := p.Acquire(t.Context(), Request{Memory: 1})
		require.NoError(t, err)
		defer release()
	}
	assert.Equal(t, 3, looks)
}

func anHourOld() []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, note{Alive: time.Now().Add(-time.Hour).Unix()})
	return data
}

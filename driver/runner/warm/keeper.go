package warm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/runner/slots"
)

const (
	// round is how often a process in the background looks whether it is still wanted.
	round = time.Second
	// glance is how often a keeper looks whether its caller has been suspended.
	glance = 20 * time.Millisecond
)

// A keeper holds one parked tool, and ends as soon as it holds none.
type keeper struct {
	home
	launch
	tool   *parkedTool
	status Entry
	idle   time.Duration
}

func keep(args []string) {
	runtime.LockOSThread() // a tracee obeys one thread
	keepNiceness()
	for _, fd := range inherited(os.Getpid()) {
		if fd != firstExtra {
			_ = unix.Close(fd)
		}
	}
	unix.CloseOnExec(firstExtra)
	listener := os.NewFile(firstExtra, "listener")
	defer runtime.KeepAlive(listener)
	k := keeper{launch: readLaunch(args)}
	var err error
	if k.home, err = openHome(k.dir); err != nil {
		return
	}
	k.status = Entry{Source: k.source, Step: k.label, name: k.entry}
	listed := k.watch(k.entry + socketFile)
	// The first connection is that of the stand-in which started this keeper.
	for wanted := true; wanted; {
		var conn *os.File
		if readable(listener, round) {
			if fd, _, err := unix.Accept4(firstExtra, unix.SOCK_CLOEXEC); err == nil {
				conn = os.NewFile(uintptr(fd), "caller")
				k.serve(conn)
			}
		}
		if wanted = k.tool != nil && k.tool.lives() && time.Since(k.status.LastUse) < k.idle && listed(); !wanted {
			k.drop() // before the connection ends, which tells remove that the memory is free
		}
		_ = conn.Close()
	}
	if listed() {
		_ = os.RemoveAll(k.Path(k.entry))
	}
}

func (k *keeper) drop() {
	if k.tool != nil {
		k.tool.kill()
		k.tool = nil
	}
}

func (k *keeper) serve(conn *os.File) {
	var q request
	if !readable(conn, patience) || binary.Read(conn, binary.NativeEndian, &q) != nil {
		return
	}
	peer, err := unix.GetsockoptUcred(int(conn.Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || int(peer.Uid) != os.Geteuid() || binary.Write(conn, binary.NativeEndian, true) != nil {
		return
	}
	c := &caller{pid: int(peer.Pid), conn: conn}
	k.idle, k.status.LastUse = q.Idle, time.Now()
	r, err := k.run(c, q)
	if err == nil {
		_ = binary.Write(conn, binary.NativeEndian, r)
	} else if !c.gone() {
		k.complain(k.source, k.label, err)
		k.tell(c, err)
	}
}

// tell leaves the caller the cause for which its step is not resumed.
func (k *keeper) tell(c *caller, cause error) {
	_ = os.WriteFile(c.view(k.causeFile()), []byte(cause.Error()), 0o600)
}

// run does the step for c.
func (k *keeper) run(c *caller, q request) (r reply, err error) {
	if k.tool != nil {
		if err := k.tool.misfit(c); err != nil {
			k.tell(c, err)
			k.drop()
		}
	}
	if k.tool != nil {
		r.Saved = k.tool.cpu()
		k.status.SavedMS += r.Saved.Milliseconds()
	} else if k.tool, err = startTool(k.launch, c); err != nil {
		return r, err
	}
	finisher, err := k.prepare(c, q)
	if err != nil {
		k.drop()
		return r, err
	}
	if k.tool != nil {
		r.CPU = k.tool.cpu()
	}
	status, usage := c.await(finisher)
	if !status.Exited() {
		return r, fmt.Errorf("the resumed tool was ended by a signal: %v", status.Signal())
	}
	r.CPU += time.Duration(usage.Utime.Nano()+usage.Stime.Nano()) - r.Saved
	r.Status, r.Memory = int64(status.ExitStatus()), usage.Maxrss<<10
	return r, nil
}

// prepare takes the tool to the end of the prefix, and sets going the process that does
// the rest: a copy, or the tool itself if it cannot stay.
func (k *keeper) prepare(c *caller, q request) (finisher int, err error) {
	t := k.tool
	if err := t.bind(c); err != nil {
		return 0, err
	}
	if err := t.advance(c, q.Prefix); err != nil {
		return 0, err
	}
	if err := k.findRoom(q); err != nil {
		k.complain(k.source, k.label, err)
		k.tell(c, err)
		if err := t.release(); err != nil {
			return 0, err
		}
		k.tool = nil
		return t.pid, nil
	}
	copied, err := t.fork()
	if err != nil {
		return 0, err
	}
	if err := errors.Join(t.unbind(), copied.release()); err != nil {
		copied.kill()
		return 0, err
	}
	return copied.pid, nil
}

func (k *keeper) findRoom(q request) error {
	if k.tool.consumed < q.Prefix/2 {
		return fmt.Errorf("the tool makes system call %d before it has read its headers", k.tool.pending().number)
	}
	// A copy may come to need a page of its own for each one that it shares.
	if k.status.Size = k.tool.memory(); k.status.Size > slots.AvailableMemory() {
		return errors.New("the machine is short of memory")
	}
	// Two keepers must not both count on the same room.
	all, err := k.lock(parked, unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer all.Close()
	if err := k.makeRoom(parked, k.status, q.Limit); err != nil {
		return err
	}
	return k.save(k.entry+statusFile, k.status)
}

// A caller is the stand-in for which a keeper works. The tool is in another session,
// which no key of the terminal reaches, so the keeper has it do as the caller does.
type caller struct {
	pid  int
	conn *os.File
	seen time.Time // when it was last found running
}

// view returns the path by which others reach what the caller knows by path.
func (c *caller) view(path string) string {
	if rest, ok := strings.CutPrefix(path, "/proc/self/"); ok {
		return fmt.Sprintf("/proc/%d/%s", c.pid, rest)
	} else if !strings.HasPrefix(path, "/") {
		return fmt.Sprintf("/proc/%d/cwd/%s", c.pid, path)
	}
	return path
}

// gone relies on a caller sending nothing after its request.
func (c *caller) gone() bool { return readable(c.conn, 0) }

func (c *caller) suspended() bool { return processState(c.pid) == 'T' }

// keepPace waits while the caller is suspended, and fails once it is gone.
func (c *caller) keepPace() error {
	if time.Since(c.seen) < glance {
		return nil
	}
	for c.suspended() {
		time.Sleep(glance)
	}
	if c.seen = time.Now(); c.gone() {
		return errors.New("the caller is gone")
	}
	return nil
}

// await waits for a child to end. It is suspended while the caller is, and killed if that goes.
func (c *caller) await(pid int) (status unix.WaitStatus, usage unix.Rusage) {
	var ended atomic.Bool
	child, _ := os.FindProcess(pid) // cannot fail on Linux
	defer func() { _ = child.Release() }()
	go func() {
		for suspended := false; !ended.Load() && !readable(c.conn, glance); {
			if now := c.suspended(); now != suspended {
				suspended = now
				_ = child.Signal(map[bool]os.Signal{true: unix.SIGSTOP, false: unix.SIGCONT}[now])
			}
		}
		if !ended.Load() {
			_ = child.Kill()
		}
	}()
	status, usage = wait(pid)
	ended.Store(true)
	return status, usage
}

// processState returns the letter that ps shows, or 0.
func processState(pid int) byte {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if i := strings.LastIndex(string(stat), ") "); i >= 0 {
		return stat[i+2]
	}
	return 0
}

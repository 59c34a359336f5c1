package warm

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
)

// A request asks a keeper to finish the step for the process that sends it.
type request struct {
	Prefix, Limit int64
	Idle          time.Duration
}

// A reply says that the step has run to its end.
type reply struct {
	Status, Memory int64
	CPU, Saved     time.Duration
}

// frontEnd is process.Run for a tool that reads s.Text in order, as cudafe++ and cicc do.
func (c Runner) frontEnd(ctx context.Context, s step) (runner.Result, error) {
	if result, resumed, err := c.resume(ctx, s); resumed {
		return result, err
	}
	return plain(ctx, s.Command)
}

// resume runs a stand-in where the tool would run. So the step has the pipes, the terminal,
// the signals and the kind of error that package process gives to any other.
func (c Runner) resume(ctx context.Context, s step) (_ runner.Result, resumed bool, _ error) {
	h, err := makeHome(c.dir)
	if err != nil {
		return runner.Result{}, false, nil
	}
	defer h.Close()
	text, _ := os.ReadFile(s.Text)
	prefix := h.prefix(s, text, afterHeaders(text))
	if prefix == 0 {
		return runner.Result{}, false, nil
	}
	entry := parked + s.circumstances().String()[:32]
	if h.crowded(s.Source) && !h.isKept(entry) {
		return runner.Result{}, false, nil
	}
	_ = os.Mkdir(h.Path(entry), 0o700)
	mine, err := h.lock(entry, unix.LOCK_EX|unix.LOCK_NB) // a keeper serves one build at a time
	if err != nil {
		return runner.Result{}, false, nil
	}
	defer mine.Close()

	l := h.launch(entry, s)
	standIn := s.Command
	standIn.Path, standIn.Name = self, standInRole
	standIn.Args = append([]string{fmt.Sprintf("%d %d %d", prefix, c.limit, c.idle)}, l.words()...)
	defer os.Remove(l.replyFile())
	result, err := process.Run(ctx, standIn)
	var r reply
	data, _ := os.ReadFile(l.replyFile())
	if _, missing := binary.Decode(data, binary.NativeEndian, &r); missing != nil {
		// Whatever runs next writes the same files, so the copy must have ended.
		if conn, err := h.connect(entry); err == nil {
			awaitTurn(conn, time.Minute)
		}
		return runner.Result{}, false, nil
	}
	result.CPU, result.Memory = r.CPU, r.Memory
	if err != nil {
		err = fmt.Errorf("%s: %w", l.argv[0], errors.Unwrap(err))
	}
	return runner.Result{Result: result, Saved: r.Saved}, true, err
}

func (l launch) replyFile() string {
	return scratch.Private + "/" + strings.TrimPrefix(l.entry, parked)
}

// circumstances hashes all that the tool would inherit if this process started it,
// which is what a keeper that this process starts passes on to it.
func (s step) circumstances() cache.Key {
	h := cache.NewHasher("parked").Digest("step", cache.Digest(s.ID)).String("warpcc", stamp(self)).
		Strings("command", slices.Concat([]string{s.Path, s.Name, s.Text}, s.Args)).
		Strings("environment", slices.Sorted(slices.Values(lasting(s.Env.Vars)))).
		String("display", fmt.Sprint(s.Terminal, s.Env.Display()))
	for _, name := range []string{"cwd", "root", "ns/mnt", "ns/pid", "ns/user"} {
		target, _ := os.Readlink("/proc/self/" + name)
		h.String(name, target)
	}
	for _, name := range []string{"limits", "cgroup"} {
		content, _ := os.ReadFile("/proc/self/" + name)
		h.String(name, string(content))
	}
	status, _ := os.ReadFile("/proc/self/status")
	for line := range bytes.Lines(status) {
		name, _, _ := strings.Cut(string(line), ":")
		if slices.Contains([]string{"Umask", "Gid", "Groups", "CapEff", "Cpus_allowed"}, name) {
			h.String(name, string(line))
		}
	}
	priority, _ := unix.Getpriority(unix.PRIO_PROCESS, 0)
	return h.String("priority", strconv.Itoa(priority)).Key()
}

// standIn lends its descriptors to a keeper's tool, and ends as that did.
// If it leaves no reply, the plain step must run.
func standIn(args []string) (status int) {
	var q request
	_, _ = fmt.Sscanf(args[0], "%d %d %d", &q.Prefix, &q.Limit, &q.Idle)
	l := readLaunch(args[1:])
	h, err := openHome(l.dir)
	if err != nil {
		return 1
	}
	conn, err := h.connect(l.entry)
	if err != nil {
		if conn, err = h.startKeeper(l); err != nil {
			h.complain(l.source, l.label, err)
			return 1
		}
	}
	// A keeper that does not take the request up at once is stopped or stuck.
	if binary.Write(conn, binary.NativeEndian, q) != nil || !readable(conn, patience) {
		_ = os.RemoveAll(h.Path(l.entry))
		return 1
	}
	var answer struct {
		Taken bool
		Reply reply
	}
	if binary.Read(conn, binary.NativeEndian, &answer) != nil {
		return 1
	}
	data, _ := binary.Append(nil, binary.NativeEndian, answer.Reply)
	_ = os.WriteFile(l.replyFile(), data, 0o600)
	return int(answer.Reply.Status)
}

// startKeeper hands a new keeper a socket that already listens, and returns the first connection.
func (h home) startKeeper(l launch) (*os.File, error) {
	listener, err := h.Listen(l.entry + socketFile)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	conn, err := h.connect(l.entry)
	if err != nil {
		return nil, err
	}
	keeper := background(keeperRole, process.Current(), l.words(), listener)
	keeper.Dir = "/"
	return conn, keeper.Start()
}

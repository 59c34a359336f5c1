package warm

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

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
	result, ran, err := c.resume(ctx, s)
	if ran {
		return result, err
	}
	cause := result.NotResumed
	result, err = plain(ctx, s.Command)
	result.NotResumed = cause
	return result, err
}

// resume runs a stand-in where the tool would run. So the step has the pipes, the terminal,
// the signals and the kind of error that package process gives to any other.
func (c Runner) resume(ctx context.Context, s step) (_ runner.Result, ran bool, _ error) {
	h, err := makeHome(c.dir)
	if err != nil {
		return runner.Result{NotResumed: err.Error()}, false, nil
	}
	defer h.Close()
	h.trim(c.limit)
	text, _ := os.ReadFile(s.Text)
	prefix, cause := h.prefix(s, text, afterHeaders(text))
	if prefix == 0 {
		return runner.Result{NotResumed: cause}, false, nil
	}
	entry := parked + s.ID.String()[:32]
	if h.crowded(s.Source) && !h.isKept(entry) {
		return runner.Result{NotResumed: "many files have just changed"}, false, nil
	}
	s.Env = forFrontEnd(s.Env)
	mine, cause := h.take(entry, s.circumstances())
	if mine == nil {
		return runner.Result{NotResumed: cause}, false, nil
	}
	defer mine.Close()

	l := h.launch(entry, s)
	standIn := s.Command
	standIn.Path, standIn.Name = self, standInRole
	standIn.Args = append([]string{fmt.Sprintf("%d %d %d", prefix, c.limit, c.idle)}, l.words()...)
	defer os.Remove(l.replyFile())
	defer os.Remove(l.causeFile())
	result, err := process.Run(ctx, standIn)
	told, _ := os.ReadFile(l.causeFile())
	cause = cmp.Or(string(told), cause)
	var r reply
	data, _ := os.ReadFile(l.replyFile())
	if _, missing := binary.Decode(data, binary.NativeEndian, &r); missing != nil {
		// Whatever runs next writes the same files, so the copy must have ended.
		if conn, err := h.connect(entry); err == nil {
			awaitTurn(conn, time.Minute)
		}
		return runner.Result{NotResumed: cmp.Or(cause, "its keeper did not answer")}, false, nil
	}
	result.CPU, result.Memory = r.CPU, r.Memory
	if err != nil {
		err = fmt.Errorf("%s: %w", l.argv[0], errors.Unwrap(err))
	}
	if r.Saved > 0 {
		return runner.Result{Result: result, Saved: r.Saved}, true, err
	}
	return runner.Result{Result: result, NotResumed: cmp.Or(cause, "it was not yet parked")}, true, err
}

// take locks an entry, since a keeper serves one build at a time. A tool that was parked in other circumstances is
// ended, so each step is parked once, and cause names the difference.
func (h home) take(entry string, now circumstances) (mine *os.File, cause string) {
	_ = os.Mkdir(h.Path(entry), 0o700)
	mine, err := h.lock(entry, unix.LOCK_EX|unix.LOCK_NB)
	if err != nil {
		return nil, "another build is using it"
	}
	var then circumstances
	if h.load(entry+circumstancesFile, &then); maps.Equal(then, now) {
		return mine, ""
	}
	if !h.isKept(entry) {
		if err := h.save(entry+circumstancesFile, now); err != nil {
			_ = mine.Close()
			return nil, err.Error()
		}
		return mine, ""
	}
	h.remove(entry)
	if _ = mine.Close(); h.isKept(entry) {
		return nil, "its keeper does not end"
	}
	mine, cause = h.take(entry, now)
	return mine, cmp.Or(cause, now.difference(then)+" changed")
}

// causeFile is where a keeper tells the caller why its tool was not resumed.
func (l launch) causeFile() string { return l.replyFile() + ".cause" }

func (l launch) replyFile() string {
	return scratch.Private + "/" + strings.TrimPrefix(l.entry, parked)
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
			_ = os.WriteFile(l.causeFile(), []byte(err.Error()), 0o600)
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

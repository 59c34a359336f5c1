package warm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
)

var (
	errNoise     = errors.New("gcc has something to say only with a precompiled header")
	errDifferent = errors.New("gcc gives another result with a precompiled header")
)

// errStale says that the user has gone on editing, which tells nothing against a header.
var errStale = errors.New("its files changed while its header was made")

// trialOutput stands for the step's output, which may be the user's own file. At first it holds the plain step's.
const trialOutput = scratch.Private + "/output"

// An order is the status file of a builder's folder.
type order struct {
	Header header
	Key    cache.Key
	Limit  int64
	Caller int // the process that must end first
	// Hurry is for tests, which load the machine so that a builder at the lowest priority would starve.
	Hurry bool
}

// startBuilder copies the step's files into a folder of its own, and hands that to a builder.
func (h home) startBuilder(ctx context.Context, s hostStep, text []byte, o order) error {
	job := building + s.ID.String()
	_ = os.Mkdir(h.Path(job), 0o700)
	mine, err := h.lock(job, unix.LOCK_EX|unix.LOCK_NB)
	if err != nil {
		return nil // the builder for an earlier edit is at work
	}
	defer mine.Close()
	files := h.Path(job + "/scratch")
	made, err := s.dialect().ingredients(ctx, text, o.Header.Length)
	err = errors.Join(err, os.RemoveAll(files), os.MkdirAll(filepath.Join(files, filepath.Base(scratch.Private)), 0o700))
	keep := func(path, as string) {
		content, readErr := os.ReadFile(path)
		err = cmp.Or(err, readErr, os.WriteFile(files+strings.TrimPrefix(as, plan.Scratch), content, 0o600))
	}
	for _, path := range s.Files {
		keep(path, path)
	}
	keep(s.Output, trialOutput)
	o.Header.Name, o.Key, o.Caller, o.Hurry = s.headerName(made), s.Key, os.Getpid(), s.Env.Get("WARPCC_TEST_HURRY") != ""
	if err = cmp.Or(err, h.save(job+statusFile, o)); err != nil {
		_ = os.RemoveAll(h.Path(job))
		return err
	}
	s.Args = s.Lean
	builder := background(builderRole, s.Env, append([]string{s.Input, s.Output}, h.launch(job, s.step).words()...), mine)
	if err := builder.Start(); err != nil {
		return err
	}
	go func() { _ = builder.Wait() }()
	return nil
}

// build makes one header, when the call that wants it has ended and no other is being made.
func build(args []string) {
	runtime.LockOSThread() // priorities belong to a thread, and pass to what it starts
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	for _, fd := range inherited(os.Getpid()) {
		if fd != firstExtra && (fd == scratchDescriptor || !isFolderAlias(descriptor(fd), fd)) {
			_ = unix.Close(fd)
		}
	}
	unix.CloseOnExec(firstExtra) // the lock of the job
	l := readLaunch(args[2:])
	h, err := openHome(l.dir)
	var o order
	if err != nil || h.load(l.entry+statusFile, &o) == never {
		return
	}
	if !o.Hurry {
		_ = unix.Setpriority(unix.PRIO_PROCESS, 0, 19)
		_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: 19}, 0)
	}
	keepNiceness()
	s := hostStep{Compile: runner.Compile{Key: o.Key, Input: args[0], Output: args[1], Lean: l.argv[1:]}}
	s.Command, s.Text = process.Command{Path: l.path, Name: l.argv[0], Env: process.Current()}, l.text
	ctx, stop := context.WithTimeout(context.Background(), Idle)
	defer stop()
	ordered := h.watch(l.entry + statusFile)
	go func() {
		for ordered() {
			time.Sleep(round)
		}
		stop()
	}()
	for ; ctx.Err() == nil; time.Sleep(glance) {
		if os.Getppid() == o.Caller && !o.Hurry {
			continue
		}
		if turn, err := h.lock(building, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			defer turn.Close()
			if err := h.makeHeader(ctx, l.entry, s, o); err != nil && ctx.Err() == nil {
				h.complain(l.source, l.label, err)
			}
			break
		}
	}
	if ordered() {
		_ = os.RemoveAll(h.Path(l.entry))
	}
}

// makeHeader lists the header, or else the refusal, so that the next edit does not try again.
func (h home) makeHeader(ctx context.Context, job string, s hostStep, o order) error {
	made, entry, status := job+"/header", headers+filepath.Base(job), o.Header
	files, err := unix.Open(h.Path(job+"/scratch"), unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err = cmp.Or(err, unix.Dup3(files, scratchDescriptor, 0), os.RemoveAll(h.Path(made)), os.Mkdir(h.Path(made), 0o700)); err != nil {
		return err
	}
	path := filepath.Join(h.Name(), made, status.Name)
	cpu, refusal := precompile(ctx, s, path, status.Length)
	if ctx.Err() != nil || errors.Is(refusal, errStale) {
		return refusal
	}
	h.expire(headers, forgotten)
	h.expire(building, forgotten)
	h.expire(notes, forgotten)
	h.remove(entry)
	if info, err := os.Stat(path + precompiled); refusal == nil && err == nil {
		status.Size, status.Stamp, status.Spares = info.Size(), stamp(path+precompiled), max(status.Spares-cpu, time.Millisecond)
		status.name, status.LastUse = entry, time.Now()
		refusal = h.makeRoom(headers, status.Entry, o.Limit)
	}
	if refusal != nil {
		_ = os.Remove(path + precompiled)
		status.Size, status.Stamp = 0, ""
	}
	return cmp.Or(refusal, h.save(made+statusFile, status), os.Rename(h.Path(made), h.Path(entry)))
}

// precompile makes the header at path, and tries it: the output must be that of the plain step.
// It returns the processor time of that trial.
func precompile(ctx context.Context, s hostStep, path string, length int) (_ time.Duration, err error) {
	text, _ := os.ReadFile(s.Text)
	ordered := s
	s.Lean, s.Output = replaced(s.Lean, s.Output, trialOutput), trialOutput
	d := s.dialect()
	var made ingredients
	checkFresh := func() {
		var failed error
		if made, failed = d.ingredients(ctx, text, length); failed != nil || ordered.headerName(made) != filepath.Base(path) {
			err = errStale
		}
	}
	defer checkFresh()
	if checkFresh(); err != nil {
		return 0, err
	}
	if err := cmp.Or(os.WriteFile(path, made.header, 0o600), d.vet(ctx, path)); err != nil {
		return 0, err
	}
	if result, err := process.Run(ctx, s.on(path, path+precompiled)); err != nil || !silent(result) {
		return 0, fmt.Errorf("precompiling its headers: %w", cmp.Or(err, errNoise))
	}
	// Where gcc cannot use the precompiled form it would read this, without a word.
	if err := cmp.Or(os.WriteFile(path, []byte("#error not precompiled\n"), 0o600), syncFile(path+precompiled)); err != nil {
		return 0, err
	}
	trial := func() (time.Duration, error) {
		want, err := os.ReadFile(trialOutput)
		result, failed := d.compile(ctx, path, text, length, made)
		if got, _ := os.ReadFile(trialOutput); failed != nil || !silent(result) {
			return 0, errNoise
		} else if err != nil || !bytes.Equal(got, want) {
			return 0, errDifferent
		}
		return result.CPU, nil
	}
	cpu, err := trial()
	if err == nil || s.Input == s.Text {
		return cpu, err
	}
	// The user's source is not a copy, and may have been edited since.
	s.Args = s.Lean
	if result, err := process.Run(ctx, s.Command); err != nil || !silent(result) {
		return 0, errStale
	}
	return trial()
}

// syncFile is for a crash, after which a file can have its size and date but not its content.
func syncFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

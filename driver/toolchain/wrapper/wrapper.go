// Package wrapper asks a wrapper in the place of a host compiler what it would start, and sees whether it does anything else.
//
// The question is a compile with -###, which the real compiler answers and does not carry out. No script
// is read. Instead the kernel stops the wrapper, and all that it starts, at each system call that is not known
// to be harmless, and lets this process decide: see seccomp_unotify(2). So a question has no effect. A wrapper
// that is about to have one is ended, and is from then on only run for real.
package wrapper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// dryRun is the option that makes a compile a question.
const dryRun = "-###"

// A Call is the command that a wrapper gave to a real compiler.
type Call struct {
	Path string
	Args []string
	Env  process.Env
	// Answer is what the compiler printed on standard error.
	Answer string
}

// Ask puts a question to a wrapper, while the scratch folder is open. files are the input and the output that it names.
// Ask fails unless the wrapper does nothing but start one compiler, which succeeds.
func Ask(ctx context.Context, question process.Command, files ...string) (Call, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return Call{}, err
	}
	ours, theirs := ends[0], os.NewFile(uintptr(ends[1]), "watcher")
	defer unix.Close(ours)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	w, objection := newWatcher(files), make(chan error, 1)
	go func() { objection <- w.watch(ours, cancel) }()
	said, err := process.Run(ctx, process.Command{
		Path: "/proc/self/exe", Name: watchedRole, Env: question.Env, Extra: theirs,
		Args: slices.Concat([]string{question.Path, cmp.Or(question.Name, question.Path)}, question.Args),
	})
	_ = theirs.Close() // which ends the watch
	switch objected := <-objection; {
	case errors.Is(objected, errUnwatched):
		return Call{}, fmt.Errorf("%w: %s", objected, said.Stderr)
	case objected != nil:
		return Call{}, objected
	case err != nil:
		return Call{}, fmt.Errorf("it fails when it is given %s: %w", dryRun, errors.Unwrap(err))
	case w.call == nil:
		return Call{}, errors.New("it hands " + dryRun + " to no gcc or clang")
	}
	w.call.Answer = string(said.Stderr)
	return *w.call, nil
}

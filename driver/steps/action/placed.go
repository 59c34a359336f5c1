package action

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
)

// Some tools must write their files where the user said, because the names reach the
// result. Those are copied into the scratch folder, and from there on are outputs like any other.

// placedBy returns the products that a host compiler's step makes, but does not name as intermediate files.
func placedBy(s *plan.Step, products []plan.Product) []plan.Product {
	return slices.DeleteFunc(slices.Clone(products), func(p plan.Product) bool {
		return s.Kind != plan.Host || !slices.Contains(s.Outputs, p.From) || s.Has(p.From)
	})
}

// inPlace calls run, and collects the files that it has written in their places.
func inPlace(ctx context.Context, t *Tool, run func(context.Context) (process.Result, error)) (process.Result, error) {
	if len(t.Placed) == 0 {
		r, err := run(ctx)
		for _, path := range t.Optional {
			if err == nil && versionOf(path) == (version{}) {
				err = os.WriteFile(path, []byte(command.Unwritten), 0o600)
			}
		}
		return r, err
	}
	defer claim(t.Common.World.Env, t.Placed[0].To)()
	before := make([]version, len(t.Placed))
	for i, file := range t.Placed {
		before[i] = versionOf(file.To)
	}
	beside := besideOutput(t)
	r, err := run(ctx)
	t.stray = strayFile(t, beside)
	for i, file := range t.Placed {
		if err != nil {
			break
		}
		if versionOf(file.To) != before[i] {
			err = scratch.Copy(file.From, file.To)
			continue
		}
		if i == 0 { // the object, or whatever else the tool was run for
			return r, errors.New("the compiler did not write " + file.To)
		}
		err = os.WriteFile(file.From, []byte(command.Unwritten), 0o600)
	}
	return r, err
}

// A version tells a file from what it was before the call began, since the clock has ticked in between.
type version struct {
	inode   uint64
	changed unix.Timespec
}

func versionOf(path string) version {
	var st unix.Stat_t
	_ = unix.Stat(path, &st) // zero for none
	return version{st.Ino, st.Ctim}
}

// claim waits until no other call of this machine is making the file at path, which it might
// take for its own. The lock is one byte of a file that stays empty. Without it, the call goes on.
func claim(env process.Env, path string) (release func()) {
	lock, err := os.OpenFile(cmp.Or(env.Get("XDG_RUNTIME_DIR"), "/dev/shm")+"/warpcc-outputs", os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return func() {}
	}
	h := fnv.New64a()
	_, _ = io.WriteString(h, env.Abs(path))
	_ = unix.FcntlFlock(lock.Fd(), unix.F_OFD_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK, Start: int64(h.Sum64() >> 2), Len: 1})
	return func() { _ = lock.Close() }
}

// isPlaced reports whether path leads to an earlier version of a file that the tool writes in place.
func isPlaced(world *facts.Observer, placed []plan.Product, path string) bool {
	return slices.ContainsFunc(placed, func(file plan.Product) bool { return world.Stat(file.To).ID == world.Stat(path).ID })
}

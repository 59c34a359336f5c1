package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/warpcc/warpcc/driver/verify/compare"
)

// scratch returns the path of a new empty file outside $WORK.
func scratch(ts *testscript.TestScript, suffix string) string {
	f, err := os.CreateTemp(ts.Getenv("SCRATCH"), "*"+suffix)
	ts.Check(err)
	ts.Check(f.Close())
	return f.Name()
}

// A snapshot holds the files and folders under $WORK, by path.
type snapshot map[string]file

type file struct {
	info fs.FileInfo
	data []byte
}

// maxKept bounds the files whose content is kept. Larger ones are copies of
// tools, which no compile overwrites.
const maxKept = 16 << 20

func takeSnapshot(ts *testscript.TestScript) snapshot {
	s := snapshot{}
	own := []string{ts.MkAbs(ts.Getenv("WARPCC_DIR")), ts.MkAbs(ts.Getenv("WARPCC_LOG"))}
	ts.Check(filepath.WalkDir(ts.Getenv("WORK"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if slices.Contains(own, path) && path != ts.MkAbs("") {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		var f file
		if f.info, err = entry.Info(); err == nil && f.info.Mode().IsRegular() && f.info.Size() <= maxKept {
			f.data, err = os.ReadFile(path)
		}
		s[path] = f
		return err
	}))
	return s
}

// changes lists what was written, made or removed between two snapshots.
func changes(before, after snapshot) []string {
	all := maps.Clone(before)
	maps.Copy(all, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool {
		a, b := before[path].info, after[path].info
		if a == nil || b == nil {
			return false
		}
		return a.IsDir() && b.IsDir() || os.SameFile(a, b) && changeTime(a) == changeTime(b)
	})
}

func changeTime(info fs.FileInfo) syscall.Timespec { return info.Sys().(*syscall.Stat_t).Ctim }

// restore puts path back as the snapshot has it.
func (s snapshot) restore(path string) error {
	old, existed := s[path]
	if existed && old.data == nil {
		return fmt.Errorf("the bare compiler changed %s, which is too large or not a plain file", path)
	}
	if err := os.RemoveAll(path); err != nil || !existed {
		return err
	}
	return errors.Join(os.WriteFile(path, old.data, old.info.Mode()), os.Chtimes(path, time.Time{}, old.info.ModTime()))
}

func (r *run) cmdLikeBare(ts *testscript.TestScript, negated bool, args []string) {
	passesThrough := len(args) > 0 && args[0] == "-passthrough"
	if passesThrough {
		args = args[1:]
	}
	usage(ts, len(args) > 0, "[!] like-bare [-passthrough] COMPILER [ARG...]")
	start := takeSnapshot(ts)
	want := capture(ts, args...)
	bare := takeSnapshot(ts)
	written := changes(start, bare)
	kept := map[string]string{}
	for _, path := range written {
		if f, ok := bare[path]; ok && f.info.Mode().IsRegular() {
			kept[path] = scratch(ts, "-bare-"+filepath.Base(path))
			ts.Check(os.WriteFile(kept[path], []byte(ts.ReadFile(path)), 0))
		}
	}
	for _, path := range written {
		ts.Check(start.restore(path))
	}

	start = takeSnapshot(ts)
	got := r.trace(ts, append([]string{"warpcc"}, args...))
	end := takeSnapshot(ts)

	if got.status != want.status {
		ts.Fatalf("exit status %d, bare %d\nwarpcc printed:\n%s%s\nbare printed:\n%s%s",
			got.status, want.status, got.stdout, got.stderr, want.stdout, want.stderr)
	}
	got.report(ts, negated)
	// The real compiler always agrees with itself. Only verify runs it besides warpcc's own work.
	if ran := r.ranAsGiven(args) && !r.ranPlain(args); ran != passesThrough && ts.Getenv("WARPCC_VERIFY") == "" {
		ts.Fatalf("the real compiler ran the whole command: %t; -passthrough says to expect that\n%s", ran, capture(ts, "warpcc", "explain").stdout)
	}
	if err := compare.Diagnostics([]byte(got.stdout), []byte(want.stdout)); err != nil {
		ts.Fatalf("stdout: %v", err)
	}
	if err := compare.Diagnostics([]byte(got.stderr), []byte(want.stderr)); err != nil {
		ts.Fatalf("stderr: %v", err)
	}
	if changed := changes(start, end); !slices.Equal(changed, written) {
		ts.Fatalf("warpcc changed %q, the bare compiler %q", changed, written)
	}
	for _, path := range written {
		if g, w := end.mode(path), bare.mode(path); g != w {
			ts.Fatalf("%s is %s, bare %s", path, g, w)
		}
		if kept[path] != "" {
			ts.Check(compare.Files(path, kept[path]))
		}
	}
}

func (s snapshot) mode(path string) string {
	if f, ok := s[path]; ok {
		return f.info.Mode().String()
	}
	return "absent"
}

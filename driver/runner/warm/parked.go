package warm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/zeebo/blake3"
	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/plan"
)

// A parkedTool is a tool that waits at the entry of a system call, with the record of
// all that it has learnt from outside and done to it. Every call that it has made is of
// a kind that the record covers: at any other it is parked, and a copy makes that call.
type parkedTool struct {
	*tracee
	text     string
	consumed int64        // it has read no byte of text beyond this
	digest   cache.Digest // of those bytes
	seen     map[string]string
	created  []string // empty temporary files
	printed  [3][]byte
	files    map[int]*openFile
	lent     []int // the caller's descriptors that it has now
}

// An openFile is one that the tool has opened itself.
type openFile struct {
	path   string
	flags  int
	offset int64
}

// An effect is what a kind of system call means for the record.
type effect int

const (
	unknown  effect = iota
	inward          // concerns only the process itself
	opens           // a path, then flags
	examines        // a path
	reads
	readsAt
	seeks
	closes
	writes
	mapsMemory
	advises
	controls
)

func startTool(l launch, c *caller) (*parkedTool, error) {
	t := &parkedTool{text: l.text, seen: map[string]string{}, files: map[int]*openFile{}}
	t.seen[l.path] = state(c, l.path)
	var err error
	if t.tracee, err = trace(l.path, l.argv, c.view(".")); err != nil {
		return nil, err
	}
	return t, nil
}

// misfit returns why the tool would not have come to the same point if c had started it.
func (t *parkedTool) misfit(c *caller) error {
	if !t.lives() {
		return errors.New("the parked tool has died")
	}
	for path, was := range t.seen {
		if state(c, path) != was {
			return fmt.Errorf("%s changed", path)
		}
	}
	if digest, err := t.sumConsumed(c); err != nil || digest != t.digest {
		return errors.New("the edit is in a header that it had already read")
	}
	return nil
}

func (t *parkedTool) sumConsumed(c *caller) (cache.Digest, error) {
	f, err := os.Open(c.view(t.text))
	if err != nil {
		return cache.Digest{}, err
	}
	defer f.Close()
	h := blake3.New()
	_, err = io.CopyN(h, f, t.consumed)
	return cache.Digest(h.Sum(nil)), err
}

// state describes what a path leads to. What is under /proc, which includes the scratch folder, has
// no lasting identity. A small file is known by its content rather than by its ctime, which changes
// for a library of conda's whenever another environment links to it.
func state(c *caller, path string) string {
	const small = 4 << 20
	var st unix.Stat_t
	err := unix.Stat(c.view(path), &st)
	switch {
	case path == self:
		return "" // the tool's own file
	case err != nil || st.Mode&unix.S_IFMT != unix.S_IFREG:
		return fmt.Sprint(err, st.Mode&unix.S_IFMT)
	case st.Size > small:
		return stamp(c.view(path))
	case strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/"):
		st = unix.Stat_t{}
	}
	content, err := os.ReadFile(c.view(path))
	return fmt.Sprint(err != nil, st.Dev, st.Ino, st.Mtim, cache.Sum(content))
}

func stamp(path string) string {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	return fmt.Sprint(err, st.Dev, st.Ino, st.Size, st.Mtim, st.Ctim)
}

// advance lets the tool run until it would read beyond prefix, or do what cannot be recorded.
func (t *parkedTool) advance(c *caller, prefix int64) (err error) {
	for start := t.consumed; ; {
		record := t.consider(c, t.pending(), prefix)
		if record == nil {
			if t.consumed != start {
				t.digest, err = t.sumConsumed(c)
			}
			return err
		}
		if err := cmp.Or(t.proceed(record), c.keepPace()); err != nil {
			return err
		}
	}
}

// consider returns how to record the success of a call, or nil if the tool must not make it.
func (t *parkedTool) consider(c *caller, call systemCall, prefix int64) (record func(result int64)) {
	nothing := func(int64) {}
	provided := func(harmless bool, record func(int64)) func(int64) {
		if harmless {
			return record
		}
		return nil
	}
	effect, args := call.effect()
	fd := int(int32(args[0]))
	file := t.files[fd]
	isText := file != nil && file.path == t.text
	switch effect {
	case inward:
		return nothing
	case opens:
		path, flags := t.stringAt(args[0]), int(args[1])
		temporary := flags&unix.O_EXCL != 0 && plan.InScratch(path)
		if !temporary && (flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) != 0 || !t.look(c, path)) {
			return nil
		}
		return func(fd int64) {
			t.files[int(fd)] = &openFile{path: path, flags: flags &^ unix.O_EXCL}
			if temporary {
				t.created = append(t.created, path)
			}
		}
	case examines:
		return provided(t.look(c, t.stringAt(args[0])), nothing)
	case reads:
		return provided(file != nil && (!isText || file.offset+int64(args[2]) <= max(prefix, t.consumed)), func(n int64) {
			if file.offset += n; isText {
				t.consumed = max(t.consumed, file.offset)
			}
		})
	case readsAt:
		return provided(file != nil && !isText, nothing)
	case seeks:
		return provided(!isText || args[2] <= io.SeekCurrent, func(offset int64) {
			if file != nil {
				file.offset = offset
			}
		})
	case closes:
		return provided(file != nil, func(int64) { delete(t.files, fd) })
	case writes:
		return provided(fd == unix.Stdout || fd == unix.Stderr, func(n int64) {
			t.printed[fd] = append(t.printed[fd], t.bytesAt(args[1], n)...)
		})
	case mapsMemory: // copies must share nothing that they can change
		mapped := t.files[int(int32(args[4]))]
		return provided(args[3]&unix.MAP_ANONYMOUS != 0 && args[3]&unix.MAP_SHARED == 0 ||
			mapped != nil && !plan.InScratch(mapped.path), nothing)
	case advises: // and must get all of its memory
		return provided(args[2] != unix.MADV_DONTFORK && args[2] != unix.MADV_WIPEONFORK, nothing)
	case controls:
		return provided(fd <= unix.Stderr && (args[1] == unix.TCGETS || args[1] == unix.TIOCGWINSZ), nothing)
	}
	return nil
}

// look records what a path leads to, before the tool sees it. While it parses, the tool may
// look only into the scratch folder: anything else may be the source, which each edit changes.
//
// The front ends also stat their text, but only to see that it is a file. Neither its
// size nor its date reaches an output, which every edit in the tests confirms.
func (t *parkedTool) look(c *caller, path string) bool {
	if path == t.text || slices.Contains(t.created, path) {
		return true
	}
	if path == "" || t.consumed > 0 && !plan.InScratch(path) {
		return false
	}
	if _, ok := t.seen[path]; !ok {
		t.seen[path] = state(c, path)
	}
	return true
}

// bind puts the tool into the caller's place: its working directory, its output, its
// folders, and the files in them. What the tool has done so far is done there again.
func (t *parkedTool) bind(c *caller) error {
	t.lent = []int{unix.Stdout, unix.Stderr}
	for _, fd := range inherited(c.pid) {
		if isFolderAlias(c.view(descriptor(fd)), fd) {
			t.lent = append(t.lent, fd)
		}
	}
	t.call(unix.SYS_CHDIR, t.place(c.view(".")))
	for _, fd := range t.lent {
		flags := unix.O_RDONLY
		if fd <= unix.Stderr {
			flags = unix.O_WRONLY | unix.O_NOCTTY
			t.fail(os.WriteFile(c.view(descriptor(fd)), t.printed[fd], 0))
		}
		t.open(fd, c.view(descriptor(fd)), flags)
	}
	for _, path := range t.created {
		t.fail(os.WriteFile(c.view(path), nil, 0o600))
	}
	for fd, f := range t.files {
		t.open(fd, f.path, f.flags)
		t.call(unix.SYS_LSEEK, uint64(fd), uint64(f.offset), io.SeekStart)
	}
	return t.err
}

// unbind leaves the tool with nothing of a build, and as the kernel's first choice
// when memory runs out.
func (t *parkedTool) unbind() error {
	for _, fd := range slices.AppendSeq(t.lent, maps.Keys(t.files)) {
		t.call(unix.SYS_CLOSE, uint64(fd))
	}
	t.call(unix.SYS_CHDIR, t.place("/"))
	t.fail(os.WriteFile(t.proc("oom_score_adj"), []byte("1000"), 0))
	return t.err
}

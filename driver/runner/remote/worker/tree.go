package worker

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/remote/order"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/flags"
)

const (
	// scratchFolder is the one behind plan.Scratch. Like the sender's, its name is the longer, or gcc would prefer it.
	scratchFolder = "/.warpcc-intermediate-files"
	// firstLoader is the descriptor of the first program loader.
	firstLoader = 80
)

// A tree is the folder that a tool takes for the root.
type tree struct {
	root    string
	laid    map[string]version // its files
	loaders []string
	altered map[uint64]string // programs, by their inodes: see redirect
}

// A version tells a file from what a tool has made of it.
type version struct {
	inode    uint64
	modified unix.Timespec
}

var devices = []string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"}

// inside returns the worker's path for one of the tool's.
func (t *tree) inside(path string) string {
	if !filepath.IsAbs(path) || slices.Contains(devices, path) || flags.HasAnyPrefix(path+"/", []string{"/proc/", "/sys/"}) {
		return path
	}
	return t.root + path
}

// outside is the reverse, for a path that the kernel has given.
func (t *tree) outside(path string) (_ string, isInTree bool) {
	if !strings.HasPrefix(path+"/", t.root+"/") {
		return path, false
	}
	return cmp.Or(path[len(t.root):], "/"), true
}

// forSender spells the scratch folder as the sender does.
func forSender(path string) string {
	if strings.HasPrefix(path+"/", scratchFolder+"/") {
		return plan.Scratch + path[len(scratchFolder):]
	}
	return path
}

func layOut(o *order.Order, root string) (*tree, error) {
	t := &tree{root: root, laid: map[string]version{}, altered: map[uint64]string{}}
	if err := os.MkdirAll(root+scratchFolder, 0o777); err != nil {
		return nil, err
	}
	if err := hold(root+scratchFolder, scratch.Descriptor); err != nil {
		return nil, err
	}
	if _, err := os.Stat(plan.Scratch); err != nil {
		return nil, fmt.Errorf("the worker has no /proc: %w", err)
	}
	first := map[int]string{} // path, by input
	for _, n := range o.Nodes {
		if err := t.lay(n, first); err != nil {
			return nil, err
		}
	}
	held := o.Held
	for i, loader := range t.loaders {
		held = append(held, order.Held{Descriptor: firstLoader + i, Path: loader})
	}
	for _, h := range held {
		_ = hold(t.inside(h.Path), h.Descriptor) // a program whose loader is not here need not be one that runs
	}
	return t, t.walk(func(path string, v version, _ int64) { t.laid[path] = v })
}

// hold opens a file as a descriptor that the tool inherits.
func hold(path string, descriptor int) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Dup3(int(f.Fd()), descriptor, 0)
}

func (t *tree) lay(n order.Node, first map[int]string) (err error) {
	path, input := t.inside(n.Path), order.InputFile(n.Input)
	switch {
	case n.Kind == order.Folder:
		return os.Mkdir(path, 0o777)
	case n.Kind == order.Link:
		return os.Symlink(t.inside(n.Target), path)
	case n.Kind == order.Name:
		return os.Symlink(t.inside(order.Withheld), path)
	case first[n.Input] != "":
		return os.Link(first[n.Input], path)
	}
	first[n.Input] = path
	modified := time.Unix(0, n.Modified)
	switch loader := loaderOf(input); {
	case n.Kind == order.Packed:
		err = order.Unpack(input, func(r io.Reader) error { return create(path, r, 0o666) })
	case loader != nil:
		err = cmp.Or(copyFile(path, input), t.redirect(path, loader))
	case n.Kind == order.Software && os.Link(input, path) == nil: // it is the server's, and must keep its time
		return nil
	default:
		err = copyFile(path, input)
	}
	return cmp.Or(err, os.Chtimes(path, modified, modified))
}

func copyFile(path, input string) error {
	f, err := os.Open(input)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return create(path, f, info.Mode().Perm()|0o200)
}

func create(path string, content io.Reader, perm fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return cmp.Or(err, f.Close())
}

// loaderOf returns the place in which a program names its loader, if it is one that does.
func loaderOf(path string) *order.Loader {
	if unix.Access(path, unix.X_OK) != nil {
		return nil
	}
	return order.LoaderOf(path)
}

// redirect makes the copy of a program name its loader by a descriptor. The kernel opens that file itself, past any tracer.
func (t *tree) redirect(path string, loader *order.Loader) error {
	if !slices.Contains(t.loaders, loader.Path) {
		t.loaders = append(t.loaders, loader.Path)
	}
	name := fmt.Sprintf("/proc/self/fd/%d\x00", firstLoader+slices.Index(t.loaders, loader.Path))
	if len(name) > len(loader.Path)+1 {
		return fmt.Errorf("the name of the loader %s is too short", loader.Path)
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	var st unix.Stat_t
	_, err = f.WriteAt([]byte(name), loader.Offset)
	err = cmp.Or(err, unix.Fstat(int(f.Fd()), &st), f.Close())
	t.altered[st.Ino], _ = t.outside(path)
	return err
}

// walk visits each file, by the sender's name for it.
func (t *tree) walk(visit func(path string, v version, size int64)) error {
	return filepath.WalkDir(t.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		var st unix.Stat_t
		if err = unix.Lstat(path, &st); err == nil {
			visit(forSender(path[len(t.root):]), version{st.Ino, st.Mtim}, st.Size)
		}
		return err
	})
}

// written returns the files that are new or changed, but for some.
func (t *tree) written(unwanted []string) (files []order.File, _ error) {
	err := t.walk(func(path string, v version, size int64) {
		if t.laid[path] != v && !slices.Contains(unwanted, path) {
			files = append(files, order.File{Path: path, Size: size})
		}
	})
	return files, err
}

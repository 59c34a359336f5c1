package remote

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/remote/order"
	"github.com/warpcc/warpcc/driver/runner/scratch"
)

// A view is the part of this machine's file system that a worker is given.
type view struct {
	dir    string // the working directory, with links resolved
	parcel string // a folder for what is packed, by its true path
	nodes  []order.Node
	held   []order.Held
	inputs []wire.Input

	entries map[string]*entry // all that have been looked at
	numbers map[fileID]int    // of the inputs
}

// An entry is what lstat tells of a path that has no link on its way.
type entry struct {
	unix.Stat_t
	target string // of a link
	node   int    // its place in the view, or absent
}

const absent = -1

type fileID struct{ device, inode uint64 }

func (e *entry) is(kind uint32) bool { return e.Mode&unix.S_IFMT == kind }

func newView(dir, parcel string) *view {
	return &view{dir: dir, parcel: parcel, entries: map[string]*entry{}, numbers: map[fileID]int{}}
}

// reach adds the folders and links on the way to a path, as far as they are there, and returns
// where it leads. That is the last part too, unless it is a file. The kernel's own folders are left out.
func (v *view) reach(path string) (physical string, _ *entry) {
	const maxLinks = 40 // as in the kernel
	physical, rest := v.start(path)
	e := &entry{Stat_t: unix.Stat_t{Mode: unix.S_IFDIR}}
	for links := 0; rest != ""; {
		var part string
		if part, rest, _ = strings.Cut(rest, "/"); !e.is(unix.S_IFDIR) || links > maxLinks {
			return physical, new(entry)
		}
		if part == "" || part == "." || part == ".." {
			physical = strings.TrimSuffix(filepath.Join("/", physical, part), "/")
			continue
		}
		next := physical + "/" + part
		switch found := v.look(next); {
		case found.is(unix.S_IFLNK):
			v.place(found, order.Node{Kind: order.Link, Path: next, Target: found.target})
			if links, rest = links+1, found.target+"/"+rest; filepath.IsAbs(rest) {
				physical, rest = v.start(rest)
			}
		case found.is(unix.S_IFDIR):
			v.place(found, order.Node{Kind: order.Folder, Path: next})
			fallthrough
		default:
			physical, e = next, found
		}
	}
	return physical, e
}

// start returns the folder from which a path sets out, with "" for the root, and the rest of it.
func (v *view) start(path string) (folder, rest string) {
	if rest, ok := strings.CutPrefix(path+"/", plan.Scratch+"/"); ok {
		return plan.Scratch, strings.TrimRight(rest, "/")
	}
	if rest, ok := strings.CutPrefix(path+"/", "/proc/self/cwd/"); ok {
		path = rest
	} else if rest, ok := strings.CutPrefix(path, "/proc/self/fd/"); ok {
		number, rest, _ := strings.Cut(rest, "/")
		descriptor, _ := strconv.Atoi(number)
		if folder, err := os.Readlink("/proc/self/fd/" + number); err == nil && descriptor > scratch.Descriptor {
			if held := (order.Held{Descriptor: descriptor, Path: folder}); !slices.Contains(v.held, held) {
				v.held = append(v.held, held)
			}
			path = folder + "/" + rest
		}
	}
	if !filepath.IsAbs(path) {
		path = v.dir + "/" + path
	}
	return "", strings.TrimRight(path, "/")
}

func (v *view) look(path string) *entry {
	e := v.entries[path]
	if e == nil {
		e = &entry{node: absent}
		if path != "/proc" && path != "/sys" && unix.Lstat(path, &e.Stat_t) == nil && e.is(unix.S_IFLNK) {
			e.target, _ = os.Readlink(path) // the worker refuses an empty one
		}
		v.entries[path] = e
	}
	return e
}

// place adds a node, or puts it in the place of a mere name.
func (v *view) place(e *entry, n order.Node) {
	if e.node == absent {
		e.node, v.nodes = len(v.nodes), append(v.nodes, n)
	} else if v.nodes[e.node].Kind == order.Name {
		v.nodes[e.node] = n
	}
}

// has reports whether the worker gets an entry whole.
func (v *view) has(e *entry) bool { return e.node != absent && v.nodes[e.node].Kind != order.Name }

// add gives the worker what there is of some paths. Files become nodes of a kind, unless they are intermediate ones.
func (v *view) add(kind order.Kind, paths ...string) error {
	for _, path := range paths {
		physical, e := v.reach(path)
		if !e.is(unix.S_IFREG) || v.has(e) {
			continue
		}
		n := order.Node{Kind: kind, Path: physical}
		in := wire.Input{Name: order.InputFile(len(v.inputs)), Path: physical, Executable: e.Mode&0o111 != 0}
		if plan.InScratch(physical) {
			n.Kind, in.Path, in.Fleeting = order.Packed, v.parcel+"/"+in.Name, true
			if err := order.Pack(in.Path, func(w io.Writer) error { return scratch.CopyTo(w, physical) }); err != nil {
				return err
			}
		} else if kind == order.Dated {
			n.Modified = e.Mtim.Nano()
		}
		id := fileID{e.Dev, e.Ino}
		if _, isSent := v.numbers[id]; !isSent {
			v.numbers[id], v.inputs = len(v.inputs), append(v.inputs, in)
		}
		n.Input = v.numbers[id]
		v.place(e, n)
	}
	return nil
}

// list gives the worker the names in a folder.
func (v *view) list(folder string) {
	folder, _ = v.reach(folder)
	names, _ := os.ReadDir(folder + "/") // the tool could not read it either
	for _, name := range names {
		path := folder + "/" + name.Name()
		if e := v.look(path); e.is(unix.S_IFDIR) || e.is(unix.S_IFLNK) {
			v.reach(path)
		} else {
			v.place(e, order.Node{Kind: order.Name, Path: path})
		}
	}
}

// lacksNames reports whether the worker's listing of a folder was another than this machine's.
func (v *view) lacksNames(folder string) bool {
	names, _ := os.ReadDir(folder) // likewise
	return slices.ContainsFunc(names, func(name os.DirEntry) bool { return v.look(filepath.Join(folder, name.Name())).node == absent })
}

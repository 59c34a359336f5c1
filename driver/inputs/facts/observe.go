package facts

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// An Observer looks at the world for one call. It looks at each file once, so
// all its facts agree with each other. It is safe for concurrent use.
type Observer struct {
	Env     process.Env
	Roots   *roots.Roots
	store   *cache.Cache
	outputs []string
	before  survey
	began   time.Time // before any stamp was taken
	// Fingerprint is the setting. It must not change once the observer is in use.
	Fingerprint bool

	mu      sync.Mutex
	infos   map[string]Info
	stamps  map[string]cache.Stamp
	digests map[FileID]func() (cache.Digest, error)
}

// NewObserver returns an observer for the call that writes outputs.
func NewObserver(store *cache.Cache, env process.Env, r *roots.Roots, outputs []string) *Observer {
	return &Observer{
		Env: env, Roots: r, store: store, outputs: outputs, began: time.Now(),
		infos: map[string]Info{}, stamps: map[string]cache.Stamp{}, digests: map[FileID]func() (cache.Digest, error){},
	}
}

// A FileID tells files apart, whatever paths lead to them.
type FileID struct{ device, inode uint64 }

// Info is what is at a path, with links followed.
type Info struct {
	What string // None, Folder or Present
	Link bool   // the path's last part is a link, perhaps to nothing
	ID   FileID
	Size int64
}

// remember returns m[key], which compute gives the first time.
func remember[K comparable, V any](mu *sync.Mutex, m map[K]V, key K, compute func() V) V {
	mu.Lock()
	value, known := m[key]
	mu.Unlock()
	if known {
		return value
	}
	value = compute()
	mu.Lock()
	defer mu.Unlock()
	if first, known := m[key]; known {
		return first
	}
	m[key] = value
	return value
}

// Stat returns what is at path.
func (o *Observer) Stat(path string) Info {
	return remember(&o.mu, o.infos, path, func() Info {
		var st unix.Stat_t
		if unix.Lstat(o.Roots.Actual(path), &st) != nil {
			return Info{}
		}
		info := Info{What: Present, Link: st.Mode&unix.S_IFMT == unix.S_IFLNK}
		if info.Link && unix.Stat(o.Roots.Actual(path), &st) != nil {
			return Info{Link: true}
		}
		if st.Mode&unix.S_IFMT == unix.S_IFDIR {
			info.What = Folder
		}
		info.ID, info.Size = FileID{st.Dev, st.Ino}, st.Size
		return info
	})
}

// Read returns the content of a file, in buffer if it fits, and spares Observe reading it again.
func (o *Observer) Read(path string, buffer []byte) ([]byte, error) {
	info := o.Stat(path)
	// os.Open would spend four system calls on trying to poll the file.
	fd, err := unix.Open(o.Roots.Actual(path), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	f := os.NewFile(uintptr(fd), path)
	defer f.Close()
	content := bytes.NewBuffer(slices.Grow(buffer[:0], int(info.Size)+bytes.MinRead))
	_, err = content.ReadFrom(f)
	data := content.Bytes()
	if err == nil {
		o.digestOnce(info.ID, func() (cache.Digest, error) { return cache.Sum(data), nil })
	}
	return data, err
}

// Observe states the present fact of a kind about name. It is not for Absent.
func (o *Observer) Observe(kind Kind, name string) Fact {
	name = o.Roots.ForTool(name)
	return Fact{kind, name, o.value(kind, name)}
}

// ObserveAll states all that a tool or a plan rests on.
func (o *Observer) ObserveAll(basis plan.Basis) Set {
	var set Set
	for _, path := range basis.Files {
		// As one of a folder's absences, a missing file costs a hit nothing of its own.
		if dir, name := filepath.Split(path); len(dir) > 1 && o.Stat(path) == (Info{}) && o.Stat(dir).What == Folder {
			set = append(set, o.Lacks(strings.TrimSuffix(dir, "/"), name))
		} else {
			set = append(set, o.Observe(File, path))
		}
	}
	for _, list := range []struct {
		kind  Kind
		names []string
	}{{Listing, basis.Listings}, {Program, basis.Programs}, {Library, basis.Libraries}, {Private, basis.Variables}} {
		for _, name := range list.names {
			set = append(set, o.Observe(list.kind, name))
		}
	}
	return set
}

// Lacks states that a folder has no entry of these names, which the caller has seen.
func (o *Observer) Lacks(folder string, names ...string) Fact {
	return Fact{Absent, o.Roots.ForTool(folder), strings.Join(names, Separator)}
}

// listingPays reports whether listing a folder costs less than asking it for so many
// names. A folder's size, a few dozen bytes for each entry, tells how long its list is.
func (o *Observer) listingPays(folder string, names int) bool {
	const fewest, bytesPerName = 64, 64
	return names >= fewest && o.Stat(folder).Size <= int64(names*bytesPerName)
}

// Again returns what can be observed now in place of f.
func (o *Observer) Again(f Fact) Fact {
	if f.Kind != Absent {
		if now := o.value(f.Kind, f.Name); now != f.Value && (!f.Kind.holdsPaths() || o.Roots.Actual(now) != o.Roots.Actual(f.Value)) {
			f.Value = now
		}
		return f
	}
	folder, names := o.Roots.Actual(f.Name)+"/", strings.Split(f.Value, Separator)
	var listed Names
	if o.listingPays(folder, len(names)) {
		listed = NamesIn(folder)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return listed.MayHave(name) && unix.Lstat(folder+name, &unix.Stat_t{}) == nil
	})
	return Fact{Absent, f.Name, strings.Join(names, Separator)}
}

// unobservable is a value that tells of a failure, and that Unchanged refuses.
const unobservable = "unreadable"

func (o *Observer) value(kind Kind, name string) string {
	switch kind {
	case File:
		return o.content(name)
	case Entry:
		return o.Stat(name).What
	case Size:
		if info := o.Stat(name); info.What != None {
			return strconv.FormatInt(info.Size, 10)
		}
	case Listing:
		entries, _ := os.ReadDir(filepath.Dir(o.Roots.Actual(name)))
		var names []string
		for _, entry := range entries {
			if match, _ := filepath.Match(filepath.Base(name), entry.Name()); match {
				names = append(names, entry.Name())
			}
		}
		return strings.Join(names, Separator)
	case Twin:
		if a, b, _ := strings.Cut(name, Separator); o.Stat(a).What != None && o.Stat(a).ID == o.Stat(b).ID {
			return Present
		}
	case Alike:
		return alike(o, name, func(path string) FileID { return o.Stat(path).ID })
	case Coeval:
		return alike(o, name, func(path string) string { return o.value(Modified, path) })
	case Newer:
		var a, b unix.Stat_t
		first, second, _ := strings.Cut(name, Separator)
		if unix.Stat(o.Roots.Actual(first), &a) == nil && unix.Stat(o.Roots.Actual(second), &b) == nil && a.Mtim.Sec > b.Mtim.Sec {
			return Present
		}
	case Modified:
		var st unix.Stat_t
		if unix.Stat(o.Roots.Actual(name), &st) == nil {
			return strconv.FormatInt(st.Mtim.Sec, 10)
		}
	case Physical:
		path, _ := filepath.EvalSymlinks(o.Roots.Actual(name))
		if !filepath.IsAbs(path) {
			path = filepath.Join(o.Env.PhysicalDir, path)
		}
		return o.Roots.ForTool(path)
	case Program:
		return o.Roots.ForTool(toolchain.Reached(o.Env, name))
	case Library:
		return o.Roots.ForTool(toolchain.OnLibraryPath(o.Env, name))
	case Variable:
		if value, ok := o.Env.Lookup(name); ok {
			return "=" + o.Roots.ForTool(value)
		}
	case Private:
		if value, ok := o.Env.Lookup(name); ok {
			return cache.Sum([]byte(value)).String()
		}
	case Root:
		return o.Roots.Actual(name)
	case Call:
		return o.aspect(name)
	default:
		return unobservable
	}
	return None
}

// alike returns the places in a list of paths of those that have the same trait.
func alike[T comparable](o *Observer, list string, traitOf func(path string) T) string {
	var pairs []string
	first := map[T]int{}
	for i, path := range strings.Split(list, Separator) {
		trait := traitOf(path)
		if earlier, known := first[trait]; !known {
			first[trait] = i
		} else if o.Stat(path).What != None {
			pairs = append(pairs, strconv.Itoa(earlier)+"="+strconv.Itoa(i))
		}
	}
	return strings.Join(pairs, Separator)
}

func (o *Observer) content(path string) string {
	// The stamp comes first: if the file changes from here on, it no longer matches.
	o.stampOnce(path)
	info := o.Stat(path)
	if info.What != Present {
		return info.What
	}
	return o.digestOnce(info.ID, func() (cache.Digest, error) { return o.store.FileDigest(o.Roots.Actual(path)) })
}

func (o *Observer) stampOnce(path string) {
	remember(&o.mu, o.stamps, path, func() cache.Stamp {
		stamp, _ := cache.StampOf(o.Roots.Actual(path)) // zero on failure, which matches nothing
		return stamp
	})
}

// digestOnce hashes a file once, also when several steps want a large tool at the same time.
func (o *Observer) digestOnce(id FileID, hash func() (cache.Digest, error)) string {
	digest, err := remember(&o.mu, o.digests, id, func() func() (cache.Digest, error) { return sync.OnceValues(hash) })()
	if err != nil {
		return unobservable
	}
	return string(digest[:])
}
